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
    model = prebiopsy.develop(
        table, predictors="age,pirads>3", outcome=OUTCOME, per="lesion", repeats=0, bootstrap=0
    ).model
    assert prebiopsy.validate(table, model, outcome=OUTCOME).to_dict()["models"][model.id]["events"] == sum(
        table[OUTCOME] >= 2
    )


@pytest.mark.parametrize("model", ["pooled_mri", "pbcg_extended_2022", "warsaw_2025"])
def test_a_model_of_men_counts_a_man_once_however_many_lesions_he_has(model):
    """Only men with cancer get further lesions here, so counting rows would make every risk look too low."""
    men = prebiopsy.simulated_cohort(300)
    with_cancer = men[men[OUTCOME] >= 2]
    lesser = with_cancer[with_cancer["PI-RADS"] > 3].assign(**{"PI-RADS": 3, OUTCOME: 0})
    table = pd.concat([lesser, men, with_cancer.assign(**{OUTCOME: 0})], ignore_index=True)
    found, expected = (prebiopsy.validate(each, model, outcome=OUTCOME).to_dict() for each in (table, men))
    for key in ("n", "events", "auc", "observed_to_expected", "calibration_slope"):
        assert found["models"][model][key] == pytest.approx(expected["models"][model][key])
    assert "efused cell" not in prebiopsy.summary(prebiopsy.validate(table, model, outcome=OUTCOME))
    quick = {"outcome": OUTCOME, "method": "intercept", "repeats": 0, "bootstrap": 0}
    found, expected = (prebiopsy.update(each, model, **quick).log_odds for each in (table, men))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("second", "zone"), [(3, "yes"), (2, "no")])
def test_a_mans_peripheral_lesion_counts_in_whichever_row_it_stands(second, zone):
    man = {"age": 65, "psa": 6, "prostate_volume": 45, "five_ari": "no"}
    rows = pd.DataFrame(man | {"patient": "A", "pirads": [4, second], "peripheral_zone": ["no", "yes"]})
    expected = prebiopsy.predict("warsaw_2025", man, pirads=4, peripheral_zone=zone).lead.risk
    assert prebiopsy.score(rows, "warsaw_2025").table["warsaw_2025.risk_gg2_plus"][0] == pytest.approx(expected)
