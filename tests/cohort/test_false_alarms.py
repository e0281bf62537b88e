"""Sound tables raise no question, while spoilt ones do.

PREBIOPSY_SOUND_TABLES sets the number of sound tables, and a tenth as many are spoilt in each way.
"""

import os

import numpy as np
import pandas as pd
import pytest
from asking import questions_in
from cohort.sound_tables import sound_men, sound_table

import prebiopsy

TABLES = int(os.environ.get("PREBIOPSY_SOUND_TABLES", 100))


def refusal_of(table):
    """Any refusal counts, whether or not it offers an answer."""
    try:
        if "Prostate volume" in table:
            prebiopsy.validate(table, "pooled_mri", outcome="ISUP")
        else:
            prebiopsy.develop(table, outcome="ISUP", predictors="age,psa", repeats=1, bootstrap=0)
    except prebiopsy.InputError as error:
        return error
    return None


def test_sound_tables_raise_no_question():
    refusals = [str(error) for table in map(sound_table, range(TABLES)) if (error := refusal_of(table))]
    print(f"{len(refusals)} of {TABLES} sound tables were asked about: {refusals}")
    assert len(refusals) <= 0.01 * TABLES


def four_pasted(men, random):
    return pd.concat([men, men[:4]])


def doubled(men, random):
    return pd.concat([men, men])


def lesion_rows(men, random):
    return pd.concat([men, men[men["PI-RADS"] >= 3].sample(frac=0.3, random_state=random).assign(**{"PI-RADS": 3})])


def unbiopsied(men, random):
    others = sound_men(random, 20).assign(**{"PI-RADS": 2, "ISUP": 0})
    return pd.concat([men.assign(**{"Biopsy route": "transperineal"}), others])


def negatives_unscored(men, random):
    """Only suspicious lesions are scored. The 30 men without one have a third of the cancers."""
    others = sound_men(random, 30).drop(columns="PI-RADS")
    suspicious = men[men["PI-RADS"] >= 3]
    others["ISUP"] = random.choice(suspicious["ISUP"], 30) * (random.random(30) < 1 / 3)
    return pd.concat([suspicious, others])


COPIES, LESIONS = ("matching_rows", "copies"), ("matching_rows", "lesions")


@pytest.mark.parametrize(
    ("spoil", "usual_rounding", "answer", "power"),
    [
        (four_pasted, True, COPIES, 0.9),
        (four_pasted, False, COPIES, 0.3),  # coarse values make as many strangers alike
        (doubled, False, COPIES, 0.99),
        (lesion_rows, False, LESIONS, 0.9),
        (negatives_unscored, False, ("recode", "no lesion"), 0.9),
        (unbiopsied, False, ("no_biopsy", ("Biopsy route=blank",)), 0.99),
    ],
)
def test_spoilt_tables_of_400_men_are_asked_about(spoil, usual_rounding, answer, power):
    caught = []
    for seed in range(TABLES // 10):
        random = np.random.default_rng([3, seed])
        men = sound_men(random, 400, usual_rounding=usual_rounding)
        error = refusal_of(spoil(men, random).sample(frac=1, random_state=random))
        settings = [question.answers[0].setting for question in questions_in(error)] if error else []
        caught.append(answer in [(setting.option, setting.value) for setting in settings])
    print(f"{spoil.__name__}, {usual_rounding=}: {sum(caught)} of {len(caught)} were caught")
    assert np.mean(caught) >= power
