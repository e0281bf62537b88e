import numpy as np
import pytest
import SimpleITK as sitk
from imaging.simulated_dicom import assert_same, oblique_image

from prebiopsy.imaging.geometry import (
    affine,
    apply_affine,
    bounding_box,
    displacement_mm,
    image_like,
    place_on_grid,
    reorient_to_lps,
)

IMAGE = oblique_image()
BLOCK = np.zeros((6, 20, 24), np.uint8)
BLOCK[1:4, 3:9, 5:12] = 1
BLOCK[2, 3, 5] = 0


@pytest.mark.parametrize("order", ["LPS", "RAS", "LAS", "PIR", "SLA"])
def test_cropping_and_flipping_are_undone(order):
    mask = image_like(BLOCK, IMAGE)
    assert_same(place_on_grid(sitk.DICOMOrient(mask[4:13, 2:10, 1:5], order), IMAGE), mask)
    assert_same(reorient_to_lps(sitk.DICOMOrient(IMAGE, order)), IMAGE)


@pytest.mark.parametrize("spacing", [(0.25, 0.75, 3), (1, 0.75, 3), (0.52, 0.75, 3)])
def test_a_mask_of_another_grid_is_not_placed(spacing):
    assert place_on_grid(image_like(BLOCK, IMAGE), oblique_image(spacing=spacing)) is None


def test_a_mask_one_voxel_past_the_edge_is_not_placed():
    mask = image_like(BLOCK, IMAGE)  # its last column is 11
    assert place_on_grid(mask, IMAGE[:12]) is not None
    assert place_on_grid(mask, IMAGE[:11]) is None


def test_the_affine_is_itk_s():
    assert apply_affine(affine(IMAGE), [3, 5, 2]) == pytest.approx(IMAGE.TransformIndexToPhysicalPoint([3, 5, 2]))


@pytest.mark.parametrize("pixel_type", [bool, np.int8, np.int16, float])
def test_the_bounding_box(pixel_type):
    assert bounding_box((BLOCK * -1.0).astype(pixel_type)) == np.s_[1:4, 3:9, 5:12]
    assert not BLOCK[bounding_box(np.zeros(BLOCK.shape, pixel_type))].size


def test_displacement_is_measured_only_between_grids_that_are_alike():
    mask = image_like(BLOCK, IMAGE)
    mask.SetOrigin(np.add(IMAGE.GetOrigin(), [3, 0, 4]).tolist())
    assert displacement_mm(mask, IMAGE) == pytest.approx(5)
    assert displacement_mm(mask[:-1], IMAGE) == 0
