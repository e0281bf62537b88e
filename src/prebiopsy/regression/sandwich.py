"""Variances that allow for a man's several rows. They equal those of `vcovCL` in R's sandwich package."""

import math
from dataclasses import replace
from typing import TypeGuard, TypeVar, cast

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.model.equations import risk_from
from prebiopsy.regression.logistic import Likelihood, LogisticFits

PerRow = TypeVar("PerRow", Floats, Bools)
CLUSTERED = "clustered by man"


def has_several_rows(man: Ints | None) -> TypeGuard[Ints]:
    """Tell whether any man has several rows. `man` numbers them from 0; None makes every row another man."""
    return man is not None and bool(np.bincount(man).max(initial=0) > 1)


def per_man(combine: np.ufunc, values: PerRow, man: Ints) -> PerRow:
    """Reduce each man's rows, along the last axis, to one value."""
    order = np.argsort(man, kind="stable")
    starts = np.flatnonzero(np.diff(man[order], prepend=-1))
    return cast(PerRow, combine.reduceat(values[..., order], starts, axis=-1))


def clustered_covariance(influence: Floats, man: Ints) -> Floats:
    """Compute the sandwich covariance from each row's influence on each estimate, (..., estimates, rows)."""
    totals = per_man(np.add, influence, man)
    men = totals.shape[-1]
    covariance: Floats = totals @ totals.mT * (men / (men - 1) if men > 1 else math.nan)
    return covariance


def design_effect(influence: Floats, man: Ints) -> Floats:
    """Compute how many times larger a variance is than if every row were another man; at least 1. Rows come last.

    >>> float(design_effect(np.array([0.25, 0.25, -0.25, -0.25]), np.array([0, 0, 1, 1])))
    2.0
    """
    totals = per_man(np.add, influence, man)
    effect: Floats = np.maximum(np.vecdot(totals, totals) / np.maximum(np.vecdot(influence, influence), 1e-300), 1)
    return effect


def row_scores(likelihood: Likelihood, coefficients: Floats, weights: Floats) -> Floats:
    """Compute each row's part in the gradient, times `weights`: (fits, terms, rows)."""
    residuals = weights * (likelihood.event - risk_from(likelihood.log_odds(coefficients)))
    scores: Floats = likelihood.design.columns * residuals[:, None, :]
    return scores


def clustered_error(influence: Floats, man: Ints) -> float:
    """Compute the standard error of an estimate whose error is about the sum of its rows' influences.

    >>> clustered_error(np.array([0.25, 0.25, -0.25, -0.25]), np.array([0, 0, 1, 1]))
    1.0
    """
    return math.sqrt(clustered_covariance(influence[None], man)[0, 0])


def clustered(fits: LogisticFits, likelihood: Likelihood, man: Ints | None) -> LogisticFits:
    """Give the fits the sandwich covariance if some man has several rows."""
    if not has_several_rows(man) or not fits.converged.all():
        return fits
    influence = fits.covariance @ row_scores(likelihood, fits.coefficients, likelihood.weights)
    return replace(fits, covariance=clustered_covariance(influence, man), clustered=True)
