"""An outline, and its resampling onto another grid."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk

from prebiopsy.errors import InputError
from prebiopsy.imaging.geometry import Box
from prebiopsy.imaging.masks.label_maps import Selection
from prebiopsy.radiomics.preparation.grids import TIE_VOXELS, Grid, IndexMap, Voxels, flip_to_lps, pad_box, relative_box
from prebiopsy.radiomics.preparation.interpolation import resample_indices, resample_physically


@dataclass(frozen=True)
class Outline:
    """The voxels of one label, on the grid that they were drawn on."""

    name: str  # for messages: "mask" or "reference mask"
    mask: sitk.Image
    grid: Grid
    value: int  # of its voxels in `mask`
    box: Box
    inside: Voxels  # booleans, cropped to the box

    @classmethod
    def of(cls, name: str, chosen: Selection) -> Self:
        return cls(name, chosen.labels, Grid.of(chosen.labels), chosen.value, chosen.box, chosen.inside)

    def with_itk_ties(self, target: Grid) -> Voxels:
        """Resample by nearest neighbour, leaving ties to rounding in ITK's patient coordinates, as PyRadiomics does."""
        labels = resample_physically(self.mask, target, "sitkNearestNeighbor")
        return np.asarray((np.rint(labels) if labels.dtype.kind == "f" else labels) == self.value)

    def with_index_ties(self, scan: Grid, to_scan: IndexMap, shape: tuple[int, ...], *, linear: bool) -> Voxels:
        """Resample onto a grid that is given in the scan's indices. A tie goes to the left, back or head."""
        surroundings = pad_box(self.box, [1, 1, 1], self.grid.shape)
        grid = self.grid.cropped(surroundings)
        voxels = np.zeros(grid.shape, np.float32 if linear else np.uint8)
        voxels[relative_box(self.box, surroundings)] = self.inside
        voxels, grid = flip_to_lps(voxels, grid)
        if (shift := grid.map_to(scan).whole_voxel_shift(grid.shape)) is not None:
            to_mask = IndexMap(np.eye(3), -np.array(shift, float)).after(to_scan)
        else:
            to_mask = scan.map_to(grid).after(to_scan)
        if linear:
            return resample_indices(voxels, to_mask, shape, "sitkLinear") >= 0.5 - 1e-6
        nudged = IndexMap(to_mask.matrix, to_mask.shift + TIE_VOXELS)
        return resample_indices(voxels, nudged, shape, "sitkNearestNeighbor").view(bool)

    def map_to(self, scan: Grid) -> IndexMap:
        """Return the map from indices of `inside` to the scan's."""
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
                f"{beyond_mm.max():.1f} mm.",
                remedy="Check that both come from the same examination, and overlay them in a viewer.",
            )
