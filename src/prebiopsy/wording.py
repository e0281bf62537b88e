"""Formatting lists, names and numbers for use in a sentence."""

import math
from collections.abc import Iterable

NONE = "–"  # stands for what the data cannot give

ASCII_SIGNS = str.maketrans(
    {"≥": ">=", "≤": "<=", "≠": "!=", "±": "+/-", "…": "...", "√": "sqrt", "½": "1/2", "π": "pi"}
    | {"─": "-", "⁻": "^-", "⁶": "6", "λ": "lambda", "χ": "chi"}
    | dict(zip("−–—×·÷²³₂µμ“”‘’", "---x*/232uu\"\"''", strict=True))
)


def listed(items: Iterable[object], *, most: int = 12, last: str = "and") -> str:
    """Join items as prose, shortening a long list.

    >>> listed(["age", "PSA", "DRE"]), listed(range(5), most=2)
    ('age, PSA and DRE', '0, 1 and 3 more')
    """
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Suggest the nearest choice to a mistyped name, or else list the choices."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(name.lower()[:100], by_lower_case, n=1, cutoff=0.7):
        return f'Did you mean "{by_lower_case[near[0]]}"?'
    return f"Choose from {listed(by_lower_case.values(), most=30, last='or')}."


def quoted(text: str, *, most: int = 60) -> str:
    """Put text on one line between quotes, cut after `most` characters."""
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= most else f'"{text[:most]}…"'


def men(count: int) -> str:
    return f"{count:,} {'man' if count == 1 else 'men'}"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, in the plural unless it is 1."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def rows_named(numbers: Iterable[int]) -> str:
    """Name rows by number only, since a cell may identify a man."""
    rows = list(numbers)
    return f"row {rows[0]}" if len(rows) == 1 else f"rows {listed(rows, most=8)}"


def sentence(text: str) -> str:
    """Capitalise the first letter, and leave the others."""
    return text[:1].upper() + text[1:]


def decimal(value: float, digits: int = 2) -> str:
    """Format a number with fixed decimals, thousands separators and a true minus sign."""
    return f"{value:z,.{digits}f}".replace("-", "−") if math.isfinite(value) else NONE


def significant(value: float, figures: int = 3) -> str:
    """Format a number to significant figures, keeping all the digits of its whole part.

    >>> significant(0.012345), significant(65.0), significant(1234.5)
    ('0.0123', '65', '1,234')
    """
    if not math.isfinite(value):
        return NONE
    if value and not 1e-4 <= abs(value) < 1e7:
        return f"{value:.{figures - 1}e}".replace("-", "−")
    text = decimal(value, max(0, figures - 1 - math.floor(math.log10(abs(value)))) if value else 0)
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float, digits: int = 0) -> str:
    """Format a share as a percentage, never rounded to 0% or 100% when it is neither.

    >>> percent(0.004), percent(0.996), percent(0.2549, 1)
    ('<1%', '>99%', '25.5%')
    """
    step, rounded = 10.0**-digits, round(float(100 * share), digits)
    if rounded == 0 and share > 0:
        return f"<{step:g}%"
    if rounded == 100 and share < 1:
        return f">{100 - step:g}%"
    return f"{decimal(100 * share, digits)}%" if math.isfinite(share) else NONE


def threshold_percent(threshold: float) -> str:
    return f"{significant(100 * threshold)}%"
