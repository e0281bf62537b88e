"""The scanners and feature ranges that a model of features was trained on."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from pydantic import Field

from prebiopsy.arrays import Floats
from prebiopsy.model.data import Data, Name

VENDOR, FIELD_STRENGTH = "diagnostics_vendor", "diagnostics_field_strength_t"
SCANNER_COLUMNS = {VENDOR: "scanner vendor", FIELD_STRENGTH: "field strength in tesla"}
Scanners = Annotated[tuple[Name, ...], Field(min_length=1, max_length=100)]


class Domain(Data):
    """The limits of a model's applicability. The ranges themselves are those of its image features."""

    distance_limit: Annotated[float, Field(gt=0)]
    scanners: Annotated[dict[Name, Scanners], Field(max_length=10)] = Field(default_factory=dict)  # by column


def distance_outside(features: Iterable[tuple[Floats, tuple[float, float]]]) -> Floats:
    """The mean over features of ln(1 + how many widths a value lies outside its range), for each lesion.

    The logarithm keeps the few long-tailed features of one large lesion from counting as much as a shift in many.

    >>> distance_outside([(np.array([5.0, 30.0]), (0, 10)), (np.array([1.0, 1.0]), (0, 2))]).round(3).tolist()
    [0.0, 0.549]
    """
    excess = [np.maximum(np.maximum(low - values, values - high), 0) / (high - low) for values, (low, high) in features]
    distance: Floats = np.log1p(excess).mean(axis=0)
    return distance
