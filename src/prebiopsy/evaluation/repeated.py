"""Estimates and curves from repeated cross-validation, in which every man is held out many times."""

import math
from dataclasses import replace

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.evaluation.calibration import Smoother, risk_groups
from prebiopsy.evaluation.discrimination import AucDifference, RocCurve, roc_curve
from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.evaluation.performance import Performance, evaluate
from prebiopsy.model.equations import risk_from

METHOD = "corrected resampled t (Nadeau and Bengio)"
_ROC_POINTS = 400


def mean_over_folds(values: Floats, folds: int) -> AucDifference:
    """Average the folds' values, with an interval and the p of a mean of 0. NaN marks a fold without a value.

    Training sets overlap, so the variance of the mean is s² × (1/n + 1/(folds − 1)), not s²/n.
    """
    from scipy.special import stdtr, stdtrit

    known = values[np.isfinite(values)]
    if len(known) < 2:
        return AucDifference(Estimate(float(known[0]) if len(known) else math.nan), math.nan)
    mean, error = float(known.mean()), math.sqrt(known.var(ddof=1) * (1 / len(known) + 1 / (folds - 1)))
    margin = float(stdtrit(len(known) - 1, 0.975)) * error
    if error < 1e-12:  # folds that all agree say nothing about the uncertainty
        return AucDifference(Estimate(mean), 1.0 if abs(mean) < 1e-12 else math.nan)
    return AucDifference(
        Estimate(mean, mean - margin, mean + margin, METHOD), 2 * float(stdtr(len(known) - 1, -abs(mean) / error))
    )


def over_repeats(event: Bools, log_odds: Floats, fold: Floats, threshold: float, man: Ints) -> Performance | None:
    """Evaluate all held-out predictions, (repeats, rows), for drawing curves with bands as wide as one repeat's.

    Averaging each man's predictions first would judge an ensemble, which does better than the one model written.
    """
    known = ~np.isnan(log_odds)
    outcome, pooled, times = np.broadcast_to(event, log_odds.shape)[known], log_odds[known], known.sum() / len(event)
    if outcome.all() or not outcome.any():
        return None
    man_in_repeat = (man + (man.max() + 1) * np.arange(len(log_odds))[:, None])[known]
    return replace(
        evaluate(outcome, pooled, threshold, man_in_repeat),
        roc=mean_roc(event, log_odds, fold),
        groups=risk_groups(outcome, risk_from(pooled), 1 / times),
        curve=Smoother(outcome, pooled).curve(outcome, pooled, 1 / times),
    )


def mean_roc(event: Bools, log_odds: Floats, fold: Floats) -> RocCurve:
    """Average the folds' sensitivity at each specificity. Its area is the mean AUC, which pooling would lower."""
    specificity = (np.arange(_ROC_POINTS) + 0.5) / _ROC_POINTS
    held_out = (
        (scores, (own == number) & ~np.isnan(scores))
        for scores, own in zip(log_odds, fold, strict=True)
        for number in np.unique(own)
    )
    curves = [roc_curve(event[rows], scores[rows]) for scores, rows in held_out if 0 < event[rows].sum() < rows.sum()]
    found = [np.interp(specificity, curve.specificity, curve.sensitivity) for curve in curves] or [1 - specificity]
    return RocCurve(np.array([1, *np.mean(found, axis=0), 0]), np.array([0, *specificity, 1]))
