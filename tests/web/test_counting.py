"""The men that the workbench counts before a run are those of the run."""

import numpy as np
import pandas as pd
import pytest
from asking import questions_in

import prebiopsy
from prebiopsy.cohort.simulated import simulated_cohort
from prebiopsy.model.loading import load_models
from prebiopsy.validation import imputed_inputs
from prebiopsy.web.forms import Form
from prebiopsy.web.review import review
from prebiopsy.web.uploads import Spreadsheet, Tables

CATALOGUE = {model.id: model for model in load_models(None)}
QUICK = {"repeats": 0, "bootstrap": 0}
CASES = [
    ("men", {"include": ["psa<6", "age>=60"]}),
    ("lesion-rows", {"exclude": ["pirads<4"]}),
    ("bare-sorted", {}),
    ("pasted-shuffled", {"matching_rows": "copies"}),
    ("excluded", {"exclude": ["Excluded"], "include": ["volume<60"]}),
    ("never-biopsied", {"no_biopsy": ["Biopsy=blank"]}),
]


def reviewed(path, scratch, task, models=(), **options):
    form = Form(table="", task=task, models=list(models), options=options)
    tables = Tables(Spreadsheet(path.name, path.read_bytes(), scratch), None)
    return review(tables, form, [CATALOGUE[name] for name in models], CATALOGUE)


def applies_to(found):
    words = {name: reach["text"].split() for name, reach in found["models"].items() if reach["ready"]}
    return {name: int(each[2]) for name, each in words.items()}


@pytest.mark.parametrize(("name", "options"), CASES, ids=[name for name, _ in CASES])
def test_every_task_counts_the_men_of_its_run(shared, tmp_path, name, options):
    path, study = shared / f"faults/rows/{name}.csv", {"outcome": ["ISUP"], **options}
    results = prebiopsy.validate(path, **study).to_dict()["models"]
    n, events = results["pooled_mri"]["n"], results["pooled_mri"]["events"]
    assert prebiopsy.update(path, "pooled_mri", method="slope", **study, **QUICK).to_dict()["n"] == n
    for task in ("validate", "update"):
        found = reviewed(path, tmp_path, task, ["pooled_mri"], **study)
        assert applies_to(found) == {model: each["n"] for model, each in results.items()}  # also those not ticked
        assert found["count"]["total"] == f"{n} men will be analysed."
        assert f"(grade group ≥2) in {events} of {n} men" in found["outcome"]["reading"]

    developed = prebiopsy.develop(path, predictors=["age", "psa"], **study, **QUICK).to_dict()
    found = reviewed(path, tmp_path, "develop", predictors=["age", "psa"], **study)
    assert found["count"]["total"] == f"{developed['n']} men will be analysed."
    assert f"in {developed['events']} of {developed['n']} men" in found["outcome"]["reading"]

    options = {key: value for key, value in options.items() if key != "no_biopsy"}
    scored = {model: each.counts["ok"] for model, each in prebiopsy.score(path, **options).models.items()}
    assert applies_to(reviewed(path, tmp_path, "score", ["pooled_mri"], **options)) == scored


def test_lesions_and_a_held_out_share_are_named(shared, tmp_path):
    path, options = shared / "faults/rows/lesion-rows.csv", {"outcome": ["ISUP"], "predictors": ["age", "psa"]}
    found = reviewed(path, tmp_path, "develop", per="lesion", **options)
    assert found["count"]["total"] == "535 lesions of 400 men will be analysed."
    n = prebiopsy.develop(path, split=0.25, **options, **QUICK).to_dict()["n"]
    found = reviewed(path, tmp_path, "develop", split="0.25", **options)
    assert found["count"]["total"] == f"{n} men will be analysed, and {400 - n} men held out."


def test_men_with_gaps_are_counted_without_imputing(tmp_path, monkeypatch):
    men = simulated_cohort(200)
    men.loc[:39, "Prostate volume (mL)"] = np.nan
    men.loc[20:, "Free PSA (ng/mL)"] = np.nan  # too sparse to impute
    men.to_csv(path := tmp_path / "men.csv", index=False)
    options = {"outcome": ["ISUP grade group"], "missing": "impute"}
    results = prebiopsy.validate(path, imputations=2, **options).to_dict()["models"]
    assert results["warsaw_2025"]["n"] == 200 and "wu_2021" not in results
    monkeypatch.delattr(imputed_inputs, "impute")
    found = reviewed(path, tmp_path, "validate", CATALOGUE, **options)
    assert applies_to(found) == {model: each["n"] for model, each in results.items()}


def test_the_questions_are_those_of_the_run(shared, tmp_path):
    men = pd.read_csv(shared / "faults/rows/never-biopsied.csv")
    men["Excluded"] = np.where(men.index < 9, "x", "")
    pd.concat([men, men[100:110]]).drop(columns="Patient").to_csv(path := tmp_path / "men.csv", index=False)
    with pytest.raises(prebiopsy.InputError) as refusal:
        prebiopsy.validate(path, "pooled_mri", outcome="ISUP")
    found = reviewed(path, tmp_path, "validate", ["pooled_mri"], outcome=["ISUP"])
    asked = [question["text"] for question in found["count"]["questions"]]
    assert asked == [question.cause for question in questions_in(refusal.value)] and len(asked) == 3
    assert not applies_to(found) and not found["count"]["total"]


def test_a_value_that_contradicts_the_mans_other_row_is_a_problem_cell(shared, tmp_path):
    lesions = pd.read_csv(shared / "faults/rows/lesion-rows.csv")
    lesions.loc[lesions.duplicated("Patient").idxmax(), "Volume"] = 33
    lesions.to_csv(path := tmp_path / "lesions.csv", index=False)
    found = reviewed(path, tmp_path, "validate", ["pooled_mri"], outcome=["ISUP"])
    assert "differs from another row" in found["cells"][0]["why"]
    assert found["count"]["losses"] == "Left out: 1 with a refused cell."


def test_a_variables_cells_are_each_known_refused_or_assumed(tmp_path):
    men = pd.DataFrame({"Age": range(60, 66), "PSA": [4, 5, 6, 7, 8, 9], "Volume": [40, 50, 60, "huge", "", ""]})
    men.to_csv(path := tmp_path / "men.csv", index=False)
    found = reviewed(path, tmp_path, "score", ["pooled_mri"], assume={"prostate_volume": "45"})
    (volume,) = (row for row in found["variables"] if row["name"] == "prostate_volume")
    assert (volume["known"], volume["refused"], volume["assumed"]) == (3, 1, 2)
