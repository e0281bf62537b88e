"""How far risks move under redrawn outlines, by hand."""

import numpy as np
import pytest

from prebiopsy.development.redrawn_risks import RedrawnRisks


def test_a_risk_at_the_threshold_counts_as_above_it():
    redrawn = np.array([[0.25, 0.5], [0.25, 0.125], [0.125, 0.25]])
    moved = RedrawnRisks(risk=np.array([0.5, 0.25, 0.125]), redrawn=redrawn, threshold=0.25)
    assert moved.crosses.tolist() == [[False, False], [False, True], [False, True]]
    assert (moved.lesions_crossing, moved.share_crossing) == (2, pytest.approx(1 / 3))
    # The six changes are 0, 0, 0, 1/8, 1/8 and 1/4.
    assert (moved.median_change, moved.change_95th_centile) == pytest.approx((1 / 16, 1 / 8 + 0.75 / 8))
