"""Everything that is said about one set of risks."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.evaluation import calibration
from prebiopsy.evaluation.discrimination import RocCurve, auc, roc_curve
from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.evaluation.rubin import over_copies
from prebiopsy.evaluation.thresholds import CURVE_THRESHOLDS, TABLE_THRESHOLDS, ConfusionMatrix, biopsy_counts
from prebiopsy.model.equations import risk_from
from prebiopsy.regression.sandwich import has_several_rows

HISTOGRAM_EDGES = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Measures:
    auc: Estimate
    brier: Estimate
    observed_to_expected: Estimate
    calibration_intercept: Estimate
    calibration_slope: Estimate

    def to_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in MEASURES}


MEASURES = tuple(field.name for field in fields(Measures))


def measure(event: Bools, log_odds: Floats, man: Ints | None = None) -> Measures:
    """Discrimination and calibration, with the arguments of `evaluate`."""
    risk, man = risk_from(log_odds), man if has_several_rows(man) else None

    def of_risks(name: str, estimate: Callable[[Bools, Floats, Ints | None], Estimate]) -> Estimate:
        if risk.ndim == 1:
            return estimate(event, risk, man)
        return over_copies(name, [estimate(event, copy, man) for copy in risk], len(event)).estimate

    intercept, slope = calibration.intercept_and_slope(event, log_odds, man)
    return Measures(
        auc=auc(event, log_odds, man),
        brier=of_risks("brier", calibration.brier_score),
        observed_to_expected=of_risks("observed_to_expected", calibration.observed_to_expected),
        calibration_intercept=intercept,
        calibration_slope=slope,
    )


@dataclass(frozen=True)
class Performance:
    n: int
    events: int
    mean_risk: float
    measures: Measures
    at_threshold: ConfusionMatrix  # in men, as are `thresholds` and `decision_curve`
    rows_at_threshold: ConfusionMatrix  # in rows, as resampling takes its rates
    thresholds: tuple[ConfusionMatrix, ...]
    decision_curve: tuple[ConfusionMatrix, ...]
    roc: RocCurve
    curve: calibration.CalibrationCurve | None
    groups: tuple[tuple[float, Estimate], ...]
    histograms: tuple[Floats, Floats]  # men without and with the outcome, by HISTOGRAM_EDGES

    def to_dict(self) -> dict[str, object]:
        return {
            "n": self.n,
            "events": self.events,
            "men": self.at_threshold.men,
            "mean_risk": self.mean_risk,
            **self.measures.to_dict(),
            "threshold": self.at_threshold.threshold,
            "thresholds": [row.to_dict() | {"net_benefit": row.net_benefit} for row in self.thresholds],
            "calibration_curve": self.curve,
        }


def every_threshold(threshold: float) -> list[float]:
    """Those at which `evaluate` counts decisions, rising."""
    return sorted({threshold, *TABLE_THRESHOLDS, *CURVE_THRESHOLDS})


def evaluate(event: Bools, log_odds: Floats, threshold: float, man: Ints | None = None) -> Performance:
    """Discrimination, calibration and the consequences of each threshold.

    Parameters
    ----------
    event : ndarray
        Each row's outcome. Both outcomes must occur.
    log_odds : ndarray
        Each row's prediction, or those of several imputed copies as (copies, rows). Their measures are combined by
        Rubin's rules, and their counts and curves averaged.
    threshold : float
        The risk at which a man is biopsied.
    man : ndarray, optional
        Each row's man. Where one has several rows, intervals allow for it and decisions are counted in men.

    Returns
    -------
    Performance

    Examples
    --------
    The first man is biopsied for one of his two lesions, so only the second is spared.

    >>> event, log_odds = np.array([True, False, False]), np.array([1.0, -3.0, -4.0])
    >>> decisions = evaluate(event, log_odds, 0.1, man=np.array([0, 0, 1])).at_threshold
    >>> decisions.spared, decisions.men
    (1, 2)
    """
    risk, copies = risk_from(log_odds), len(np.atleast_2d(log_odds))
    every_event, every_log_odds = np.tile(event, copies), log_odds.ravel()
    every_man = np.tile(man, copies) if has_several_rows(man) else None
    others, events = (np.histogram(risk[..., group], HISTOGRAM_EDGES)[0] / copies for group in (~event, event))
    smoother = calibration.Smoother(every_event, every_log_odds)
    return Performance(
        n=len(event),
        events=int(event.sum()),
        mean_risk=float(risk.mean()),
        measures=measure(event, log_odds, man),
        at_threshold=biopsy_counts(event, risk, [threshold], man)[0],
        rows_at_threshold=biopsy_counts(event, risk, [threshold])[0],
        thresholds=biopsy_counts(event, risk, sorted({*TABLE_THRESHOLDS, threshold}), man),
        decision_curve=biopsy_counts(event, risk, CURVE_THRESHOLDS, man),
        roc=roc_curve(every_event, every_log_odds),
        curve=smoother.curve(every_event, every_log_odds, 1 / copies, every_man),
        groups=calibration.risk_groups(every_event, risk.ravel(), 1 / copies),
        histograms=(others, events),
    )
