"""Structures and views of tables that are small enough to work out by hand."""

import io

import numpy as np
import pandas as pd
import pytest

from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.cohort.opening import open_source
from prebiopsy.cohort.options import TableOptions
from prebiopsy.cohort.structure.building import structure_of
from prebiopsy.cohort.structure.view import view_of


def structure(text, **options):
    options = TableOptions.parse(options)
    table = pd.read_csv(io.StringIO(text.replace(" / ", "\n")), dtype=str)
    return structure_of(open_source(table, options), options)


def values(built, name, unit="man"):
    variable = VARIABLES[name]
    return view_of(built, unit).column(variable, built.variable_reader().read(variable)).values.tolist()


@pytest.mark.parametrize(
    ("text", "together"),
    [
        ("Patient,Age,PSA,PI-RADS / A,60,5,3 / A,,,4 / B,60,5,3", [[0, 1], [2]]),
        ("Patient,Age,PSA,PI-RADS / A,60,5,3 / A,61,7,4 / A,,7,5", [[0], [1, 2]]),
        ("Patient,MRI date,PSA,PI-RADS / A,2020-01-05,5,3 / A,2020-01-06,5,4", [[0], [1]]),
        ("Patient,MRI date,PSA,PI-RADS / A,2020-01-05,5,3 / A,2021-01-05,6,4 / A,,6,5", [[0], [1, 2]]),
        ("Patient,Biopsy date,PSA,PI-RADS / A,2020-12-20,5,3 / A,2021-03-10,5,4 / A,2021-07-01,5,4", [[0, 1], [2]]),
        ("Patient,Visit,PSA,PI-RADS / A,1,5,3 / A,2,5,3 / a ,2,5,4", [[0], [1, 2]]),
    ],
)
def test_examinations(text, together):
    examination = structure(text).examination
    assert sorted(np.flatnonzero(examination == each).tolist() for each in set(examination)) == together


def test_a_row_that_fits_two_examinations_is_asked_about():
    (question,) = structure("Patient,Age,PSA,PI-RADS / A,60,5,3 / A,61,7,4 / A,,,5").questions
    assert "(row 3)" in question.cause


@pytest.mark.parametrize(
    ("scores", "counted"), [("2 5", 5), ("2 3 5", 3), ("5 2 4 3", 4), ("2 2 5", 2), ("2 5 4 unknown unknown", 4)]
)
def test_the_median_reader_counts(scores, counted):
    rows = " / ".join(f"A,R{reader},60,5,{score}" for reader, score in enumerate(scores.split()))
    assert values(structure(f"Patient,Reader,Age,PSA,PI-RADS / {rows}"), "pirads") == [counted]


def test_a_reader_is_ranked_by_his_highest_lesion():
    text = "Patient,Reader,Lesion,PSA,PI-RADS / A,x,1,5,2 / A,x,2,5,5 / A,y,1,5,3 / A,y,2,5,2 / A,z,1,5,4 / A,z,2,5,3"
    assert values(structure(text), "pirads") == [4]
    assert sorted(values(structure(text), "pirads", "lesion")) == [3, 3]


@pytest.mark.parametrize(("lesser", "zone"), [(3, 1), (2, 0)])
def test_only_a_suspicious_lesion_makes_the_zone_peripheral(lesser, zone):
    built = structure(f"Patient,PSA,PI-RADS,Zone / A,5,4,TZ / A,5,{lesser},PZ")
    assert values(built, "peripheral_zone") == [zone]


def test_a_trait_holds_for_the_man_and_a_measurement_for_its_examination():
    text = "Patient,PSA,Volume,Family history,PI-RADS / A,5,40,yes,3 / A,5,,,4 / A,8,,,3"
    assert values(structure(text), "family_history_first_degree") == [1, 1]
    assert values(structure(text), "prostate_volume") == pytest.approx([40, np.nan], nan_ok=True)
    assert values(structure(text, level={"Volume": "man"}), "prostate_volume") == [40, 40]


def test_an_assumption_yields_to_what_another_row_records():
    built = structure("Patient,PSA,PI-RADS / A,5,2 / A,5, / B,5,", assume={"pirads": 4})
    assert values(built, "pirads") == [2, 4]
