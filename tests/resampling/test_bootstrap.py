import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from prebiopsy.evaluation.performance import evaluate
from prebiopsy.resampling.bootstrap import bootstrap
from prebiopsy.resampling.procedure import Predictions, Resampler, ThresholdRule


def test_optimism_and_out_of_bag_equal_a_plain_loop():
    random, calls = np.random.default_rng(2), []
    event, marker = random.random(103) < 0.4, random.normal(size=103)

    class Overfitter:
        choices, cells_per_fit = (), 103

        def fit(self, weights, _):
            log_odds = marker + (event - 0.5) * np.sqrt(weights)
            calls.append((weights, log_odds))
            return Predictions(log_odds, np.ones(len(weights), bool), np.empty((len(weights), 0), bool))

    resampler = Resampler(Overfitter(), event, np.arange(103), ThresholdRule("fixed", 0.3), seed=1)
    apparent = marker + event - 0.5
    found = bootstrap(resampler, 6, apparent, evaluate(event, apparent, 0.3, np.arange(103)), out_of_bag=True)
    own, whole, unseen = np.mean(
        [
            [roc_auc_score(event, log_odds, sample_weight=rows) for rows in (weights, None, weights == 0)]
            for weights, log_odds in zip(*calls[0], strict=True)
        ],
        axis=0,
    )
    assert found.corrected.measures.auc.value == pytest.approx(roc_auc_score(event, apparent) - (own - whole))
    assert found.out_of_bag.measures.auc.value == pytest.approx(unseen)
