"""Numbers as they are printed. A dash stands for what the data cannot give."""

import math
from collections.abc import Callable

from prebiopsy.evaluation.estimate import Estimate

NONE = "–"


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


def risk_percent(risk: float, threshold: float | None) -> str:
    """With as many decimals as it takes not to print a risk below the threshold as equal to it."""
    digits = 1
    while threshold and risk < threshold and round(100 * risk, digits) >= round(100 * threshold, 9) and digits < 6:
        digits += 1
    return percent(risk, digits)


def interval(estimate: Estimate, show: Callable[[float], str] = decimal) -> str:
    if math.isnan(estimate.low):
        return NONE
    low, high = show(estimate.low), show(estimate.high)
    return f"{low} to {high}" if set(low + high) & set("−<>") else f"{low.removesuffix('%')}–{high}"


def with_interval(estimate: Estimate, show: Callable[[float], str] = decimal) -> str:
    """
    >>> with_interval(Estimate(0.735, 0.625, 0.845)), with_interval(Estimate(0.18, 0.08, 0.36), percent)
    ('0.73 (0.62–0.84)', '18% (8–36%)')
    """
    return show(estimate.value) + ("" if math.isnan(estimate.low) else f" ({interval(estimate, show)})")


def counted_share(count: int, share: Estimate) -> str:
    return f"{count:,} ({percent(share.value, 1)}; {decimal(100 * share.low, 0)}–{decimal(100 * share.high, 0)})"


def three_decimals(value: float) -> str:
    return decimal(value, 3)


def one_decimal_percent(share: float) -> str:
    return percent(share, 1)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else decimal(p, 3)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
