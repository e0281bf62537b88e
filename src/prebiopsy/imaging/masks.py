"""Regions from label maps (ITK-SNAP, 3D Slicer), DICOM SEG and RTSTRUCT."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prebiopsy.errors import InputError
from prebiopsy.files import PathLike
from prebiopsy.imaging.geometry import image_like, marked_box
from prebiopsy.imaging.image_files import read_file, volumes_in
from prebiopsy.imaging.segments import Label, Segment, choose_segment
from prebiopsy.imaging.volumes import Volume, holds_dicom


def read_mask(path: PathLike, label: Label = None, *, images: Sequence[sitk.Image] = ()) -> sitk.Image:
    """One segment, chosen by number or name, as an image of 0 and 1. With no label, the only segment.

    `images` are those that it may have been drawn on. An RTSTRUCT needs one, since it has contours but no
    voxels.
    """
    return read_region(path, label, images=images).image


def read_region(
    path: PathLike, label: Label = None, *, images: Sequence[sitk.Image] = (), layer: int | None = None
) -> Volume:
    """As `read_mask`, noting the segment if no label named it. `layer` is PyRadiomics's label_channel."""
    path = Path(path)
    if holds_dicom(path):
        from prebiopsy.imaging.dicom_masks import read_dicom_mask

        region, segment = read_dicom_mask(path, label, images)
    else:
        region, segment = _read_label_map(path, label, layer)
    if not sitk.GetArrayViewFromImage(region.image).any():
        raise InputError(f"{path}: segment {segment} is empty. Check that the outline was saved.")
    assumed = label is None and (segment.number != 1 or segment.name)
    return replace(region, notes=(f"its only label, {segment}, was used",)) if assumed else region


def _read_label_map(path: Path, label: Label, only_layer: int | None) -> tuple[Volume, Segment]:
    stored = read_file(path)
    layers = volumes_in(stored)
    names = _slicer_names(stored, len(layers))
    segments = [
        Segment(value, names.get((index, value), ""), index)
        for index, layer in enumerate(layers)
        if only_layer in (None, index)
        for value in _values(path, layer)
    ]
    segment = choose_segment(path, segments, label)
    voxels = sitk.GetArrayViewFromImage(layers[segment.layer])
    inside = (np.rint(voxels) if voxels.dtype.kind == "f" else voxels) == segment.number
    return Volume(image_like(inside.view(np.uint8), layers[segment.layer])), segment


def _values(path: Path, layer: sitk.Image) -> list[int]:
    voxels = sitk.GetArrayViewFromImage(layer)
    if not voxels.any():
        return []
    marked = voxels[marked_box(voxels)]
    values = np.unique(marked[marked != 0]).astype(float)
    # NIfTI's scale factor turns 1 into 0.99999994.
    if not np.isfinite(values).all() or np.abs(values - np.rint(values)).max() > 1e-3:
        raise InputError(
            f"{path}: a mask holds whole numbers, but this one has {values.size:,} values from "
            f"{values[0]:g} to {values[-1]:g}. If it is a probability map, threshold it first."
        )
    return sorted({round(value) for value in values.tolist()} - {0})


def _slicer_names(stored: sitk.Image, layers: int) -> dict[tuple[int, int], str]:
    """The names in a .seg.nrrd header, by layer and value. Old files give each segment its own layer."""
    header = {key: stored.GetMetaData(key) for key in stored.GetMetaDataKeys() if key.isascii()}
    names = {}
    for key, name in header.items():
        if found := re.fullmatch(r"Segment(\d+)_Name", key):
            layer = str(header.get(f"Segment{found[1]}_Layer", found[1] if layers > 1 else 0))
            value = header.get(f"Segment{found[1]}_LabelValue", "1")
            if layer.isdecimal() and value.isdecimal():
                names[int(layer), int(value)] = name.encode(errors="replace").decode()
    return names
