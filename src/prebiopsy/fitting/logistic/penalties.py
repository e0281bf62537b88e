"""Ridge and lasso on glmnet's scale, with the strength chosen by cross-validation inside each sample."""

from dataclasses import replace
from typing import Literal

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.regression.elastic_net import ElasticNet
from prebiopsy.regression.logistic import Likelihood, LogisticFits, row_deviance
from prebiopsy.regression.quadratic import MOST_TERMS_NARROW, Quadratic

Penalty = Literal["ridge", "lasso"]
INNER_FOLDS, STRENGTHS = 5, 20
_PATH_TOLERANCE = 0.1  # each fit starts from its neighbour on the path, so one or two steps do
_EVENTS_PER_TERM = 100  # from here on the likelihood is all but quadratic around its maximum
_MOST_TERMS_WITHOUT_PATH = 20  # among more, Newton's method could stray from a start that is far off
_PATIENCE = 3  # strengths in a row that do no better, after which a path ends


def fit_penalised(
    likelihood: Likelihood,
    penalty: Penalty,
    strength: float | None,
    patient: Ints,
    random: np.random.Generator,
    tolerance: float,
) -> tuple[LogisticFits, Floats]:
    """Minimise −log-likelihood / n + strength × (½ Σ b² or Σ |b|), with b on each sample's standardised terms."""
    net, total = _standardised_penalty(likelihood, penalty), likelihood.weights.sum(axis=1)
    grid, start = _strength_grid(net, likelihood), net.zeros()
    if _is_nearly_quadratic(likelihood):
        start, _ = net.fit(likelihood, total * grid[-1], start, _PATH_TOLERANCE)
    chosen = (
        np.full(len(total), strength) if strength else _tune_strength(likelihood, penalty, grid, start, patient, random)
    )
    if net.design.terms > _MOST_TERMS_WITHOUT_PATH:
        for step in grid[(grid > chosen).any(axis=1)][::2]:
            start, _ = net.fit(likelihood, total * np.maximum(step, chosen), start, _PATH_TOLERANCE)
    coefficients, converged = net.fit(likelihood, total * chosen, start, tolerance)
    no_covariance = np.broadcast_to(0.0, (*coefficients.shape, coefficients.shape[1]))
    return LogisticFits(coefficients, no_covariance, converged), chosen


def path_has_ended(deviance: Floats) -> Bools:
    """Tell whether each path of held-out deviances, (strengths so far, fits), has left its minimum behind."""
    ended: Bools = deviance.argmin(axis=0) < len(deviance) - _PATIENCE
    return ended


def _is_nearly_quadratic(likelihood: Likelihood) -> bool:
    events = np.vecdot(likelihood.weights, likelihood.event)
    rarer = np.minimum(events, likelihood.weights.sum(axis=1) - events)
    terms = likelihood.design.terms
    return bool(terms <= MOST_TERMS_NARROW and rarer.min() >= _EVENTS_PER_TERM * terms)


def _standardised_penalty(likelihood: Likelihood, penalty: Penalty) -> ElasticNet:
    """Build the penalty on each sample's standardised terms."""
    variance = likelihood.design.variances(likelihood.weights)
    spread = np.sqrt(np.where(variance > 1e-10, variance, 1))  # a term that is constant in a sample stays at 0
    spread[:, 0] = 0
    return ElasticNet(likelihood.design, spread, np.ones(spread.shape, bool), lasso_share=float(penalty == "lasso"))


def _strength_grid(net: ElasticNet, likelihood: Likelihood) -> Floats:
    """List falling strengths, (strengths, fits). The lasso's begin where every term is dropped."""
    weights, design = likelihood.weights, likelihood.design
    if not net.lasso_share:
        wide = design.terms > design.rows
        return np.outer(np.geomspace(30, 1e-4, STRENGTHS) * (100 if wide else 1), np.ones(len(weights)))
    total = weights.sum(axis=1)
    prevalence = np.vecdot(weights, likelihood.event) / total
    highest = net.null_model_strength(design.sums(weights * (likelihood.event - prevalence[:, None])))
    return np.outer(np.geomspace(1, 5e-3, STRENGTHS), highest / total)


def _tune_strength(
    likelihood: Likelihood, penalty: Penalty, grid: Floats, start: Floats, patient: Ints, random: np.random.Generator
) -> Floats:
    """Choose the strength of least held-out deviance. Copies of a man in a bootstrap sample share his fold."""
    count = len(likelihood.weights)
    dealt = np.arange(patient.max() + 1) % INNER_FOLDS
    if _is_nearly_quadratic(likelihood):
        deviance = _approximate_deviances(likelihood, penalty, grid, random.permutation(dealt)[patient], start)
    else:
        deviance = _held_out_deviances(
            likelihood, penalty, grid, random.permuted(np.tile(dealt, (count, 1)), axis=1)[:, patient]
        )
    best: Floats = grid[deviance.argmin(axis=0), np.arange(count)]
    return best


def _held_out_deviances(likelihood: Likelihood, penalty: Penalty, grid: Floats, fold: Ints) -> Floats:
    """Compute each sample's held-out deviance at each strength; infinite beyond the end of its path."""
    trainings = [replace(likelihood, weights=likelihood.weights * (fold != number)) for number in range(INNER_FOLDS)]
    nets = [_standardised_penalty(training, penalty) for training in trainings]
    coefficients, in_fold = [net.zeros() for net in nets], [1.0 * (fold == number) for number in range(INNER_FOLDS)]
    deviance, ended, strength = np.full(grid.shape, np.inf), np.zeros(len(fold), bool), grid[0]
    for index, weaker in enumerate(grid):
        strength, held_out = np.where(ended, strength, weaker), np.zeros(fold.shape)
        for number, (net, training) in enumerate(zip(nets, trainings, strict=True)):
            total = strength * training.weights.sum(axis=1)
            coefficients[number], _ = net.fit(training, total, coefficients[number], _PATH_TOLERANCE)
            held_out += in_fold[number] * training.log_odds(coefficients[number])
        deviance[index, ~ended] = np.vecdot(likelihood.weights, row_deviance(held_out, likelihood.event))[~ended]
        # Only among many terms are the weak strengths costly, and sure to overfit.
        if likelihood.design.terms > likelihood.design.rows and (ended := path_has_ended(deviance[: index + 1])).all():
            break
    return deviance


def _approximate_deviances(
    likelihood: Likelihood, penalty: Penalty, grid: Floats, fold: Ints, maximum: Floats
) -> Floats:
    """Approximate the held-out deviances by one expansion of the likelihood, which passes over the rows only once.

    It may choose a neighbouring strength, which in so large a sample predicts as well.
    """
    whole = Quadratic.around(likelihood.log_odds(maximum), likelihood.design, likelihood.event, likelihood.weights)
    training, testing = whole.split(fold, INNER_FOLDS)
    sample = np.repeat(np.arange(len(maximum)), INNER_FOLDS)
    net = _standardised_penalty(likelihood, penalty).take(sample)
    coefficients, deviance = net.zeros(), []
    for strength in (grid * likelihood.weights.sum(axis=1) * (1 - 1 / INNER_FOLDS))[:, sample]:
        coefficients = net.minimum(training, strength, coefficients)
        deviance.append(testing.deviance(coefficients).reshape(-1, INNER_FOLDS).sum(axis=1))
    return np.array(deviance)
