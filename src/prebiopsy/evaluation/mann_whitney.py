"""The Mann–Whitney test, batched for the feature filter that every resample repeats.

It equals `scipy.stats.mannwhitneyu`. Table 1 calls it as a batch of one.
"""

from functools import lru_cache
from typing import cast

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.evaluation.discrimination import Ranking
from prebiopsy.evaluation.group_tests import clustered_p
from prebiopsy.regression.sandwich import has_several_rows

_EXACT_UP_TO = 8  # in the smaller group


def mann_whitney_p(values: Floats, event: Bools) -> float:
    """Test whether one variable differs between the outcomes, two-sided.

    >>> mann_whitney_p(np.array([1.0, 2, 3, 4, 5]), np.array([False, False, False, True, True]))
    0.2
    """
    ranking, events, others = Ranking(values[None], event), event.sum()[None], (~event).sum()[None]
    u = np.round(2 * ranking.auc() * events * others) / 2
    tied = np.add(*ranking.tally())
    return float(p_of_u(u[None], events, others, (tied**3 - tied).sum(keepdims=True))[0, 0])


def clustered_mann_whitney_p(p: float, values: Floats, event: Bools, man: Ints) -> float:
    """Correct the test's `p` for a man's several rows."""
    if not has_several_rows(man):
        return p
    ordered = np.sort(values)
    ranks = (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2
    return clustered_p(p, ranks[None], event, man)


def p_of_u(u: Floats, events: Ints, others: Ints, ties: Floats) -> Floats:
    """Convert U to a two-sided p-value.

    It is exact for a small group without ties, and otherwise normal, with corrections for ties and continuity.
    `u` and `ties`, Σ (t³ − t) over the groups of t equal values, are (samples, variables). `events` and `others` count
    each sample's two groups. A constant variable gets NaN.
    """
    from scipy.special import ndtr

    pairs, size = (events * others)[:, None], (events + others)[:, None]
    lower = np.minimum(u, pairs - u)
    spread = np.sqrt(pairs / 12 * ((size + 1) - ties / (size * (size - 1))))
    p: Floats = 2 * ndtr(-np.maximum(pairs / 2 - 0.5 - lower, 0) / np.where(spread > 0, spread, np.nan))
    for sample in np.flatnonzero(np.minimum(events, others) <= _EXACT_UP_TO):
        untied = ties[sample] == 0
        if untied.any():
            exact = _exact_p(*sorted((int(events[sample]), int(others[sample]))))
            p[sample, untied] = exact[lower[sample, untied].astype(int)]
    return p


@lru_cache(maxsize=256)
def _exact_p(smaller: int, larger: int) -> Floats:
    """Tabulate the two-sided p of each lower U, whose counts are the coefficients of a Gaussian binomial.

    >>> _exact_p(2, 3)[:3].round(3).tolist()  # of ten arrangements, one has U = 0, one U = 1 and two U = 2
    [0.2, 0.4, 0.8]
    """
    ways = np.zeros(smaller * larger + 1, dtype=object)  # Python's integers, as the counts outgrow 64 bits
    ways[0] = 1
    for size in range(1, smaller + 1):
        ways[larger + size :] = ways[larger + size :] - ways[: -larger - size]
        for start in range(size):
            ways[start::size] = np.cumsum(ways[start::size])
    return cast(Floats, np.minimum((2 * np.cumsum(ways) / ways.sum()).astype(float), 1))
