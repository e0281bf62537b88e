"""Rubin's rules, which pool the estimates of several imputed copies of a cohort."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.evaluation.scales import Scale


@dataclass(frozen=True)
class Combined:
    estimate: Estimate
    standard_error: float = math.nan
    p: float = math.nan  # of a value of 0


def rubins_rules(values: Floats, variances: Floats, residual_degrees: int) -> Combined:
    """Pool estimates by Rubin's rules with Barnard and Rubin's degrees of freedom, as mice's `pool` does."""
    from scipy.special import stdtr, stdtrit

    copies, value = len(values), float(values.mean())
    between = (1 + 1 / copies) * values.var(ddof=1)
    error = math.sqrt(variances.mean() + between)
    if not error > 0:
        return Combined(Estimate(value))
    share_missing = min(max(between / error**2, 1e-4), 1 - 1e-4)
    observed = (residual_degrees + 1) / (residual_degrees + 3) * residual_degrees * (1 - share_missing)
    degrees = 1 / (share_missing**2 / (copies - 1) + 1 / observed)
    margin = float(stdtrit(degrees, 0.975)) * error
    estimate = Estimate(value, value - margin, value + margin, f"Rubin's rules, {copies} imputations")
    return Combined(estimate, error, float(2 * stdtr(degrees, -abs(value) / error)))


def pool_imputations(estimates: Sequence[Estimate], scale: Scale, rows: int) -> Combined:
    """Apply Rubin's rules on the given scale. If some copy has no interval, the mean has none either."""
    values, errors = np.array([scale.transform(estimate) for estimate in estimates]).T
    if np.isnan(errors).any():
        return Combined(Estimate(float(np.mean([estimate.value for estimate in estimates]))))
    combined = rubins_rules(values, errors**2, max(rows - 1, 1))
    scaled = combined.estimate
    value, low, high = (scale.inverse(end) for end in (scaled.value, scaled.low, scaled.high))
    return Combined(Estimate(value, low=low, high=high, method=scaled.method), p=combined.p)
