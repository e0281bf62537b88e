"""The values of a quantity that a nomogram shows: its levels, its steps or the span of its scale."""

import math
from itertools import pairwise

import numpy as np

from prebiopsy.clinical.text import plain_number
from prebiopsy.errors import InputError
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
    """A value and a label for each stretch between the limits of comparisons."""
    sides = dict(term.cut_point for term in terms if term.cut_point)
    limits = sorted(sides)
    gap = 0.0  # how far from a limit a stretch is sampled
    if limits:
        widths = [right - left for left, right in pairwise(limits)]
        gap = min(widths, default=abs(limits[0]) or 1.0) / 4
    values, labels = list[float](), list[str]()
    for index, limit in enumerate(limits):
        number, op = plain_number(limit), sides[limit]
        if op in ("=", "!="):
            values.append(limit)
            labels.append(number)
            continue
        below, above = ("≤", ">") if op in (">", "<=") else ("<", "≥")
        if not labels:
            values.append(limit - gap)
            labels.append(f"{below} {number}")
        upper = f" to {plain_number(limits[index + 1])}" if index + 1 < len(limits) else ""
        values.append(limit + gap)
        labels.append(f"{above} {number}{upper}")
    if all(op in ("=", "!=") for op in sides.values()):
        return [*values, max(limits, default=0) + gap + 1], [*labels, "other"]
    return values, labels
