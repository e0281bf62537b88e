"""Baseline characteristics (Table 1), of men with and without the outcome or of those analysed and excluded."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.grades import OUTCOME_NAMES, Outcome
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.grouping import are_enough_to_show
from prebiopsy.evaluation import group_tests
from prebiopsy.evaluation.mann_whitney import clustered_mann_whitney_p, mann_whitney_p
from prebiopsy.prediction.sample import Sample
from prebiopsy.wording import sentence

_SHAPIRO_LIMIT = 5000  # its p-value is not reliable beyond
_MAX_EXACT_TABLES = 2_000_000
_COUNTED = ("lesion_count",)  # numbers with so few values that quartiles would say nothing


@dataclass(frozen=True)
class Characteristic:
    """One variable's row of Table 1. Each summary is a triple: all men, those without the outcome, those with it."""

    label: str
    missing: int
    test: str = ""
    p: float = math.nan
    shapiro_p: float = math.nan
    mean_and_sd: tuple[tuple[float, ...], ...] = ()
    quartiles: tuple[tuple[float, ...], ...] = ()
    counts: tuple[tuple[str, tuple[int, ...]], ...] = ()
    missing_in_incomplete: int = 0  # in Table 1, how many of those who were left out as incomplete lack it

    @property
    def totals(self) -> list[int]:
        """The number of rows counted in each group."""
        return [sum(column) for column in zip(*(counts for _, counts in self.counts), strict=True)]


def characteristic(
    variable: Variable, values: Floats, event: Bools, man: Ints, *, tested: bool = True
) -> Characteristic:
    """Summarise one variable by outcome, and test the difference.

    Some value must be known. If one outcome has none, its summary is empty and there is no test.
    """
    known = ~np.isnan(values)
    missing, values, event, man = int((~known).sum()), values[known], event[known], man[known]
    tested = tested and 0 < event.sum() < len(event) and bool(np.ptp(values))
    if variable.kind == "number" and variable.name not in _COUNTED:
        if any(group.size and not np.ptp(group) for group in (man[event], man[~event])):
            # One man's own value would show, or follow from the other two columns.
            return _numeric_summary(variable.heading, missing, (values, values[:0], values[:0]))
        row = _numeric_summary(variable.heading, missing, (values, values[~event], values[event]))
        return _with_numeric_test(row, values, event, man) if tested else row
    levels = [0.0, 1.0] if variable.kind == "yes_no" else np.unique(values).tolist()
    marks = values == np.array(levels)[:, None]
    table = np.column_stack([marks[:, ~event].sum(axis=1), marks[:, event].sum(axis=1)])
    counts = tuple(
        (variable.show(level), (int(row.sum()), *row.tolist())) for level, row in zip(levels, table, strict=True)
    )
    if not tested:
        return Characteristic(variable.label, missing, counts=counts)
    test, p = _test_association(table)
    p = group_tests.clustered_p(p, marks.astype(float), event, man, degrees=len(levels) - 1)
    return Characteristic(variable.label, missing, test=test, p=p, counts=counts)


def against_excluded(sample: Sample, outcome: Outcome, described: Mapping[Variable, Floats]) -> list[Characteristic]:
    """Compare the excluded with the analysed, in the variables that enough men of each have.

    `described` holds the values of all records.
    """
    compared, man = sample.included | sample.excluded, sample.view.man
    result = Variable("outcome", sentence(OUTCOME_NAMES[outcome]), "yes_no")

    def can_be_shown(variable: Variable, values: Floats) -> bool:
        known = ~np.isnan(values)
        groups = [sample.included & known, sample.excluded & known]
        if variable.kind == "category" and variable.name not in VARIABLES:  # a stray text could name a man
            groups += [compared & (values == level) for level in np.unique(values[compared & known])]
        return all(are_enough_to_show(man[group]) for group in groups)

    return [
        characteristic(variable, values[compared], sample.included[compared], man[compared])
        for variable, values in {result: sample.outcomes, **described}.items()
        if can_be_shown(variable, values)
    ]


def _numeric_summary(label: str, missing: int, groups: tuple[Floats, ...]) -> Characteristic:
    moments, quartiles = [], []
    for group in groups:
        known = group if group.size else np.array([math.nan])
        moments.append((float(known.mean()), float(known.std(ddof=1)) if len(known) > 1 else math.nan))
        quartiles.append(tuple(np.quantile(known, [0.25, 0.5, 0.75]).tolist()))
    return Characteristic(label, missing, mean_and_sd=tuple(moments), quartiles=tuple(quartiles))


def _with_numeric_test(row: Characteristic, values: Floats, event: Bools, man: Ints) -> Characteristic:
    """Add Welch's t-test if Shapiro–Wilk finds both groups compatible with normality, else Mann–Whitney."""
    groups = values[~event], values[event]
    testable = all(3 <= len(group) <= _SHAPIRO_LIMIT and np.ptp(group) > 0 for group in groups)
    shapiro_p = min(map(group_tests.shapiro_wilk_p, groups)) if testable else math.nan
    if shapiro_p >= 0.05:
        test, p = "Welch's t", group_tests.clustered_p(group_tests.welch_p(*groups), values[None], event, man)
    else:
        test, p = "Mann–Whitney", clustered_mann_whitney_p(mann_whitney_p(values, event), values, event, man)
    return replace(row, test=test, p=p, shapiro_p=shapiro_p)


def _test_association(table: Ints) -> tuple[str, float]:
    """Test a table by Pearson's chi-square, or by Fisher's exact test where an expected count is under 5."""
    totals = sorted(table.sum(axis=1).tolist())
    can_be_listed = math.prod(total + 1 for total in totals[:-1]) <= _MAX_EXACT_TABLES
    if can_be_listed and group_tests.expected_counts(table).min() < 5:
        return "Fisher", group_tests.fisher_p(table)
    return "chi-square", group_tests.chi_square_p(table)
