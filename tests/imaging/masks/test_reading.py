import numpy as np
import pytest
import SimpleITK as sitk
from imaging.simulated_dicom import assert_same, oblique_image, slices, square, structure_set
from pydicom.sr.codedict import codes

from prebiopsy.errors import InputError
from prebiopsy.imaging import read_mask
from prebiopsy.imaging.geometry import image_like
from prebiopsy.imaging.masks.reading import read_region

IMAGE = oblique_image()
BLOCK = np.zeros((6, 20, 24), np.uint8)
BLOCK[1:4, 3:9, 5:12] = 1
BLOCK[2, 3, 5] = 0
OTHER = np.roll(BLOCK, 9, axis=1)
array = sitk.GetArrayFromImage


def saved(tmp_path, voxels, name="mask.nii.gz"):
    sitk.WriteImage(image_like(voxels, IMAGE), tmp_path / name)
    return tmp_path / name


@pytest.mark.parametrize("value", [np.uint8(255), np.int16(5), np.float32(4.9999995)])
def test_pitfall_11_the_only_value_is_used_and_said(tmp_path, value):
    region = read_region(saved(tmp_path, BLOCK * value))
    assert_same(region.image, image_like(BLOCK, IMAGE))
    assert region.notes == (f"its only label, {round(float(value))}, was used",)


def test_pitfall_11_labels_are_listed(tmp_path):
    path = saved(tmp_path, BLOCK * 2 + OTHER * 7)
    with pytest.raises(InputError, match="several labels: 2 and 7"):
        read_mask(path)
    with pytest.raises(InputError, match=r'no label "1". It has 2 and 7'):
        read_mask(path, 1)
    for label in (7, "7", "7.0", " 7,0"):
        np.testing.assert_array_equal(array(read_mask(path, label)), OTHER)


@pytest.mark.parametrize(("scale", "cause"), [(0, "empty"), (np.nan, "whole numbers")])
def test_what_is_not_a_mask(tmp_path, scale, cause):
    with pytest.raises(InputError, match=cause):
        read_mask(saved(tmp_path, BLOCK * float(scale), "mask.nrrd"))


def test_one_fraction_is_a_mask_and_several_are_not(tmp_path):
    for value in (1 / 255, 1e-5):
        assert_same(read_mask(saved(tmp_path, BLOCK * value)), image_like(BLOCK, IMAGE))
    with pytest.raises(InputError, match=r"2 values from 0.3 to 0.6.*threshold it"):
        read_mask(saved(tmp_path, BLOCK * 0.3 + OTHER * 0.6))


@pytest.mark.parametrize(
    ("squares", "kind", "voxels"),
    [
        ([(2.5, 9.5), (2.5, 9.5)], "CLOSED_PLANAR", 49),
        ([(2.5, 9.5), (6.5, 12.5)], "CLOSED_PLANAR", 49 + 36 - 9),
        ([(2.5, 9.5), (6.5, 12.5)], "CLOSEDPLANAR_XOR", 49 + 36 - 18),
        ([(4.5, 7.5), (2.5, 9.5), (4.5, 7.5), (2.5, 9.5)], "CLOSED_PLANAR", 49 - 9),
        ([(2.5, 9.5), (3.5, 8.5), (5.5, 6.5)], "CLOSED_PLANAR", 49 - 25 + 1),
    ],
    ids=["repeated", "crossing", "declared exclusive", "a repeated ring", "an island"],
)
def test_contours_unite_unless_one_lies_within_another(tmp_path, squares, kind, voxels):
    path = structure_set(tmp_path / "rs", IMAGE, {"lesion": [(2, square(*sides)) for sides in squares]}, kind=kind)
    assert array(read_mask(path, images=[IMAGE])).sum() == voxels


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_contour_of_over_64_kb(tmp_path):
    corners = np.array([*square(2.5, 9.5), (2.5, 2.5)])
    points = np.concatenate([np.linspace(corners[k], corners[k + 1], 800, endpoint=False) for k in range(4)])
    path = structure_set(tmp_path / "rs", IMAGE, {"lesion": [(2, points)]})
    assert path.stat().st_size > 2**16
    assert array(read_mask(path, images=[IMAGE])).sum() == 49


