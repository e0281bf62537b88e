"""DICOM as exports have it, on simulated series."""

import shutil
import struct

import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from imaging.simulated_dicom import SECRETS, assert_same, oblique_image, slices, write
from pydicom import uid

from prebiopsy.errors import InputError
from prebiopsy.imaging import read_image
from prebiopsy.imaging.volumes import read_volume

IMAGE = oblique_image()


def test_pitfall_19_slices_are_ordered_and_spaced_by_position(tmp_path):
    datasets = slices(IMAGE)
    for dataset, number in zip(datasets, [3, 1, 6, 2, 5, 4], strict=True):
        dataset.InstanceNumber = number
    assert_same(read_image(write(tmp_path / "skan żółty 1", datasets)), IMAGE)


def test_pitfall_19_a_gap_is_refused_with_its_place(tmp_path):
    datasets = slices(IMAGE)
    del datasets[3]
    with pytest.raises(InputError, match=r"a slice is missing. Slices 3 and 4 of 5 .* 6.00 mm apart.* 3.00 mm"):
        read_image(write(tmp_path, datasets))


@pytest.mark.parametrize(("axis", "cause"), [(2, "unevenly spaced"), (0, "shift sideways")])
def test_pitfall_19_uneven_or_sheared_slices_are_refused(tmp_path, axis, cause):
    datasets = slices(IMAGE)
    moved = np.array(datasets[-1].ImagePositionPatient) + np.reshape(IMAGE.GetDirection(), (3, 3))[:, axis]
    datasets[-1].ImagePositionPatient = [f"{value:.6f}" for value in moved]
    with pytest.raises(InputError, match=cause):
        read_image(write(tmp_path, datasets))


def test_positions_rounded_to_a_tenth_of_a_millimetre_are_accepted(tmp_path):
    datasets = slices(IMAGE)
    for dataset in datasets:
        dataset.ImagePositionPatient = [f"{value:.1f}" for value in dataset.ImagePositionPatient]
    assert read_image(write(tmp_path, datasets)).GetSpacing()[2] == pytest.approx(3, abs=0.02)


def test_pitfall_18_several_series_are_listed_and_need_a_choice(tmp_path):
    other = oblique_image(seed=1)
    write(tmp_path, slices(IMAGE, 4, SeriesDescription="t2_tse_tra"), "A")
    write(tmp_path, slices(other, 10, SeriesDescription="t2 repeat"), "B")
    with pytest.raises(InputError, match=r"series 4 \(6 images of 24 × 20\) and series 10 "):
        read_image(tmp_path)
    assert_same(read_image(tmp_path, series=10), other)
    assert_same(read_image(tmp_path, series="T2_tse_tra"), IMAGE)
    assert_same(read_image(tmp_path, series="04"), IMAGE)
    assert_same(read_image(tmp_path / "B3"), other)
    with pytest.raises(InputError, match='no series "7"'):
        read_image(tmp_path, series=7)


def test_copies_and_other_files_in_the_folder_change_nothing(tmp_path):
    write(tmp_path, slices(IMAGE))
    shutil.copy(tmp_path / "IM2", tmp_path / "IM2 - Copy")
    (tmp_path / "._IM2").write_bytes(b"\x00\x05\x16\x07")
    (tmp_path / "viewer.txt").write_text("x" * 500)
    assert_same(read_image(tmp_path), IMAGE)
    assert_same(read_image(tmp_path / "IM2 - Copy"), IMAGE)


def test_files_without_a_preamble(tmp_path):
    for index, dataset in enumerate(slices(IMAGE)):
        del dataset.file_meta
        dataset.save_as(tmp_path / str(index), implicit_vr=True, little_endian=True)
    assert_same(read_image(tmp_path), IMAGE)


@pytest.mark.parametrize("z", [0, 3])
@pytest.mark.parametrize("kept", [0.15, 0.25, 0.9])
def test_a_file_cut_short_is_refused(tmp_path, z, kept):
    datasets = slices(IMAGE)
    write(tmp_path, datasets[:z] + datasets[z + 1 :])
    datasets[z].save_as(tmp_path / "cut", enforce_file_format=True)
    content = (tmp_path / "cut").read_bytes()
    (tmp_path / "cut").write_bytes(content[: int(len(content) * kept)])
    with pytest.raises(InputError, match="cut short"):
        read_image(tmp_path)


