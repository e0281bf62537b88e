"""Converting a DICOM frame's stored values to real-world values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from prebiopsy.errors import InputError
from prebiopsy.imaging.dicom.tags import PrivateTag, first_item, functional_group, private_number, private_value

_SCALE_SLOPE = PrivateTag("Philips", 0x2005, "Philips MR Imaging DD 001", 0x0E, "<f")
_PHILIPS_FRAME = PrivateTag("Philips", 0x2005, "Philips MR Imaging DD 005", 0x0F, usual_block=0x14)
_NO_UNIT = ("", "1", "us", "no units", "normalized", "[arb'u]")
_DIFFUSIVITY = re.compile(r"m\^?[2²] ?/ ?m?s")
_MAPPINGS = "RealWorldValueMappingSequence"


@dataclass(frozen=True, slots=True)
class Scaling:
    """A linear rescale or, with `table`, a look-up table that starts at the stored value `first`."""

    slope: float = 1.0
    intercept: float = 0.0
    table: tuple[float, ...] = ()
    first: int = 0
    is_diffusivity: bool = False
    philips_factor: float = 1.0  # from the displayed value to the scanner's floating-point value

    def applied(self, stored: NDArray[Any]) -> NDArray[Any]:
        if self.table:
            return np.take(self.table, stored.astype(np.intp) - self.first, mode="clip")
        return np.asarray(stored * np.float64(self.slope) + self.intercept)


def frame_scaling(header: Dataset, groups: Sequence[Dataset], vendor: str) -> Scaling:
    """Choose the real-world value mapping (PS3.3 C.7.6.16.2.11), else the Modality LUT or the rescale (C.11.1).

    Each starts from the stored values, so only one applies. A mapping without a unit yields to a rescale.
    """
    rescale = functional_group(header, groups, "PixelValueTransformationSequence")
    slope, intercept = float(rescale.get("RescaleSlope") or 1), float(rescale.get("RescaleIntercept") or 0)
    scaling, unit = Scaling(slope, intercept), str(rescale.get("RescaleType") or "").lower()
    if mappings := next((holder[_MAPPINGS].value for holder in (*groups, header) if _MAPPINGS in holder), None):
        mapping = next((item for item in mappings if _unit(item) not in _NO_UNIT), mappings[0])
        if _unit(mapping) not in _NO_UNIT or (slope, intercept) == (1, 0):
            scaling, unit = _real_world_scaling(mapping, mappings), _unit(mapping)
    elif "ModalityLUTSequence" in header and len(lookup := first_item(header, "ModalityLUTSequence")):
        scaling = _modality_lut(lookup)
    if unit in _NO_UNIT and vendor == "Philips" and (scale_slope := _philips_scale_slope(header, groups[0])):
        # dcm2niix's Philips/README.md: FP = DV / (RS * SS), unless the displayed value has a unit.
        return replace(scaling, philips_factor=1 / (scaling.slope * scale_slope))
    return replace(scaling, is_diffusivity=True) if _DIFFUSIVITY.search(unit) else scaling


def _unit(mapping: Dataset) -> str:
    return str(first_item(mapping, "MeasurementUnitsCodeSequence").get("CodeValue") or "").lower()


def _real_world_scaling(mapping: Dataset, mappings: Sequence[Dataset]) -> Scaling:
    def scaling(item: Dataset) -> Scaling:
        if item.get("RealWorldValueSlope"):
            return Scaling(float(item.RealWorldValueSlope), float(item.get("RealWorldValueIntercept") or 0))
        return Scaling(table=tuple(item.RealWorldValueLUTData), first=int(item.RealWorldValueFirstValueMapped))

    if len({scaling(item) for item in mappings if _unit(item) == _unit(mapping)}) > 1:
        raise InputError("its header maps the stored values in several ways.", remedy="Export it with one mapping.")
    return scaling(mapping)


def _modality_lut(lookup: Dataset) -> Scaling:
    entries, first, _ = lookup.LUTDescriptor
    data = lookup.LUTData
    if isinstance(data, bytes):
        data = np.frombuffer(data, np.uint8 if len(data) < 2 * (entries or 2**16) else "<u2").tolist()
    return Scaling(table=tuple(map(float, data)), first=int(first))


def _philips_scale_slope(header: Dataset, own_groups: Dataset) -> float | None:
    of_frame = private_value(own_groups, _PHILIPS_FRAME, "Philips")
    holder = of_frame[0] if of_frame and isinstance(of_frame[0], Dataset) else header
    return private_number(holder, _SCALE_SLOPE, "Philips")
