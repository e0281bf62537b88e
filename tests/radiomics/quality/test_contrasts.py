"""The limits of the checks, on a row of voxels in which the lesion is the middle one and has 20 around it."""

from pathlib import Path

import numpy as np
import pytest

from prebiopsy.imaging.geometry import image_from
from prebiopsy.imaging.volumes import Volume
from prebiopsy.radiomics import quality
from prebiopsy.radiomics.quality.contrasts import check_adc_values, check_not_normalised


def row(around, lesion):
    return Volume(image_from(np.insert(np.full(20, around, float), 10, lesion).reshape(1, 1, -1), np.eye(4)))


LESION = row(0, 1)


@pytest.mark.parametrize(("negative", "objections"), [(2, 0), (3, 1)])
def test_more_than_a_tenth_of_negative_values_means_normalised(negative, objections):
    image = row([-1] * negative + [100] * (20 - negative), -1)
    assert len(list(check_not_normalised("t2", image, LESION))) == objections


@pytest.mark.parametrize(
    ("around", "lesion", "cause"),
    [
        (0, 700, "blank"),
        (749, 700, "90th percentile is 749"),
        (799, 700, "too low for fluid"),
        (2401, 700, "median is 2,401"),
        (1000, 1301, "far above the tissue"),
    ],
)
def test_adc_just_beyond_each_limit(around, lesion, cause):
    (objection,) = check_adc_values(row(around, lesion), LESION)
    assert objection.check == "adc" and cause in objection.cause


@pytest.mark.parametrize(("around", "lesion"), [(800, 700), (2400, 700), (1000, 1300)])
def test_adc_on_each_limit_passes(around, lesion):
    assert not list(check_adc_values(row(around, lesion), LESION))


def test_the_checks_do_not_import_the_recipes_that_apply_them():
    files = Path(quality.__file__).parent.glob("*.py")
    assert not [file.name for file in files if "prebiopsy.radiomics.recipes" in file.read_text(encoding="utf-8")]
