import re

import pytest

from prebiopsy.radiomics.recipes import load_recipe, recipe_from_parameters
from prebiopsy.radiomics.recipes.account import describe_recipe


def test_corsi_s_recipe_is_told_image_by_image():
    whole, t2, adc = describe_recipe(load_recipe("corsi_2022"), ["prebiopsy 0.1.0 + NumPy 2.1"])
    assert "959 features for each lesion. It was run in prebiopsy 0.1.0." in whole
    assert "departs from those conventions in the alignment of the new grid" in whole
    for words in ("N4", "mean of a reference region", "cubic B-spline", "32 bins", "coif1", "LLH, HHL, HHH and LLL"):
        assert words in t2 and words in adc
    assert "0.4 mm × 0.4 mm × 3 mm" in t2 and "of 8 bins" in t2 and "circle" not in t2
    assert "0.8 mm × 0.8 mm × 3 mm" in adc and "of 16 bins" in adc and "circle" in adc


@pytest.mark.parametrize(
    ("setting", "filters", "words"),
    [
        ({}, {"Original": {}}, "not corrected for the bias field. Intensities were not normalised. Voxels were not"),
        ({"convention": "ibsi"}, {"Original": {}}, "This recipe follows those conventions."),
        ({"convention": "ibsi"}, {"Original": {"binOrigin": "zero"}}, "conventions in the origin of the bins."),
        ({"padDistance": 10, "preCrop": True}, {"Original": {}}, "with a margin of 10 voxels."),
        ({"padDistance": 10, "resampledPixelSpacing": [1, 1, 1]}, {"Original": {}}, "with a margin of 10 voxels."),
        ({"tieRule": "index"}, {"Original": {}}, "between two voxels always went to the same side"),
        ({"gridAlignment": "centre", "resampledPixelSpacing": [1, 1, 1]}, {"Original": {}}, "shared their centre."),
        ({"integerRounding": "none", "resampledPixelSpacing": [1, 1, 1]}, {"Original": {}}, "were not rounded."),
        ({"maskInterpolator": "linear"}, {"Original": {}}, "was interpolated linearly"),
        ({"shapeRule": "ibsi"}, {"Original": {}}, "Shape followed the IBSI's definitions."),
        ({"resegmentShape": True}, {"Original": {}}, "Shape was measured after any resegmentation."),
        ({}, {"Original": {"binOrigin": "minimum"}}, "width of 25 from the lesion's minimum"),
        ({"binOrigin": "minimum", "resegmentRange": [0, 900]}, {"Original": {}}, "from the lower limit"),
        ({"binOrigin": "minimum", "resegmentRange": [0, 900]}, {"Square": {}}, "from the lesion's minimum"),
        ({}, {"Original": {"excessKurtosis": True}}, "Its kurtosis had 3 subtracted."),
        ({}, {"Gradient": {"gradientUseSpacing": False}}, "(per voxel, not per millimetre)"),
        ({"normalize": True, "removeOutliers": 3, "normalizeScale": 100}, {"Original": {}}, "±3 and multiplied by 100"),
        ({"resampledPixelSpacing": [1, 1, 0]}, {"Original": {}}, "1 mm × 1 mm × the original spacing"),
        ({"resampledPixelSpacing": [1, 1, 1], "interpolator": None}, {"Original": {}}, "Voxels were not resampled."),
        ({"resegmentRange": [-3, 3], "resegmentMode": "sigma"}, {"Original": {}}, "from -3 to 3 standard deviations"),
        ({"binWidth": 5}, {"LoG": {"sigma": [2.0, 3.5]}}, "(σ = 2 and 3.5 mm) gave 186 features"),
        ({"binWidth": 5}, {"Square": {"binWidth": 7}}, "a fixed bin width of 7."),
        ({"force2D": True, "distances": [1, 2]}, {"Original": {}}, "slices, with neighbours at a distance of 1 and 2"),
    ],
)
def test_the_account_follows_the_settings(setting, filters, words):
    recipe = recipe_from_parameters({"setting": setting, "imageType": filters})
    assert words in " ".join(describe_recipe(recipe, []))


def test_no_setting_is_spelt_as_in_a_parameter_file_or_told_where_it_has_no_effect():
    recipe = recipe_from_parameters({"setting": {"convention": "ibsi", "binCount": 16, "padDistance": 10}})
    account = " ".join(describe_recipe(recipe, []))
    assert "Voxels were not resampled." in account
    assert not re.search(r"\b[a-z]+[A-Z]|grids|rounded|margin|minimum", account)
