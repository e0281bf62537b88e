"""Table 1: the men with and without the outcome, side by side."""

import math
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.variables import Variable
from prebiopsy.evaluation import group_tests
from prebiopsy.evaluation.mann_whitney import mann_whitney_p

_SHAPIRO_LIMIT = 5000  # its p-value is not reliable beyond
_MAX_EXACT_TABLES = 2_000_000
_COUNTED = ("lesion_count",)  # numbers with so few values that quartiles would say nothing


@dataclass(frozen=True)
class Characteristic:
    """Each summary is a triple: all men, those without the outcome, those with it."""

    label: str
    missing: int
    test: str
    p: float
    shapiro_p: float = math.nan
    mean_and_sd: tuple[tuple[float, ...], ...] = ()
    quartiles: tuple[tuple[float, ...], ...] = ()
    counts: tuple[tuple[str, tuple[int, ...]], ...] = ()


def characteristic(variable: Variable, values: Floats, event: Bools, *, tested: bool = True) -> Characteristic | None:
    known = ~np.isnan(values)
    missing, values, event = int((~known).sum()), values[known], event[known]
    if event.all() or not event.any():
        return None
    if variable.kind == "number" and variable.name not in _COUNTED:
        return _numeric(variable.heading, missing, values, event)
    levels = [0.0, 1.0] if variable.kind == "yes_no" else np.unique(values).tolist()
    table = np.array([[np.sum(values[group] == level) for group in (~event, event)] for level in levels])
    counts = tuple(
        (variable.show(level), (int(row.sum()), *row.tolist())) for level, row in zip(levels, table, strict=True)
    )
    test, p = _association(table[table.any(axis=1)]) if tested else ("", math.nan)
    return Characteristic(variable.label, missing, test, p, counts=counts)


def _numeric(label: str, missing: int, values: Floats, event: Bools) -> Characteristic:
    """Welch's t-test if Shapiro–Wilk finds both groups compatible with a normal law, else Mann–Whitney."""
    groups = values, values[~event], values[event]
    testable = all(3 <= len(group) <= _SHAPIRO_LIMIT and np.ptp(group) > 0 for group in groups[1:])
    shapiro_p = min(map(group_tests.shapiro_wilk_p, groups[1:])) if testable else math.nan
    if np.ptp(groups[0]) == 0:
        test, p = "", math.nan
    elif shapiro_p >= 0.05:
        test, p = "Welch's t", group_tests.welch_p(*groups[1:])
    else:
        test, p = "Mann–Whitney", mann_whitney_p(values, event)
    moments = tuple((float(group.mean()), float(group.std(ddof=1)) if len(group) > 1 else math.nan) for group in groups)
    quartiles = tuple(tuple(np.quantile(group, [0.25, 0.5, 0.75]).tolist()) for group in groups)
    return Characteristic(label, missing, test, p, shapiro_p, moments, quartiles)


def _association(table: Ints) -> tuple[str, float]:
    """Pearson's chi-square, or Fisher's exact test where an expected count is under 5."""
    if len(table) < 2:
        return "", math.nan
    totals = sorted(table.sum(axis=1).tolist())
    can_be_listed = math.prod(total + 1 for total in totals[:-1]) <= _MAX_EXACT_TABLES
    if can_be_listed and group_tests.expected_counts(table).min() < 5:
        return "Fisher", group_tests.fisher_p(table)
    return "chi-square", group_tests.chi_square_p(table)
