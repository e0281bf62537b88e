import numpy as np
import pytest

from prebiopsy.evaluation.repeated import mean_roc


def test_the_mean_roc_curve_has_the_mean_area_of_the_folds():
    """The folds' AUCs are 1 and 3/4. Pooled, the second fold's higher scores would give 11/16."""
    event, fold = np.array([0, 0, 1, 1, 0, 1, 0, 1], bool), np.repeat([[0.0, 1.0]], 4, axis=1)
    curve = mean_roc(event, np.arange(8.0)[None], fold)
    assert np.trapezoid(curve.sensitivity, curve.specificity) == pytest.approx(7 / 8, abs=1e-3)
