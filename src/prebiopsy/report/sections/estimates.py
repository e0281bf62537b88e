"""Formatting risks, estimates and p-values for reports."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.wording import NONE, decimal, percent, significant

_BOUNDLESS = 1000


def risk_percent(risk: float, threshold: float | None, digits: int = 1) -> str:
    """Format a risk, with enough decimals that one below the threshold is not printed as equal to it."""
    while threshold and risk < threshold and round(100 * risk, digits) >= round(100 * threshold, 9) and digits < 6:
        digits += 1
    return percent(risk, digits)


def _hides_a_sign(estimate: Estimate, show: Callable[[float], str]) -> bool:
    return any(limit != 0 and show(limit) == show(0) for limit in (estimate.low, estimate.high))


def _distinguishing_format(estimate: Estimate, show: Callable[[float], str]) -> Callable[[float], str]:
    """Choose a format with more decimals if an interval's ends would print alike, or hide whether it holds 0.

    >>> with_interval(Estimate(0.174, -0.003, 0.351))
    '0.174 (−0.003 to 0.351)'
    """
    if show is decimal and _hides_a_sign(estimate, decimal):
        finer_decimals = (three_decimals, partial(decimal, digits=4))
        return next((each for each in finer_decimals if not _hides_a_sign(estimate, each)), show)
    if show not in (decimal, percent) or not estimate.low < estimate.high or show(estimate.low) != show(estimate.high):
        return show
    finer = [partial(percent, digits=digits) for digits in (1, 2)] if show is percent else [three_decimals]
    return next((each for each in finer if each(estimate.low) != each(estimate.high)), finer[-1])


def interval(estimate: Estimate, show: Callable[[float], str] = decimal) -> str:
    """Format a confidence interval. A limit that two or three centres put in the millions is not spelt out.

    >>> interval(Estimate(2.28, 0.001, 476481393.53))
    '0.00 to >1,000'
    """
    if math.isnan(estimate.low):
        return NONE
    if show is decimal and estimate.low < 1 and estimate.high > _BOUNDLESS:
        return _format_range(show(estimate.low), f">{_BOUNDLESS:,}")
    show = _distinguishing_format(estimate, show)
    return _format_range(show(estimate.low), show(estimate.high))


def _format_range(low: str, high: str) -> str:
    """Join two limits with a dash, or with "to" where a dash would stand beside a sign."""
    return f"{low} to {high}" if set(low + high) & set("−<>") else f"{low.removesuffix('%')}–{high}"


def median_and_quartiles(quartiles: Sequence[float], figures: int = 3) -> str:
    """Format a median with its quartiles in brackets.

    >>> median_and_quartiles([5.4, 6.7, 7.72]), median_and_quartiles([-1.05, -0.627, -0.269])
    ('6.7 (5.4–7.72)', '−0.627 (−1.05 to −0.269)')
    """
    if math.isnan(quartiles[1]):
        return NONE
    low, median, high = (significant(value, figures) for value in quartiles)
    return f"{median} ({_format_range(low, high)})"


def scaled(estimate: Estimate, factor: float) -> Estimate:
    return replace(estimate, value=factor * estimate.value, low=factor * estimate.low, high=factor * estimate.high)


def with_interval(estimate: Estimate, show: Callable[[float], str] = decimal) -> str:
    """Format an estimate with its interval in brackets.

    >>> with_interval(Estimate(0.735, 0.625, 0.845)), with_interval(Estimate(0.18, 0.08, 0.36), percent)
    ('0.73 (0.62–0.84)', '18% (8–36%)')
    """
    value = _distinguishing_format(estimate, show)(estimate.value)
    return value if math.isnan(estimate.low) else f"{value} ({interval(estimate, show)})"


def with_named_interval(estimate: Estimate, show: Callable[[float], str] = decimal) -> str:
    """Format an estimate with its interval, labelled "95% CI".

    >>> with_named_interval(Estimate(0.7432, 0.7416, 0.7448))
    '0.743 (95% CI 0.742–0.745)'
    """
    return with_interval(estimate, show).replace("(", "(95% CI ")


def with_spread(value: float, spread: float, digits: int) -> str:
    """Format a mean and its standard deviation, which is never rounded to zero.

    >>> with_spread(1.004, 0.002, 2), with_spread(0.834, 0.011, 3)
    ('1.00 ± <0.01', '0.834 ± 0.011')
    """
    step = 10.0**-digits
    deviation = f"<{decimal(step, digits)}" if 1e-9 < spread < step / 2 else decimal(spread, digits)
    return f"{decimal(value, digits)} ± {deviation}"


def share_and_interval(share: Estimate) -> str:
    """Format a proportion and its interval as percentages.

    >>> share_and_interval(Estimate(0.002, 0.0008, 0.0046))
    '0.2%, 95% CI 0.1–0.5%'
    """
    return f"{_distinguishing_format(share, percent)(share.value)}, 95% CI {interval(share, percent)}"


def counted_share(count: int, share: Estimate) -> str:
    """Format a count with its percentage and interval.

    >>> counted_share(59, Estimate(0.019, 0.0151, 0.0247))
    '59 (1.9%; 1.5–2.5)'
    """
    return f"{count:,} ({percent(share.value, 1)}; {decimal(100 * share.low, 1)}–{decimal(100 * share.high, 1)})"


def three_decimals(value: float) -> str:
    return decimal(value, 3)


def one_decimal_percent(share: float) -> str:
    return percent(share, 1)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else decimal(p, 3)
