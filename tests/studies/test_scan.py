import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from imaging.simulated_dicom import SECRETS, oblique_image, slices, square, structure_set, write
from radiomics.lesions import simulated_man

from prebiopsy.imaging.dicom import headers
from prebiopsy.studies.extract import extract
from prebiopsy.studies.scan import scan


@pytest.fixture
def export(tmp_path):
    """Two men's studies with the same series numbers, all in one folder."""
    for man in range(2):
        files = simulated_man(tmp_path / "source", seed=man)
        t2, adc = sitk.ReadImage(files["t2"]), sitk.ReadImage(files["adc"])
        who = {"StudyInstanceUID": f"1.2.{man}", "PatientID": f"PESEL51030412345-{man}"}
        folder = tmp_path / "export"
        write(folder, slices(t2, 3, SeriesDescription="T2 ax Kowalczyk", **who), f"{man}A")
        write(folder, slices(adc, 4 + man, ImageType=["DERIVED", "PRIMARY", "ADC"], **who), f"{man}B")
        regions = {
            "Prostate": [(3, square(4.5, 42.5))],
            "PZ": [(3, square(30.5, 40.5))],
            "Lesion 1 Kowalczyk": [(z, square(19.5, 29.5)) for z in (3, 4)],
            "Lesion 2": [(z, square(8.5, 16.5)) for z in (3, 4)],
        }
        structure_set(folder / f"{man}RS", t2, regions, **who)
    return tmp_path / "export"


def test_from_a_flat_export_to_features_with_no_identity_in_any_output(run, export, tmp_path):
    out = tmp_path / "results"
    listed = run("scan", export, "--out", out / "manifest.csv")
    done = run("extract", out / "manifest.csv", "--recipe", "corsi_2022", "--out", out / "f.csv", "--jobs", 1)
    assert (listed.status, done.status) == (0, 0)
    table = pd.read_csv(out / "f.csv")
    assert table["patient"].tolist() == ["scanned-1", "scanned-1", "scanned-2", "scanned-2"]
    drawn_mm3 = np.array([10, 8, 10, 8]) ** 2 * 2 * 0.55**2 * 3.3
    np.testing.assert_allclose(table["T2-original_shape_VoxelVolume"], drawn_mm3, rtol=0.15)
    assert table["T2-original_firstorder_Mean"].nunique() == table["mean_adc"].nunique() == 4
    assert table["diagnostics_warnings"].isna().all()
    written = [file.read_text("utf-8") for file in out.rglob("*") if file.is_file()]
    everything = " ".join([*written, listed.out, done.out, scan(export).to_json()]).lower()
    assert not [secret for secret in SECRETS if secret.lower() in everything]


def test_a_manifest_is_never_replaced(run, export, tmp_path):
    (tmp_path / "m.csv").write_text("edited")
    assert run("scan", export, "--out", tmp_path / "m.csv").status == 2
    assert (tmp_path / "m.csv").read_text() == "edited"


def test_damage_is_reported_and_the_rest_is_listed(run, export):
    (export / "0A4").write_bytes((export / "0A4").read_bytes()[:200])
    done = run("scan", export)
    assert done.status == 1
    assert "0A4: this DICOM file is damaged" in " ".join(done.out.split()) and "scanned-2" in done.out


def test_workers_find_the_same(export, monkeypatch):
    alone = scan(export)
    monkeypatch.setattr(headers, "MIN_FILES_FOR_WORKERS", 0)
    assert scan(export, jobs=2) == alone


def test_two_t2_series_are_left_open(shared):
    result = scan(shared / "data/mri/full")
    first, second = result.manifest
    assert (first["t2"].name, first["adc"].name, second["adc"].name) == ("04_t2_tra", "07_adc", "08_adc")
    assert second["t2"] == ""
    assert "t2: choose series 6" in second["to_do"] and "or series 10" in second["to_do"]
    assert [(series.contents, series.plane, series.b_values) for series in result.series[:4]] == [
        (("t2",), "sagittal", ()),
        (("t2",), "axial", ()),
        (("dwi",), "axial", (50, 400, 800)),
        (("adc",), "axial", ()),
    ]


def test_the_lesion_of_a_seg_is_drafted_and_two_possible_references_are_left_open(shared):
    (row,) = scan(shared / "data/dicom/seg_prostate_adc").manifest
    assert (row["adc"].name, row["label"], row["reference"]) == ("adc", "Lesion", "")
    assert 'reference: choose 1 "Normal"' in row["to_do"]


def test_a_folder_without_dicom(run, tmp_path):
    done = run("scan", tmp_path)
    assert (done.status, "no readable DICOM" in done.err) == (2, True)


def test_the_draft_as_a_frame_is_a_manifest_for_extract(export):
    result = extract(scan(export).to_frame(), recipe="hectors_2021", jobs=1)
    assert [outcome.status for outcome in result.outcomes] == ["ok"] * 4


def test_a_recipe_s_draft_asks_only_for_what_it_needs_and_finds_the_masks(shared):
    result = scan(shared / "data/mri/full/ProstateX-0000", recipe="hectors_2021")
    (row,) = result.manifest
    assert [row[column].name for column in ("t2", "mask", "gland_mask")] == [
        "04_t2_tra",
        "cspca_expert.nii.gz",
        "gland_ai.nii.gz",
    ]
    assert (row["to_do"], row["label"], {"adc", "dwi", "reference"} & row.keys()) == ("", "number 3", set())
    assert [series.number for series in result.series if series.number] == ["4"]


def test_what_cannot_serve_is_left_out_and_a_dynamic_study_is_one_line(run, tmp_path):
    image = oblique_image(shape=(3, 8, 8))
    plan = slices(image, 2, SeriesDescription="t2 tra")[0]
    plan.ImageOrientationPatient = [0, 1, 0, 0, 0, -1]
    write(tmp_path / "t2", [plan, *slices(image, 2, SeriesDescription="t2 tra")])
    for number, b_value in ((3, 50), (4, 1400)):
        write(tmp_path / f"b{b_value}", slices(image, number, DiffusionBValue=b_value))
    for time in range(4):
        write(tmp_path / f"dce{time}", slices(image, 10 + time, SeriesDescription=f"twist TT={7.5 * time}s"))
    (row,) = scan(tmp_path, recipe="jin_2022").manifest
    assert (row["t2"].name, row["dwi"].name) == ("t2", "b1400")
    listing = run("scan", tmp_path).out
    assert listing.count("twist") == 1 and "may identify patients" in " ".join(listing.split())
