"""Telling radiomic features from the other columns of a table, and which must never predict."""

import re

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical import grades
from prebiopsy.clinical.headers import known_variable, names_variable, words_of
from prebiopsy.clinical.variables import PATIENT_ID

MEAN_ADC = "mean_adc"
_FEATURE = re.compile(
    r"[a-z0-9][_. -](?:shape(?:2d)?|firstorder|glcm|glrlm|glszm|gldm|gldzm|ngtdm|ngldm)[_. ]\w", re.IGNORECASE
)
_MANIFEST = re.compile(
    r"(?:second_)?(?:t2|adc|dwi|image|(?:(?:t2|adc|dwi)_)?(?:mask|label|reference|reference_label)"
    r"|(?:t2|adc|dwi|image)_(?:series|b_value|volume_number)|adc_unit|label_channel|same_examination)"
)
_IDENTIFYING = {"id", "uid", "mrn", "accession", "unnamed", "index"}
_FEW_VALUES = 6  # as many as there are grade groups


def is_feature(header: str) -> bool:
    """By PyRadiomics's naming, with any prefix.

    >>> [is_feature(name) for name in ("T2-wavelet-LLL_glcm_Idm", "original_shape_Flatness", "psa", "shape")]
    [True, True, False, False]
    """
    return bool(_FEATURE.search(header)) and "diagnostics" not in header.lower()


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
    if names_variable(header, PATIENT_ID) or _IDENTIFYING.intersection((*words[:1], *words[-1:])):
        return "an identifier"
    if grades.outcome_named_by(header) or grades.scale_named_by(header):
        return "a biopsy result"
    return "a column of the manifest" if manifest_column(header) else None


def restates_outcome(values: Floats, event: Bools) -> bool:
    """Whether a column splits the outcomes perfectly and is a code, or is constant in one of them.

    A measurement that merely happens to split a small cohort does neither.
    """
    with_outcome, without = (group[~np.isnan(group)] for group in (values[event], values[~event]))
    if not with_outcome.size or not without.size:
        return False
    if with_outcome.min() <= without.max() and without.min() <= with_outcome.max():
        return False
    distinct = len(np.unique(with_outcome)), len(np.unique(without))
    return min(distinct) == 1 or sum(distinct) <= _FEW_VALUES
