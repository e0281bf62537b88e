"""Matching masks to images, the index tie rule, and normalisation."""

import numpy as np
import pytest
import SimpleITK as sitk
from radiomics.simulated_cases import volume
from scipy.spatial.transform import Rotation

from prebiopsy.errors import InputError
from prebiopsy.imaging import read_image
from prebiopsy.radiomics import RadiomicsWarning, features, load_parameters, measure

OBLIQUE = Rotation.from_rotvec([0.32, 0.01, -0.02]).as_matrix()
ORIGIN = np.array([-57.68543, -82.36306, -27.08076])
INDEX_RULE = load_parameters(
    {
        "setting": {
            "resampledPixelSpacing": [0.4, 0.4, 2],
            "binCount": 16,
            "tieRule": "index",
            "integerRounding": "none",
        },
        "imageType": {"Original": {}, "Wavelet": {"waveletBands": ["HHL"]}},
    }
)


def simulated(seed=0):
    """A fine image, a coarse image of the same space, and a ragged mask on the fine grid."""
    random = np.random.default_rng(seed)
    inside = np.zeros((9, 41, 47), bool)
    inside[2:6, 9:30, 12:33] = random.random((4, 21, 21)) < 0.7
    fine = volume(random.normal(300, 50, inside.shape), (0.5, 0.5, 3), ORIGIN, OBLIQUE)
    coarse = volume(random.normal(900, 90, (9, 13, 14)), (2, 2, 3), ORIGIN + OBLIQUE @ [-1.25, -0.25, 0], OBLIQUE)
    return fine, coarse, volume(inside, (0.5, 0.5, 3), ORIGIN, OBLIQUE)


def resaved(image, path):
    sitk.WriteImage(image, path)
    return sitk.ReadImage(path)


def as_dicom_rounds(image):
    rounded = sitk.Image(image)
    rounded.SetOrigin(np.round(image.GetOrigin(), 4).tolist())
    rounded.SetDirection(np.round(image.GetDirection(), 6).tolist())
    rounded.SetSpacing((np.array(image.GetSpacing()) + np.array([0, 0, -7e-6])).tolist())
    return rounded


