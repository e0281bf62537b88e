"""The voxels of one segment of a DICOM SEG (PS3.3 C.8.20)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from prebiopsy.arrays import Bools, Floats
from prebiopsy.errors import InputError
from prebiopsy.imaging.dicom.stacks import stored_values
from prebiopsy.imaging.dicom.tags import first_item, functional_group
from prebiopsy.imaging.geometry import ON_SLICE, affine, image_from, place_on_grid
from prebiopsy.imaging.sources import check_voxel_limit

_AS_LABEL_MAP = "Export the outline again, or as a label map."


def decode_segment(path: Path, dataset: Dataset, number: int, images: Sequence[sitk.Image]) -> sitk.Image:
    """Decode a segment onto the grid of the image that it was drawn on or, failing that, onto its own.

    A SEG leaves out empty slices, so the distance between its frames need not be the step between slices.
    """
    shared = first_item(dataset, "SharedFunctionalGroupsSequence")
    frames = [(own, shared) for own in dataset.PerFrameFunctionalGroupsSequence]

    def of_frames(sequence: str, keyword: str) -> Floats:
        values = [functional_group(dataset, groups, sequence).get(keyword) for groups in frames]
        if any(value is None for value in values):
            raise InputError(f"its frames have no {keyword}.", place=str(path), remedy=_AS_LABEL_MAP)
        return np.array(values, dtype=float)

    values = stored_values(path)
    if dataset.SegmentationType == "LABELMAP":
        inside = values == number
    else:
        full = int(dataset.MaximumFractionalValue) if dataset.SegmentationType == "FRACTIONAL" else 1
        owners = of_frames("SegmentIdentificationSequence", "ReferencedSegmentNumber")
        inside = (values >= (full + 1) // 2) & (owners == number)[:, None, None]  # fractional: at least half
    orientations = of_frames("PlaneOrientationSequence", "ImageOrientationPatient")
    spacings_mm = of_frames("PixelMeasuresSequence", "PixelSpacing")
    positions_mm = of_frames("PlanePositionSequence", "ImagePositionPatient")
    axes = orientations[0].reshape(2, 3)
    axes = np.vstack([axes, np.cross(*axes)])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    lowest_mm = positions_mm[np.argmin(positions_mm @ axes[2])]
    offsets_mm = (positions_mm - lowest_mm) @ axes.T
    drift_mm = np.abs(offsets_mm[:, :2]).max()
    if np.ptp(np.hstack([orientations, spacings_mm]), axis=0).max() > 1e-3 or drift_mm > spacings_mm.min() / 4:
        raise InputError("its frames form no rectangular grid.", place=str(path), remedy=_AS_LABEL_MAP)
    depths_mm = offsets_mm[:, 2]

    def stacked(step_mm: float) -> sitk.Image:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = axes.T * [*spacings_mm[0, ::-1], step_mm], lowest_mm
        return image_from(_stack_frames(path, inside, np.rint(depths_mm / step_mm).astype(int).tolist()), matrix)

    measures = functional_group(dataset, frames[0], "PixelMeasuresSequence")
    between_mm, thickness_mm = (abs(float(measures.get(k) or 0)) for k in ("SpacingBetweenSlices", "SliceThickness"))
    stated_mm = [length for length in (between_mm, thickness_mm) if length]
    if not inside.any():
        return sitk.Image(1, 1, 1, sitk.sitkUInt8)
    for image in images:
        step_mm = float(np.abs(axes[2] @ affine(image)[:3, :3]).max())
        as_stated = not stated_mm or any(0.55 <= length / step_mm <= 1.5 for length in stated_mm)
        if (
            as_stated
            and _lie_on_slices(depths_mm, step_mm)
            and (placed := place_on_grid(stacked(step_mm), image)) is not None
        ):
            return placed
    return stacked(_own_step_mm(path, depths_mm, between_mm, thickness_mm))


def _lie_on_slices(depths_mm: Floats, step_mm: float) -> bool:
    steps = depths_mm / step_mm
    return bool(np.abs(steps - np.rint(steps)).max() <= ON_SLICE / 2)


def _own_step_mm(path: Path, depths_mm: Floats, between_mm: float, thickness_mm: float) -> float:
    """Return the stated slice spacing, else the frames' least distance if their thickness shows them to be adjacent."""
    if between_mm and _lie_on_slices(depths_mm, between_mm):
        return between_mm
    gaps_mm = np.diff(np.sort(depths_mm))
    gaps_mm = gaps_mm[gaps_mm > 0.02]
    if not gaps_mm.size and thickness_mm:
        return thickness_mm
    if gaps_mm.size and gaps_mm.min() < 1.9 * thickness_mm:
        step_mm = float(depths_mm.max() / np.rint(gaps_mm / gaps_mm.min()).sum())
        if _lie_on_slices(depths_mm, step_mm):
            return step_mm
    raise InputError(
        "its frames lie on no slices of the images, and it does not say how far apart its own slices are.",
        place=str(path),
        remedy="Give the series that it was drawn on, or export the outline as a label map.",
    )


def _stack_frames(path: Path, frames: Bools, slices: Sequence[int]) -> np.ndarray:
    check_voxel_limit(path, (max(slices) + 1) * frames[0].size)
    voxels = np.zeros((max(slices) + 1, *frames.shape[1:]), np.uint8)
    for frame, index in zip(frames, slices, strict=True):
        voxels[index] |= frame
    return voxels
