"""Bringing the scan and the region onto the grid that features are computed on."""

from typing import Any

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.imaging.geometry import Box
from prebiopsy.radiomics.preparation.grids import (
    TIE_VOXELS,
    Grid,
    IndexMap,
    Voxels,
    check_voxel_count,
    nominal_mm,
    pad_box,
    shape_of,
    shift_box,
)
from prebiopsy.radiomics.preparation.intensities import Scan
from prebiopsy.radiomics.preparation.interpolation import cubic_spline, resample_indices, resample_physically
from prebiopsy.radiomics.preparation.outlines import Outline
from prebiopsy.radiomics.settings import Settings

_ROUNDING_ERROR = 1e-8  # well above the rounding error of a spline through 16-bit intensities


def on_scan_grid(outline: Outline, scan: Grid, settings: Settings) -> tuple[Box, Voxels]:
    """Put the region on the scan's own voxels. Return a box, and which voxels in it belong."""
    to_scan = outline.map_to(scan)
    low, high = to_scan.bounds(outline.inside.shape, margin=0.5)
    starts = np.clip(np.floor(low), 0, np.array(scan.shape) - 1).astype(int)
    stops = np.clip(np.ceil(high) + 1, starts + 1, scan.shape).astype(int)
    box = tuple(map(slice, starts.tolist(), stops.tolist()))
    if (shift := to_scan.whole_voxel_shift(outline.inside.shape)) is not None:
        exact = shift_box(tuple(slice(0, size) for size in outline.inside.shape), shift)
        if pad_box(exact, [0, 0, 0], scan.shape) == exact:
            return exact, outline.inside
    linear = settings.mask_interpolator == "linear"
    if settings.tie_rule == "pyradiomics" and not linear:
        return box, outline.with_itk_ties(scan)[box]  # the rounding depends on where the whole grid starts
    return box, outline.with_index_ties(scan, IndexMap(np.eye(3), starts.astype(float)), shape_of(box), linear=linear)


def spacing_of(grid: Grid, settings: Settings) -> Floats:
    if settings.tie_rule == "index":
        return np.array([nominal_mm(spacing) for spacing in grid.spacing_mm.tolist()])
    return grid.spacing_mm


def target_spacing(outline: Outline, scan: Grid, to_scan: IndexMap, settings: Settings) -> Floats | None:
    """Return the spacing to resample to, or None if the scan is to keep its voxels."""
    if settings.resampled_pixel_spacing is None or not settings.resamples:
        return None
    asked = np.array(settings.resampled_pixel_spacing[::-1])
    one_voxel_thick = np.array(outline.inside.shape) == 1
    own = spacing_of(scan, settings)
    if settings.tie_rule == "index":
        kept, one_voxel_thick = own, one_voxel_thick[np.abs(to_scan.matrix).argmax(axis=1)]
    else:
        kept = outline.grid.spacing_mm
    target = np.where((asked == 0) | (one_voxel_thick & (settings.grid_alignment == "corner")), kept, asked)
    return None if (np.abs(own - target) <= 1e-8 + 1e-5 * target).all() else target


def resample_region(
    scan: Scan, outline: Outline, outline_to_scan: IndexMap, target_mm: Floats, settings: Settings
) -> tuple[Scan, Voxels]:
    """Resample the region's padded surroundings. Return them, and which of their voxels belong to the region."""
    linear = settings.mask_interpolator == "linear"
    if settings.tie_rule == "index":
        # The grid is anchored to the scan, so that it does not matter how the mask was cropped or stored.
        faces = np.round(np.array(outline_to_scan.bounds(outline.inside.shape, margin=0.5)) * 64) / 64
        spacing_mm = spacing_of(scan.grid, settings)
        start, shape = _target_extent(faces, scan.grid.shape, spacing_mm, target_mm, settings)
        target = Grid(shape, target_mm, scan.grid.point_mm(start), scan.grid.axes)
        to_scan = IndexMap(np.diag(target_mm / spacing_mm), start)
    else:
        faces = np.array([[part.start for part in outline.box], [part.stop for part in outline.box]]) - 0.5
        start, shape = _target_extent(faces, outline.grid.shape, outline.grid.spacing_mm, target_mm, settings)
        origin_mm = np.array(outline.mask.TransformContinuousIndexToPhysicalPoint(start[::-1].tolist()))
        target = Grid(shape, target_mm, origin_mm, outline.grid.axes)
        to_scan = target.map_to(scan.grid)
    if settings.tie_rule == "index" or linear:
        inside = outline.with_index_ties(scan.grid, to_scan, shape, linear=linear)
    else:
        inside = outline.with_itk_ties(target)
    return Scan(_resample_intensities(scan, target, to_scan, settings), target), inside