def test_slicer_segments_in_layers_by_name(tmp_path):
    overlapping = np.roll(BLOCK, 2, axis=2)
    layers = sitk.Compose([image_like(BLOCK + 2 * OTHER, IMAGE), image_like(overlapping, IMAGE)])
    for index, (name, layer, value) in enumerate([("Gland", 0, 1), ("Zmiana złośliwa", 0, 2), ("PZ", 1, 1)]):
        for key, text in {"Name": name, "Layer": layer, "LabelValue": value}.items():
            layers.SetMetaData(f"Segment{index}_{key}", str(text))
    sitk.WriteImage(layers, path := tmp_path / "case.seg.nrrd")
    for label, expected in {"gland": BLOCK, "zmiana złośliwa": OTHER, 2: OTHER, "PZ": overlapping}.items():
        assert_same(read_mask(path, label), image_like(expected, IMAGE))
    with pytest.raises(InputError, match=r'fits 1 "Gland" and 1 "PZ". Give its name'):
        read_mask(path, 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("planes", [[2], [1, 3], [1, 2, 3]])
def test_seg_of_each_kind_on_few_slices(tmp_path, kind, planes):
    highdicom = pytest.importorskip("highdicom", reason="it has no wheels for Python 3.14")
    inside = BLOCK * np.isin(np.arange(6), planes)[:, None, None].astype(np.uint8)
    fractions = np.where(inside, 128, 127.0 * np.roll(inside, 1, axis=2)) / 255  # just over a half, and a rim under it
    blank = dict.fromkeys(["PatientSex", "StudyID", "StudyTime", "ReferringPhysicianName"], "")
    tissue = codes.SCT.Tissue
    highdicom.seg.Segmentation(
        slices(IMAGE, **blank),
        fractions if kind == "FRACTIONAL" else inside,
        kind,
        [highdicom.seg.SegmentDescription(1, "Lesion", tissue, tissue, "MANUAL")],
        *(highdicom.UID(), 9, highdicom.UID(), 1, "maker", "model", "1", "1"),
    ).save_as(tmp_path / "seg.dcm")
    assert_same(read_mask(tmp_path / "seg.dcm", images=[IMAGE]), image_like(inside, IMAGE))


def test_contours_with_a_hole_are_filled_on_the_image_they_lie_in(tmp_path):
    ring = [(2, square(2.5, 9.5)), (2, square(4.5, 6.5)), (3, square(2.5, 4.5))]
    path = structure_set(tmp_path / "rs.dcm", IMAGE, {"ring": ring, "nothing drawn": []})
    expected = np.zeros_like(BLOCK)
    expected[2, 3:10, 3:10] = expected[3, 3:5, 3:5] = 1
    expected[2, 5:7, 5:7] = 0
    other_slices = oblique_image(spacing=(0.5, 0.75, 3.6))
    assert_same(read_mask(path, images=[other_slices, IMAGE]), image_like(expected, IMAGE))
    with pytest.raises(InputError, match=r"miss the image's slices by up to 1.8 mm"):
        read_mask(path, images=[other_slices])


def test_a_hole_reached_by_a_keyhole_equals_a_nested_contour(tmp_path):
    """The standard's own way to leave out an inner area: one contour, with a channel of no width."""
    outer, inner = square(2.5, 9.5), square(4.5, 6.5)
    keyhole = [*outer, outer[0], inner[0], *inner[::-1]]
    path = structure_set(tmp_path / "rs", IMAGE, {"keyhole": [(2, keyhole)], "nested": [(2, outer), (2, inner)]})
    assert_same(read_mask(path, "keyhole", images=[IMAGE]), read_mask(path, "nested", images=[IMAGE]))


def test_a_name_that_is_another_segment_s_number(tmp_path):
    regions = {"gland": [(2, square(2.5, 9.5))], "1": [(2, square(2.5, 4.5))]}
    path = structure_set(tmp_path / "rs.dcm", IMAGE, regions)
    with pytest.raises(InputError, match="name N"):
        read_mask(path, 1, images=[IMAGE])
    assert [array(read_mask(path, label, images=[IMAGE])).sum() for label in ("number 1", "name 1")] == [
        49,
        4,
    ]
