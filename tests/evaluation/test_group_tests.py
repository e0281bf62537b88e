import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from prebiopsy.evaluation import group_tests
from prebiopsy.evaluation.mann_whitney import mann_whitney_p


@pytest.mark.parametrize("size", [3, 4, 5, 6, 8, 9, 11, 12, 13, 40, 300, 4990])
@pytest.mark.parametrize("decimals", [0, 6])
def test_p_values_equal_scipy(size, decimals):
    random = np.random.default_rng(size)
    first, second = random.normal(60, 8, size).round(decimals), random.gamma(40, 1.5, size + 7).round(decimals)
    for values in (first, second):  # SciPy only approximates the normal scores
        assert group_tests.shapiro_wilk_p(values) == pytest.approx(stats.shapiro(values).pvalue, rel=1e-4)
    assert group_tests.welch_p(first, second) == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue)
    values = np.r_[first, second]
    assert mann_whitney_p(values, np.arange(len(values)) < size) == pytest.approx(
        stats.mannwhitneyu(first, second).pvalue
    )
    table = random.integers(1, size + 2, (2, 2))
    assert group_tests.fisher_p(table) == pytest.approx(stats.fisher_exact(table).pvalue)
    assert group_tests.chi_square_p(table) == pytest.approx(stats.chi2_contingency(table, correction=False).pvalue)


def test_a_default_development_does_not_import_scipy_stats(tmp_path):
    code = (
        "import sys, prebiopsy; men = prebiopsy.simulated_cohort()[:150];"
        " prebiopsy.save(prebiopsy.develop(men, outcome='ISUP grade group', repeats=2, bootstrap=5), sys.argv[1]);"
        " print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "out"], capture_output=True, text=True, check=True)
    assert "scipy.stats" not in done.stdout.split()
