"""The public samples, against the counts and files that their publishers give, and against ITK's reader."""

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from imaging.simulated_dicom import assert_same

from prebiopsy.errors import InputError
from prebiopsy.imaging import read_image, read_mask
from prebiopsy.imaging.adc import adc_factor

array = sitk.GetArrayFromImage


@pytest.fixture
def samples(shared):
    return shared / "data/dicom"


def in_space_of(image, path):
    return array(sitk.Resample(sitk.ReadImage(path), image, interpolator=sitk.sitkNearestNeighbor)) != 0


@pytest.mark.parametrize(
    ("number", "name", "voxels", "mean"),
    [
        (1, "Normal", 140, 1136.0),
        (2, "Peripheral zone of the prostate", 2158, 769.1),
        (3, "lesion", 118, 595.1),
        (4, "Prostate", 15306, 348.7),
    ],
)
def test_overlapping_segments_by_number_and_name(samples, number, name, voxels, mean):
    image = read_image(samples / "seg_prostate_adc/adc")
    for label in (number, name):
        inside = array(read_mask(samples / "seg_prostate_adc/seg", label, images=[image])) == 1
        assert inside.sum() == voxels
        assert array(image)[inside].mean() == pytest.approx(mean, abs=0.05)


@pytest.mark.parametrize("folder", ["seg_prostate_adc/adc", "dwi_4b_prostate/adc"])
def test_the_unit_of_real_adc_maps_even_a_dark_one(samples, folder):
    assert adc_factor(read_image(samples / folder))[0] == 1


def test_several_segments_are_listed(samples):
    with pytest.raises(InputError, match=r'several labels: 1 "Normal", .* 3 "Lesion" and 4 "Prostate"'):
        read_mask(samples / "seg_prostate_adc/seg/1-1.dcm")


@pytest.mark.parametrize(
    ("image", "mask", "expected", "voxels"),
    [
        ("seg_ct/image", "seg_ct/liver.dcm", "seg_ct/liver_expected.nrrd", 107098),
        ("seg_odd_size/image", "seg_odd_size/seg.dcm", "seg_odd_size/expected.nrrd", 322),
        ("seg_odd_size/image_multiframe.dcm", "seg_odd_size/seg.dcm", "seg_odd_size/expected.nrrd", 322),
        ("rtstruct_mr/image", "rtstruct_mr/mask/RS.dcm", "rtstruct_mr/expected_mask.nii.gz", 17090),
    ],
)
def test_masks_decode_to_the_expected_voxels(samples, image, mask, expected, voxels):
    image = read_image(samples / image)
    inside = array(read_mask(samples / mask, images=[image]))
    assert inside.sum() == voxels
    np.testing.assert_array_equal(inside, in_space_of(image, samples / expected))


def test_structure_set_mean_intensity(samples):
    image = read_image(samples / "rtstruct_mr/image")
    inside = array(read_mask(samples / "rtstruct_mr/mask", "GTV_Mass_MR_T1", images=[image])) == 1
    assert array(image)[inside].mean() == pytest.approx(381.915, abs=5e-4)


def test_the_ibsi_phantom_structure_set(shared):
    folder = shared / "data/ibsi/ibsi1/ct_radiomics_phantom"
    image = read_image(folder / "dicom/image")
    inside = array(read_mask(folder / "dicom/mask", images=[image]))
    np.testing.assert_array_equal(inside, in_space_of(image, folder / "mask.nii.gz"))


def test_segments_with_empty_frames_left_out(samples):
    image = read_image(samples / "seg_ct/image")
    masks = [read_mask(samples / "seg_ct/partial_overlaps.dcm", n, images=[image]) for n in range(1, 6)]
    assert [array(mask).sum() for mask in masks] == [9602, 11888, 10743, 6693, 4713]
    assert {mask.GetSize() for mask in masks} == {image.GetSize()}


@pytest.mark.parametrize(
    "folder",
    [
        "seg_ct/image",
        "seg_odd_size/image",
        "seg_prostate_adc/adc",
        "rtstruct_mr/image",
        "dwi_4b_prostate/adc",
    ],
)
def test_classic_series_equal_itk(samples, folder):
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(samples / folder))
    assert_same(read_image(samples / folder), sitk.ReadImage(files))


def test_enhanced_and_classic_forms_agree(samples):
    assert_same(read_image(samples / "seg_odd_size/image_multiframe.dcm"), read_image(samples / "seg_odd_size/image"))


@pytest.mark.parametrize("b_value", [0, 100, 400, 800])
def test_each_b_value_of_one_series(samples, b_value):
    folder = samples / "dwi_4b_prostate/dwi"
    headers = {file: pydicom.dcmread(file) for file in folder.iterdir()}
    files = [file for file, header in headers.items() if header.SequenceName.rstrip("t") == f"ep_b{b_value}"]
    image = read_image(folder, b_value=b_value)
    assert image.GetSize() == (160, 130, 20)
    assert_same(image, sitk.ReadImage(sorted(files, key=lambda file: headers[file].ImagePositionPatient[2])))


def test_several_b_values_need_a_choice(samples):
    with pytest.raises(InputError, match=r"more than one volume.*b = 0.*b = 100.*b = 400.*b = 800"):
        read_image(samples / "dwi_4b_prostate/dwi")


@pytest.mark.parametrize(("volume", "kind"), [(1, "T1"), (2, "FIELD_MAP")])
def test_two_volumes_in_one_file_each_with_its_own_rescale(samples, volume, kind):
    path = samples / "enhanced_mr/philips_fieldmap.dcm"
    dataset = pydicom.dcmread(path)
    frames = slice(32 * (volume - 1), 32 * volume)
    rescale = dataset.PerFrameFunctionalGroupsSequence[frames.start].PixelValueTransformationSequence[0]
    expected = dataset.pixel_array[frames] * float(rescale.RescaleSlope) + float(rescale.RescaleIntercept)
    np.testing.assert_allclose(array(read_image(path, volume=volume)), expected)
    with pytest.raises(InputError, match=kind):
        read_image(path)


def test_time_points_in_enhanced_files(samples):
    folder = samples / "enhanced_mr/siemens_xa10"
    for volume in range(1, 5):
        assert_same(read_image(folder, volume=volume), sitk.ReadImage(folder / f"6_{volume}.dcm"))
        assert_same(read_image(folder / f"6_{volume}.dcm"), read_image(folder, volume=volume))


@pytest.mark.parametrize(("series", "name"), [(4, "t2"), (7, "adc"), ("8", "dwi")])
def test_an_oblique_study_equals_its_nifti_files(shared, series, name):
    folder = shared / "data/mri/full/ProstateX-0000"
    assert_same(read_image(folder / "dicom", series=series), sitk.ReadImage(folder / f"{name}.nii.gz"))
