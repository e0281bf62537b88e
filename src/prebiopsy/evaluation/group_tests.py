"""The p-values of Table 1, without SciPy, whose import takes longer than a whole study."""

import math
from functools import reduce
from statistics import NormalDist

import numpy as np
from numpy.polynomial.polynomial import polyval

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.evaluation.tails import chi_square_of, chi_square_tail, two_sided_t
from prebiopsy.regression.sandwich import design_effect, has_several_rows

# Royston's algorithm AS R94 (1995). Each is a polynomial, from its constant upwards.
_OUTER_WEIGHT_CORRECTIONS = (
    (0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633),
    (0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056),
)
_MEAN, _LOG_SD = (-1.5861, -0.31082, -0.083751, 0.0038915), (-0.4803, -0.082676, 0.0030302)
_SMALL_MEAN, _SMALL_LOG_SD = (0.544, -0.39978, 0.025054, -6.714e-4), (1.3822, -0.77857, 0.062767, -0.0020322)
_SMALL_BOUND = (-2.273, 0.459)
_SMALL_UP_TO = 11


def clustered_p(p: float, scores: Floats, event: Bools, man: Ints | None, degrees: int = 1) -> float:
    """The p of a test that took rows for different men, with its chi-square divided by the design effect.

    `scores`, (columns, rows), are what the test compared between the outcomes: values, ranks or marks of categories.
    """
    if math.isnan(p) or not has_several_rows(man):
        return p
    influence = (scores - scores.mean(axis=1, keepdims=True)) * (event - event.mean())
    return chi_square_tail(chi_square_of(p, degrees) / float(design_effect(influence, man).mean()), degrees)


def shapiro_wilk_p(values: Floats) -> float:
    """Of three or more values that are not all equal."""
    count = len(values)
    statistic = float(np.corrcoef(_shapiro_wilk_weights(count), np.sort(values))[0, 1] ** 2)
    if count == 3:
        return max(6 / math.pi * math.asin(math.sqrt(statistic)) - 2, 0)
    shortfall = math.log(max(1 - statistic, 1e-300))
    if count <= _SMALL_UP_TO:
        shortfall = -math.log(polyval(count, _SMALL_BOUND) - shortfall)
        mean, log_sd = polyval(count, _SMALL_MEAN), polyval(count, _SMALL_LOG_SD)
    else:
        mean, log_sd = polyval(math.log(count), _MEAN), polyval(math.log(count), _LOG_SD)
    return math.erfc((shortfall - mean) / math.exp(log_sd) / math.sqrt(2)) / 2


def _shapiro_wilk_weights(count: int) -> Floats:
    places = (np.arange(1, count + 1) - 0.375) / (count + 0.25)
    scores = np.array(list(map(NormalDist().inv_cdf, places.tolist())))
    if count == 3:
        return scores
    ends = 2 if count > 5 else 1
    corrections = [polyval(count**-0.5, polynomial) for polynomial in _OUTER_WEIGHT_CORRECTIONS[-ends:]]
    outer, inner = scores[-ends:] / np.linalg.norm(scores) + corrections, scores[ends:-ends]
    return np.concatenate([-outer[::-1], inner * math.sqrt(1 - 2 * outer @ outer) / np.linalg.norm(inner), outer])


def welch_p(first: Floats, second: Floats) -> float:
    sizes = np.array([len(first), len(second)])
    variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / sizes
    degrees = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return two_sided_t(float(first.mean() - second.mean()) / math.sqrt(variances.sum()), float(degrees))


def expected_counts(table: Ints) -> Floats:
    expected: Floats = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return expected


def chi_square_p(table: Ints) -> float:
    """Pearson's, of a table with two columns."""
    expected = expected_counts(table)
    return chi_square_tail(float(((table - expected) ** 2 / expected).sum()), len(table) - 1)


def fisher_p(table: Ints) -> float:
    """With two columns, every table that has these margins can be listed."""
    table = table[np.argsort(table.sum(axis=1))]
    by_row = [_log_binomials(total) for total in table.sum(axis=1).tolist()]
    *smaller, largest = by_row
    left = table[:, 1].sum() - reduce(np.add.outer, [np.arange(len(row)) for row in smaller])
    possible = (left >= 0) & (left < len(largest))
    ways = reduce(np.add.outer, smaller)[possible] + largest[left[possible]]
    observed = sum(row[chosen] for row, chosen in zip(by_row, table[:, 1], strict=True))
    chance = np.exp(ways - ways.max())
    return float(chance[ways <= observed + 1e-7].sum() / chance.sum())


def _log_binomials(total: int) -> Floats:
    """Of choosing 0, 1, … `total` of `total`."""
    factorials = np.array([math.lgamma(count + 1) for count in range(total + 1)])
    binomials: Floats = factorials[-1] - factorials - factorials[::-1]
    return binomials
