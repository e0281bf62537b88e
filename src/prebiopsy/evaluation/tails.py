"""Tail probabilities that every study needs. Importing SciPy for them would take longer than the study."""

import math
from statistics import NormalDist

import numpy as np

_LOG_PRECISION = 40  # a series is summed until its terms have fallen by e⁴⁰
_HALVINGS = 50


def chi_square_tail(statistic: float, degrees: int) -> float:
    """The chance of a larger statistic. For whole degrees of freedom it is a finite sum.

    >>> round(chi_square_tail(3.8415, 1), 4), round(chi_square_tail(5.9915, 2), 4)
    (0.05, 0.05)
    """
    if statistic <= 0:
        return 1.0
    if math.isinf(statistic):
        return 0.0
    half = statistic / 2
    powers = np.arange(degrees / 2 - 1, -0.5, -1).tolist()
    tail = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    if degrees % 2:
        tail += math.erfc(math.sqrt(half))
    return min(tail, 1.0)


def chi_square_of(p: float, degrees: int) -> float:
    """The statistic that has this tail.

    >>> round(chi_square_of(0.05, 1), 4), round(chi_square_of(0.05, 2), 4)
    (3.8415, 5.9915)
    """
    p = max(p, 1e-300)
    if degrees == 1:
        return NormalDist().inv_cdf(p / 2) ** 2
    low, high = 0.0, 2 * degrees - 4 * math.log(p)  # by Chernoff's bound, the tail there is below p
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if chi_square_tail(middle, degrees) > p else (low, middle)
    return low


def two_sided_t(statistic: float, degrees: float) -> float:
    """The chance of a Student's t further from 0.

    >>> round(two_sided_t(1, 1), 12)
    0.5
    """
    return _incomplete_beta(degrees / 2, 0.5, degrees / (degrees + statistic**2))


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Regularised, by its hypergeometric series, taken from the side on which the terms fall."""
    if x == 0:
        return 0.0
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    steps = np.arange(_LOG_PRECISION / (1 - x))
    series = 1 + float(np.cumprod(x * (a + b + steps) / (a + 1 + steps)).sum())
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * series / a
