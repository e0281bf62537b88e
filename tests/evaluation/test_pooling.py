"""Pooling against metafor, as recorded by tests/reference/record_pooling.R."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from prebiopsy.evaluation.measures import estimate_measures
from prebiopsy.evaluation.pooling import across_centres, between_variance, pool

REFERENCE = Path(__file__).parents[1] / "reference"
METAFOR = json.loads((REFERENCE / "pooling.json").read_text())


def assert_equal(pooled, expected):
    for name, value in expected.items():
        assert getattr(pooled, name) == pytest.approx(math.nan if value is None else value, abs=1e-5, nan_ok=True), name


def pooled_sites(event, log_odds, sites):
    return across_centres({name: estimate_measures(event[rows], log_odds[rows]) for name, rows in sites.items()})


@pytest.fixture(scope="module")
def men():
    table = pd.read_csv(REFERENCE / "simulated.csv")
    log_odds = -1.2 + 0.05 * (table.age - 65) + 1.1 * np.log(table.psa / 6.5) + 1.2 * (table.pirads > 3)
    sites = {site: (table.site == site).to_numpy() for site in ("east", "north", "south")}
    return table.cspca.to_numpy() == 1, log_odds.to_numpy(), sites


@pytest.mark.parametrize("case", METAFOR["cases"], ids=lambda case: f"{len(case['errors'])} centres")
def test_pooling_equals_metafor(case):
    pairs = zip(case["estimates"], case["errors"], strict=True)
    assert_equal(pool({str(centre): pair for centre, pair in enumerate(pairs)}), case["pooled"])


@pytest.mark.parametrize("measure", METAFOR["across_centres"])
def test_performance_across_centres_equals_metafor(men, measure):
    assert_equal(getattr(pooled_sites(*men), measure), METAFOR["across_centres"][measure])


@pytest.mark.parametrize("measure", METAFOR["across_centres"])
def test_centres_with_one_outcome_are_named_and_left_out(men, measure):
    event, log_odds, sites = men
    pooled = getattr(pooled_sites(event, log_odds, sites | {"all": event, "none": ~event}), measure)
    assert (pooled.centres, pooled.left_out) == (3, ("all", "none"))
    assert_equal(pooled, METAFOR["across_centres"][measure])


def test_one_centre_gives_its_own_estimate_and_none_gives_nothing():
    alone = pool({"only": (1.0, 0.5), "empty": (math.nan, math.nan)})
    assert_equal(alone, {"value": 1, "low": 0.020018, "high": 1.979982, "tau": None, "prediction_low": None})
    assert math.isnan(pool({"empty": (math.nan, math.nan)}).value)


def test_equal_errors_give_the_sample_variance_less_the_error():
    """The closed form of REML, here in a batch whose last centre is absent."""
    estimates = np.random.default_rng(1).normal(size=(200, 6))
    variances = np.tile([0.7] * 5 + [np.inf], (200, 1))
    expected = np.maximum(estimates[:, :5].var(axis=1, ddof=1) - 0.7, 0)
    assert between_variance(estimates, variances) == pytest.approx(expected, abs=1e-9)
