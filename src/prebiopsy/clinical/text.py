"""Words and numbers as people type them."""

import math
import re
import unicodedata
from functools import cache

from prebiopsy.clinical.vocabulary import spellings

_INVISIBLE = re.compile(r"[\x00\u200b-\u200f\u2060\ufeff]")
_RAISED_AFTER_A_DIGIT = re.compile(r"(?<=\d)(?=[¹²³⁰⁴-⁹])")  # a footnote's mark, which would fold into one more digit
_NUMBER_AND_UNIT = re.compile(r"([+-]?(?:\d[\d.,' ]{0,40}|[.,]\d{1,30})(?:e[+-]?\d{1,3})?)\s*(\D.{0,20})?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


class Unreadable(ValueError):
    """A cell that cannot be parsed.

    The message completes a sentence that starts with its text, and never quotes that.
    """


def tidy(text: str) -> str:
    """Fold case, width, accents, spacing and a closing full stop, none of which changes a meaning.

    >>> tidy(" Ｎormál. ")
    'normal'
    """
    if not text.isascii() or "\x00" in text:
        text = unicodedata.normalize("NFKD", _RAISED_AFTER_A_DIGIT.sub("^", _INVISIBLE.sub("", text)))
        text = "".join(letter for letter in text if not unicodedata.combining(letter))
        text = text.replace("−", "-").replace("–", "-").replace("—", "-").replace("’", "'")
    return " ".join(text.casefold().replace("ł", "l").split()).removesuffix(".")


@cache
def known_words(*keys: str) -> frozenset[str]:
    """The tidy words of every language under these keys of the vocabulary."""
    return frozenset(map(tidy, spellings(*keys)))


@cache
def any_of(*keys: str) -> str:
    """A regular expression for those words, the longest first."""
    return "|".join(map(re.escape, sorted(known_words(*keys), key=lambda word: (-len(word), word))))


UNKNOWN_WORDS, YES_WORDS, NO_WORDS = known_words("unknown"), known_words("yes"), known_words("no")


def spaced(text: str) -> str:
    """Put spaces around Chinese characters, so that each counts as a word."""
    if text.isascii():
        return text
    return "".join(f" {letter} " if "\u4e00" <= letter <= "\u9fff" else letter for letter in text)


def as_code(text: str) -> str:
    """Tidy a text so that 1, 1.0 and 1,00 are the same code."""
    text = tidy(text)
    whole = re.fullmatch(r"(-?\d+)[.,]0+", text)
    return whole[1] if whole else text


def unit_key(unit: str) -> str:
    return re.sub(r"[\s^_.]", "", tidy(unit)).replace("μ", "u")


def split_number(text: str) -> tuple[str, str] | None:
    """Split tidy text such as "5,7 ng/ml" into its digits and its unit."""
    match = _NUMBER_AND_UNIT.fullmatch(text)
    return (match[1].strip(), match[2] or "") if match else None


def readings(digits: str) -> tuple[float | None, float | None]:
    """Parse digits in both ways: with their mark as the decimal mark, and with grouped thousands.

    >>> readings("5,7"), readings("1,234"), readings("1.234,5")
    ((5.7, None), (1.234, 1234.0), (None, 1234.5))
    """
    try:
        decimal: float | None = float(digits.replace(",", "."))
    except ValueError:
        decimal = None
    grouped = _GROUPED.fullmatch(digits)
    return decimal, float(digits.replace(grouped[1], "").replace(",", ".")) if grouped else None


def is_number(text: str) -> bool:
    parts = split_number(tidy(text))
    return parts is not None and not parts[1] and readings(parts[0]) != (None, None)


def plain_number(value: float) -> str:
    """Format a number for a sentence: no exponent in the everyday range, no rounding noise."""
    return f"{value:.6g}" if math.isfinite(value) and abs(value) < 1e6 else f"{value:,.0f}"
