"""Sampling an image's values for the quality checks. Most functions read only a few thousand voxels."""

import numpy as np
import SimpleITK as sitk

from prebiopsy.arrays import Floats
from prebiopsy.imaging.geometry import affine, apply_affine, bounding_box

AROUND_MM = 12
_MAX_POINTS = 5000
_DETAIL_MM = 0.75  # T2 resolves this, and diffusion images do not


def sample_points(mask: sitk.Image) -> Floats:
    """Return the centres of a non-empty mask's voxels in patient coordinates, subsampled evenly if they are many."""
    voxels = sitk.GetArrayViewFromImage(mask)
    box = bounding_box(voxels)
    marked = _subsample(np.flatnonzero(voxels[box].astype(bool)))
    indices = np.column_stack(np.unravel_index(marked, voxels[box].shape)) + [side.start for side in box]
    return apply_affine(affine(mask), indices[:, ::-1])


def values_at(image: sitk.Image, points_mm: Floats) -> Floats:
    """Return the nearest voxel's value at each point, leaving out points outside the image and non-finite values."""
    values = _nearest_values(image, points_mm)
    return np.asarray(values[np.isfinite(values)])


def pairs_around(one: sitk.Image, other: sitk.Image, points_mm: Floats) -> tuple[Floats, Floats]:
    """Sample two images at the same places, within `AROUND_MM` of the points' bounding box."""
    steps = np.linspace(points_mm.min(axis=0) - AROUND_MM, points_mm.max(axis=0) + AROUND_MM, 16)
    lattice_mm = np.stack(np.meshgrid(*steps.T), axis=-1).reshape(-1, 3)
    of_one, of_other = _nearest_values(one, lattice_mm), _nearest_values(other, lattice_mm)
    in_both = np.isfinite(of_one) & np.isfinite(of_other)
    return of_one[in_both], of_other[in_both]


def values_around(image: sitk.Image, points_mm: Floats) -> Floats:
    """Sample the values within `AROUND_MM` of the points' bounding box, and outside it unless it fills the image."""
    indices, voxels = _indices(image, points_mm)[:, ::-1], sitk.GetArrayViewFromImage(image)
    margin = np.ceil(AROUND_MM / np.array(image.GetSpacing()[::-1])).astype(int)
    low, high = indices.min(axis=0).clip(0), (indices.max(axis=0) + 1).clip(0)
    start = (low - margin).clip(0)
    near = voxels[tuple(map(slice, start, high + margin))]
    outside = np.ones(near.shape, bool)
    outside[tuple(map(slice, low - start, high - start))] = False
    values = _subsample(near[outside] if outside.any() else near.ravel()).astype(float)
    return np.asarray(values[np.isfinite(values)])


def tissue_around(image: sitk.Image, points_mm: Floats) -> Floats:
    """Return the positive `values_around`, since scanners blank what is too dark to fit."""
    values = values_around(image, points_mm)
    return np.asarray(values[values > 0])


def brightest(image: sitk.Image) -> float:
    """Return the 99.9th percentile of all positive voxels, or 0 without any."""
    voxels = sitk.GetArrayViewFromImage(image)
    positive = voxels[(voxels > 0) & np.isfinite(voxels)]
    return float(np.percentile(positive, 99.9)) if positive.size else 0.0


def roughness(image: sitk.Image) -> float:
    """Measure fine detail: second differences over first differences in the middle slice. Interpolation lowers it.

    Steps are of about `_DETAIL_MM`, since between closer voxels the rounding of a dim image would pass for detail.
    """
    voxels = sitk.GetArrayViewFromImage(image)
    step = max(1, round(_DETAIL_MM / image.GetSpacing()[0]))
    plane = np.nan_to_num(voxels[len(voxels) // 2, ::step, ::step], posinf=0, neginf=0)
    first, second = (sum(np.abs(np.diff(plane, order, axis)).sum() for axis in (0, 1)) for order in (1, 2))
    return float(second / first) if first else np.nan


def _nearest_values(image: sitk.Image, points_mm: Floats) -> Floats:
    """Return the nearest voxel's value at each point, or NaN outside the image."""
    indices = _indices(image, points_mm)
    inside = ((indices >= 0) & (indices < image.GetSize())).all(axis=1)
    values = np.full(len(indices), np.nan)
    values[inside] = sitk.GetArrayViewFromImage(image)[tuple(indices[inside].T[::-1])]
    return values


def _indices(image: sitk.Image, points_mm: Floats) -> np.ndarray:
    return np.rint(apply_affine(np.linalg.inv(affine(image)), points_mm)).astype(np.intp)


def _subsample(values: np.ndarray) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, _MAX_POINTS).astype(int)] if len(values) > _MAX_POINTS else values
