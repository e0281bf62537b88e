import numpy as np

from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.evaluation.markers import Marker, compare_with_marker
from prebiopsy.evaluation.thresholds import ConfusionMatrix


def test_a_low_free_psa_share_is_the_suspicious_one():
    share = np.concatenate([np.arange(1.0, 21), np.arange(11.0, 31)])
    event = np.arange(40) < 20
    found = compare_with_marker(
        event, -share, Marker("percent_free_psa", VARIABLES["percent_free_psa"].label, share, True)
    )
    assert found.at_sensitivity == ConfusionMatrix(
        19, true_positive=19, false_positive=9, true_negative=11, false_negative=1
    )
    assert found.auc.value == 1 - 50 / 400
