import json
import math
from pathlib import Path

import numpy as np
import pytest

import prebiopsy
from prebiopsy.evaluation.discrimination import paired_aucs
from prebiopsy.evaluation.estimate import Z_95
from prebiopsy.evaluation.measures import estimate_measures
from prebiopsy.evaluation.performance import evaluate
from prebiopsy.model.equations import risk_from

SANDWICH = json.loads((Path(__file__).parents[1] / "reference/validation.json").read_text())["clustered"]
MAN = np.array(SANDWICH["man"])


def log_odds_of(men):
    score = -1.2 + 0.05 * (men.age - 65) + 1.1 * np.log(men.psa / 6.5) - 0.8 * np.log(men.volume / 45)
    return (score + 1.2 * (men.pirads > 3)).to_numpy()


@pytest.mark.parametrize("name", SANDWICH["errors"])
def test_intervals_equal_sandwich(simulated, name):
    found = getattr(estimate_measures(simulated.cspca.to_numpy() == 1, log_odds_of(simulated), MAN), name)
    margin = math.log(found.high / found.value) if name == "observed_to_expected" else found.high - found.value
    assert margin / Z_95 == pytest.approx(SANDWICH["errors"][name], rel=1e-6)
    assert found.method.endswith("clustered by man")


def test_a_paired_difference_equals_sandwich(simulated):
    event = simulated.cspca.to_numpy() == 1
    found = paired_aucs(event, log_odds_of(simulated), simulated.psa.to_numpy(), MAN).first_minus_second.difference
    assert (found.high - found.value) / Z_95 == pytest.approx(SANDWICH["auc_minus_psa"], rel=1e-6)


def lesions(random, men):
    """One to four lesions each, which share most of their score and of their luck. The risks are right."""
    man = np.repeat(np.arange(men), random.integers(1, 5, men))
    log_odds = -0.8 + random.normal(size=men)[man] + 0.5 * random.normal(size=len(man))
    luck = np.where(random.random(len(man)) < 0.8, random.random(men)[man], random.random(len(man)))
    return luck < risk_from(log_odds), log_odds, man


def test_intervals_cover_the_truth_with_several_lesions_per_man():
    random = np.random.default_rng(15)
    vast = estimate_measures(*lesions(random, 300_000))
    truth = {"auc": vast.auc.value, "brier": vast.brier.value}
    truth |= {"observed_to_expected": 1, "calibration_intercept": 0, "calibration_slope": 1}
    cohorts = [estimate_measures(*lesions(random, 250)) for _ in range(1500)]
    for name, value in truth.items():
        covered = np.mean([getattr(each, name).low <= value <= getattr(each, name).high for each in cohorts])
        assert 0.93 <= covered <= 0.97, name


def test_a_man_is_spared_only_if_all_his_lesions_are():
    man = np.array([0, 0, 1, 1, 2, 3, 3])
    event = np.array([1, 0, 0, 1, 0, 0, 0], bool)
    risk = np.array([0.05, 0.3, 0.02, 0.09, 0.01, 0.04, 0.1])
    found = evaluate(event, np.log(risk / (1 - risk)), 0.1, man)
    counts = found.at_threshold
    assert (counts.true_positive, counts.false_positive, counts.true_negative, counts.false_negative) == (1, 1, 1, 1)
    assert (found.rows_at_threshold.spared, found.rows_at_threshold.false_negative) == (5, 2)


def test_developed_coefficients_equal_sandwich(simulated):
    lesions = simulated.assign(patient=MAN)
    options = {"predictors": "age,log2(psa),pirads>3", "per": "lesion", "repeats": 2, "bootstrap": 0}
    result = prebiopsy.develop(lesions, outcome="cspca", column={"patient_id": "patient"}, **options)
    found = result.to_dict()
    errors = [each["standard_error"] for each in found["coefficients"].values()]
    assert errors == pytest.approx(SANDWICH["coefficients"], rel=1e-6)
    assert found["univariable"]["age"]["standard_error"] == pytest.approx(SANDWICH["univariable_age"], rel=1e-6)
    counts = result.to_frame("thresholds")[["true_positive", "false_positive", "true_negative", "false_negative"]]
    assert set(counts.sum(axis=1)) == {len(set(MAN))}


@pytest.mark.parametrize(("method", "name"), [("intercept", "calibration_intercept"), ("slope", "calibration_slope")])
def test_an_update_is_as_uncertain_as_the_clustered_calibration_that_it_corrects(simulated, method, name):
    options = {"outcome": "cspca", "repeats": 0, "bootstrap": 0}
    parent = prebiopsy.develop(simulated[:150], predictors="age,log2(psa)", per="lesion", **options).model
    result = prebiopsy.update(
        simulated.assign(patient=MAN), parent, method=method, column={"patient_id": "patient"}, **options
    )
    found, expected = result.coefficients[method].estimate, getattr(result.before.performance.measures, name)
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high))
    assert found.method == "Wald, clustered by man"


def test_copies_of_a_mans_row_add_no_evidence_for_a_marker(simulated):
    options = {"outcome": "cspca", "predictors": "age", "added": "x2", "repeats": 0, "bootstrap": 0}
    men = simulated.assign(patient=range(len(simulated)))
    once, four_times = (
        prebiopsy.develop(table.assign(visit=range(len(table))), **options).to_dict()["added_value"]["p"]
        for table in (men, men.loc[men.index.repeat(4)])
    )
    assert math.log(four_times) == pytest.approx(math.log(once), rel=0.25)
