"""Whether risks are right on average, spread rightly, and right at each level."""

import math
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.evaluation.estimate import Z_95, Estimate, proportion
from prebiopsy.model.equations import risk_from
from prebiopsy.model.terms import spline_piece
from prebiopsy.regression.design import Design, with_intercept
from prebiopsy.regression.knots import spline_knots
from prebiopsy.regression.logistic import EXACT, RESAMPLE, Fits, Problem, fit_logistic

_CURVE_POINTS, _BINS, _EVENTS_FOR_FOUR_KNOTS = 60, 40, 100
_CURVE_LIMIT = 7.0  # log odds; beyond it every risk is drawn at the edge anyway


def fit_intercept(event: Floats, log_odds: Floats, weights: Floats, *, tolerance: float = EXACT) -> Fits:
    """Calibration in the large: the intercept with the log odds as an offset."""
    ones = Design(np.ones((1, log_odds.shape[-1])))
    return fit_logistic(Problem(ones, event, weights, offset=log_odds), tolerance=tolerance)


def fit_line(event: Floats, log_odds: Floats, weights: Floats, *, tolerance: float = EXACT) -> Fits:
    """The intercept and slope of the outcome on the log odds."""
    problem = Problem(with_intercept(log_odds[..., None, :]), event, weights)
    return fit_logistic(problem, np.array([0.0, 1.0]), tolerance=tolerance)


def last_coefficient(fits: Fits) -> Floats:
    return np.where(fits.converged, fits.coefficients[:, -1], np.nan)


def intercept_and_slope(event: Bools, log_odds: Floats) -> tuple[Estimate, Estimate]:
    weights, outcome = np.ones((1, len(event))), event.astype(float)
    return _wald(fit_intercept(outcome, log_odds, weights)), _wald(fit_line(outcome, log_odds, weights))


def _wald(fits: Fits) -> Estimate:
    """Of the last coefficient of a single fit."""
    if not fits.converged[0]:
        return Estimate(math.nan)
    return Estimate.normal(fits.coefficients[0, -1], math.sqrt(fits.variance[0, -1]), "Wald")


def brier_score(event: Bools, risk: Floats) -> Estimate:
    errors = (risk - event) ** 2
    spread = errors.std(ddof=1) / math.sqrt(len(errors)) if len(errors) > 1 else math.nan
    return Estimate.normal(float(errors.mean()), spread, "normal approximation").within(0, 1)


def observed_to_expected(event: Bools, risk: Floats) -> Estimate:
    observed, expected = int(event.sum()), float(risk.sum())
    if not observed or not expected:
        return Estimate(0.0 if expected else math.nan)
    spread = math.sqrt((1 - observed / len(event)) / observed)
    return Estimate.normal(math.log(observed / expected), spread, "normal on the log scale").exp()


@dataclass(frozen=True)
class CalibrationCurve:
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats
    method: str


class Smoother:
    """Logistic regression of the outcome on a restricted cubic spline of the predicted log odds."""

    def __init__(self, event: Bools, log_odds: Floats) -> None:
        log_odds = np.clip(log_odds, -_CURVE_LIMIT, _CURVE_LIMIT)
        count = 4 if min(event.sum(), (~event).sum()) >= _EVENTS_FOR_FOUR_KNOTS else 3
        knots = spline_knots(log_odds, np.ones((1, len(event))), count)[:, 0]
        self.knots = knots if np.isfinite(knots).all() else knots[:0]
        low, high = np.quantile(log_odds, [0.01, 0.99])
        self.grid = np.linspace(low, high, _CURVE_POINTS)
        self._centres = np.linspace(log_odds.min() - 1, log_odds.max() + 1, _BINS)
        self._binned, self._drawn = self._design(self._centres), self._design(self.grid)

    def _design(self, log_odds: Floats) -> Design:
        pieces = [spline_piece(log_odds, self.knots, piece) for piece in range(1, len(self.knots) - 1)]
        return with_intercept(np.array([log_odds, *pieces]))

    def curve(self, event: Bools, log_odds: Floats, weight: float = 1.0) -> CalibrationCurve | None:
        """With a pointwise 95% band; None if the data do not determine it."""
        design = self._design(np.clip(log_odds, -_CURVE_LIMIT, _CURVE_LIMIT))
        fits = fit_logistic(Problem(design, event.astype(float), np.full((1, len(event)), weight)))
        if not fits.converged[0]:
            return None
        middle = self._drawn.times(fits.coefficients)[0]
        margin = Z_95 * np.sqrt(self._drawn.quadratic(fits.covariance)[0])
        method = f"restricted cubic spline with {len(self.knots)} knots" if len(self.knots) else "logistic line"
        return CalibrationCurve(
            risk_from(self.grid), risk_from(middle), risk_from(middle - margin), risk_from(middle + margin), method
        )

    def resampled(self, event: Bools, log_odds: Floats, *weight_sets: Floats | None) -> list[Floats]:
        """Curves of a batch, (fits, points), under each set of weights. NaN where a fit fails.

        Rows are first pooled into narrow bins, so these fits cost the same for any number of men.
        """
        fits, width = len(log_odds), self._centres[1] - self._centres[0]
        bins = np.clip((log_odds - self._centres[0]) / width + 0.5, 0, _BINS - 1).astype(np.intp)
        bins += _BINS * np.arange(fits)[:, None] + fits * _BINS * event
        curves = []
        for weights in weight_sets:
            counts = np.bincount(bins.ravel(), None if weights is None else weights.ravel(), 2 * fits * _BINS)
            others, events = counts.reshape(2, fits, _BINS).astype(float)
            problem = Problem(self._binned, events / np.maximum(others + events, 1e-300), others + events)
            fitted = fit_logistic(problem, np.eye(self._binned.terms)[1], tolerance=10 * RESAMPLE)
            curves.append(
                np.where(fitted.converged[:, None], risk_from(self._drawn.times(fitted.coefficients)), np.nan)
            )
        return curves


def risk_groups(event: Bools, risk: Floats, weight: float = 1.0) -> tuple[tuple[float, Estimate], ...]:
    """Mean risk and observed share in up to ten groups of about equal size. Equal risks stay together."""
    count = int(np.clip(len(risk) * weight // 20, 2, 10))
    group = np.searchsorted(np.quantile(risk, np.arange(1, count) / count), risk)
    members = [group == index for index in np.unique(group)]
    return tuple(
        (float(risk[rows].mean()), proportion(weight * int(event[rows].sum()), weight * int(rows.sum())))
        for rows in members
    )
