"""The least number of men for developing a model (Riley et al., doi:10.1002/sim.7992), and for validating one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.evaluation.estimate import Z_95
from prebiopsy.model.equations import risk_from

_SHRINKAGE, _MARGIN = 0.9, 0.05
FALLBACK_SHARE = 0.15
# Of 95% confidence intervals; the defaults of the authors' pmvalsampsize.
USUAL_WIDTHS = {"auc": 0.1, "observed_to_expected": 0.2, "calibration_slope": 0.2}


@dataclass(frozen=True)
class SampleSize:
    minimum: int
    for_shrinkage: int  # coefficients overfitted by at most 10%
    for_optimism: int  # Nagelkerke's R² overstated by at most 0.05
    for_overall_risk: int  # known to within 0.05
    parameters: int
    cox_snell_r2: float
    basis: str


def highest_r2(prevalence: float) -> float:
    """Compute the highest Cox–Snell R² that is possible at this prevalence."""
    return 1 - math.exp(2 * (prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)))


def riley_minimum(parameters: int, prevalence: float, cox_snell_r2: float, basis: str = "given") -> SampleSize:
    """Compute the number of men needed to develop a model, by Riley's three criteria.

    >>> riley_minimum(24, 0.174, 0.288).minimum  # pmsampsize's own example
    662
    """

    def men_for(shrinkage: float) -> int:
        return math.ceil(parameters / ((shrinkage - 1) * math.log(1 - cox_snell_r2 / shrinkage)))

    sizes = (
        men_for(_SHRINKAGE),
        men_for(cox_snell_r2 / (cox_snell_r2 + _MARGIN * highest_r2(prevalence))),
        math.ceil((1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence)),
    )
    return SampleSize(max(sizes), *sizes, parameters, cox_snell_r2, basis)


def riley_minimum_from_fit(parameters: int, men: int, event: Bools, deviance: float) -> SampleSize:
    """Compute Riley's minimum from a fit's R² less its optimism.

    If that leaves next to nothing, 15% of the highest possible R² is taken.

    `event` and `deviance` are of rows. A man's several rows count as one in the optimism.
    """
    prevalence = float(event.mean())
    ratio = -men * (math.log(1 - highest_r2(prevalence)) + deviance / len(event))
    r2 = (1 - math.exp(-ratio / men)) * (1 - parameters / ratio) if ratio > parameters else 0.0
    if r2 > 0.01:
        return riley_minimum(parameters, prevalence, r2, "this cohort's, adjusted for optimism")
    return riley_minimum(
        parameters,
        prevalence,
        FALLBACK_SHARE * highest_r2(prevalence),
        "15% of the highest possible, as this cohort shows almost none",
    )


@dataclass(frozen=True)
class ValidationSize:
    widths: Mapping[str, float]  # of each measure's 95% confidence interval
    men: Mapping[str, int]  # that each takes

    @property
    def minimum(self) -> int:
        return max(self.men.values())

    def to_dict(self) -> dict[str, object]:
        return {"minimum": self.minimum, "widths": self.widths, "men": self.men}


def validation_minimum(
    prevalence: float, auc: float, log_odds: Floats, widths: Mapping[str, float]
) -> ValidationSize | None:
    """Compute how many men it takes to estimate each measure of a well calibrated model to a stated precision.

    Parameters
    ----------
    prevalence, auc : float
        As they are expected to be.
    log_odds : ndarray
        The model's predictions for men like those to come.
    widths : mapping
        The width of the 95% confidence interval wanted for each key of `USUAL_WIDTHS`.

    Returns
    -------
    ValidationSize or None
        None if the predictions do not vary.

    References
    ----------
    Riley et al. 2021, doi:10.1002/sim.9025.

    Examples
    --------
    >>> validation_minimum(0.5, 0.8, np.array([-1.0, 1.0]), USUAL_WIDTHS).men["observed_to_expected"]
    386
    """
    risk = risk_from(log_odds)
    weights = risk * (1 - risk)
    if np.ptp(log_odds) < 1e-9 or not weights.any():
        return None
    information = float(np.mean(weights * (log_odds - np.average(log_odds, weights=weights)) ** 2))
    if information < 1e-12:
        return None
    ratio_error = math.asinh(widths["observed_to_expected"] / 2) / Z_95  # its interval is exp(±1.96 errors)
    slope_error, auc_error = widths["calibration_slope"] / (2 * Z_95), widths["auc"] / (2 * Z_95)
    # The AUC's variance is scale × (1 + (n/2 − 1) × spread) / n², which makes a quadratic in n.
    scale = auc * (1 - auc) / (prevalence * (1 - prevalence) * auc_error**2)
    spread = (1 - auc) / (2 - auc) + auc / (1 + auc)
    men = {
        "auc": scale * spread / 4 + math.sqrt((scale * spread / 4) ** 2 + scale * (1 - spread)),
        "observed_to_expected": (1 - prevalence) / (prevalence * ratio_error**2),
        "calibration_slope": 1 / (information * slope_error**2),
    }
    return ValidationSize(widths, {measure: math.ceil(count) for measure, count in men.items()})
