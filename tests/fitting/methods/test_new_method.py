"""A method is one class and one entry in the registry."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

import prebiopsy
from prebiopsy.evaluation.sample_size import riley_minimum_from_fit
from prebiopsy.fitting.comparison import Comparator
from prebiopsy.fitting.method import Fit, Method
from prebiopsy.fitting.methods import METHODS
from prebiopsy.model.equations import Logistic
from prebiopsy.regression.logistic import row_deviance
from prebiopsy.resampling.procedure import Predictions


@dataclass(frozen=True)
class TwoRates:
    """The log odds among the men with and without a yes/no predictor."""

    has_it: np.ndarray
    event: np.ndarray
    choices = ()
    cells_per_fit = 1000

    def log_odds_among(self, men, weights):
        return np.log((weights @ (men & self.event)) / (weights @ (men & ~self.event)))[:, None]

    def fit(self, weights, random):
        with_it, without = (self.log_odds_among(men, weights) for men in (self.has_it, ~self.has_it))
        count = len(weights)
        return Predictions(np.where(self.has_it, with_it, without), np.ones(count, bool), np.zeros((count, 0), bool))


class Counting(Method):
    def fit(self, data, options, workers):
        (predictor,), candidates = data.candidates.predictors, data.candidates
        procedure = TwoRates(predictor.terms[0].column(candidates.values, candidates.variables) == 1, data.event)
        log_odds = procedure.fit(np.ones((1, len(data.event))), None).log_odds[0]
        without, with_it = log_odds[~procedure.has_it][0], log_odds[procedure.has_it][0]
        term = predictor.terms[0].model_copy(update={"coefficient": with_it - without})
        deviance = row_deviance(log_odds, data.event).sum()
        return Fit(
            kind="table of two rates",
            equation=Logistic(intercept=without, terms=(term,)),
            log_odds=log_odds,
            kept=(predictor.name,),
            whole_procedure=Comparator(name=self.name, label=self.label, procedure=procedure, account="We counted."),
            sample_size=riley_minimum_from_fit(1, data.men, data.event, deviance),
        )


def test_a_new_method_is_fitted_validated_reported_and_saved(monkeypatch, run, simulated, tmp_path):
    monkeypatch.setitem(METHODS, "counting", Counting(name="counting", label="Counting"))
    simulated.to_csv(tmp_path / "men.csv", index=False)
    options = ["--outcome", "cspca", "--predictors", "pirads>3", "--repeats", 2, "--bootstrap", 20]
    assert run("develop", tmp_path / "men.csv", "--method", "counting", *options, "--out", tmp_path / "out").status == 0

    model = prebiopsy.load_model(tmp_path / "out/model.json")
    rate = simulated.cspca[simulated.pirads > 3].mean()
    assert prebiopsy.predict(model, pirads=4)[model.id].risk == pytest.approx(rate)
    assert json.loads((tmp_path / "out/results.json").read_text())["cross_validation"]["auc"]["value"] > 0.55
    assert "We counted." in (tmp_path / "out/report.html").read_text(encoding="utf-8")