def test_each_slice_has_its_own_rescale(tmp_path):
    datasets = slices(IMAGE)
    for z, dataset in enumerate(datasets):
        dataset.RescaleSlope, dataset.RescaleIntercept = 0.5 + z, -3
    expected = sitk.GetArrayFromImage(IMAGE) * (0.5 + np.arange(6))[:, None, None] - 3
    np.testing.assert_array_equal(sitk.GetArrayFromImage(read_image(write(tmp_path, datasets))), expected)


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless])
def test_compressed_by_pydicom(tmp_path, syntax):
    if syntax == uid.JPEGLSLossless:
        pytest.importorskip("jpeg_ls", reason="the encoder has no wheels for Python 3.14")
    datasets = slices(IMAGE)
    for dataset in datasets:
        dataset.compress(syntax)
    assert_same(read_image(write(tmp_path, datasets)), IMAGE)


@pytest.mark.parametrize(("codec", "syntax"), [("JPEG", uid.JPEGLosslessSV1), ("JPEG2000", uid.JPEG2000Lossless)])
@pytest.mark.parametrize("signed", [False, True])
def test_compressed_by_gdcm_and_rescaled_once(tmp_path, codec, syntax, signed):
    image = oblique_image(shape=(3, 64, 64))
    image = sitk.Cast(image, sitk.sitkInt16) - 700 if signed else image
    datasets = slices(image, RescaleSlope=2, RescaleIntercept=-5)
    for dataset in datasets:
        sitk.WriteImage(
            sitk.GetImageFromArray(dataset.pixel_array),
            tmp_path / "slice.dcm",
            useCompression=True,
            compressor=codec,
        )
        compressed = pydicom.dcmread(tmp_path / "slice.dcm")
        assert compressed.file_meta.TransferSyntaxUID == syntax
        dataset.file_meta.TransferSyntaxUID, dataset["PixelData"] = syntax, compressed["PixelData"]
    assert_same(read_image(write(tmp_path / "series", datasets)), sitk.Cast(image, sitk.sitkInt32) * 2 - 5)


B_VALUE_TAGS = {
    "standard": ("Canon", lambda b: (0x00189087, "FD", b)),
    "Siemens": ("SIEMENS", lambda b: (0x0019100C, "IS", b)),
    "GE": ("GE MEDICAL SYSTEMS", lambda b: (0x00431039, "IS", [10**9 + b, 8, 0, 0])),
    "GE as bytes": ("GE MEDICAL SYSTEMS", lambda b: (0x00431039, "UN", f"{b:04}\\8\\0\\0".encode())),
    "Philips": ("Philips Medical Systems", lambda b: (0x20011003, "FL", b)),
    "Philips as bytes": ("Philips", lambda b: (0x20011003, "UN", struct.pack("<f", b))),
    "United Imaging": ("UIH", lambda b: (0x00651009, "FD", b)),
    "United Imaging as bytes": ("UIH", lambda b: (0x00651009, "UN", struct.pack("<d", b))),
    "sequence name": ("SIEMENS", lambda b: (0x00180024, "SH", f"*ep_b{b}t")),
}


@pytest.mark.parametrize(("maker", "element"), B_VALUE_TAGS.values(), ids=B_VALUE_TAGS)
def test_b_values_of_each_maker(tmp_path, maker, element):
    for b in (0, 1500):
        datasets = slices(oblique_image(b), Manufacturer=maker)
        for dataset in datasets:
            dataset.add_new(*element(b))
        write(tmp_path, datasets, f"b{b}-")
    assert_same(read_image(tmp_path, b_value=0), oblique_image(0))
    nearest = read_volume(tmp_path, contrast="dwi", near_b_value=1400)
    assert_same(nearest.image, oblique_image(1500))
    assert "b = 1500" in nearest.notes[0]


