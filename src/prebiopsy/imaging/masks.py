"""Regions from label maps (ITK-SNAP, 3D Slicer), DICOM SEG and RTSTRUCT."""

from collections.abc import Sequence
from pathlib import Path

import SimpleITK as sitk

from prebiopsy.files import PathLike
from prebiopsy.imaging.image_files import read_file
from prebiopsy.imaging.label_maps import Selection, select
from prebiopsy.imaging.segments import Label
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
    chosen = read_selection(Path(path), label, images, layer)
    assumed = label is None and (chosen.segment.number != 1 or chosen.segment.name)
    notes = (f"its only label, {chosen.segment}, was used",) if assumed else ()
    return Volume(chosen.mask(), notes, identity=chosen.identity)


def read_selection(path: Path, label: Label, images: Sequence[sitk.Image], layer: int | None) -> Selection:
    if holds_dicom(path):
        from prebiopsy.imaging.dicom_masks import read_dicom_mask

        return read_dicom_mask(path, label, images)
    return select(path, read_file(path), label, layer)
