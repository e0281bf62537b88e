"""Wald tests of several coefficients at once: a whole spline, all of a factor's categories, an interaction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.fitting.design.predictors import Candidates


@dataclass(frozen=True)
class JointTest:
    label: str
    chi_square: float
    degrees_of_freedom: int
    p: float
    method: str

    def to_dict(self) -> dict[str, object]:
        return {
            "chi_square": self.chi_square,
            "degrees_of_freedom": self.degrees_of_freedom,
            "p": self.p,
            "method": self.method,
        }


def wald_test(label: str, coefficients: Floats, covariance: Floats, terms: Bools) -> JointTest:
    """Test that these terms' coefficients are all 0. A row for each imputed copy is pooled as mice's D1 does."""
    from scipy.special import chdtrc, fdtrc

    estimates, within = coefficients[:, terms], covariance[:, terms][:, :, terms].mean(axis=0)
    (copies, count), mean = estimates.shape, estimates.mean(axis=0)
    chi_square = float(mean @ np.linalg.solve(within, mean))
    if copies == 1:
        return JointTest(label, chi_square, count, float(chdtrc(count, max(chi_square, 0))), "Wald")
    between = np.atleast_2d(np.cov(estimates, rowvar=False))
    increase = max((1 + 1 / copies) * float(np.trace(np.linalg.solve(within, between))) / count, 1e-8)
    chi_square /= 1 + increase
    total = count * (copies - 1)
    if total > 4:
        denominator = 4 + (total - 4) * (1 + (1 - 2 / total) / increase) ** 2
    else:
        denominator = total * (1 + 1 / count) * (1 + 1 / increase) ** 2 / 2
    p = float(fdtrc(count, denominator, chi_square / count))
    return JointTest(label, chi_square, count, p, f"Wald, {copies} imputations (D1)")


def joint_tests(
    candidates: Candidates, kept: Sequence[str], coefficients: Floats, covariance: Floats
) -> dict[str, JointTest]:
    """Run the tests of rms's `anova` that say more than one coefficient's own test does, by name."""
    in_model = np.isin(candidates.names, kept)
    tests = {}
    for index in np.flatnonzero(in_model).tolist():
        predictor = candidates.predictors[index]
        own = candidates.predictor_of == index
        products = np.isin(candidates.predictor_of, np.flatnonzero(candidates.contains[:, index] & in_model))
        if products.any():
            label = f"{predictor.label}, with its interactions"
            tests[predictor.name] = wald_test(label, coefficients, covariance, own | products)
        elif own.sum() > 1 or predictor.parts:
            tests[predictor.name] = wald_test(predictor.label, coefficients, covariance, own)
        if predictor.knot_count:
            curved = own & (np.cumsum(own) > 1)
            label = f"{predictor.label}, departure from a straight line"
            tests[f"{predictor.name}: nonlinear"] = wald_test(label, coefficients, covariance, curved)
    return tests
