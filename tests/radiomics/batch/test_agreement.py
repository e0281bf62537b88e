import json
from pathlib import Path

import numpy as np
import pytest

from prebiopsy.radiomics.batch.agreement import agreement

PSYCH = json.loads((Path(__file__).parents[2] / "reference" / "icc.json").read_text())


@pytest.mark.parametrize("case", PSYCH, ids=lambda case: "x".join(map(str, np.shape(case["readings"]))))
def test_icc_and_interval_equal_psych(case):
    found = agreement(*np.transpose(case["readings"])[:, :, None])
    assert [*found.icc, *found.low, *found.high] == pytest.approx([case["icc"], case["low"], case["high"]], abs=1e-6)


def test_icc_equals_pingouin():
    """pingouin 0.7.0: intraclass_corr(data, targets, raters, ratings), the row ICC(A,1)."""
    first = np.array([[9, 6, 8, 7, 10, 6, 3, 12]] * 3 + [[5] * 8], float).T
    second = np.array([[8, 5.5, 9, 6, 10.5, 4, 3.5, 11], [2, 1, 4, 1, 5, 2, 6, 3], first[:, 0], first[:, 3]]).T
    found = agreement(first, second)
    expected = [
        [0.93150685, 0.72207918, 0.98564021],
        [-0.03688761, -0.20460859, 0.3902399],
        [1] * 3,
        [np.nan] * 3,
    ]
    np.testing.assert_allclose(np.transpose([found.icc, found.low, found.high]), expected, atol=1e-7)