def test_a_b_value_is_the_nearest_to_the_one_wanted_and_is_never_guessed(tmp_path):
    for b in (0, 1000, 2000):
        write(tmp_path, slices(oblique_image(b), DiffusionBValue=b), f"b{b}-")
    assert read_volume(tmp_path, contrast="dwi", near_b_value=1400).b_value == 1000
    assert read_volume(tmp_path, contrast="dwi", near_b_value=1400, b_value=2000).b_value == 2000
    for wanted in (None, 1500):
        with pytest.raises(InputError, match=r"more than one volume fits.*dwi_b_value"):
            read_volume(tmp_path, contrast="dwi", near_b_value=wanted)


@pytest.mark.parametrize(
    ("kept", "tags", "sign"),
    [(slice(1, None), {}, "numbered 2 to 6"), (slice(-1), {"ImagesInAcquisition": 6}, "5 of the 6 images")],
)
def test_a_missing_end_slice_is_refused_where_the_headers_tell(tmp_path, kept, tags, sign):
    with pytest.raises(InputError, match=f"first or last slice is missing.*{sign}"):
        read_image(write(tmp_path, slices(IMAGE, **tags)[kept]))


def test_an_end_slice_missing_from_one_b_value(tmp_path):
    write(tmp_path, slices(IMAGE, DiffusionBValue=0) + slices(IMAGE, DiffusionBValue=800)[:-1])
    assert_same(read_image(tmp_path, b_value=0), IMAGE)
    with pytest.raises(InputError, match="5 slices, and another of the series has 6"):
        read_image(tmp_path, b_value=800)


def test_a_series_split_from_a_longer_one_is_whole(tmp_path):
    datasets = slices(IMAGE, ImagesInAcquisition=12)
    for dataset in datasets:
        dataset.InstanceNumber += 6
    assert_same(read_image(write(tmp_path, datasets)), IMAGE)


def test_an_adc_map_inside_a_diffusion_series(tmp_path):
    for seed, (kind, b) in enumerate([("M", 0), ("M", 800), ("ADC", 800)]):
        tags = {"ImageType": ["DERIVED", "PRIMARY", kind], "DiffusionBValue": b}
        write(tmp_path, slices(oblique_image(seed), **tags), f"{seed}-")
    assert_same(read_volume(tmp_path, contrast="dwi", near_b_value=800).image, oblique_image(1))
    assert_same(read_volume(tmp_path, contrast="adc").image, oblique_image(2))


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "mosaic"),
        ({"NumberOfFrames": 2}, "with a position"),
    ],
)
def test_several_slices_are_never_read_as_one(tmp_path, tags, cause):
    dataset = slices(IMAGE)[0]
    dataset.update(tags)
    with pytest.raises(InputError, match=cause):
        read_image(write(tmp_path, [dataset]))


def test_repeats_with_a_file_missing_are_refused(tmp_path):
    write(tmp_path, slices(IMAGE) + slices(IMAGE)[1:])
    with pytest.raises(InputError, match="some slice positions have 2 images and others 1"):
        read_image(tmp_path)


def test_no_identity_in_images_or_messages(tmp_path):
    write(tmp_path, slices(IMAGE, 1, SeriesDescription="T2 KOWALCZYK_Zbigniew 19510304"), "A")
    write(tmp_path, slices(IMAGE, 2, SeriesDescription="ADC 20240517 4.3.1951 2024-05-17 b1500"), "B")
    with pytest.raises(InputError) as refusal:
        read_image(tmp_path)
    assert not [secret for secret in SECRETS if secret.lower() in str(refusal.value).lower()]
    assert "series 2 (an ADC map," in str(refusal.value)
    assert read_image(tmp_path, series=1).GetMetaDataKeys() == ()


def test_a_private_b_value_is_read_from_its_creator_s_block_alone(tmp_path):
    datasets = slices(IMAGE, Manufacturer="SIEMENS")
    for dataset in datasets:
        dataset.private_block(0x0019, "SOME ARCHIVE", create=True).add_new(0x0C, "IS", 7)
    assert read_volume(write(tmp_path / "other", datasets)).b_value is None
    for dataset in datasets:
        dataset.private_block(0x0019, "SIEMENS MR HEADER", create=True).add_new(0x0C, "IS", 800)
    assert read_volume(write(tmp_path / "moved", datasets)).b_value == 800


