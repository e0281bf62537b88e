"""Against slow and obvious versions."""

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from prebiopsy.tables.numbering import equal_pairs, first_of, linked, numbered, spread_of

CODES = st.integers(-1, 5)


@given(st.lists(st.tuples(CODES, CODES, CODES), min_size=1, max_size=10))
def test_rows_are_linked_by_any_chain_of_shared_codes(rows):
    lowest = list(range(len(rows)))
    for one, other in list(combinations(range(len(rows)), 2)) * len(rows):
        if any(mine == theirs >= 0 for mine, theirs in zip(rows[one], rows[other], strict=True)):
            lowest[one] = lowest[other] = min(lowest[one], lowest[other])
    expected = [sorted(set(lowest)).index(row) for row in lowest]
    assert linked(list(np.array(rows).T), len(rows)).tolist() == expected


@given(st.lists(st.tuples(CODES, CODES), min_size=1, max_size=12))
def test_combinations_are_numbered_and_counted(rows):
    distinct, numbers = sorted(set(rows)), numbered(*np.array(rows).T)
    assert numbers.tolist() == [distinct.index(row) for row in rows]
    assert first_of(numbers).tolist() == [rows.index(row) for row in distinct]
    assert equal_pairs(numbers) == sum(one == other for one, other in combinations(rows, 2))


def test_a_groups_spread_ignores_unknown_values():
    spread = spread_of(np.array([0, 0, 0, 1, 2]), np.array([-2, np.nan, 5, 3, np.nan]))
    np.testing.assert_array_equal(spread, [7, 0, np.nan])
