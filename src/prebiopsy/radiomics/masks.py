"""Choosing a region in a mask, and laying it on another grid."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from prebiopsy.errors import InputError, listed
from prebiopsy.radiomics.grids import (
    TIE_VOXELS,
    Box,
    Grid,
    IndexMap,
    Voxels,
    bounding_box,
    facing_forward,
    grown,
    moved,
    within,
)
from prebiopsy.radiomics.interpolation import resample_indices, resample_physically

_LABEL_ROUNDING = 1e-3  # NIfTI's scale factor can store label 1 as 0.99999


@dataclass(frozen=True)
class Outline:
    """The voxels of one label, on the grid that they were drawn on."""

    name: str  # for messages: "mask" or "reference mask"
    mask: sitk.Image
    grid: Grid
    label: int
    box: Box
    inside: Voxels  # booleans, cropped to the box

    def with_itk_ties(self, target: Grid) -> Voxels:
        """The nearest voxels, with ties left to rounding in ITK's patient coordinates, as in PyRadiomics."""
        labels = resample_physically(self.mask, target, "sitkNearestNeighbor")
        return np.asarray((np.rint(labels) if labels.dtype.kind == "f" else labels) == self.label)

    def with_index_ties(self, scan: Grid, to_scan: IndexMap, shape: tuple[int, ...], *, linear: bool) -> Voxels:
        """The region on a grid that is given in the scan's indices. A tie goes to the left, back or head."""
        surroundings = grown(self.box, [1, 1, 1], self.grid.shape)
        grid = self.grid.cropped(surroundings)
        voxels = np.zeros(grid.shape, np.float32 if linear else np.uint8)
        voxels[within(self.box, surroundings)] = self.inside
        voxels, grid = facing_forward(voxels, grid)
        if (shift := grid.map_to(scan).whole_voxel_shift(grid.shape)) is not None:
            to_mask = IndexMap(np.eye(3), -np.array(shift, float)).after(to_scan)
        else:
            to_mask = scan.map_to(grid).after(to_scan)
        if linear:
            return resample_indices(voxels, to_mask, shape, "sitkLinear") >= 0.5 - 1e-6
        nudged = IndexMap(to_mask.matrix, to_mask.shift + TIE_VOXELS)
        return resample_indices(voxels, nudged, shape, "sitkNearestNeighbor").view(bool)

    def map_to(self, scan: Grid) -> IndexMap:
        """From indices of `inside` to the scan's."""
        return self.grid.cropped(self.box).map_to(scan)

    def check_within(self, scan: Grid, to_scan: IndexMap) -> None:
        last = np.array(scan.shape) - 1
        low, high = to_scan.bounds(self.inside.shape)
        if max(-low.min(), (high - last).max()) <= 0.5:
            return
        centres = to_scan(np.argwhere(self.inside))
        beyond = np.maximum(np.maximum(-centres, centres - last) - 0.5 - TIE_VOXELS, 0)
        beyond_mm = np.linalg.norm(beyond * scan.spacing_mm, axis=1)
        if outside := np.count_nonzero(beyond_mm):
            raise InputError(
                f"{outside:,} of the {self.name}'s {len(centres):,} voxels lie outside the image, by up to "
                f"{beyond_mm.max():.1f} mm. Check that both come from the same examination, and overlay them "
                "in a viewer."
            )


def select_outline(mask: sitk.Image, label: int | None, channel: int, name: str) -> Outline:
    """The voxels with this label, or with the mask's only label if none is given."""
    channels = mask.GetNumberOfComponentsPerPixel()
    if channel >= channels:
        raise InputError(f"label_channel is {channel}, but the {name} has channels 0 to {channels - 1}.")
    if mask.GetPixelIDTypeAsString().startswith("vector"):
        mask = sitk.VectorIndexSelectionCast(mask, channel)
    elif mask.GetPixelIDTypeAsString().startswith("label"):
        mask = sitk.LabelMapToLabel(mask)
    voxels = sitk.GetArrayViewFromImage(mask)
    if (box := bounding_box(voxels)) is None:
        raise InputError(f"The {name} is empty: all its {voxels.size:,} voxels are 0. Check that it was saved.")
    labels = _whole_numbers(voxels[box], name)
    chosen = int(labels.max()) if label is None else label
    inside = labels == chosen
    found = np.count_nonzero(inside) if chosen > 0 else 0
    if found != np.count_nonzero(labels):
        if label is None or not found:
            problem = "No label was chosen" if label is None else f"Label {label} is absent"
            present = listed(int(value) for value in np.unique(labels) if value)
            raise InputError(f"{problem}, and the {name} holds {present}. Give the label of the region.")
    elif not found:
        raise InputError(f"The {name} is empty: none of its voxels rounds to a label of 1 or more.")
    tight = bounding_box(inside) or box
    return Outline(name, mask, Grid.of(mask), chosen, moved(tight, [part.start for part in box]), inside[tight])


def _whole_numbers(labels: Voxels, name: str) -> Voxels:
    if labels.dtype.kind != "f":
        return labels
    whole: Voxels = np.rint(labels)
    if not np.isfinite(labels).all() or np.abs(labels - whole).max() > _LABEL_ROUNDING:
        raise InputError(
            f"The {name} holds fractions or NaN, so it is a probability map or an image and not a set of "
            "labels. Threshold it, or check that image and mask are not swapped."
        )
    return whole
