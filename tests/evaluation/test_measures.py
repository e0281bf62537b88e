"""What every registered measure must do, and that one entry is all that a new measure needs."""

import pickle

import numpy as np
import pytest

import prebiopsy
from prebiopsy.evaluation.calibration import mean_loss
from prebiopsy.evaluation.measures import MEASURES, Batch, Measure, estimate_measures
from prebiopsy.model.equations import risk_from
from prebiopsy.report.sections.fitted import validation_table
from prebiopsy.report.sections.pooled import across_centres_table
from prebiopsy.report.sections.tables import measures_table

RANDOM = np.random.default_rng(3)
LOG_ODDS = RANDOM.normal(size=(3, 200))
EVENT = RANDOM.logistic(size=200) < LOG_ODDS.mean(axis=0)
WEIGHTS = RANDOM.poisson(size=(3, 200))
TOY = Measure(
    name="mean_risk_again",
    label="Toy measure",
    ideal="the prevalence",
    digits=4,
    estimate=lambda event, log_odds, man: mean_loss(risk_from(log_odds), man),
    score=lambda batch, weights: np.vecdot(weights, batch.risk) / weights.sum(axis=1),
    by_group=True,
)


@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_a_batched_score_equals_the_estimate_on_repeated_rows(measure):
    expected = [
        measure.estimate(EVENT.repeat(times), log_odds.repeat(times), None).value
        for log_odds, times in zip(LOG_ODDS, WEIGHTS, strict=True)
    ]
    tolerance = 1e-3 if measure.name.startswith("calibration") else 1e-12  # batched fits stop early
    assert measure.score(Batch(EVENT, LOG_ODDS), WEIGHTS.astype(float)) == pytest.approx(expected, abs=tolerance)


def test_imputed_copies_are_pooled_on_each_measures_scale():
    pooled, copies = estimate_measures(EVENT, LOG_ODDS), [estimate_measures(EVENT, copy) for copy in LOG_ODDS]
    areas, ratios, briers = (
        np.array([copy[name].value for copy in copies]) for name in ("auc", "observed_to_expected", "brier")
    )
    assert pooled.auc.value == pytest.approx(risk_from(np.log(areas / (1 - areas)).mean()), abs=1e-12)
    assert pooled.observed_to_expected.value == pytest.approx(ratios.prod() ** (1 / 3), abs=1e-12)
    assert pooled.brier.value == pytest.approx(briers.mean(), abs=1e-12)


def test_measures_survive_pickling_and_refuse_an_unknown_name():
    measures = estimate_measures(EVENT, LOG_ODDS[0])
    assert pickle.loads(pickle.dumps(measures)).auc == measures["auc"]
    assert not hasattr(measures, "area")


def test_one_entry_reaches_every_study(monkeypatch, simulated, typed_model):
    monkeypatch.setitem(MEASURES, TOY.name, TOY)
    validated = prebiopsy.validate(simulated, typed_model, outcome="cspca", centre="site").models["typed"]
    performance = validated.assessment.performance
    assert performance.measures.mean_risk_again.value == pytest.approx(performance.mean_risk)
    assert measures_table(performance.measures).rows[-1][0] == "Toy measure"
    assert across_centres_table(validated.across_centres).rows[-1][0] == "Toy measure"

    options = {"outcome": "cspca", "repeats": 2, "bootstrap": 20}
    for result in (
        prebiopsy.develop(simulated, predictors="age,psa", **options),
        prebiopsy.update(simulated, typed_model, method="intercept", **options),
    ):
        # A fitted intercept makes the mean risk equal the prevalence.
        for measures in result.validation.measures.values():
            assert measures[TOY.name].value == pytest.approx(simulated.cspca.mean(), abs=0.01)
        table = validation_table(list(result.validation.schemes.items()), "10%", "men")
        assert "Toy measure" in [row[0] for row in table.rows]
        assert result.to_json().count(TOY.name) >= 3
