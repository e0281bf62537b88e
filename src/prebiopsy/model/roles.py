"""The role of a table's column or a model's input, and the names that give an image feature away."""

import re
from enum import StrEnum


class Role(StrEnum):
    CLINICAL = "clinical"
    IMAGE_FEATURE = "image_feature"
    RESULT = "result"
    BOOKKEEPING = "bookkeeping"


# A family that many programs know, or any family after one of PyRadiomics's kinds of image.
_RADIOMIC_NAME = re.compile(
    r"[a-z0-9][_. -](?:shape(?:2d)?|firstorder|glcm|glrlm|glszm|gldm|gldzm|ngtdm|ngldm)[_. ]\w"
    r"|(?-i:(?:^|[-.])(?:original|wavelet\d*[-.][LH]{2,3}|log[-.]sigma[-.\d]+mm[-.]3D|square|squareroot|logarithm"
    r"|exponential|gradient)_[a-z][a-z0-9]+_[A-Z\d]\w*$)",
    re.IGNORECASE,
)


def is_radiomic_name(name: str) -> bool:
    """Whether a name follows PyRadiomics's naming, with any prefix. It is one sign of a role, never the role itself.

    >>> [is_radiomic_name(name) for name in ("T2-wavelet-LLL_glcm_Idm", "original_shape_Flatness", "psa", "shape")]
    [True, True, False, False]
    """
    return bool(_RADIOMIC_NAME.search(name)) and "diagnostics" not in name.lower()
