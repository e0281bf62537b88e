"""Conditions and terms: the pieces from which eligibility rules and equations are built."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Literal, Self, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical.text import plain_number
from prebiopsy.clinical.variables import Variable

Name = Annotated[str, StringConstraints(min_length=1, max_length=300)]
Prose = Annotated[str, StringConstraints(max_length=5000)]
Operator = Literal["<", "<=", ">", ">=", "=", "!="]
Values = Mapping[str, Floats]
Variables = Mapping[str, Variable]

# 4.02 / 26.8 is 0.15, but not in binary. Values this close to a limit count as on it.
BOUNDARY_SLACK = 1e-12
_SIGNS = {"<=": "≤", ">=": "≥", "!=": "≠"}


class Data(BaseModel):
    """Frozen data in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Quantity(Data):
    """An input, or its ratio to another input or a constant."""

    input: Name
    per: float | Name | None = None

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input, self.per) if isinstance(self.per, str) else (self.input,)

    def measure(self, values: Values) -> Floats:
        if self.per is None:
            return values[self.input]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return values[self.input] / (values[self.per] if isinstance(self.per, str) else self.per)

    def quantity_label(self, variables: Variables) -> str:
        if self.inputs == ("psa", "prostate_volume"):
            return "PSA density"
        label = variables[self.input].label
        if self.per is None:
            return label
        return f"{label} / {variables[self.per].label if isinstance(self.per, str) else plain_number(self.per)}"

    def quantity_name(self) -> str:
        per = plain_number(self.per) if isinstance(self.per, float) else self.per
        return self.input if per is None else f"{self.input}/{per}"


class Condition(Quantity):
    """A comparison such as PSA < 10, DRE = false or race = "black"."""

    op: Operator
    value: bool | float | Name

    def limit(self, variables: Variables) -> float:
        levels = variables[self.input].levels
        return float(levels.index(self.value) if isinstance(self.value, str) else self.value)

    def holds(self, values: Values, variables: Variables) -> Bools:
        """False where the value is unknown."""
        limit = self.limit(variables)
        excess, slack = self.measure(values) - limit, BOUNDARY_SLACK * abs(limit)
        if self.op in ("=", "!="):
            return cast(Bools, np.abs(excess) <= slack if self.op == "=" else np.abs(excess) > slack)
        if self.op in ("<", "<="):
            return excess < -slack if self.op == "<" else excess <= slack
        return excess > slack if self.op == ">" else excess >= -slack

    def describe(self, variables: Variables) -> str:
        variable, limit = variables[self.input], self.limit(variables)
        if variable.kind == "yes_no" and self.op in ("=", "!="):
            wanted = int(limit) if self.op == "=" else 1 - int(limit)
            if variable.answers != ("no", "yes"):
                return f"{variable.answers[wanted]} {variable.phrase}"
            return variable.phrase if wanted else f"no {variable.phrase}"
        if self.per is not None:
            return f"{self.quantity_label(variables)} {_SIGNS.get(self.op, self.op)} {plain_number(limit)}"
        return f"{variable.phrase} {_SIGNS.get(self.op, self.op)} {variable.show(limit)}"


class Term(Quantity):
    """One column of an equation: a quantity, then its logarithm, then a comparison or a spline piece."""

    log: Literal["ln", "log2", "log10"] | None = None
    op: Operator | Literal["unknown"] | None = None
    value: bool | float | Name | None = None
    knots: Annotated[tuple[float, ...], Field(min_length=3, max_length=7)] | None = None
    piece: Annotated[int, Field(ge=1)] | None = None
    coefficient: float | None = None
    range: tuple[float, float] | None = None  # of a ratio of two inputs, for the nomogram

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if (self.op in (None, "unknown")) != (self.value is None):
            raise ValueError('"op" and "value" go together, except that "unknown" takes no value')
        if self.op and (self.log or self.knots):
            raise ValueError("a comparison takes neither a logarithm nor knots")
        if (self.knots is None) != (self.piece is None) or (self.knots and (self.piece or 0) > len(self.knots) - 2):
            raise ValueError('"knots" goes with a "piece" from 1 to the number of knots less 2')
        if self.knots and any(left >= right for left, right in pairwise(self.knots)):
            raise ValueError("knots must rise")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError('"range" is [lowest, highest]')
        if self.per == 0:
            raise ValueError('"per" cannot be 0')
        return self

    @property
    def condition(self) -> Condition | None:
        if self.op is None or self.op == "unknown" or self.value is None:
            return None
        return Condition.model_construct(input=self.input, per=self.per, op=self.op, value=self.value)

    def column(self, values: Values, variables: Variables) -> Floats:
        """NaN where an input is unknown or the term is undefined, as the logarithm of 0 is."""
        quantity = self.measure(values)
        if self.op == "unknown":
            return np.isnan(quantity).astype(float)
        if self.log:
            with np.errstate(divide="ignore", invalid="ignore"):
                quantity = {"ln": np.log, "log2": np.log2, "log10": np.log10}[self.log](quantity)
        quantity = np.where(np.isfinite(quantity), quantity, np.nan)
        if condition := self.condition:
            return np.where(np.isnan(quantity), np.nan, condition.holds(values, variables))
        return spline_piece(quantity, np.array(self.knots), self.piece) if self.piece else quantity

    @property
    def name(self) -> str:
        """The term as it is typed after --predictors; a prime marks each spline piece, as in rms."""
        name = f"{self.log}({self.quantity_name()})" if self.log else self.quantity_name()
        if self.op:
            value = plain_number(self.value) if isinstance(self.value, float | bool) else self.value
            return f"{name}=unknown" if value is None else f"{name}{self.op}{value}"
        return name + "'" * (self.piece or 0)

    def describe(self, variables: Variables) -> str:
        if condition := self.condition:
            variable = variables[self.input]
            return condition.describe(variables).replace(variable.phrase, variable.label, 1)
        label = self.quantity_label(variables)
        if self.op:
            return f"{label} unknown"
        if variables[self.input].answers != ("no", "yes"):
            return f"{label} {variables[self.input].answers[1]}"
        return (f"{self.log}({label})" if self.log else label) + "′" * (self.piece or 0)


def spline_piece(x: Floats, knots: Floats, piece: int) -> Floats:
    """A nonlinear column of a restricted cubic spline, scaled as rms's `rcs` scales it.

    The knots lie along the first axis and broadcast against x.

    >>> spline_piece(np.array([0.0, 1.0, 2.0]), np.array([0.0, 1.0, 2.0]), 1).tolist()
    [0.0, 0.25, 1.5]
    """

    def cube(knot: Floats) -> Floats:
        beyond: Floats = np.maximum(x - knot, 0)
        return beyond * beyond * beyond

    own, before_last, last = knots[piece - 1], knots[-2], knots[-1]
    tails = (cube(last) * (before_last - own) - cube(before_last) * (last - own)) / (last - before_last)
    column: Floats = (cube(own) + tails) / (last - knots[0]) ** 2
    return column
