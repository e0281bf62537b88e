"""Numbering rows by what they share, and summarising the rows that share a number."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from prebiopsy.arrays import Bools, Floats, Ints

_DENSE_RANGE = 4  # possible values for each row, up to which they are counted


def numbered(*keys: Ints | Floats | NDArray[np.uint64]) -> Ints:
    """Number each distinct combination of the keys from 0, in their sorted order. NaN counts as one value.

    >>> numbered(np.array([5, 3, 5, 5]), np.array([1.0, np.nan, 1.0, np.nan]))
    array([1, 0, 1, 2])
    """
    numbers = _ranks(keys[0])
    for key in keys[1:]:
        codes = _ranks(key)
        if codes.any():
            numbers = _ranks(numbers * (codes.max() + 1) + codes)
    return numbers


def _ranks(key: Ints | Floats | NDArray[np.uint64]) -> Ints:
    """Each value's place among the distinct values. Small whole numbers are counted, which is faster than sorting."""
    if key.dtype == np.intp and key.size and key.min() >= 0 and key.max() < _DENSE_RANGE * key.size:
        whole = np.asarray(key, np.intp)
        return np.asarray((np.cumsum(np.bincount(whole) > 0) - 1)[whole], np.intp)
    return np.unique(key, return_inverse=True)[1]


def linked(links: Sequence[Ints], rows: int) -> Ints:
    """Number from 0 the groups of rows that chains of shared codes connect. A code of -1 connects nothing.

    >>> linked([np.array([0, 0, -1, -1]), np.array([-1, 4, 4, -1])], 4)
    array([0, 0, 0, 1])
    """
    own = np.arange(rows)
    groups = [np.where(codes < 0, own + codes.max() + 1, codes) for codes in links]
    if len(groups) < 2:
        return numbered(groups[0]) if groups else own
    from scipy.sparse import coo_array, csgraph

    edges = np.tile(own, len(groups)), np.concatenate([first_of(group)[group] for group in groups])
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(rows, rows))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.intp)


def first_of(group: Ints, among: Bools | None = None) -> Ints:
    """Each group's first row among those given, or -1."""
    rows = (np.arange(len(group)) if among is None else np.flatnonzero(among))[::-1]
    first = np.full(group.max(initial=-1) + 1, -1)
    first[group[rows]] = rows  # the last assignment stands
    return first


def highest_of(group: Ints, values: Floats) -> Floats:
    """Each group's highest known value.

    >>> highest_of(np.array([0, 1, 0, 2]), np.array([np.nan, 2, 3, np.nan]))
    array([ 3.,  2., nan])
    """
    highest = np.full(group.max(initial=-1) + 1, np.nan)
    np.fmax.at(highest, group, values)
    return highest


def spread_of(group: Ints, values: Floats) -> Floats:
    """How far apart each group's known values lie; NaN where it has none."""
    return highest_of(group, values) + highest_of(group, -values)


def has_any(group: Ints, rows: Bools) -> Bools:
    """Whether each group has one of these rows."""
    return np.bincount(group, rows) > 0


def row_hashes(columns: Iterable[Floats], rows: int) -> NDArray[np.uint64]:
    """Hash each row's values. Single precision forgives what saving in another format rounds."""
    mixed = np.zeros(rows, np.uint64)
    for column in columns:
        with np.errstate(over="ignore"):
            single = column.astype(np.float32) + np.float32(0)  # −0 becomes 0
        single[np.isnan(single)] = -1
        mixed += single.view(np.uint32)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # odd, so that no bit is lost
            mixed *= np.uint64(multiplier)
            mixed ^= mixed >> np.uint64(31)
    return mixed


def equal_pairs(keys: Ints | NDArray[np.uint64]) -> int:
    """How many pairs of rows share a key.

    >>> equal_pairs(np.array([7, 7, 7, 2, 2, 1]))
    4
    """
    sizes = np.unique_counts(keys).counts
    return int((sizes * (sizes - 1)).sum() // 2)
