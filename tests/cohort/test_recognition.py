"""A model recognises the men that it was fitted on, and nobody else."""

import base64

import numpy as np
import pytest

import prebiopsy
from prebiopsy.cohort.cohort import read_biopsy_cohort
from prebiopsy.cohort.criteria import Criteria
from prebiopsy.cohort.opening import open_source
from prebiopsy.cohort.options import OutcomeOptions
from prebiopsy.cohort.recognition import fitted_on
from prebiopsy.cohort.structure.building import structure_of

GRADE = "ISUP grade group"


def developed(men, predictors="age,psa,volume"):
    return prebiopsy.develop(men, outcome=GRADE, predictors=predictors, repeats=0, bootstrap=0).model


def overlap(model, men):
    options = OutcomeOptions(outcome=GRADE)
    structure = structure_of(open_source(men, options), options)
    cohort = read_biopsy_cohort(structure, "man", options, Criteria(), presumed=None, models=[model])
    return fitted_on(model, cohort, np.ones(len(men), bool))


@pytest.fixture(scope="module")
def men():
    return prebiopsy.simulated_cohort(3000, seed=1)


@pytest.mark.parametrize("size", [40, 200, 3000])
def test_the_same_men_in_another_order(men, size):
    found = overlap(developed(men[:size]), men[:size].sample(frac=1, random_state=0))
    assert (found.men, found.whom) == (size, "these men")


def test_a_part_of_them_and_a_table_that_has_grown(men):
    model = developed(men[:1000])
    assert overlap(model, men[:300]).men == pytest.approx(300, abs=100)  # three standard errors
    grown = overlap(model, men[:2500])
    assert grown.men == pytest.approx(1000, abs=300) and grown.whom == "some of these men"


@pytest.mark.parametrize("columns", [["Age", "PSA (ng/mL)", "Prostate volume (mL)"], ["Age", "PSA (ng/mL)"]])
def test_strangers_from_the_same_population_are_not_taken_for_them(men, columns):
    model = developed(men[[*columns, GRADE]], "age,psa")
    strangers = [prebiopsy.simulated_cohort(size, seed) for seed, size in enumerate([30, 300, 3000, 30_000] * 4, 2)]
    assert [overlap(model, each) for each in strangers] == [None] * 16


def test_it_holds_far_too_little_to_recover_a_man_and_nothing_of_the_outcome(men):
    (sketch,) = developed(men[:200]).fitted_on
    assert len(base64.b64decode(sketch.counters)) <= 200 / 4
    assert developed(men[:200].assign(**{GRADE: men[GRADE][200:400].to_numpy()})).fitted_on == (sketch,)


def test_an_update_remembers_its_parents_men_too(men):
    result = prebiopsy.update(
        men[1000:1500], developed(men[:500]), outcome=GRADE, method="slope", repeats=0, bootstrap=0
    )
    assert overlap(result.model, men[:500]).men == overlap(result.model, men[1000:1500]).men == 500
    assert overlap(result.model, men[2000:]) is None
