import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import prebiopsy
from prebiopsy.clinical.variables import Variable
from prebiopsy.evaluation import group_tests
from prebiopsy.evaluation.baseline import characteristic
from prebiopsy.evaluation.mann_whitney import mann_whitney_p
from prebiopsy.report.sections.tables import table_one
from prebiopsy.wording import NONE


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


@pytest.mark.parametrize(("known", "is_shown"), [(1, False), (4, False), (5, True)])
def test_no_table_gives_away_the_values_of_a_few_men(known, is_shown):
    random, man = np.random.default_rng(1), np.arange(60)
    men = pd.DataFrame({"patient_id": man, "age": 50 + man // 2, "psa": random.uniform(3, 12, 60), "cspca": man % 2})
    men["volume"] = np.where((man < 20) | (man >= 60 - known), 30.0 + man, np.nan)
    result = prebiopsy.validate(
        pd.concat([men.assign(lesion=1), men.assign(lesion=2)], ignore_index=True),
        outcome="cspca",
        model="pbcg_extended_2022",
        include="age>=60",
    ).to_dict()["models"]["pbcg_extended_2022"]
    for table in ("table_1", "against_excluded"):
        labels = [row["label"] for row in result[table]]
        assert "Age (years)" in labels
        assert ("Prostate volume (mL)" in labels) == is_shown


def test_table_one_keeps_a_variable_that_one_outcome_lacks(simulated):
    benign = simulated.cspca == 0
    men = simulated.assign(phi=simulated.x1.where(benign), route=simulated.rare.where(benign))
    result = prebiopsy.develop(men, outcome="cspca", predictors="age", describe="phi,route", repeats=0, bootstrap=0)
    rows = {row[0].lower().partition(":")[0]: row for row in table_one(result.assessment, "cancer")[0].rows}
    for _, everyone, without, with_outcome, missing, p, test in (rows["phi"], rows["route"]):
        assert everyone == without
        assert (with_outcome, missing, p, test) == (NONE, str(simulated.cspca.sum()), NONE, NONE)


def test_the_only_man_with_the_outcome_keeps_his_value_to_himself():
    values, man = np.array([9.0, 9.0, 1, 2, 3, 4, 5]), np.array([0, 0, 1, 2, 3, 4, 5])
    row = characteristic(Variable("x", "x"), values, man == 0, man)
    assert row.quartiles[0] == (2.5, 4, 7) and np.isnan(row.quartiles[1:]).all() and np.isnan(row.p)
    assert np.isnan(row.mean_and_sd[1:]).all()
