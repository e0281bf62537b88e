import numpy as np
import pytest

from prebiopsy.imaging.geometry import image_from
from prebiopsy.imaging.volumes import Volume
from prebiopsy.radiomics.quality.warnings import alignment_warnings, fragment_warnings, gland_warnings


def mask(*boxes):
    voxels = np.zeros((5, 5, 20), np.uint8)
    for box in boxes:
        voxels[box] = 1
    return Volume(image_from(voxels, np.eye(4)))


def test_pieces_that_touch_at_a_corner_are_one():
    assert not list(fragment_warnings(mask(np.s_[:2, :2, :2], np.s_[2, 2, 2]).image))
    (warning,) = fragment_warnings(mask(np.s_[:2, :2, :2], np.s_[2, 2, 3]).image)
    assert "2 separate pieces" in warning and "1 of its 9 voxels" in warning


@pytest.mark.parametrize(("x", "warnings"), [(10, 0), (11, 1)])
def test_outlines_may_lie_10_mm_apart(x, warnings):
    assert len(list(alignment_warnings({"t2": mask(np.s_[2, 2, 0]), "adc": mask(np.s_[2, 2, x])}))) == warnings


@pytest.mark.parametrize(("along_x", "warnings"), [(np.s_[1:19], 0), (np.s_[0:19], 1), (np.s_[1:20], 1)])
def test_a_gland_is_cut_off_only_in_the_outermost_voxels(along_x, warnings):
    lesion = mask(np.s_[2, 2, 5])
    assert len(list(gland_warnings(mask(np.s_[1:4, 1:4, along_x]), lesion, lesion.image))) == warnings
