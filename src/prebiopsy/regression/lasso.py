"""The lasso's step: the minimum of a quadratic plus an absolute-value penalty, for a batch."""

import numpy as np

from prebiopsy.arrays import Floats

_MAX_ROUNDS = 300


def lasso_minimum(information: Floats, gradient: Floats, current: Floats, penalty: Floats) -> Floats:
    """Minimise ½ dᵀ H d − gᵀ d + Σ penalty × |current + d|, and return current + d.

    Given the right signs the minimum solves a linear system. Coordinate descent proposes signs
    until that solution meets the optimality conditions.
    """
    target = gradient + (information @ current[:, :, None])[:, :, 0]
    result, pending, guess = current.copy(), np.arange(len(current)), current.copy()
    identity = np.eye(current.shape[1])
    for _ in range(_MAX_ROUNDS):
        free = (guess != 0) | (penalty == 0)
        system = np.where(free[:, :, None] & free[:, None, :], information + 1e-11 * identity, identity)
        solution = np.linalg.solve(system, ((target - penalty * np.sign(guess)) * free)[:, :, None])
        slack = np.abs(target - (information @ solution)[:, :, 0])
        same_sign = (solution[:, :, 0] * guess > 0) | (penalty == 0)
        optimal = np.asarray(np.where(free, same_sign, slack <= penalty * (1 + 1e-9)).all(axis=1))
        result[pending] = np.where(optimal[:, None], solution[:, :, 0], guess)
        if optimal.all():
            break
        guess = np.where((same_sign | ~free).all(axis=1)[:, None], solution[:, :, 0], guess)[~optimal]
        pending = pending[~optimal]
        information, target, penalty = information[~optimal], target[~optimal], penalty[~optimal]
        for term in [*range(current.shape[1])] * 2:
            curvature = information[:, term, term]
            pull = target[:, term] - np.vecdot(information[:, term], guess) + curvature * guess[:, term]
            guess[:, term] = np.sign(pull) * np.maximum(np.abs(pull) - penalty[:, term], 0) / (curvature + 1e-11)
    return result
