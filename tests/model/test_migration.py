"""Version 1 files against their version 2 samples. Never write either again."""

import copy
import json
import math
from pathlib import Path

import pandas as pd
import pytest

import prebiopsy
from prebiopsy.files.reading import read_settings
from prebiopsy.model.loading import parse_model

STORED = Path(__file__).parents[1] / "stored"
CLINICAL = ["typed.yaml", "developed.json", "refitted.json", "recalibrated.json"]
CLASSIFIERS = [f"classifier_{kind}.json" for kind in ("svm", "trees", "neighbours")]
PARENT = {"id": "parent", "sha256": "0", "method": "refit"}
LESION_NOTE = "It gives the risk of one lesion."


def version_2(file):
    return (STORED / "version_2" / file).with_suffix(".json")


@pytest.mark.parametrize("file", CLINICAL + CLASSIFIERS)
def test_version_1_opens_as_its_version_2_sample(file):
    content = read_settings(STORED / file)
    untouched = copy.deepcopy(content)
    assert parse_model(content, where=file).to_dict() == prebiopsy.models(version_2(file)).to_dict()
    assert content == untouched and content["format_version"] == 1


@pytest.mark.parametrize("file", CLINICAL)
def test_a_version_2_sample_predicts_what_the_first_release_did(file):
    men, model = pd.read_csv(STORED / "simulated_men.csv"), prebiopsy.models(version_2(file))
    found = prebiopsy.score(men.drop(columns=men.filter(like="expected ")), model).table[f"{model.id}.{model.risk_key}"]
    assert found.tolist() == pytest.approx(men[f"expected {file}"].tolist(), abs=1e-12, nan_ok=True)


@pytest.mark.parametrize(
    ("keys", "unit"),
    [
        ({}, "row"),
        ({"citation": "A paper"}, "man"),
        ({"parent": PARENT}, "row"),
        ({"parent": PARENT | {"citation": "A paper"}}, "man"),
        ({"notes": [LESION_NOTE]}, "lesion"),
        ({"notes": [LESION_NOTE], "citation": "A paper"}, "man"),
    ],
)
def test_the_unit_is_what_version_1_implied(keys, unit):
    content = {**read_settings(STORED / "typed.yaml"), "citation": "", **keys}
    assert parse_model(content, where="typed").unit == unit


def test_a_stored_product_and_model_term_equal_a_hand_calculation():
    pooled = -1.8139412 + 0.05333654 * 60 + 0.6451789 * math.log2(8) - 1.1786997 * math.log2(32) + 2.6098834
    log_odds = -1.5369166 + 1.0605362 * pooled + 2.4245212 - 0.01591044 * 60
    found = prebiopsy.predict(version_2("added.json"), age=60, psa=8, volume=32, pirads=4, peripheral_zone=True)
    assert found["added"].risk == pytest.approx(1 / (1 + math.exp(-log_odds)), abs=1e-6)


def test_version_2_must_state_its_unit():
    content = json.loads(version_2("typed.yaml").read_text())
    del content["unit"]
    with pytest.raises(prebiopsy.InputError, match="unit: Field required"):
        parse_model(content, where="typed")


@pytest.mark.parametrize("citation", ["", "A paper"])
@pytest.mark.parametrize(("unit", "distinct_risks"), [("man", 1), ("lesion", 2), ("row", 2)])
def test_the_unit_alone_decides_whether_a_lesser_lesion_has_its_own_risk(unit, citation, distinct_risks):
    content = json.loads(version_2("typed.yaml").read_text()) | {"unit": unit, "citation": citation}
    lesions = pd.DataFrame({"patient": ["a", "a", "b"], "pirads": [5, 3, 4]})
    lesions = lesions.assign(age=65, psa=6, prostate_volume=40, five_ari="no", peripheral_zone="yes")
    table = prebiopsy.score(lesions, parse_model(content, where="typed")).table
    highest, lesser, other_man = table["typed_warsaw.risk_gg2_plus"]
    assert highest == other_man >= lesser and len({highest, lesser}) == distinct_risks


def test_an_own_input_that_has_since_become_a_clinical_variable_still_opens():
    def opened(**stated):
        content = json.loads(version_2("typed.yaml").read_text())
        content["inputs"][0] = {"name": "age", **stated}
        return parse_model(content, where="typed")

    assert opened(kind="number", role="clinical", label="Age at MRI").to_dict() == opened().to_dict()
    assert opened(kind="number", unit="years").to_dict() == opened().to_dict()
    for other in ({"kind": "number", "unit": "months"}, {"kind": "yes_no"}):
        with pytest.raises(prebiopsy.InputError, match="fixed kind, label and unit"):
            opened(**other)
