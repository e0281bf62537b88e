import numpy as np
import pytest

from prebiopsy.resampling.scoring import rate_scores


def test_rates_count_each_row_by_its_weight():
    """One row of each kind: 1 true positive, 2 false negatives, 3 false positives and 4 true negatives."""
    event, biopsied = np.array([True, True, False, False]), np.array([[True, False, True, False]])
    rates = rate_scores(event, biopsied, np.array([[1.0, 2, 3, 4]]))
    expected = {"sensitivity": 1 / 3, "specificity": 4 / 7, "ppv": 1 / 4, "npv": 4 / 6, "accuracy": 5 / 10}
    assert {name: rate.item() for name, rate in rates.items()} == pytest.approx(expected)
