import numpy as np
import pandas as pd
import pytest

import prebiopsy
from prebiopsy.clinical.variables import Variable
from prebiopsy.evaluation.baseline import characteristic
from prebiopsy.evaluation.estimate import proportion
from prebiopsy.report.sections.tables import table_one
from prebiopsy.wording import NONE


def test_table_one_equals_r(simulated, r):
    def test_of(name, kind="number", rows=None):
        men = simulated[:rows]
        values, event = men[name].to_numpy(float), men.cspca.to_numpy() == 1
        return characteristic(Variable(name, name, kind), values, event, np.arange(len(men)))

    found = {
        "welch": test_of("x1"),
        "mann_whitney": test_of("psa"),
        "chi_square": test_of("pirads", "pirads"),
        "fisher": test_of("rare", "yes_no"),
        "fisher_four_levels": test_of("pirads", "pirads", 40),
    }
    assert [row.test for row in found.values()] == ["Welch's t", "Mann–Whitney", "chi-square", "Fisher", "Fisher"]
    assert {name: row.p for name, row in found.items()} == pytest.approx(
        {name: r["baseline"][name] for name in found}, rel=1e-7
    )
    assert found["welch"].shapiro_p == pytest.approx(r["baseline"]["shapiro"], rel=1e-5)
    assert [proportion(5, 28).low, proportion(5, 28).high] == pytest.approx(r["baseline"]["wilson"])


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
