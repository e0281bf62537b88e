"""How an image was acquired, according to its header. Every text is from a fixed list, so it is safe to share."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

Contrast = Literal["t2", "adc", "dwi"]
StatedContrast = Literal["t2", "adc", "dwi", "exponential"]
CONTRAST_NAMES: dict[StatedContrast, str] = {
    "t2": "a T2 image",
    "adc": "an ADC map",
    "dwi": "DWI",
    "exponential": "an exponential ADC map",
}

_VENDORS = {
    "Siemens": "siemens",
    "GE": r"^ge(\b|_|ms|hc)|general electric",
    "Philips": "philips",
    "Canon": "canon|toshiba",
    "United Imaging": r"^uih|united imaging",
    "Fujifilm": "fujifilm|hitachi",
    "Neusoft": "neusoft",
}
_GAUSS_PER_TESLA = 10_000


@dataclass(frozen=True)
class Acquisition:
    vendor: str = ""
    field_strength_t: float | None = None
    b_values: tuple[float, ...] = ()  # of the whole series, in s/mm²
    contrast: StatedContrast | None = None  # where the header leaves no doubt


def known_vendor(manufacturer: object) -> str:
    """Return the vendor from the fixed list, "other" for any other manufacturer, or "" for none.

    >>> known_vendor("GE MEDICAL SYSTEMS"), known_vendor("Dr Kowalczyk"), known_vendor(None)
    ('GE', 'other', '')
    """
    name = str(manufacturer or "").strip().lower()
    known = (vendor for vendor, pattern in _VENDORS.items() if re.search(pattern, name))
    return next(known, "other") if name else ""


def field_strength_t(stated: object) -> float | None:
    """Parse a field strength into tesla, or return None if it is implausible. Old scanners state it in gauss."""
    try:
        strength = float(str(stated))
    except ValueError:
        return None
    tesla = strength / _GAUSS_PER_TESLA if strength > 100 else strength
    return round(tesla, 2) if 0.01 < tesla < 12 else None


def is_near_b_value(found: float, wanted: float) -> bool:
    """Whether two b-values are within a factor of two. Up to 50 s/mm² an image counts as unweighted.

    >>> [is_near_b_value(b_value, 1500) for b_value in (50, 800, 2000)]
    [False, True, True]
    """
    low, high = sorted((max(found, 50), max(wanted, 50)))
    return high <= 2 * low


def stated_contrast(
    kind: Collection[str], description: str, *, b_value: float | None, derived: bool, long_spin_echo: bool = False
) -> StatedContrast | None:
    """Infer the contrast from the ImageType terms, else from the description and the sequence.

    A b-value alone does not make a derived image DWI, since ADC maps keep the b-value of their source.
    """
    words, name = {word for term in kind for word in re.split(r"[_ ]", term)}, description.lower()
    if words & {"EADC", "EXP"} or re.search(r"(?<![a-z])(e|exp)[ _-]?adc|exponential", name):
        return "exponential"
    if "ADC" in words:
        return "adc"
    if words & {"TRACEW", "CALC", "CALCULATED"} and (b_value or words & {"TRACEW", "DIFFUSION"}):
        return "dwi"
    weighted = bool(b_value) and not derived
    if re.search(r"adc|apparent diffusion", name):
        return None if weighted else "adc"  # a protocol called "DWI ADC" also names the images that the map is of
    if weighted:
        return "dwi"
    return "t2" if long_spin_echo and not derived and not re.search(r"dwi|diff", name) else None
