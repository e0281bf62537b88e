"""Risks that another calculator, test or AI product wrote into the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical.cells import Style, read_cells
from prebiopsy.clinical.headers import parse_header
from prebiopsy.clinical.variables import Variable
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.ledger import Assumption, Note
from prebiopsy.cohort.source import Source
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.formulas.terms import FormulaParser
from prebiopsy.wording import counted, quoted, significant

RiskUnit = Literal["percent", "fraction"]
_MARGIN = 0.005  # a printed 0% or 100% stands for anything within it
_HIGHEST_SCORE = 10  # whole numbers up to this are more likely a score than percentages
_MOST_REFUSED = 0.5
_UNITS = ("%", "percent", "fraction", "ratio")  # a header is no proof of either, since a spreadsheet stores 18% as 0.18
_AS_POLICY = Advice("To judge a marker, a score or a yes/no test, give its cut as a ", Setting("policy"), ".")


@dataclass(frozen=True)
class RiskColumn:
    log_odds: Floats  # NaN where the risk is unknown or refused
    notes: tuple[Note, ...]


def risk_variables(parser: FormulaParser, headers: Sequence[str]) -> dict[str, Variable]:
    """Return the variable under which each risk column is to be read, by its key."""
    variables = {}
    for header in parser.several(headers):
        try:
            key = parser.source.table.key(header.strip('"'))
        except InputError as error:
            raise error.concerning(Setting("risk_column")) from None
        if key in parser.outcome_keys:
            raise InputError(f"{quoted(key)} is the biopsy result.", place=Setting("risk_column"))
        unit = parse_header(parser.source.table.headers[key]).unit
        if unit and unit not in _UNITS:
            raise InputError(
                f"{quoted(key)} is a measurement, not a risk.", place=Setting("risk_column"), remedy=_AS_POLICY
            )
        variables[key] = Variable(f"risk in {key}", "Risk", possible=(0, 100), factors=dict.fromkeys(_UNITS, 1))
        _refuse_non_risks(parser.source, key, variables[key])
        parser.chosen[variables[key].name] = key
    return variables


def _refuse_non_risks(source: Source, key: str, variable: Variable) -> None:
    """Raise if the column holds no risks.

    A few odd cells are doubts to be settled one by one. Many mean that the column holds no risks.
    """
    codes, texts = source.distinct(key)
    reading = read_cells(texts, variable, Style())
    known, refused = int((~np.isnan(reading.values[codes])).sum()), int(np.isin(codes, list(reading.refusals)).sum())
    if not known or refused > _MOST_REFUSED * (known + refused):
        raise InputError(
            f"a risk is a number from 0 to 100, and that holds for only {known:,} of its {len(codes):,} cells.",
            place=source.place(key),
            remedy=_AS_POLICY,
            about=Setting("risk_column"),
        )


def has_percent_sign(source: Source, key: str) -> Bools:
    """For each of the source's rows, whether its cell says that it is a percentage."""
    codes, texts = source.distinct(key)
    return np.array(["%" in text or "percent" in text.lower() for text in texts])[codes]


def read_risks(source: Source, column: Column, key: str, unit: RiskUnit | None) -> RiskColumn:
    """Convert a column of risks to log odds.

    A cell with a percent sign is a percentage. The others share one unit, which `unit` or all of them settle.
    """
    place = source.place(key)
    known = ~np.isnan(column.values)
    bare = known & ~has_percent_sign(source, key)
    notes: list[Note] = []
    risk = column.values / 100
    if bare.any():
        unit = unit or _infer_unit(column.values[bare], place, beside_percentages=bool((known & ~bare).any()))
        notes.append(Note(f"{quoted(key)} is read as {'percentages' if unit == 'percent' else 'fractions of 1'}."))
    if unit == "fraction":
        risk = np.where(bare, column.values, risk)
    if (risk > 1).any():
        raise InputError(
            "a risk above 1 is no fraction.",
            place=f"{place}, {source.table.rows_named(np.flatnonzero(risk > 1))}",
            remedy=Advice("Correct it, or use ", Setting("risk_unit", "percent"), "."),
        )
    if certain := int(np.isin(risk, (0, 1)).sum()):
        # They must stay beyond every other risk, so that the order of the men is kept.
        others = risk[(risk > 0) & (risk < 1)]
        margin = float(np.minimum(others, 1 - others).min(initial=2 * _MARGIN)) / 2
        risk = risk.clip(margin, 1 - margin)
        text = (
            f"{quoted(key)} is exactly 0% or 100% in {counted(certain, 'row')}, which has no log odds. Such a risk is"
            f" moved inwards by {significant(100 * margin, 2)} percentage points, which affects the slope."
        )
        notes.append(Assumption(text))
    return RiskColumn(np.log(risk / (1 - risk)), tuple(notes))


def _has_stray_fractions(values: Floats) -> bool:
    """Whether numbers below 1 have two more decimals than the rest, as 35% has when it is stored beside 44."""

    def decimals(numbers: Floats) -> int:
        return next((count for count in range(7) if np.allclose(numbers, numbers.round(count), rtol=0, atol=1e-9)), 7)

    return decimals(values[values < 1]) >= decimals(values[values >= 1]) + 2


def _infer_unit(values: Floats, place: str, *, beside_percentages: bool) -> RiskUnit:
    """Infer whether bare numbers are percentages or fractions, or ask."""
    above_one = float((values > 1).mean())
    ask = ("Say which with ", Setting("risk_unit", "percent"), " or ", Setting("risk_unit", "fraction"), ".")
    if (values == np.round(values)).all() and values.max() <= _HIGHEST_SCORE and not beside_percentages:
        raise InputError(
            f"it holds only whole numbers up to {values.max():g}, as a score or a yes/no test does.",
            place=place,
            remedy=Advice("Give its cut as a ", Setting("policy"), ". If they are risks, they need a unit. ", *ask),
            about=Setting("risk_unit"),
        )
    if above_one > 0.5 and not _has_stray_fractions(values):
        return "percent"
    if not above_one and not beside_percentages:
        return "fraction"
    raise InputError(
        f"{int((values <= 1).sum()):,} of its numbers are at most 1 and the rest are percentages or above 1, so it is"
        " unclear whether those are percentages or fractions.",
        place=place,
        remedy=Advice(*ask, " If it holds both, write each percentage with its sign."),
    )
