"""The R calls are in reference/record.R."""

import json

import numpy as np
import pytest

import prebiopsy
from prebiopsy.fitting.logistic.inference import rubin

NOISE = [f"x{index}" for index in range(1, 7)]


def fit(table, predictors, outcome="cspca", **options):
    return prebiopsy.develop(table, outcome=outcome, predictors=predictors, **{"repeats": 0, "bootstrap": 0} | options)


def estimates(coefficients):
    return np.array([[each.estimate.value, each.standard_error] for each in coefficients.values()])


def test_picai_equals_glm_proc_and_rms(shared, run, tmp_path):
    names = ["age", "psa", "volume", "pirads_over_3", "lesions"]
    table = shared / "data/cohorts/picai/mild-psa.csv"
    options = ["--outcome", "cspca", "--predictors", ",".join(names), "--out", tmp_path]
    assert run("develop", table, *options, "--column", "patient_id=").status == 0  # R took each row for another man
    found = json.loads((tmp_path / "results.json").read_text())
    expected = json.loads((shared / "reference/expected/picai-mild-psa-model.json").read_text())
    assert (found["n"], found["events"], found["aic"]) == pytest.approx((475, 193, expected["aic"]), abs=1e-6)
    for ours, theirs in (("coefficients", "multivariable"), ("univariable", "univariable")):
        for name, row in expected[theirs].items():
            own = found[ours][name.strip("()").lower()]
            values = [
                own["value"],
                own["standard_error"],
                own["p"],
                own["odds_ratio"]["low"],
                own["odds_ratio"]["high"],
            ]
            assert values == pytest.approx(
                [row["coefficient"], row["standard_error"], row["p"], *row["wald_ci"]], abs=1e-6
            )
    apparent = found["apparent"]
    assert [apparent["auc"][key] for key in ("value", "low", "high")] == pytest.approx(
        [expected["auc"], *expected["auc_delong_ci"]], abs=1e-6
    )
    assert apparent["brier"]["value"] == pytest.approx(expected["brier"], abs=1e-6)
    assert apparent["markers"]["psa"]["delong_p"] == pytest.approx(
        expected["markers_higher_is_positive"]["psa"]["delong_p"], rel=1e-6
    )
    benefits = {str(row["threshold"]): row["net_benefit"] for row in apparent["thresholds"]}
    assert {key: benefits[key] for key in expected["net_benefit"]} == pytest.approx(expected["net_benefit"], abs=1e-6)
    assert found["bootstrap"]["auc"]["value"] == pytest.approx(expected["bootstrap_2000"]["auc"], abs=0.005)
    assert list(fit(table, names, select="aic").fit.kept) == expected["backward_aic_keeps"]


def test_logarithms_ratios_cuts_and_categories(simulated, r):
    found = fit(simulated, "age, log2(psa), psa/volume, pirads>3, factor(site, north)").fit.regression.coefficients
    assert list(found) == ["intercept", "age", "log2(psa)", "psa/volume", "pirads>3", "site=east", "site=south"]
    assert estimates(found) == pytest.approx(np.array(r["terms"]), abs=1e-7)


def test_firth_under_separation(simulated, r):
    found = fit(simulated, ["age", "psa", "rare"], penalty="firth").fit.regression.coefficients
    assert estimates(found) == pytest.approx(np.array(r["firth"]), abs=1e-6)


@pytest.mark.parametrize("size", ["all", "small"])
def test_splines(simulated, r, size):
    expected = r["splines"][size]
    result = fit(simulated[: expected["rows"]], ["rcs(volume)", "rcs(x1, 3)"])
    assert result.model.equation.terms[1].knots == pytest.approx(expected["knots"])
    assert estimates(result.fit.regression.coefficients) == pytest.approx(np.array(expected["estimates"]), abs=1e-6)


@pytest.mark.parametrize("case", range(6))
def test_lasso_and_ridge(simulated, r, case):
    expected, names = r["penalised"][case], ["age", "psa", "volume", *NOISE]
    found = fit(
        simulated, names, penalty=expected["penalty"], strength=expected["strength"]
    ).fit.regression.coefficients
    values = [found[name].estimate.value if name in found else 0 for name in ["intercept", *names]]
    assert values == pytest.approx(expected["coefficients"], abs=1e-6)
    assert [value == 0 for value in values] == [value == 0 for value in expected["coefficients"]]


@pytest.mark.parametrize("way", ["backward", "forward", "both", "p"])
def test_stepwise(simulated, r, way):
    options = {"select": "p"} if way == "p" else {"select": "aic", "direction": way}
    found = {
        y: set(fit(simulated, ["age", "site", *NOISE], y, ignore="cspca", **options).fit.kept) for y in r["stepwise"]
    }
    assert found == {y: set(kept[way]) for y, kept in r["stepwise"].items()}


def test_optimism_correction(simulated, r):
    found = fit(simulated, ["age", "psa", "volume", *NOISE[:4]], bootstrap=6000).validation.bootstrap.corrected.measures
    # Four standard errors of the difference between two runs of 6,000 resamples.
    assert found.auc.value == pytest.approx(r["bootstrap"]["auc"], abs=0.0023)
    assert found.brier.value == pytest.approx(r["bootstrap"]["brier"], abs=0.0009)
    assert found.calibration_slope.value == pytest.approx(r["bootstrap"]["slope"], abs=0.011)


def test_rubins_rules(r):
    pooled = rubin(np.array([0.52, 0.61, 0.47, 0.70, 0.58]), np.array([0.040, 0.043, 0.039, 0.046, 0.041]), 196)
    assert [pooled.estimate.value, pooled.standard_error, pooled.estimate.high] == pytest.approx(
        list(r["rubin"].values())
    )


def test_imputation_agrees_with_mice(simulated, r):
    simulated.loc[::4, "x1"] = simulated.loc[1::5, "volume"] = np.nan
    result = fit(simulated, ["age", "psa", "volume", "x1", "x2"], missing="impute", imputations=200)
    found, expected = estimates(result.fit.regression.coefficients), np.array(r["mice"])
    # Both are random, and ours takes logarithms of positive variables.
    assert (np.abs(found[:, 0] - expected[:, 0]) < 0.25 * expected[:, 1]).all()
    assert found[:, 1] == pytest.approx(expected[:, 1], rel=0.08)
    assert result.to_dict()["n"] == 260 and result.to_dict()["imputed"] == {"prostate_volume": 52, "x1": 65}


@pytest.mark.parametrize(("method", "key"), [("intercept", "intercept"), ("slope", "line"), ("refit", "refit")])
def test_updates(simulated, typed_model, r, method, key):
    result = prebiopsy.update(
        simulated, typed_model, outcome="cspca", method=method, shrinkage="none", repeats=0, bootstrap=0
    )
    assert estimates(result.coefficients) == pytest.approx(np.array(r["external"][key]), abs=1e-7)
    assert list(result.choice.tests.values()) == pytest.approx(r["external"]["closed_test"], rel=1e-5)
