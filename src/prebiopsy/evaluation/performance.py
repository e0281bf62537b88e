"""The full evaluation of one set of risks: its measures, its curves and its counts at each threshold."""

from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.evaluation import calibration
from prebiopsy.evaluation.discrimination import RocCurve, roc_curve
from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.evaluation.measures import Measures, estimate_measures
from prebiopsy.evaluation.thresholds import CURVE_THRESHOLDS, TABLE_THRESHOLDS, ConfusionMatrix, biopsy_counts
from prebiopsy.model.equations import risk_from
from prebiopsy.regression.sandwich import has_several_rows

HISTOGRAM_EDGES = np.linspace(0, 1, 21)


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
    """List the thresholds at which `evaluate` counts decisions, in rising order."""
    return sorted({threshold, *TABLE_THRESHOLDS, *CURVE_THRESHOLDS})


def evaluate(event: Bools, log_odds: Floats, threshold: float, man: Ints | None = None) -> Performance:
    """Evaluate discrimination, calibration and the consequences of each threshold.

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
        measures=estimate_measures(event, log_odds, man),
        at_threshold=biopsy_counts(event, risk, [threshold], man)[0],
        rows_at_threshold=biopsy_counts(event, risk, [threshold])[0],
        thresholds=biopsy_counts(event, risk, sorted({*TABLE_THRESHOLDS, threshold}), man),
        decision_curve=biopsy_counts(event, risk, CURVE_THRESHOLDS, man),
        roc=roc_curve(every_event, every_log_odds),
        curve=smoother.curve(every_event, every_log_odds, 1 / copies, every_man),
        groups=calibration.risk_groups(every_event, risk.ravel(), 1 / copies),
        histograms=(others, events),
    )
