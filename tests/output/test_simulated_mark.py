"""Whatever is made from the simulated cohort says so, once, however the table came in."""

import json

import pytest

import prebiopsy
from prebiopsy.output.presenting import document_of
from prebiopsy.tables.reading import read_table
from prebiopsy.tables.writing import write_table

QUICK = {"outcome": "ISUP grade group", "repeats": 0, "bootstrap": 0}


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_saved_and_renamed_part_of_the_cohort_is_still_simulated(tmp_path, suffix):
    write_table(prebiopsy.simulated_cohort(30).iloc[5:, ::-1], tmp_path / f"ours.{suffix}")
    assert read_table(tmp_path / f"ours.{suffix}").simulated


def test_the_men_of_the_synthetic_mri_are_simulated_too():
    men = prebiopsy.simulated_cohort(30).assign(Patient=[f"simulated-{number:03}" for number in range(30)])
    assert "Simulated data" in prebiopsy.summary(prebiopsy.score(men, "wu_2021"))


def test_a_table_with_one_other_man_is_not_called_simulated():
    men = prebiopsy.simulated_cohort(30)
    men.loc[29, "Patient"] = "1234567"
    scores = prebiopsy.score(men, "wu_2021")
    assert not scores.to_dict()["input"]["simulated"] and "Simulated data" not in prebiopsy.summary(scores)


def test_the_command_marks_its_report_once_and_its_results_and_model(run, tmp_path):
    write_table(prebiopsy.simulated_cohort(200), tmp_path / "men.csv")
    options = ["--outcome", "ISUP grade group", "--predictors", "age,psa", "--repeats", 0, "--bootstrap", 0]
    printed = run("develop", tmp_path / "men.csv", *options, "--out", tmp_path / "out").out
    report = (tmp_path / "out/report.html").read_text("utf-8")
    assert printed.count("Simulated data") == report.count("No row is a real man") == 1
    assert json.loads((tmp_path / "out/results.json").read_text("utf-8"))["input"]["simulated"]
    assert "fitted on simulated men" in prebiopsy.summary(prebiopsy.predict(tmp_path / "out/model.json", age=65, psa=6))


@pytest.mark.parametrize("title", ["Ours", "Of simulated men"])
def test_an_update_is_marked_and_its_title_says_so_once(title):
    result = prebiopsy.update(prebiopsy.simulated_cohort(200), "pcptrc_2", method="intercept", title=title, **QUICK)
    assert document_of(result).title.lower().count("simulated") == 1 and "simulated" in result.model.caveat