def test_the_b_0_images_of_a_protocol_named_adc_are_not_taken_for_the_map(tmp_path):
    for b in (0, 800):
        write(tmp_path, slices(IMAGE, DiffusionBValue=b, SeriesDescription="DWI ADC"), f"{b}-")
    with pytest.raises(InputError, match="more than one volume"):
        read_volume(tmp_path, contrast="adc")


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return dataset


def mapping(unit, **tags):
    return item(MeasurementUnitsCodeSequence=[item(CodeValue=unit)], RealWorldValueFirstValueMapped=0, **tags)


STORED = sitk.GetArrayFromImage(IMAGE).astype(float)
TABLE = np.arange(2000)[::-1] * 3
SCALINGS = {
    "real-world values before a rescale": (
        {"RescaleSlope": 3, "RealWorldValueMappingSequence": [mapping("mm2/s", RealWorldValueSlope=5e-7)]},
        STORED * 5e-7,
    ),
    "a mapping without a unit yields": (
        {"RescaleSlope": 3, "RealWorldValueMappingSequence": [mapping("1", RealWorldValueSlope=2)]},
        STORED * 3,
    ),
    "a real-world table": (
        {"RealWorldValueMappingSequence": [mapping("ms", RealWorldValueLUTData=TABLE.astype(float).tolist())]},
        (1999 - STORED) * 3,
    ),
    "a Modality LUT": ({"ModalityLUTSequence": [item()]}, (1999 - STORED) * 3),
}
SCALINGS["a Modality LUT"][0]["ModalityLUTSequence"][0].add_new("LUTDescriptor", "US", [2000, 0, 16])
SCALINGS["a Modality LUT"][0]["ModalityLUTSequence"][0].add_new("LUTData", "OW", TABLE.astype("<u2").tobytes())


@pytest.mark.parametrize(("tags", "expected"), SCALINGS.values(), ids=SCALINGS)
def test_stored_values_are_mapped_as_the_standard_says(tmp_path, tags, expected):
    np.testing.assert_allclose(sitk.GetArrayFromImage(read_image(write(tmp_path, slices(IMAGE, **tags)))), expected)


def test_mappings_that_disagree_are_refused(tmp_path):
    mappings = [mapping("mm2/s", RealWorldValueSlope=slope) for slope in (1e-6, 2e-6)]
    with pytest.raises(InputError, match="several ways"):
        read_image(write(tmp_path, slices(IMAGE, RealWorldValueMappingSequence=mappings)))


def test_philips_s_scale_slope_as_in_dcm2niix(tmp_path):
    """FP = DV / (RS * SS), by its Philips/README.md."""
    datasets = slices(IMAGE, Manufacturer="Philips", RescaleSlope=2, RescaleIntercept=6)
    for dataset in datasets:
        dataset.private_block(0x2005, "Philips MR Imaging DD 001", create=True).add_new(0x0E, "FL", 0.125)
    t2, displayed = (read_volume(write(tmp_path, datasets), contrast=contrast) for contrast in ("t2", None))
    np.testing.assert_allclose(sitk.GetArrayFromImage(t2.image), (STORED * 2 + 6) / (2 * 0.125))
    np.testing.assert_allclose(sitk.GetArrayFromImage(displayed.image), STORED * 2 + 6)
    assert "without the factor 4" in displayed.remarks()[0]


def test_lossy_compression_is_a_warning(tmp_path):
    assert "lossy" in read_volume(write(tmp_path, slices(IMAGE, LossyImageCompression="01"))).warnings()[0]


def test_a_sagittal_plan_image_in_an_axial_series_is_passed_over(tmp_path):
    plan = slices(IMAGE)[0]
    plan.ImageOrientationPatient, plan.InstanceNumber = [0, 1, 0, 0, 0, -1], 0
    assert_same(read_image(write(tmp_path, [plan, *slices(IMAGE)])), IMAGE)
