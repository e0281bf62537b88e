"""Files of the first release, which every later one must open with the same results. Never write them again.

All were made from simulated men.
"""

import json
from pathlib import Path

import pandas as pd
import pytest

import prebiopsy

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("file", ["typed.yaml", "developed.json", "refitted.json", "recalibrated.json"])
def test_a_stored_model_predicts_as_it_did(file):
    men, model = pd.read_csv(STORED / "simulated_men.csv"), prebiopsy.models(STORED / file)
    found = prebiopsy.score(men.drop(columns=men.filter(like="expected ")), model).table[f"{model.id}.{model.risk_key}"]
    assert found.notna().sum() >= 5
    assert found.tolist() == pytest.approx(men[f"expected {file}"].tolist(), abs=1e-12, nan_ok=True)


@pytest.mark.parametrize("file", ["study.yaml", "results.json"])
def test_a_stored_study_fits_as_it_did(simulated, file):
    expected = json.loads((STORED / "results.json").read_text())["coefficients"]
    found = prebiopsy.develop(simulated, study=STORED / file).to_dict()["coefficients"]
    assert {name: each["value"] for name, each in found.items()} == pytest.approx(
        {name: each["value"] for name, each in expected.items()}
    )
