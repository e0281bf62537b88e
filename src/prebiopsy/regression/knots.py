"""The knots of a restricted cubic spline."""

from typing import cast

import numpy as np

from prebiopsy.arrays import Floats

_OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


def spline_knots(x: Floats, weights: Floats, count: int) -> Floats:
    """Place each sample's knots, (count, fits), at the quantiles that rms's `rcs` uses.

    `weights` are whole numbers, (fits, rows). Where ties would merge knots, they are placed among the
    distinct values instead; with too few of those they are NaN.
    """
    outer = _OUTER_QUANTILE[count]
    levels = np.linspace(outer, 1 - outer, count)
    order = np.argsort(x, axis=-1)
    ordered = np.broadcast_to(np.take_along_axis(x, order, axis=-1), weights.shape)
    reached = np.cumsum(np.take_along_axis(weights, np.broadcast_to(order, weights.shape), axis=-1), axis=-1)
    total = reached[:, -1]

    def order_statistic(rank: Floats) -> Floats:
        """Return each sample's value of this rank, counted from 0."""
        index = (reached <= np.clip(rank, 0, total - 1)[:, None]).sum(axis=1)
        return cast(Floats, ordered[np.arange(len(weights)), index])

    knots = np.empty((count, len(weights)))
    for knot, level in enumerate(levels):
        position = level * (total - 1)
        below = np.floor(position)
        low = order_statistic(below)
        knots[knot] = low + (position - below) * (order_statistic(below + 1) - low)
    small = total < 100  # the tails then rest on five values each
    knots[0, small], knots[-1, small] = (order_statistic(total * 0 + 4)[small], order_statistic(total - 5)[small])
    knots.sort(axis=0)
    for fit in np.flatnonzero((np.diff(knots, axis=0) <= 0).any(axis=0)):
        distinct = np.unique(ordered[fit][np.diff(reached[fit], prepend=0) > 0])
        knots[:, fit] = np.quantile(distinct, levels) if len(distinct) >= count else np.nan
    return knots
