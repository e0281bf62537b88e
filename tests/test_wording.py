"""Numbers in sentences, against values worked by hand."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prebiopsy.wording import decimal, listed, percent, quoted, rows_named, significant, suggestion


@pytest.mark.parametrize(
    ("share", "digits", "text"),
    [
        (0, 0, "0%"),
        (0.0049, 0, "<1%"),
        (0.0051, 0, "1%"),
        (0.9949, 0, "99%"),
        (0.9951, 0, ">99%"),
        (1, 0, "100%"),
        (0.0004, 1, "<0.1%"),
        (0.9996, 1, ">99.9%"),
        (-0.02, 0, "−2%"),
        (math.nan, 0, "–"),
    ],
)
def test_percent(share, digits, text):
    assert percent(share, digits) == text


@pytest.mark.parametrize(("missed", "cancers"), [(1, 200), (199, 200), (1, 2000), (1999, 2000)])
@pytest.mark.parametrize("digits", [0, 1])
def test_half_a_step_from_none_or_all_is_not_rounded_to_it(missed, cancers, digits):
    assert percent(missed / cancers, digits) not in ("0%", "0.0%", "100%", "100.0%")


@pytest.mark.parametrize(
    ("value", "text"),
    [(0, "0"), (100, "100"), (9.996, "10"), (-0.15, "−0.15"), (12345.6, "12,346"), (2e-5, "2.00e−05"), (math.inf, "–")],
)
def test_significant(value, text):
    assert significant(value) == text


@given(st.floats(1e-9, 1e9))
def test_three_figures_are_within_half_a_percent(value):
    assert float(significant(value).replace(",", "").replace("−", "-")) == pytest.approx(value, rel=0.005)


def test_a_value_that_rounds_to_zero_has_no_sign():
    assert (decimal(-0.004), decimal(-0.006)) == ("0.00", "−0.01")


def test_a_list_is_shortened_only_beyond_its_limit():
    assert [listed("abcd"[:size], most=3) for size in range(5)] == [
        "",
        "a",
        "a and b",
        "a, b and c",
        "a, b, c and 1 more",
    ]
    assert (rows_named([7]), rows_named([7, 9])) == ("row 7", "rows 7 and 9")
    assert (quoted("a\n b", most=3), quoted("abcd", most=3)) == ('"a b"', '"abc…"')


def test_a_suggestion_is_the_nearest_choice_or_all_of_them():
    assert suggestion("pirad", ["age", "PIRADS"]) == 'Did you mean "PIRADS"?'
    assert suggestion("weight", ["age", "PIRADS"]) == "Choose from age or PIRADS."
