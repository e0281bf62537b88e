"""Lists of columns and terms as users type them."""

import re
from collections.abc import Sequence

from prebiopsy.tables.table import Table
from prebiopsy.tables.tokens import split_at


def split_list(text: str, separator: str = ",") -> list[str]:
    """Split at commas outside brackets and quotation marks.

    >>> split_list('age, rcs(psa, 4), "PSA, free"')
    ['age', 'rcs(psa, 4)', '"PSA, free"']
    """
    return [part for part in split_at(text, re.compile(re.escape(separator)), "()[]") if part]


def several(texts: Sequence[str], table: Table) -> list[str]:
    """Split each text as a list, unless it is exactly a header, which may hold commas."""
    return [part for text in texts for part in ([text] if text.strip() in table.columns else split_list(text))]
