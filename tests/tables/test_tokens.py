import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prebiopsy.tables.lists import split_list
from prebiopsy.tables.tokens import is_balanced, split_at, tokenize

TEXTS = st.text('ab ,;()[]"\n', max_size=30)


@given(TEXTS)
def test_tokens_join_up_to_the_text(text):
    assert "".join(token.text for token in tokenize(text)) == text


@given(st.lists(TEXTS.map(lambda text: text.replace('"', "")), min_size=1, max_size=4))
def test_whatever_is_quoted_stays_whole(headers):
    terms = [f'log("{header}")' for header in headers] + [f'"{header}"' for header in headers]
    assert split_at(" ; ".join(terms), re.compile(";")) == split_list(",".join(terms)) == terms


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (" a,, b ,", ["a", "b"]),
        ("rcs(log(psa), 4), PSA [ng/mL, total]", ["rcs(log(psa), 4)", "PSA [ng/mL, total]"]),
        ("Age [50, 60), Age ]60, 70[, psa", ["Age [50, 60)", "Age ]60, 70[", "psa"]),
        ("log(psa, age", ["log(psa, age"]),
        ("Man's age, Man's PSA", ["Man's age", "Man's PSA"]),
        ('Probe 5", age', ['Probe 5"', "age"]),
    ],
)
def test_a_list_is_split_at_its_own_commas(text, parts):
    assert split_list(text) == parts


def test_marks_must_pair_up_in_order():
    assert all(map(is_balanced, ["", "(a (b))", '")"', "a ["]))
    assert not any(map(is_balanced, ["(a", "a)", ")a(", '"a', '("a)']))
