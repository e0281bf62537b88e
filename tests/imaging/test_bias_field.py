import numpy as np
import pytest
import SimpleITK as sitk

from prebiopsy.errors import InputError
from prebiopsy.imaging import log_bias_field
from prebiopsy.imaging.bias_field import corrected
from prebiopsy.imaging.geometry import image_like

array = sitk.GetArrayFromImage


def itk_field(image, mask, shrink, iterations, tolerance):
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(iterations)
    n4.SetConvergenceThreshold(tolerance)
    n4.Execute(sitk.Shrink(image, shrink), sitk.Shrink(mask, shrink))
    return array(n4.GetLogBiasFieldAsImage(image))


def biased_phantom(shape=(8, 40, 48)):
    rng = np.random.default_rng(0)
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    field = 0.2 * x - 0.1 * y**2 + 0.05 * z
    return rng.choice([100.0, 220.0], shape) * np.exp(field + rng.normal(0, 0.01, shape)), field


@pytest.mark.parametrize(
    ("name", "shrink", "iterations", "tolerance"),
    [
        ("cohort/ProstateX-0002/t2", [5, 5, 1], [50, 40, 30], 1e-4),
        ("full/ProstateX-0000/adc", [3, 3, 2], [50, 40, 30], 1e-4),
        ("full/ProstateX-0000/t2", [12, 12, 2], [30, 20, 10, 5], 2e-3),
    ],
)
def test_the_field_is_itk_s(shared, name, shrink, iterations, tolerance):
    image = sitk.ReadImage(shared / f"data/mri/{name}.nii.gz", sitk.sitkFloat32)
    mask = sitk.OtsuThreshold(image, 0, 1, 200)
    expected = itk_field(image, mask, shrink, iterations, tolerance)
    field = log_bias_field(image, mask, shrink, iterations, tolerance)
    inside = array(mask) == 1
    assert np.ptp(expected[inside]) > 0.1
    assert np.abs(array(field) - expected)[inside].max() < 1e-3
    assert (field.GetOrigin(), field.GetDirection()) == (image.GetOrigin(), image.GetDirection())


def test_pitfall_20_a_known_field_is_found_on_a_reduced_grid_and_applied_in_full():
    voxels, true = biased_phantom()
    image = sitk.GetImageFromArray(voxels)
    field = array(log_bias_field(image, image > 0, shrink=(2, 2, 1)))
    assert field.shape == true.shape
    assert np.std(field - true) < 0.1 * np.std(true)


def test_a_gradient_laid_over_a_real_scan_is_taken_out_of_the_gland(shared):
    folder = shared / "data/mri/full/ProstateX-0000"
    image, gland = (
        sitk.ReadImage(folder / "t2.nii.gz"),
        array(sitk.ReadImage(folder / "gland_ai.nii.gz")) == 1,
    )
    gradient = np.broadcast_to(np.linspace(0, 1, 384)[:, None], gland.shape)
    tilted = image_like(array(image) * np.exp(gradient), image)
    plain, mended = (
        array(corrected(one, grid_mm=2, iterations=(50, 40, 30), tolerance=1e-4, mask="otsu"))[gland]
        for one in (image, tilted)
    )
    assert np.log(mended[plain > 0] / plain[plain > 0]).std() < 0.3 * gradient[gland].std()


def test_paths_and_a_cropped_mask(tmp_path):
    image = sitk.GetImageFromArray(biased_phantom()[0])
    mask = sitk.Image(image.GetSize(), sitk.sitkUInt8)
    mask[4:40, 3:30, 1:7] = 1
    sitk.WriteImage(image, tmp_path / "image.nrrd")
    sitk.WriteImage(mask[2:44, 3:35, 1:], tmp_path / "mask.nrrd")
    found = log_bias_field(tmp_path / "image.nrrd", tmp_path / "mask.nrrd", iterations=5)
    np.testing.assert_array_equal(array(found), array(log_bias_field(image, mask, iterations=[5])))


def test_zero_negative_and_missing_voxels_are_left_out():
    voxels, _ = biased_phantom()
    usable = np.random.default_rng(1).random(voxels.shape) > 0.1
    holed = sitk.GetImageFromArray(np.where(usable, voxels, np.resize([0, -50, np.nan, np.inf], voxels.shape)))
    everything = sitk.GetImageFromArray(np.ones(voxels.shape, np.uint8))
    expected = log_bias_field(sitk.GetImageFromArray(voxels), sitk.GetImageFromArray(usable.astype(np.uint8)))
    np.testing.assert_array_equal(array(log_bias_field(holed, everything)), array(expected))
    result = array(corrected(holed, grid_mm=2, iterations=(5, 5), tolerance=0, mask="otsu"))
    np.testing.assert_array_equal(np.sign(result), np.sign(array(holed)))


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 9, 7), (4, 1, 3)])
def test_flat_and_thin_images(shape):
    flat = sitk.GetImageFromArray(np.full(shape, 7.0), isVector=False)
    assert not array(log_bias_field(flat, flat > 0, shrink=2)).any()
    thin = sitk.GetImageFromArray(biased_phantom(shape)[0], isVector=False)
    assert np.isfinite(array(log_bias_field(thin, thin > 0))).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"shrink": 0}, "whole number"),
        ({"shrink": (2, 2)}, "each of x, y and z"),
        ({"iterations": [1] * 7}, "1 to 6 levels"),
        ({"mask": sitk.Image([48, 40, 8], sitk.sitkUInt8)}, "no positive voxel"),
        ({"mask": sitk.Image([4, 4], sitk.sitkUInt8)}, "must be a 3D image"),
    ],
)
def test_bad_settings(options, cause):
    with pytest.raises(InputError, match=cause):
        log_bias_field(sitk.GetImageFromArray(biased_phantom()[0]), **options)
