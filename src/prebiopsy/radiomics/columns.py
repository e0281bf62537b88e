"""Columns of a table of features: the lesion's size, and those that give the outcome away."""

import re
from collections.abc import Iterable

import numpy as np

from prebiopsy.arrays import Bools, Floats

MEAN_ADC = "mean_adc"
# With any of these, the volume of gland_mask is not used.
GIVE_VOLUME = ("prostate_volume", "prostate_width", "prostate_length", "prostate_height", "psa_density")
_SIZES = ("meshvolume$", "voxelvolume$", "(?:shape|lesion|tumou?r|roi)vol", "voxelnum$", "maximum3ddiameter$")
_FEW_VALUES = 6  # as many as there are grade groups
_LEAST_IN_SERIES = 10
_RESTATING_AUC = 0.95


def size_column(headers: Iterable[str]) -> str | None:
    """The feature that best gives the lesion's size.

    >>> size_column(["T2-original_shape_Maximum3DDiameter", "T2-original_shape_MeshVolume", "prostate_volume"])
    'T2-original_shape_MeshVolume'
    """
    names = {header: re.sub(r"[\W_]", "", header.lower()) for header in headers}
    return next((header for size in _SIZES for header, name in names.items() if re.search(size, name)), None)


def counts_rows(values: Floats) -> bool:
    """Whether a column is a running number, which gives the outcome away in a table that was sorted by it."""
    known = values[~np.isnan(values)]
    return len(known) >= _LEAST_IN_SERIES and bool((np.diff(np.sort(known)) == 1).all())


def restates_outcome(values: Floats, event: Bools) -> bool:
    """Whether a code all but splits the outcomes, or a column splits them and is constant in one.

    A measurement that merely happens to split a small cohort does neither. A copy of the outcome may have a few slips.
    """
    with_outcome, without = (group[~np.isnan(group)] for group in (values[event], values[~event]))
    if not with_outcome.size or not without.size:
        return False
    if len(np.union1d(with_outcome, without)) <= _FEW_VALUES:
        codes, counts = np.unique_counts(without)
        somers_d = np.mean(np.sign(with_outcome[:, None] - codes) @ counts) / without.size
        return bool((1 + abs(somers_d)) / 2 >= _RESTATING_AUC)
    splits = with_outcome.min() > without.max() or without.min() > with_outcome.max()
    return bool(splits and min(np.ptp(with_outcome), np.ptp(without)) == 0)
