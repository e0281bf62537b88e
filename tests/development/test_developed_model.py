"""The threshold that a developed model suggests, by hand."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import logit

from prebiopsy.development.developed_model import learnt_threshold
from prebiopsy.resampling.procedure import ThresholdRule

RISKS = np.array([0.02, 0.04569, 0.06, 0.1, 0.2378, 0.5, 0.8])
CANCER = np.array([0, 1, 0, 0, 1, 1, 1], bool)


@pytest.mark.parametrize(
    ("rule", "threshold"),
    [
        (ThresholdRule("sensitivity", 1.0), 0.0456),
        (ThresholdRule("sensitivity", 0.75), 0.237),
        (ThresholdRule("fixed", 0.12345), 0.12345),
    ],
)
def test_a_learnt_threshold_is_rounded_down_so_that_the_man_at_the_cut_is_biopsied(rule, threshold):
    fit = SimpleNamespace(log_odds=logit(RISKS), threshold_log_odds=None)
    assert learnt_threshold(rule, fit, CANCER) == threshold


def test_held_out_scores_take_the_place_of_the_training_rows_own():
    fit = SimpleNamespace(log_odds=np.where(CANCER, 9.0, -9.0), threshold_log_odds=logit(RISKS))
    assert learnt_threshold(ThresholdRule("sensitivity", 1.0), fit, CANCER) == 0.0456
