"""The values of a quantity that a nomogram shows: its levels, its steps or the span of its scale."""

import math
from itertools import pairwise, zip_longest

import numpy as np

from prebiopsy.clinical.text import plain_number
from prebiopsy.errors import InputError
from prebiopsy.model.conditions import Operator
from prebiopsy.model.format import Model
from prebiopsy.model.terms import QuantityTerm


class NotDrawable(InputError):
    """The model is not a sum of one contribution per axis."""


def has_levels(model: Model, terms: list[QuantityTerm]) -> bool:
    return len(terms[0].inputs) == 1 and model.variables[terms[0].input].kind != "number"


def is_continuous(model: Model, terms: list[QuantityTerm]) -> bool:
    return not has_levels(model, terms) and not all(term.is_step for term in terms)


def levels_of(model: Model, name: str, own: float | None) -> tuple[list[float], list[str]]:
    """A value and a label for each level that the model is for, and for the marked man's own."""
    variable = model.variables[name]
    levels = np.arange(1.0, 6) if variable.kind == "pirads" else np.arange(float(len(variable.levels) or 2))
    if variable.kind == "pirads" and (span := next(entry.range for entry in model.inputs if entry.name == name)):
        levels = levels[((span[0] <= levels) & (levels <= span[1])) | (levels == own)]
    for rule in model.eligibility:
        if rule.inputs == (name,):
            levels = levels[rule.holds({name: levels}, model.variables) | (levels == own)]
    return levels.tolist(), list(map(variable.show, levels))


def span_of(model: Model, terms: list[QuantityTerm]) -> tuple[float, float]:
    spans = [next(entry for entry in model.inputs if entry.name == name).span for name in terms[0].inputs]
    low, high = spans[0]
    if len(spans) > 1:
        derived = (low / spans[1][1], high / spans[1][0]) if spans[1][0] > 0 else (math.nan, math.nan)
        low, high = next((term.range for term in terms if term.range), derived)
    if not math.isfinite(high - low):
        raise NotDrawable(
            f'{model.title} needs a "range" for {terms[0].quantity_name()} before it can be drawn.',
            remedy="Add one to the model file.",
        )
    return low, high


def steps_of(terms: list[QuantityTerm]) -> tuple[list[float], list[str]]:
    """A value and a label for each stretch between the limits of comparisons, and for a limit that joins neither."""
    operators: dict[float, set[Operator]] = {}
    for limit, operator in (term.cut_point for term in terms if term.cut_point):
        operators.setdefault(limit, set()).add(operator)
    limits = sorted(operators)
    if all(each <= {"=", "!="} for each in operators.values()):
        return [*limits, max(limits, default=0) + 1], [*map(plain_number, limits), "other"]
    joins_below = {limit for limit in limits if operators[limit] <= {">", "<="}}
    joins_above = {limit for limit in limits if operators[limit] <= {">=", "<"}}
    widths = [right - left for left, right in pairwise(limits)]
    gap = min(widths, default=abs(limits[0]) or 1.0) / 4  # how far from a limit a stretch is sampled
    values, labels = [limits[0] - gap], [f"{'≤' if limits[0] in joins_below else '<'} {plain_number(limits[0])}"]
    for limit, following in zip_longest(limits, limits[1:]):
        if limit not in joins_below | joins_above:
            values.append(limit)
            labels.append(plain_number(limit))
        upper = "" if following is None else f" to {plain_number(following)}"
        values.append(limit + gap)
        labels.append(f"{'≥' if limit in joins_above else '>'} {plain_number(limit)}{upper}")
    return values, labels
