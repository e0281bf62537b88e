"""Checks that turn a caller's outcomes, scores and risks into arrays."""

from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from prebiopsy.arrays import Bools, Floats
from prebiopsy.errors import InputError, Setting
from prebiopsy.wording import counted, listed

_OUTCOME_CODING = "Give 1 or True for a man with the outcome, and 0 or False for a man without it."


def check_paired(**arguments: ArrayLike) -> None:
    """Check that each argument holds one value for each man, in the same order."""
    columns = {name: _as_series(values, name) for name, values in arguments.items()}
    first, *others = columns
    for name in others:
        if len(columns[name]) != len(columns[first]):
            raise InputError(
                f"has {counted(len(columns[name]), 'value')}, and {first} has {len(columns[first]):,}.",
                place=Setting(name),
                remedy="Give one value for each man, in the same order.",
            )
    indexed = [name for name, values in arguments.items() if isinstance(values, pd.Series)]
    for name in indexed[1:]:
        if not columns[name].index.equals(columns[indexed[0]].index):
            raise InputError(
                f"its index differs from that of {indexed[0]}, so pairing by position could mix up men.",
                place=Setting(name),
                remedy="Take both from one DataFrame or, if the order is the same, pass .to_numpy().",
            )


def as_events(outcome: ArrayLike) -> Bools:
    values = _finite_numbers(outcome, "outcome", if_not_numbers=_OUTCOME_CODING)
    codes = np.unique(values)
    if not np.isin(codes, (0, 1)).all():
        remedy = _OUTCOME_CODING
        if (codes != np.round(codes)).any():
            remedy += " The outcome is the first argument, before the risks."
        shown = listed([f"{code:g}" for code in codes], most=4)
        raise InputError(f"holds {shown}, not only 0 and 1.", place=Setting("outcome"), remedy=remedy)
    if len(codes) == 1:
        raise InputError(
            f"is {codes[0]:g} for every man.", place=Setting("outcome"), remedy="Give men with and without the outcome."
        )
    events: Bools = values == 1
    return events


def as_scores(scores: ArrayLike, name: str) -> Floats:
    return _finite_numbers(scores, name, if_not_numbers="Convert it to numbers, in which higher means more likely.")


def as_risks(risk: ArrayLike) -> Floats:
    values = as_scores(risk, "risk")
    lowest, highest = values.min(), values.max()
    if lowest < 0 or highest > 1:
        could_be_percentages = lowest >= 0 and highest <= 100
        remedy = "Percentages need dividing by 100." if could_be_percentages else "Convert a score to a risk first."
        raise InputError(
            f"runs from {lowest:g} to {highest:g}, but a risk is a probability from 0 to 1.",
            place=Setting("risk"),
            remedy=remedy,
        )
    return values


def as_log_odds(risk: Floats) -> Floats:
    certain = (risk == 0) | (risk == 1)
    if certain.any():
        raise InputError(
            f"is exactly 0 or 1 {_describe_positions(certain)}, and such a risk has no log odds to calibrate.",
            place=Setting("risk"),
            remedy="Give the unrounded risks, or limit them yourself, as in numpy.clip(risk, 0.005, 0.995).",
        )
    return np.log(risk / (1 - risk))


def as_thresholds(thresholds: ArrayLike, name: str) -> list[float]:
    values = _finite_numbers(thresholds, name, if_not_numbers="Write 10% as 0.1.")
    outside = values[(values <= 0) | (values >= 1)]
    if outside.size:
        raise InputError(f"{outside[0]:g} is not above 0 and below 1.", place=Setting(name), remedy="Write 10% as 0.1.")
    return [float(value) for value in values]


def _as_series(values: ArrayLike, name: str) -> "pd.Series[float]":
    try:
        is_flat = np.ndim(values) == 1
    except ValueError:  # lists of unequal lengths
        is_flat = False
    if not is_flat:
        raise InputError(
            "is not one column of values.",
            place=Setting(name),
            remedy="Give a list, a one-dimensional array or a Series.",
        )
    series: pd.Series[float] = pd.Series(values)
    if series.empty:
        raise InputError("is empty.", place=Setting(name), remedy="Give at least one value.")
    return series


def _finite_numbers(values: ArrayLike, name: str, *, if_not_numbers: str) -> Floats:
    series = _as_series(values, name)
    missing = series.isna().to_numpy()
    if missing.any():
        raise InputError(
            f"is missing {_describe_positions(missing)}.",
            place=Setting(name),
            remedy="Fill in the values, or leave those rows out of every argument.",
        )
    is_numeric = series.dtype.kind in "biuf"
    if not is_numeric and not all(isinstance(value, Real | Decimal | np.bool_) for value in series):
        raise InputError("holds text or other values that are not numbers.", place=Setting(name), remedy=if_not_numbers)
    numbers: Floats = series.to_numpy(dtype=float)
    if np.isinf(numbers).any():
        raise InputError(
            f"is infinite {_describe_positions(np.isinf(numbers))}.", place=Setting(name), remedy="Give finite numbers."
        )
    return numbers


def _describe_positions(found: Bools) -> str:
    positions = np.flatnonzero(found).tolist()
    noun = "position" if len(positions) == 1 else "positions"
    return f"at {noun} {listed(positions, most=5)} (counted from 0)"
