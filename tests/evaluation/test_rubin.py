import numpy as np
import pytest
from scipy import stats

from prebiopsy.evaluation.rubin import rubins_rules


def test_rubins_rules_equal_a_hand_calculation():
    """Between copies (1 + 1/3) × 1, in all 2/3 + 4/3 = 2, so two thirds of the information are missing."""
    pooled = rubins_rules(np.array([1.0, 2, 3]), np.full(3, 2 / 3), residual_degrees=9)
    large_sample, observed = 2 / (2 / 3) ** 2, 10 / 12 * 9 / 3
    t = stats.t(large_sample * observed / (large_sample + observed), loc=2, scale=np.sqrt(2))
    assert (pooled.estimate.low, pooled.estimate.high) == pytest.approx(t.interval(0.95))
    assert pooled.p == pytest.approx(2 * t.cdf(0))
