"""Dividing a man's rows into his examinations."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.dates import MONTH, YEAR
from prebiopsy.tables.numbering import first_of, highest_of, numbered, spread_of

_DAYS_OF_AN_EPISODE = 90


def examinations(man: Ints, dates: Sequence[Floats], others: Sequence[Floats]) -> tuple[Ints, Bools]:
    """Each row's examination, and the rows that would fit several of them.

    A man's rows are one examination unless they differ in one of the `dates` or `others`, such as the visit, age
    or PSA. NaN fits any value. A row that fits several examinations is put with the earliest. Rows with the same dates
    are always one examination.

    >>> psa = np.array([4.0, np.nan, 6.5, 9.0, np.nan])
    >>> examinations(np.array([0, 0, 1, 1, 1]), [], [psa])
    (array([0, 0, 1, 2, 1]), array([False, False, False, False,  True]))
    """
    fits_several = np.zeros(len(man), bool)
    keys = [np.where(differs[man], key, 0) for key in (*dates, *others) if (differs := spread_of(man, key) > 0).any()]
    if not keys:
        return man, fits_several
    kind = numbered(man, *keys)  # sorted by man, and then by date
    examples = first_of(kind)
    values, owner = np.column_stack(keys)[examples], man[examples]
    merged, is_unclear = np.arange(len(examples)), np.zeros(len(examples), bool)
    with_gaps = np.flatnonzero(np.isin(owner, owner[np.isnan(values).any(axis=1)]))
    for _, members in groupby(with_gaps.tolist(), key=owner.tolist().__getitem__):
        kinds = np.array(list(members))
        gaps = np.isnan(values[kinds]).sum(axis=1)
        own: list[int] = []
        for each in kinds[np.argsort(gaps, kind="stable")].tolist():
            fitting = np.array(own, int)[~(np.abs(values[own] - values[each]) > 0).any(axis=1)]
            if fitting.size:
                merged[each], is_unclear[each] = fitting.min(), fitting.size > 1
            else:
                own.append(each)
    examination = numbered(merged[kind])
    dated = [highest_of(examination, date)[examination] for date in dates]
    is_undated = np.isnan(dated).all(axis=0)
    return numbered(man, *dated, np.where(is_undated, examination, 0)), is_unclear[kind]


def episodes(man: Ints, date: Floats) -> Floats:
    """Number a man's dates so that those within three months of each other, as two sets of cores are, count as one.

    >>> episodes(np.zeros(4, int), np.array([20200131, 20230301, 20200201, np.nan])).tolist()
    [0.0, 1.0, 0.0, nan]
    """
    day = date // YEAR * 365.25 + date % YEAR // MONTH * 30.4 + date % MONTH
    order = np.lexsort((day, man))
    episode = np.empty(len(man))
    episode[order] = np.append(0, np.cumsum(np.diff(day[order]) > _DAYS_OF_AN_EPISODE))
    return np.where(np.isnan(date), np.nan, episode)
