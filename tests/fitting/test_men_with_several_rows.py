"""Tests and selection must weigh men, however many rows each has."""

import math

import numpy as np
import pandas as pd
import pytest

import prebiopsy
from prebiopsy.clinical.variables import Variable
from prebiopsy.evaluation.baseline import characteristic
from prebiopsy.model.equations import risk_from

QUICK = {"outcome": "cspca", "repeats": 0, "bootstrap": 0}
NOISE = [f"n{number}" for number in range(12)]


@pytest.fixture
def once(simulated):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(len(simulated), len(NOISE))), columns=NOISE)
    return pd.concat([simulated, noise], axis=1).assign(patient=range(len(simulated)))


@pytest.fixture
def four_times(once):
    """Each man at four visits with the same values."""
    return once.loc[once.index.repeat(4)].assign(visit=[1, 2, 3, 4] * len(once))


@pytest.mark.parametrize(
    "how",
    [
        {"select": "screen", "alpha": 0.2},
        {"select": "p", "alpha": 0.2},
        {"select": "aic"},
        {"select": "aic", "direction": "forward"},
        {"select": "aic", "direction": "both"},
    ],
    ids=str,
)
def test_copies_of_each_row_select_no_more_terms(once, four_times, how):
    options = QUICK | how | {"predictors": ["age", "log(psa)", "factor(pirads)", *NOISE], "bootstrap": 40}
    single, repeated = (prebiopsy.develop(table, **options).to_dict() for table in (once, four_times))
    assert repeated["selected"] == single["selected"]
    shares = [np.mean(list(each["bootstrap"]["selection_frequency"].values())) for each in (single, repeated)]
    assert shares[1] == pytest.approx(shares[0], abs=0.05)
    unlinked = prebiopsy.develop(
        four_times, **options | {"bootstrap": 0, "column": {"patient_id": ""}, "matching_rows": "different_men"}
    )
    assert len(unlinked.fit.kept) > len(single["selected"])


def test_copies_of_each_row_select_no_more_terms_after_imputation(once, four_times):
    once.loc[::9, "age"] = np.nan
    four_times["age"] = once["age"]
    options = QUICK | {"predictors": ["age", "log(psa)", *NOISE], "select": "p", "alpha": 0.1, "missing": "impute"}
    single, repeated = (prebiopsy.develop(table, **options | {"bootstrap": 10}) for table in (once, four_times))
    assert repeated.to_dict()["selected"] == single.to_dict()["selected"]


def test_copies_of_each_row_change_no_closed_test(once, four_times, typed_model):
    single, repeated = (prebiopsy.update(table, typed_model, **QUICK).choice for table in (once, four_times))
    assert repeated.tests == pytest.approx(single.tests, rel=1e-6)
    assert repeated.deviances["none"] == pytest.approx(4 * single.deviances["none"])


def test_screening_keeps_only_what_the_printed_tests_call_significant(four_times):
    found = prebiopsy.develop(four_times, **QUICK, predictors=["age", "log(psa)", *NOISE], select="screen").to_dict()
    assert all(
        found[table][name]["p"] < 0.05 for name in found["selected"] for table in ("univariable", "coefficients")
    )


def test_copies_of_each_row_change_no_test_sample_size_or_grouping(once, four_times):
    single, repeated = (prebiopsy.develop(table, **QUICK).to_dict() for table in (once[:150], four_times[:600]))
    assert list(repeated["coefficients"]) == list(single["coefficients"])
    assert repeated["sample_size"]["minimum"] == single["sample_size"]["minimum"]
    pairs = list(zip(single["apparent"]["table_1"], repeated["apparent"]["table_1"], strict=True))
    alike = [(first["p"], second["p"]) for first, second in pairs if first["test"] == second["test"] != ""]
    assert len(alike) >= 3
    for first, second in alike:
        assert math.log(second) == pytest.approx(math.log(first), rel=0.1, abs=0.02)


def test_the_model_file_counts_men(once, four_times):
    reported = prebiopsy.develop(four_times, **QUICK, predictors="age").model.performance[0]
    assert (reported.men, reported.events) == (len(once), once.cspca.sum())


def test_each_feature_alone_is_tested_in_men(table):
    men = table.assign(patient=range(len(table)))
    single, repeated = (
        [each["p"] for each in prebiopsy.develop(rows, **QUICK).to_dict()["univariate"]["penalised"]]
        for rows in (men, men.loc[men.index.repeat(3)])
    )
    assert np.log(repeated) == pytest.approx(np.log(single), rel=0.05, abs=0.02)


@pytest.mark.parametrize(
    ("kind", "draw"),
    [
        ("number", lambda random, men: random.normal(size=men)),
        ("number", lambda random, men: random.lognormal(size=men)),
        ("yes_no", lambda random, men: 1.0 * (random.random(men) < 0.2)),
        ("pirads", lambda random, men: 1.0 * random.integers(2, 6, men)),
    ],
)
def test_table_one_rejects_a_true_null_in_about_five_percent(kind, draw):
    random, rejected = np.random.default_rng(3), []
    for _ in range(600):
        man = np.repeat(np.arange(80), random.integers(1, 5, 80))
        event = random.random(len(man)) < risk_from(-0.5 + 3 * random.normal(size=80))[man]
        rejected.append(characteristic(Variable("x", "x", kind), draw(random, 80)[man], event, man).p < 0.05)
    assert 0.02 <= np.mean(rejected) <= 0.07
