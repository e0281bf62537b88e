"""Lists of columns and terms as users type them."""

from collections.abc import Sequence

from prebiopsy.tables.table import Table


def split_list(text: str, separator: str = ",") -> list[str]:
    """Split at commas outside brackets and quotation marks.

    >>> split_list('age, rcs(psa, 4), "PSA, free"')
    ['age', 'rcs(psa, 4)', '"PSA, free"']
    """
    parts, depth, in_quotes, start = [], 0, False, 0
    for position, letter in enumerate(text):
        in_quotes ^= letter == '"'
        depth += 0 if in_quotes else (letter in "([") - (letter in ")]")
        if letter == separator and not depth and not in_quotes:
            parts.append(text[start:position])
            start = position + 1
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def several(texts: Sequence[str], table: Table) -> list[str]:
    """Each text is a header, which may hold commas, or a list."""
    return [part for text in texts for part in ([text] if text.strip() in table.columns else split_list(text))]
