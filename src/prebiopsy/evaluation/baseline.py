"""Table 1: the men with and without the outcome, side by side."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.variables import Variable

_SHAPIRO_LIMIT = 5000  # its p-value is not reliable beyond
_MAX_EXACT_TABLES = 2_000_000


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


def characteristic(variable: Variable, values: Floats, event: Bools) -> Characteristic | None:
    known = ~np.isnan(values)
    missing, values, event = int((~known).sum()), values[known], event[known]
    if event.all() or not event.any():
        return None
    if variable.kind == "number":
        return _numeric(variable.heading, missing, (values, values[~event], values[event]))
    levels = [0.0, 1.0] if variable.kind == "yes_no" else np.unique(values).tolist()
    table = np.array([[np.sum(values[group] == level) for group in (~event, event)] for level in levels])
    counts = tuple(
        (variable.show(level), (int(row.sum()), *row.tolist())) for level, row in zip(levels, table, strict=True)
    )
    return Characteristic(variable.label, missing, *_association(table[table.any(axis=1)]), counts=counts)


def _numeric(label: str, missing: int, groups: tuple[Floats, ...]) -> Characteristic:
    """Welch's t-test if Shapiro–Wilk finds both groups compatible with a normal law, else Mann–Whitney."""
    from scipy import stats

    testable = all(3 <= len(group) <= _SHAPIRO_LIMIT and np.ptp(group) > 0 for group in groups[1:])
    shapiro_p = min(float(stats.shapiro(group).pvalue) for group in groups[1:]) if testable else math.nan
    if np.ptp(groups[0]) == 0:
        test, p = "", math.nan
    elif shapiro_p >= 0.05:
        test, p = "Welch's t", float(stats.ttest_ind(*groups[1:], equal_var=False).pvalue)
    else:
        test, p = "Mann–Whitney", float(stats.mannwhitneyu(*groups[1:]).pvalue)
    moments = tuple((float(group.mean()), float(group.std(ddof=1)) if len(group) > 1 else math.nan) for group in groups)
    quartiles = tuple(tuple(np.quantile(group, [0.25, 0.5, 0.75]).tolist()) for group in groups)
    return Characteristic(label, missing, test, p, shapiro_p, moments, quartiles)


def _association(table: Ints) -> tuple[str, float]:
    """Pearson's chi-square, or Fisher's exact test where an expected count is under 5."""
    from scipy import stats

    if len(table) < 2:
        return "", math.nan
    pearson = stats.chi2_contingency(table, correction=False)
    totals = sorted(table.sum(axis=1).tolist())
    if pearson.expected_freq.min() >= 5 or math.prod(total + 1 for total in totals[:-1]) > _MAX_EXACT_TABLES:
        return "chi-square", float(pearson.pvalue)

    # SciPy's exact test takes only 2 × 2. With two columns, every table with these margins can be listed.
    def log_ways(total: object, chosen: object) -> Floats:
        ways: Floats = stats.binom.logpmf(chosen, total, 0.5)
        return ways

    choices = [np.arange(total + 1) for total in totals[:-1]]
    ways = reduce(np.add.outer, [log_ways(choice[-1], choice) for choice in choices])
    ways = ways + log_ways(totals[-1], table[:, 1].sum() - reduce(np.add.outer, choices))
    observed = log_ways(table.sum(axis=1), table[:, 1]).sum()
    chance = np.exp(ways - ways.max())
    return "Fisher", float(chance[ways <= observed + 1e-7].sum() / chance.sum())
