"""Grids against SimpleITK's geometry."""

import numpy as np
import pytest
import SimpleITK as sitk
from imaging.simulated_dicom import assert_same, oblique_image

from prebiopsy.radiomics.preparation.grids import Grid, flip_to_lps

IMAGE = oblique_image()


def test_indices_map_between_grids_as_in_itk():
    other = sitk.DICOMOrient(oblique_image(spacing=(0.9, 1.1, 2)), "PIR")
    expected = other.TransformPhysicalPointToContinuousIndex(IMAGE.TransformIndexToPhysicalPoint([7, 5, 2]))
    assert Grid.of(IMAGE).map_to(Grid.of(other))(np.array([2, 5, 7])) == pytest.approx(expected[::-1])


def test_a_cropped_grid_is_itk_s_and_lies_whole_voxels_away():
    box = np.s_[1:4, 3:9, 5:12]
    cropped = Grid.of(IMAGE).cropped(box)
    assert_same(cropped.image_of(sitk.GetArrayFromImage(IMAGE)[box]), IMAGE[box[::-1]])
    assert cropped.map_to(Grid.of(IMAGE)).whole_voxel_shift(cropped.shape) == [1, 3, 5]


@pytest.mark.parametrize("order", ["LPS", "RPS", "LAI", "RAI"])
def test_flipping_undoes_itk_s(order):
    flipped = sitk.DICOMOrient(IMAGE, order)
    voxels, grid = flip_to_lps(sitk.GetArrayFromImage(flipped), Grid.of(flipped))
    assert_same(grid.image_of(voxels), IMAGE)