def assert_same(one, other):
    assert np.array_equal(one.region.inside, other.region.inside)
    assert one.region.mask().GetOrigin() == pytest.approx(other.region.mask().GetOrigin(), abs=1e-3)
    assert one.features == pytest.approx(other.features, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("resample", [True, False])
@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_index_rule_ignores_format_rounding_flips_and_cropping(tmp_path, seed, coarse, resample):
    *images, mask = simulated(seed)
    image, parameters = (
        images[coarse],
        INDEX_RULE if resample else INDEX_RULE.with_settings(resampledPixelSpacing=None),
    )
    expected = measure(image, mask, parameters)
    for store in (
        lambda v: resaved(v, tmp_path / "copy.nii"),
        lambda v: resaved(v, tmp_path / "copy.nrrd"),
        as_dicom_rounds,
        lambda v: resaved(v[:, ::-1, :], tmp_path / "flipped.nii"),
        lambda v: v[::-1, ::-1, ::-1],
    ):
        for pair in (store(image), mask), (image, store(mask)), (store(image), store(mask)):
            assert_same(measure(*pair, parameters), expected)
    assert_same(measure(image, mask[11:34, 9:30, 1:6], parameters), expected)
    assert_same(measure(image, sitk.PermuteAxes(mask, [2, 0, 1]), parameters), expected)


def test_a_tie_goes_to_the_higher_index():
    """New voxel k lies at old index 0.8 k − 0.1, so k = 2 is halfway between old voxels 1 and 2."""
    inside = np.zeros((2, 2, 8), bool)
    inside[:, :, 2:6] = True
    mask = volume(inside, (0.5, 1, 1))
    region = measure(mask, mask, {"setting": {"resampledPixelSpacing": [0.4, 0, 0], "tieRule": "index"}}).region
    assert region.box[2] == slice(2, 7)


@pytest.mark.parametrize(("sequence", "series", "spacing"), [("t2", "t2_tra", 0.4), ("adc", "adc", 0.8)])
@pytest.mark.parametrize("outline", ["cspca_expert", "gland_ai"])
def test_real_scan_from_dicom_nifti_and_nrrd(shared, tmp_path, sequence, series, spacing, outline):
    folder = shared / "data/mri/full/ProstateX-0000"
    parameters = INDEX_RULE.with_settings(resampledPixelSpacing=[spacing, spacing, 3])
    mask = read_image(folder / f"{outline}.nii.gz")
    expected = measure(folder / f"{sequence}.nii.gz", mask, parameters)
    dicom = read_image(next(folder.glob(f"dicom/*_{series}")))
    assert_same(measure(dicom, mask, parameters), expected)
    for suffix in ("nrrd", "nii"):
        assert_same(measure(*(resaved(v, tmp_path / f"copy.{suffix}") for v in (dicom, mask)), parameters), expected)


def test_a_cropped_mask_is_placed_and_recorded():
    image, _, mask = simulated()
    whole, cropped = measure(image, mask, {}), measure(image, mask[11:34, 9:30, 1:6], {})
    assert cropped.features == whole.features
    assert whole.regridding is None
    assert "23 × 21 × 5" in cropped.regridding


def test_the_region_comes_back_in_patient_coordinates():
    _, image, mask = simulated()
    result = measure(image, mask, INDEX_RULE)
    region = result.region.mask()
    assert "matched in patient coordinates" in result.regridding
    assert sitk.GetArrayFromImage(region).sum() == result.voxels
    assert result.volume_mm3 == pytest.approx(result.mask_voxels * 0.75, rel=0.1)
    by_itk = sitk.GetArrayFromImage(sitk.Resample(image, region, sitk.Transform(), sitk.sitkBSpline))
    assert sitk.GetArrayFromImage(result.region.image()) == pytest.approx(by_itk)


def test_a_mask_outside_the_image_is_refused_whatever_the_tolerance():
    image, _, mask = simulated()
    mask.SetOrigin((ORIGIN + OBLIQUE @ [0, 0, 30]).tolist())
    with pytest.raises(InputError, match=r"voxels lie outside the image, by up to 19\.5 mm"):
        measure(image, mask, {"setting": {"geometryTolerance": 1000, "correctMask": True}})


def test_labels():
    image, _, mask = simulated()
    expected = measure(image, mask, {}).features
    with pytest.warns(RadiomicsWarning, match="only label, 255, was used"):
        assert features(image, mask * 255, {}) == expected
    assert measure(image, sitk.Cast(mask, sitk.sitkFloat32) * 0.99999, {}).features == expected
    assert measure(image, sitk.Compose(mask * 0, mask), {"setting": {"label_channel": 1}}).features == expected
    two = mask * 5
    two[0, 0, 0] = 2
    assert measure(image, two, {"setting": {"label": 2}}, label=5).features == expected
    with pytest.raises(InputError, match="several labels: 2 and 5"):
        measure(image, two, {})
    with pytest.raises(InputError, match=r'no label "1". It has 2 and 5'):
        measure(image, two, {"setting": {"label": 1}})


@pytest.mark.parametrize("method", ["referenceMean", "referenceZScore", "constants"])
def test_normalisation_by_a_reference_region_or_constants(method):
    image, _, mask = simulated()
    voxels, lesion = sitk.GetArrayFromImage(image), sitk.GetArrayFromImage(mask) > 0
    zones = np.ones(voxels.shape, np.uint8)
    zones[:, :15] = 2  # overlaps the lesion
    healthy = voxels[(zones == 2) & ~lesion]
    centre, divisor = {
        "referenceMean": (0, healthy.mean()),
        "referenceZScore": (healthy.mean(), healthy.std(ddof=1)),
    }.get(method, (280, 40))
    setting = {"normalize": True, "normalizeMethod": method, "normalizeScale": 100}
    if method == "constants":
        result = measure(image, mask, {"setting": setting | {"normalizeMean": 280, "normalizeSd": 40}})
    else:
        reference = volume(zones, (0.5, 0.5, 3), ORIGIN, OBLIQUE)
        result = measure(image, mask, {"setting": setting}, reference=reference, reference_label=2)
    assert (result.normalisation.centre, result.normalisation.divisor) == pytest.approx((centre, divisor))
    assert result.features == pytest.approx(measure((image - centre) / divisor * 100, mask, {}).features)
