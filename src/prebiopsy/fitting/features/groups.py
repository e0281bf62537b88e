"""Groups of features that measure much the same thing, and how much of a model's score each group carries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Floats, Ints

LEAST_CORRELATION = 0.7


def correlated_groups(columns: Floats, order: Ints, least_correlation: float) -> list[Ints]:
    """Group features greedily: each free one, in `order`, takes the free ones with enough |Spearman correlation|.

    `columns` is (features, rows). A group lists its leader first.

    >>> columns = np.array([[1.0, 2, 3, 4], [1, 3, 4, 2], [9, 7, 5, 0]])
    >>> [group.tolist() for group in correlated_groups(columns, np.array([2, 1, 0]), 0.7)]
    [[2, 0], [1]]
    """
    from scipy.stats import rankdata

    ranks = 2 * rankdata(columns[order], axis=1) - (columns.shape[1] + 1)  # whole numbers, so that the limit is exact
    squares, free, groups = np.vecdot(ranks, ranks), np.arange(len(order)), []
    while free.size:
        products = ranks[free] @ ranks[free[0]]
        joins = (products**2 >= least_correlation**2 * squares[free] * squares[free[0]]) & (products != 0)
        joins[0] = True
        groups.append(order[free[joins]])
        free = free[~joins]
    return groups


@dataclass(frozen=True)
class FeatureGroup:
    features: tuple[str, ...]  # first the one that stands for the group
    share: float  # of the variance of the features' score; the shares of all groups add up to 1
    rises_with_risk: bool  # the first feature, against the group's part of the score


def groups_by_contribution(columns: Floats, coefficients: Floats, names: Sequence[str]) -> tuple[FeatureGroup, ...]:
    """Group a linear score's features, and sort the groups by their share of its variance, the largest first."""
    centred = columns - columns.mean(axis=1, keepdims=True)
    score, used = coefficients @ centred, np.flatnonzero(coefficients)
    if not used.size:
        return ()
    shares = coefficients * (centred @ score) / (score @ score)
    groups = [
        FeatureGroup(
            features=tuple(names[index] for index in members),
            share=float(shares[members].sum()),
            rises_with_risk=bool(coefficients[members] @ centred[members] @ centred[members[0]] > 0),
        )
        for members in correlated_groups(columns, used[np.argsort(-shares[used], kind="stable")], LEAST_CORRELATION)
    ]
    return tuple(sorted(groups, key=lambda group: -group.share))
