import json
from pathlib import Path

import numpy as np
import pytest

import prebiopsy

MICE = json.loads((Path(__file__).parents[1] / "reference/validation.json").read_text())["imputed"]
COPIES = 200


@pytest.fixture
def model(tmp_path):
    terms = [
        {"kind": "linear", "input": "age", "coefficient": 0.05},
        {"kind": "logarithm", "input": "psa", "log": "ln", "coefficient": 1.1},
        {"kind": "logarithm", "input": "prostate_volume", "log": "ln", "coefficient": -0.8},
        {"kind": "comparison", "input": "pirads", "op": ">", "value": 3, "coefficient": 1.2},
    ]
    intercept = -1.2 - 0.05 * 65 - 1.1 * np.log(6.5) + 0.8 * np.log(45)
    content = {"format_version": 2, "id": "known", "title": "Known", "outcome": "gg2_plus", "unit": "man"}
    content["inputs"] = [term["input"] for term in terms]
    content["equation"] = {"kind": "logistic", "intercept": intercept, "terms": terms}
    (tmp_path / "known.json").write_text(json.dumps(content))
    return tmp_path / "known.json"


@pytest.fixture
def gaps(simulated):
    men = simulated[["age", "psa", "volume", "pirads", "site", "cspca"]].copy()
    men.loc[::4, "psa"] = men.loc[::3, "volume"] = np.nan
    return men


def test_it_equals_mice_within_simulation_error(gaps, model):
    found = prebiopsy.validate(gaps, model, outcome="cspca", missing="impute", imputations=COPIES).to_dict()
    found = found["models"]["known"]
    assert found["n"] == len(gaps)
    for measure, expected in MICE.items():
        error = expected["sd_between_copies"] * np.sqrt(1 / COPIES + 1 / 400)
        for end in ("value", "low", "high"):
            assert found[measure][end] == pytest.approx(expected[end], abs=4 * error), measure


def test_centres_policies_and_the_report_use_the_imputed_men(gaps, model, tmp_path):
    result = prebiopsy.validate(
        gaps, model, outcome="cspca", missing="impute", imputations=5, centre="site", by="age>65"
    )
    assert {
        centre.name: len(centre.comparison.event) for centre in result.centres
    } == gaps.site.value_counts().to_dict()
    assert len(result.comparison.policies) == 4 and result.to_frame("risks")["known.risk"].notna().all()
    page = prebiopsy.save(result, tmp_path / "out").read_text(encoding="utf-8")
    assert "imputed 5 times" in page and f"PSA ({gaps.psa.isna().sum()} men)" in page


def test_a_refused_cell_or_an_unknown_result_is_never_imputed(gaps, model):
    gaps = gaps.astype(object)
    gaps.loc[1, "psa"], gaps.loc[4, "cspca"] = "see notes", None
    risks = prebiopsy.validate(gaps, model, outcome="cspca", missing="impute", imputations=2).to_frame("risks")
    assert risks.index[risks["known.risk"].isna()].tolist() == [1, 4]


def test_a_value_that_hardly_any_man_has_is_not_imputed(gaps, model):
    gaps.loc[5:, "volume"] = np.nan
    with pytest.raises(prebiopsy.InputError, match="Prostate volume is known for only 3 of"):
        prebiopsy.validate(gaps, model, outcome="cspca", missing="impute")


def test_the_policies_beside_a_column_of_risks_are_imputed_too(gaps, tmp_path):
    men = gaps.assign(outside=np.linspace(0.05, 0.9, len(gaps)))
    dropped, imputed = (
        prebiopsy.validate(men, outcome="cspca", risk_column="outside", missing=missing)
        for missing in ("exclude", "impute")
    )
    assert dropped.comparison.left_out and not imputed.comparison.left_out and imputed.comparison.rows.all()
    assert "Missing values of the policies were imputed 20 times" in prebiopsy.save(
        imputed, tmp_path / "out"
    ).read_text(encoding="utf-8")
