"""`features` takes every kind of mask file."""

import numpy as np
import pytest
import SimpleITK as sitk
from imaging.simulated_dicom import oblique_image, slices, square, structure_set, write

from prebiopsy.errors import InputError
from prebiopsy.imaging import read_image, read_mask
from prebiopsy.imaging.geometry import image_like
from prebiopsy.radiomics import measure

IMAGE = oblique_image()
MEAN = "original_firstorder_Mean"


@pytest.mark.parametrize(
    ("image", "mask", "label", "number", "voxels", "mean"),
    [  # as the data's README gives them
        ("seg_prostate_adc/adc", "seg_prostate_adc/seg", "Lesion", 3, 118, 595.1),
        ("seg_prostate_adc/adc", "seg_prostate_adc/seg/1-1.dcm", 1, 1, 140, 1136.0),
        ("rtstruct_mr/image", "rtstruct_mr/mask", None, 1, 17090, 381.915),
    ],
)
def test_dicom_seg_and_rtstruct(shared, image, mask, label, number, voxels, mean):
    result = measure(shared / "data/dicom" / image, shared / "data/dicom" / mask, {}, label)
    assert (result.label, result.voxels, result.features[MEAN]) == (number, voxels, pytest.approx(mean, abs=0.05))


def test_a_layered_slicer_file_by_name_or_channel(tmp_path):
    layers = np.zeros((2, 6, 20, 24), np.uint8)
    layers[0, 1:5, 2:15, 2:15] = layers[1, 2:4, 5:9, 5:9] = 1
    stored = sitk.Compose([image_like(layer, IMAGE) for layer in layers])
    for index, name in enumerate(["Gland", "Lesion"]):
        stored.SetMetaData(f"Segment{index}_Name", name)
    sitk.WriteImage(stored, path := tmp_path / "case.seg.nrrd")
    expected = pytest.approx(sitk.GetArrayFromImage(IMAGE)[layers[1] == 1].mean())
    for mask in (path, sitk.ReadImage(path)):
        assert measure(IMAGE, mask, {}, "lesion").features[MEAN] == expected
        assert measure(IMAGE, mask, {"setting": {"label_channel": 1}}, 1).features[MEAN] == expected
        with pytest.raises(InputError, match='several labels: 1 "Gland" and 1 "Lesion"'):
            measure(IMAGE, mask)


def test_another_patient_s_contours_are_refused(tmp_path):
    folder = write(tmp_path / "t2", slices(IMAGE))
    contours = structure_set(tmp_path / "rs", IMAGE, {"lesion": [(2, square(2.5, 9.5))]}, PatientID="another")
    with pytest.raises(InputError, match="same patient"):
        measure(folder, contours)
    image = read_image(folder)
    assert measure(image, read_mask(contours, images=[image])).voxels == 49


def test_complex_voxels_are_refused(tmp_path):
    sitk.WriteImage(sitk.Image(4, 4, 4, sitk.sitkComplexFloat32), path := tmp_path / "complex.nii")
    with pytest.raises(InputError, match="complex numbers"):
        measure(path, IMAGE > 0)
