"""Telling radiomic features from the other columns of a table, and which must never predict."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical import grades
from prebiopsy.clinical.headers import known_variable, names_variable, words_of
from prebiopsy.clinical.text import is_number
from prebiopsy.clinical.variables import PATIENT_ID
from prebiopsy.cohort.table import Cells, as_text, factorised

MEAN_ADC = "mean_adc"
# With any of these, the volume of gland_mask is not used.
GIVE_VOLUME = ("prostate_volume", "prostate_width", "prostate_length", "prostate_height", "psa_density")
# A family that many programs know, or any family after one of PyRadiomics's kinds of image.
_FEATURE = re.compile(
    r"[a-z0-9][_. -](?:shape(?:2d)?|firstorder|glcm|glrlm|glszm|gldm|gldzm|ngtdm|ngldm)[_. ]\w"
    r"|(?-i:(?:^|[-.])(?:original|wavelet\d*[-.][LH]{2,3}|log[-.]sigma[-.\d]+mm[-.]3D|square|squareroot|logarithm"
    r"|exponential|gradient)_[a-z][a-z0-9]+_[A-Z\d]\w*$)",
    re.IGNORECASE,
)
_MANIFEST = re.compile(
    r"(?:second_)?(?:t2|adc|dwi|image|(?:(?:t2|adc|dwi)_)?(?:mask|label|reference|reference_label)"
    r"|(?:t2|adc|dwi|image)_(?:series|b_value|volume_number)|adc_unit|label_channel|same_examination"
    r"|overrule|point|radius_mm|gland_mask|gland_label)"
)
_IDENTIFYING = {"id", "uid", "mrn", "accession", "unnamed", "index"}
_JOINED_ID = re.compile(r"[a-z](?:ID|Id)$")
_TISSUE = re.compile(r"\b(?:cores?\d*|histo(?:log|path)\w*|patholog\w*|prostatectomy|cribriform)\b")
_SIZES = ("meshvolume$", "voxelvolume$", "(?:shape|lesion|tumou?r|roi)vol", "voxelnum$", "maximum3ddiameter$")
_FEW_VALUES = 6  # as many as there are grade groups
_MOST_CODES = 12
_LEAST_IN_SERIES = 10
_RESTATING_AUC = 0.95


def is_feature(header: str) -> bool:
    """By PyRadiomics's naming, with any prefix.

    >>> [is_feature(name) for name in ("T2-wavelet-LLL_glcm_Idm", "original_shape_Flatness", "psa", "shape")]
    [True, True, False, False]
    """
    return bool(_FEATURE.search(header)) and "diagnostics" not in header.lower()


def numbered_series(headers: Iterable[str]) -> list[str]:
    """Headers such as f1 to f962: ten or more that differ only in a number, and name no tissue or identifier."""
    series = defaultdict[str, list[str]](list)
    for header in headers:
        if (stem := re.sub(r"\d+$", "", header)) != header:
            series[stem].append(header)
    long = (
        members for stem, members in series.items() if len(members) >= _LEAST_IN_SERIES and not barred_by_name(stem)
    )
    return [header for members in long for header in members]


def is_measurement(cells: Cells) -> bool:
    """Whether a column holds numbers with more different values than a code or a score has."""
    distinct = factorised(cells[:: 1 + len(cells) // 500])[1]
    if len(distinct) <= _MOST_CODES:
        return False
    return distinct.dtype.kind in "fiu" or sum(is_number(as_text(cell).strip()) for cell in distinct[:9]) > 4


def size_column(headers: Iterable[str]) -> str | None:
    """The feature that best gives the lesion's size.

    >>> size_column(["T2-original_shape_Maximum3DDiameter", "T2-original_shape_MeshVolume", "prostate_volume"])
    'T2-original_shape_MeshVolume'
    """
    names = {header: re.sub(r"[\W_]", "", header.lower()) for header in headers}
    return next((header for size in _SIZES for header, name in names.items() if re.search(size, name)), None)


def manifest_column(name: str) -> str | None:
    """The column of a manifest that a name or flag means, if any."""
    column = name.strip().lower().replace("-", "_").replace(" ", "_")
    return column if _MANIFEST.fullmatch(column) else None


def barred_by_name(header: str) -> str | None:
    """Why a column is no measurement of the man or his lesion, if its header tells."""
    if is_feature(header) or known_variable(header):
        return None
    words = words_of(header)
    if "diagnostics" in words or words[:1] == ("status",):
        return "a record of the extraction"
    ends = (*words[:1], *words[-1:])
    if names_variable(header, PATIENT_ID) or _IDENTIFYING.intersection(ends) or _JOINED_ID.search(header):
        return "an identifier"
    if grades.outcome_named_by(header) or grades.scale_named_by(header) or _TISSUE.search(" ".join(words)):
        return "a biopsy result"
    return "a column of the manifest" if manifest_column(header) else None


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
