"""Tables with a row for each lesion."""

import pandas as pd
import pytest

import prebiopsy

OUTCOME = "ISUP grade group"


@pytest.fixture
def lesions():
    """Twenty men have their only significant cancer in a second lesion of lower PI-RADS. Also the men with one."""
    men = prebiopsy.simulated_cohort(300)
    second = men[(men["PI-RADS"] > 3) & (men[OUTCOME] < 2)][:20].assign(**{"PI-RADS": 3, OUTCOME: 3})
    by_hand = men.copy()
    by_hand.loc[second.index, OUTCOME] = 3
    return pd.concat([men, second], ignore_index=True), by_hand


def test_a_model_of_men_is_judged_against_a_cancer_in_a_lesser_lesion(lesions):
    found, expected = (prebiopsy.validate(table, "warsaw_2025", outcome=OUTCOME).to_dict() for table in lesions)
    for key in ("n", "events", "auc", "thresholds"):
        assert found["models"]["warsaw_2025"][key] == expected["models"]["warsaw_2025"][key]
    assert found["comparison"]["events"] == (lesions[1][OUTCOME] >= 2).sum()


def test_a_model_of_lesions_keeps_each_rows_own_result(lesions):
    table, _ = lesions
    model = prebiopsy.develop(table, predictors="age,pirads>3", outcome=OUTCOME, repeats=0, bootstrap=0).model
    assert prebiopsy.validate(table, model, outcome=OUTCOME).to_dict()["models"][model.id]["events"] == sum(
        table[OUTCOME] >= 2
    )
    with pytest.raises(prebiopsy.InputError, match="separate runs"):
        prebiopsy.validate(table, [model, "warsaw_2025"], outcome=OUTCOME)
