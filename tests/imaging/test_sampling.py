"""Hand calculations on an image whose value is its x index, with voxels 4 mm wide."""

import numpy as np
import pytest
import SimpleITK as sitk

from prebiopsy.imaging.geometry import image_from
from prebiopsy.imaging.sampling import brightest, roughness, sample_points, tissue_around, values_around, values_at

GRID = np.diag([4.0, 1, 1, 1])
RAMP = image_from(np.arange(20.0).reshape(1, 1, 20), GRID)


def test_points_are_voxel_centres_in_millimetres():
    mask = np.zeros((3, 4, 5), np.uint8)
    mask[2, 1, 3:] = 1
    assert sample_points(image_from(mask, GRID)).tolist() == [[12, 1, 2], [16, 1, 2]]


def test_a_large_mask_is_sampled_from_end_to_end():
    points = sample_points(image_from(np.ones((20, 20, 20), np.uint8), GRID))
    assert (len(points), points[0].tolist(), points[-1].tolist()) == (5000, [0, 0, 0], [76, 19, 19])


def test_points_outside_the_image_are_left_out():
    points = np.outer([-2.1, -1.9, 10.1, 77.9, 78.1], [1, 0, 0])
    assert values_at(RAMP, points).tolist() == [0, 3, 19]


def test_the_surroundings_reach_12_mm_and_leave_out_the_lesion():
    assert values_around(RAMP, np.outer([36, 40], [1, 0, 0])).tolist() == [6, 7, 8, 11, 12, 13]
    assert tissue_around(RAMP, np.outer([8], [1, 0, 0])).tolist() == [1, 3, 4, 5]


def test_the_brightest_values_ignore_background_and_nan():
    values = np.concatenate([np.arange(1.0, 1002), np.zeros(5000), [np.nan, np.inf]])
    assert brightest(sitk.GetImageFromArray(values.reshape(1, 1, -1))) == pytest.approx(1000)


def test_roughness_of_a_ramp_and_of_stripes():
    stripes = image_from(np.arange(20.0).reshape(1, 1, 20) % 2, GRID)
    assert (roughness(RAMP), roughness(stripes)) == (0, 18 * 2 / 19)