def _target_extent(
    faces: Floats, shape: tuple[int, ...], spacing_mm: Floats, target_mm: Floats, settings: Settings
) -> tuple[Floats, tuple[int, ...]]:
    """Return the old continuous index of the first new voxel, and the new shape, for a region between `faces`."""
    size, ratio = np.array(shape), spacing_mm / target_mm
    if settings.grid_alignment == "corner":
        count = np.ceil(size * ratio)
        offset = 0.5 * (target_mm - spacing_mm) / spacing_mm
    else:
        count = np.ceil(size * ratio - 1e-9)
        offset = (size - 1 - (count - 1) / ratio) / 2
        faces = faces - offset
    first = np.clip(np.floor(faces[0] * ratio - settings.pad_distance), 0, count - 1)
    last = np.clip(np.ceil(faces[1] * ratio + settings.pad_distance), first, count - 1)
    sizes = (last - first + 1).tolist()
    check_voxel_count(sizes, "Choose a coarser resampledPixelSpacing, which is in millimetres.")
    return offset + first / ratio, tuple(map(int, sizes))


def _resample_intensities(scan: Scan, target: Grid, to_scan: IndexMap, settings: Settings) -> Voxels:
    keeps_type = settings.integer_rounding == "truncate" and scan.normalisation is None
    pixel_type = scan.stored.dtype if keeps_type else np.dtype(float)
    interpolator = str(settings.interpolator)
    if settings.tie_rule == "pyradiomics":
        samples = _sample_like_itk(scan, target, to_scan, interpolator, pixel_type)
    elif interpolator == "sitkBSpline":
        samples = cubic_spline(scan.read, scan.grid.shape, to_scan, target.shape, overhang=TIE_VOXELS)
    else:
        nudged = IndexMap(to_scan.matrix, to_scan.shift + TIE_VOXELS * (interpolator == "sitkNearestNeighbor"))
        samples = resample_indices(scan.whole(np.dtype(float)), nudged, target.shape, interpolator)

    if settings.integer_rounding == "nearest" and scan.normalisation is None and _is_integer_valued(scan.stored):
        return np.asarray(np.rint(samples.round(6)))
    if pixel_type.kind in "iu" and samples.dtype.kind == "f":
        limits = np.iinfo(pixel_type.name)
        samples = np.clip(samples + np.copysign(_ROUNDING_ERROR, samples), limits.min, limits.max)
    return samples.astype(pixel_type, copy=False)


def _sample_like_itk(scan: Scan, target: Grid, to_scan: IndexMap, interpolator: str, pixel_type: Any) -> Voxels:
    """Interpolate with our spline, or with ITK where its last digit would decide a value: only ITK reproduces that."""
    if interpolator == "sitkBSpline":
        on_a_face, on_voxel_centres = _exact_alignments(to_scan, target.shape, scan.grid.shape)
        samples = cubic_spline(scan.read, scan.grid.shape, to_scan, target.shape, overhang=0.25 * on_a_face)
        if on_a_face:
            samples *= resample_physically(
                scan.grid.image_of(np.ones(scan.grid.shape, np.uint8)), target, "sitkNearestNeighbor"
            )
        # A whole number, give or take rounding, may be truncated or binned either way.
        if not (_has_near_integers(samples) if pixel_type.kind in "iu" else on_voxel_centres):
            return samples
    return resample_physically(scan.grid.image_of(scan.whole(pixel_type)), target, interpolator)


def _exact_alignments(to_scan: IndexMap, shape: tuple[int, ...], scan_shape: tuple[int, ...]) -> tuple[bool, bool]:
    """Whether any new voxel lies on a face of the scan, and whether any lies on one of its voxel centres."""
    on_a_face, on_voxel_centres = False, True
    for steps, size in zip(to_scan.matrix.T, shape, strict=True):
        along = np.abs(steps).argmax()
        positions = to_scan.shift[along] + steps[along] * np.arange(size)
        past_face = np.abs(positions - (scan_shape[along] - 1) / 2) - scan_shape[along] / 2
        on_a_face |= bool(np.abs(past_face).min() < 1e-9)
        on_voxel_centres &= bool(np.abs(positions - np.rint(positions)).min() < 1e-11)
    return on_a_face, on_voxel_centres


def _has_near_integers(samples: Floats) -> bool:
    nearest = np.rint(samples)
    return bool(((np.abs(samples - nearest) < _ROUNDING_ERROR) & (nearest != 0)).any())


def _is_integer_valued(voxels: Voxels) -> bool:
    return voxels.dtype.kind in "iu" or all(np.array_equal(p, np.rint(p), equal_nan=True) for p in voxels)
