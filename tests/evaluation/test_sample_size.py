import numpy as np
import pytest

from prebiopsy.evaluation.sample_size import USUAL_WIDTHS, riley_minimum, validation_minimum


def test_riley_equals_pmsampsize():
    size = riley_minimum(24, 0.174, 0.288)
    assert (size.for_shrinkage, size.for_optimism, size.for_overall_risk) == (623, 662, 221)


def test_the_sample_size_equals_pmvalsampsize():
    """pmvalsampsize(type="b", prevalence=0.3, cstatistic=0.8, lpnormal=(-1.1, 1.3)), which rounds errors to 1e-4."""
    log_odds = np.random.default_rng(1).normal(-1.1, 1.3, 400_000)
    men = validation_minimum(0.3, 0.8, log_odds, USUAL_WIDTHS).men
    assert men == pytest.approx({"auc": 360, "observed_to_expected": 898, "calibration_slope": 2299}, rel=0.005)
