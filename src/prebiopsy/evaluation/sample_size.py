"""The least number of men for developing a model. Riley et al., doi:10.1002/sim.7992."""

import math
from dataclasses import dataclass

_SHRINKAGE, _MARGIN = 0.9, 0.05
FALLBACK_SHARE = 0.15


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
    return 1 - math.exp(2 * (prevalence * math.log(prevalence) + (1 - prevalence) * math.log(1 - prevalence)))


def riley_minimum(parameters: int, prevalence: float, cox_snell_r2: float, basis: str = "given") -> SampleSize:
    """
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


def riley_minimum_from_fit(parameters: int, men: int, events: int, deviance: float) -> SampleSize:
    """With the R² of the fit, less its own optimism; or 15% of the highest possible if that leaves next to nothing."""
    prevalence = events / men
    ratio = -men * math.log(1 - highest_r2(prevalence)) - deviance
    r2 = (1 - math.exp(-ratio / men)) * (1 - parameters / ratio) if ratio > parameters else 0.0
    if r2 > 0.01:
        return riley_minimum(parameters, prevalence, r2, "this cohort's, adjusted for optimism")
    return riley_minimum(
        parameters,
        prevalence,
        FALLBACK_SHARE * highest_r2(prevalence),
        "15% of the highest possible, as this cohort shows almost none",
    )
