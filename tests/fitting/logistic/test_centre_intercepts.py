"""Common slopes with pooled intercepts, against glm and metafor (tests/reference/record_pooling.R)."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from record_order import in_table_order, rows_of

import prebiopsy
from prebiopsy.errors import InputError

REFERENCE = Path(__file__).parents[2] / "reference"
R = json.loads((REFERENCE / "pooling.json").read_text())["centre_intercepts"]
OPTIONS = {
    "outcome": "cspca",
    "predictors": "age,log2(psa),pirads>3",
    "centre": "site",
    "centre_intercepts": True,
    "repeats": 0,
    "bootstrap": 0,
}


@pytest.fixture(scope="module")
def men():
    return pd.read_csv(REFERENCE / "simulated.csv")


@pytest.fixture(scope="module")
def developed(men):
    return prebiopsy.develop(men, **OPTIONS)


def test_slopes_intercept_and_spread_equal_r(developed):
    results = developed.to_dict()
    intercept, *slopes = results["coefficients"].values()
    assert [slope["value"] for slope in slopes] == pytest.approx(R["slopes"], abs=1e-6)
    assert [slope["standard_error"] for slope in slopes] == pytest.approx(R["errors"], abs=1e-6)
    assert intercept["value"] == pytest.approx(R["pooled"]["value"], abs=1e-6)
    assert list(results["centre_intercepts"]["intercepts"].values()) == pytest.approx(R["own"], abs=1e-6)
    assert developed.model.centre_spread.sd == pytest.approx(R["pooled"]["tau"], abs=1e-6)


def test_a_resample_is_the_whole_procedure_on_its_own_rows(men, developed):
    men, random = men.iloc[rows_of(developed)], np.random.default_rng(3)
    drawn = random.integers(0, len(men), len(men))
    weights = np.bincount(drawn, minlength=len(men))[None].astype(float)
    resampled = developed.fit.whole_procedure.procedure.fit(weights, random)
    refitted = prebiopsy.develop(men.iloc[drawn].reset_index(drop=True), matching_rows="different_men", **OPTIONS)
    assert resampled.log_odds[0, drawn] == pytest.approx(in_table_order(refitted, refitted.fit.log_odds), abs=1e-4)


def test_a_centre_with_one_outcome_in_a_resample_takes_no_part(men, developed):
    men = men.iloc[rows_of(developed)]
    procedure, east = developed.fit.whole_procedure.procedure, men.site == "east"
    fitted = procedure.fit(np.array([~east, ~east | (men.cspca == 0)], dtype=float), np.random.default_rng(1))
    assert fitted.succeeded.all()
    assert fitted.log_odds[1] == pytest.approx(fitted.log_odds[0], abs=1e-4)


@pytest.mark.parametrize("more", [{"select": "aic"}, {"penalty": "firth"}, {"missing": "impute", "imputations": 3}])
def test_it_goes_with_selection_firth_and_imputation(men, more):
    gaps = men.assign(age=men.age.mask(men.index < 8)) if "missing" in more else men
    result = prebiopsy.develop(gaps, **OPTIONS | more | {"repeats": 2, "bootstrap": 10})
    assert result.validation.bootstrap.corrected.failed == 0
    assert result.model.centre_spread.sd == pytest.approx(R["pooled"]["tau"], abs=0.05)


def test_an_update_for_one_hospital_ends_the_range_across_hospitals(men, developed):
    updated = prebiopsy.update(men, model=developed.model, outcome="cspca", method="intercept", repeats=0, bootstrap=0)
    assert developed.model.centre_spread
    assert updated.model.centre_spread is None
    assert "no range across hospitals" in updated.model.notes[-1]


@pytest.mark.parametrize(
    ("change", "more", "cause"),
    [
        (lambda men: men[men.site != "east"], {}, "needs at least 3"),
        (lambda men: men.assign(cspca=men.cspca.where(men.site != "east", 0)), {}, 'none have the outcome in "east"'),
        (lambda men: men.assign(x1=men.site.str.len() * 1.5), {"predictors": "age,x1"}, "within the centres"),
        (lambda men: men.assign(site=men.site.mask(men.index < 9)), {}, "centre of 9 men is not recorded"),
        (lambda men: men, {"centre": None}, "column of centres"),
        (lambda men: men, {"penalty": "ridge"}, "ridge or lasso"),
    ],
)
def test_what_cannot_be_pooled_is_refused(men, change, more, cause):
    with pytest.raises(InputError, match=cause):
        prebiopsy.develop(change(men), **OPTIONS | more)
