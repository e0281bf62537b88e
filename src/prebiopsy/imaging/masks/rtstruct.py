"""The voxels that the contours of a DICOM RTSTRUCT enclose (PS3.3 C.8.8.6)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset

from prebiopsy.arrays import Bools, Floats
from prebiopsy.errors import InputError
from prebiopsy.imaging.geometry import ON_SLICE, affine, apply_affine, image_like


@dataclass(frozen=True)
class _Contour:
    corners: Floats
    area: Bools
    remaining: Bools  # the area less its holes
    is_hole: bool


def closed_contours(dataset: Dataset, number: int) -> list[Dataset]:
    return [
        contour
        for region in dataset.get("ROIContourSequence", [])
        if region.ReferencedROINumber == number
        for contour in region.get("ContourSequence", [])
        if str(contour.get("ContourGeometricType")).startswith("CLOSED")
    ]


def rasterise_contours(path: Path, contours: Sequence[Dataset], images: Sequence[sitk.Image]) -> sitk.Image:
    """Mark the voxels whose centres the contours enclose, on the first image in whose slices they lie."""
    if not images:
        raise InputError(
            "an RTSTRUCT has contours but no voxels.", place=str(path), remedy="Give the image that it was drawn on."
        )
    points_mm = [_points_mm(contour) for contour in contours]
    exclusive = any(contour.ContourGeometricType == "CLOSEDPLANAR_XOR" for contour in contours)
    misses_mm = []
    for image in images:
        to_index, size = np.linalg.inv(affine(image)), np.array(image.GetSize())
        # Rounding keeps the noise of headers from deciding on a centre that lies on a contour.
        indices = [apply_affine(to_index, points).round(4) for points in points_mm]
        planes = [int(np.clip(np.rint(points[:, 2].mean()), 0, size[2] - 1)) for points in indices]
        off_slice = max(np.abs(points[:, 2] - plane).max() for points, plane in zip(indices, planes, strict=True))
        beyond = np.abs(np.concatenate(indices) - (size - 1) / 2).max(axis=0)[:2] - size[:2] / 2
        if off_slice <= ON_SLICE and beyond.max() <= 0.5:
            inside = np.zeros(size[::-1], np.uint8)
            for plane in set(planes):
                polygons = [points[:, 1::-1] for points, own in zip(indices, planes, strict=True) if own == plane]
                inside[plane] = _fill_polygons(polygons, inside.shape[1:], exclusive=exclusive)
            return image_like(inside, image)
        misses_mm.append(max(np.array([*beyond, off_slice]) * image.GetSpacing()))
    raise InputError(
        f"the contours miss the image's slices by up to {min(misses_mm):.1f} mm, so they were drawn on another series.",
        place=str(path),
        remedy="Give that series, or export the outline as a SEG or a label map.",
    )


def _points_mm(contour: Dataset) -> Floats:
    """Read a contour's points.

    A value over 64 kB does not fit the length field of its type, and is stored as bytes (PS3.5 6.2.2).
    """
    data = contour.ContourData
    numbers = data.rstrip(b"\0 ").split(b"\\") if isinstance(data, bytes) else data
    return np.array([float(number) for number in numbers]).reshape(-1, 3)


def _fill_polygons(polygons: Sequence[Floats], shape: tuple[int, ...], *, exclusive: bool) -> Bools:
    """Fill the union of one slice's contours. A contour within another is a hole, and one within a hole an island.

    Only contours that declare it (`exclusive`) cancel where they overlap.
    """
    from skimage.draw import polygon2mask
    from skimage.measure import points_in_poly

    areas = [polygon2mask(shape, corners) for corners in polygons]
    if exclusive:
        return np.asarray(np.logical_xor.reduce(areas))
    # A repeated contour counts once. From the largest down, a contour's surroundings are settled before it is.
    distinct = {area.tobytes(): (corners, area) for corners, area in zip(polygons, areas, strict=True)}
    settled: list[_Contour] = []
    for corners, area in sorted(distinct.values(), key=lambda pair: -np.count_nonzero(pair[1])):
        around = [each for each in settled if each.area[area].all() and points_in_poly(corners, each.corners).all()]
        is_hole = bool(around) and not around[-1].is_hole
        if is_hole:
            for outer in around:
                outer.remaining[area] = False
        settled.append(_Contour(corners=corners, area=area, remaining=area.copy(), is_hole=is_hole))
    return np.asarray(np.logical_or.reduce([each.remaining for each in settled if not each.is_hole]))
