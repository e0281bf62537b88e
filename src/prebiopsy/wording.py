"""Lists, names and numbers as they stand in a sentence."""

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
    """A sentence with the nearest choice to a mistyped name, or else with all of them."""
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(name.lower()[:100], by_lower_case, n=1, cutoff=0.7):
        return f'Did you mean "{by_lower_case[near[0]]}"?'
    return f"Choose from {listed(by_lower_case.values(), most=30, last='or')}."


def quoted(text: str, *, most: int = 60) -> str:
    text = " ".join(text.split())
    return f'"{text}"' if len(text) <= most else f'"{text[:most]}…"'


def men(count: int) -> str:
    return f"{count:,} {'man' if count == 1 else 'men'}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def rows_named(numbers: Iterable[int]) -> str:
    """Name rows by number only, since a cell may identify a man."""
    rows = list(numbers)
    return f"row {rows[0]}" if len(rows) == 1 else f"rows {listed(rows, most=8)}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def decimal(value: float, digits: int = 2) -> str:
    return f"{value:z,.{digits}f}".replace("-", "−") if math.isfinite(value) else NONE


def significant(value: float, figures: int = 3) -> str:
    """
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
    """Never rounded to none or all when it is neither.

    >>> percent(0.004), percent(0.996), percent(0.2549, 1)
    ('<1%', '>99%', '25.5%')
    """
    step = 10.0**-digits
    if 0 < 100 * share < step / 2:
        return f"<{step:g}%"
    if 100 - step / 2 <= 100 * share < 100:
        return f">{100 - step:g}%"
    return f"{decimal(100 * share, digits)}%" if math.isfinite(share) else NONE


def threshold_percent(threshold: float) -> str:
    return f"{significant(100 * threshold)}%"
