"""Layouts and codings that would otherwise give a wrong risk without a sign of it."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import prebiopsy
from prebiopsy.tables.reading import read_table


@pytest.fixture
def scored(tmp_path):
    def scored(text, model="pbcg_extended_2022", **options):
        (tmp_path / "men.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return answers(tmp_path / "men.csv", model, **options)

    return scored


def answers(path, model, **options):
    """Each row's risk, or its status where it has none."""
    table = prebiopsy.score(path, model, **options).table
    return [risk if status == "ok" else status for risk, status in table.iloc[:, -3:-1].to_numpy()]


def risk(model="pbcg_extended_2022", **values):
    return pytest.approx(prebiopsy.predict(model, age=65, psa=6, **values)[model].risk)


@pytest.mark.parametrize(
    ("header", "normal", "abnormal"),
    [
        ("DRE (normal)", "yes", "no"),
        ("DRE (normal?)", 1, 0),
        ("DRE (1=normal)", 1, 0),
        ("DRE (normal=1)", 1, 0),
        ("DRE (1=abnormal)", 0, 1),
        ("DRE (0=yes)", 1, 0),
        ("DRE (9=unknown)", 0, 1),
        ("DRE 0=abnormal 1=normal", 1, 0),
        ("DRE_abn", 0, 1),
        ("DRE", "-", "+"),
        ("DRE", "NAD", "Abn"),
        ('DRE / years,ng/mL,"0=abnormal, 1=normal"', 1, 0),
    ],
)
def test_the_dre_is_never_read_backwards(scored, header, normal, abnormal):
    assert scored(f"Age,PSA,{header} / 65,6,{normal} / 65,6,{abnormal}") == [risk(dre="no"), risk(dre="yes")]


def test_a_chosen_header_can_be_reversed_too(scored):
    assert scored("Age,PSA,Rectal exam normal / 65,6,yes", column={"dre": "Rectal exam normal"}) == [risk(dre="no")]


def test_a_code_outside_the_stated_coding_is_refused(scored):
    assert scored("Age,PSA,DRE (1=normal; 2=abnormal) / 65,6,0 / 65,6,2") == ["invalid", risk(dre="yes")]


def test_missing_value_codes(scored):
    assert scored("Age,PSA,Volume (999=unknown) / 65,6,999 / 65,6,40") == [risk(), risk(volume=40)]
    assert scored("Age,PSA,Volume / 65,6,999 / 65,6,40") == ["invalid", risk(volume=40)]
    assert scored("Age,PSA,Volume / 65,999 ng/mL,40") == ["ineligible"]


def test_a_recurring_code_never_enters_a_fit(simulated):
    options = {"outcome": "cspca", "predictors": "age,x1", "repeats": 0, "bootstrap": 0}
    coded, blank = (simulated.assign(x1=simulated.x1.mask(simulated.index % 25 == 0, code)) for code in (-99, np.nan))
    with pytest.raises(prebiopsy.InputError, match=r'"-99" looks like a code for a missing value \(11 men'):
        prebiopsy.develop(coded, **options)
    result = prebiopsy.develop(coded, recode={"x1:-99": "unknown"}, **options)
    assert result.model.equation == prebiopsy.develop(blank, **options).model.equation


WARSAW = {"model": "warsaw_2025", "assume": {"five_ari": "no", "pz": "yes"}}
WORST = {"model": "warsaw_2025", "volume": 40, "pirads": 5, "five_ari": "no", "pz": "yes"}


@pytest.mark.parametrize("headers", ["PIRADS,PIRADS second lesion", "PIRADS 1,PIRADS 2", "Lesion 1 PI-RADS,L2 PI-RADS"])
def test_a_column_per_lesion(scored, headers):
    assert scored(f"Age,PSA,PV,{headers} / 65,6,40,3,5 / 65,6,40,5,", **WARSAW) == [risk(**WORST)] * 2


def test_a_row_per_lesion(scored):
    assert scored("ID,Age,PSA,PV,PIRADS / 1,65,6,40,3 / 1,65,6,40,5", **WARSAW) == [risk(**WORST)] * 2
    assert scored("ID,Age,PSA,PV,PIRADS / 1,65,6,40,3 / ,,,,5", bare_rows="as_above", **WARSAW) == [risk(**WORST)] * 2
    assert "invalid" not in scored("ID,Age,PSA,PV,PIRADS / 1,63,5,40,3 / 1,65,6,40,5 / 2,65,6,40,3", **WARSAW)


def test_merged_cells_and_errors_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["MRN", "Age", "PSA", "PV", "PIRADS"], [1, 65, 6, 40, 3], [None] * 4 + [5], [2, 65, 6, "#DIV/0!", 4]):
        book.active.append(row)
    for column in "ABCD":
        book.active.merge_cells(f"{column}2:{column}3")
    book.save(tmp_path / "men.xlsx")
    assert answers(tmp_path / "men.xlsx", **WARSAW) == [risk(**WORST), risk(**WORST), "invalid"]
    assert read_table(tmp_path / "men.xlsx").texts("PV")[-1] == "#DIV/0!"


def test_group_names_tell_the_lesion_from_the_prostate(scored):
    text = ",,,Prostate,Index lesion, / ID,Age,PSA,Size (cc),Volume (cc),PI-RADS / 1,65,6,40,2.5,5"
    assert scored(text, **WARSAW) == [risk(**WORST)]


def test_rows_that_are_no_men(scored):
    assert scored("ID,Age,PSA / 1,65,6 / ID,Age,PSA / 2,65,6 / Mean,65,6 / Total:,65,6") == [
        risk(),
        "skipped",
        risk(),
        "skipped",
        "skipped",
    ]
    assert scored("ID,Age,PSA,Note / A1,unknown,pending,G / 2,65,6,") == ["missing", risk()]


@pytest.mark.parametrize("second", ["ID,Age,PSA,DRE / 3,60,4,normal", "ID,PSA,Age / 3,20,60"])
def test_two_different_tables_are_refused(scored, second):
    with pytest.raises(prebiopsy.InputError, match="different headers in rows 1 and 4"):
        scored(f"ID,Age,PSA / 1,65,6 / 2,66,7 / {second}")


@pytest.mark.parametrize("header", ["Hospital number", "Study ID", "record_id", "Case no", "Patient name"])
def test_identifiers_keep_a_man_together(simulated, header):
    table = pd.concat([simulated.assign(**{header: simulated.index})] * 2)
    result = prebiopsy.develop(
        table, outcome="cspca", predictors="age", per="lesion", matching_rows="lesions", repeats=0, bootstrap=0
    )
    assert np.bincount(result.fit.regression.procedure.patient).tolist() == [2] * 260


def test_a_stray_name_reaches_no_result(simulated):
    simulated.loc[3, "site"] = "Kowalski"
    options = {"outcome": "cspca", "repeats": 0, "bootstrap": 0}
    assert "Kowalski" not in prebiopsy.develop(simulated, predictors="age", centre="site", **options).to_json()
    with pytest.raises(prebiopsy.InputError, match="only this man"):
        prebiopsy.develop(simulated, predictors="age,site", penalty="firth", **options)


def test_a_column_of_cases_and_controls_is_no_identifier(simulated):
    table = simulated.rename(columns={"cspca": "case"})
    result = prebiopsy.develop(table, outcome="case", predictors="age", repeats=2, bootstrap=0, jobs=-1)
    assert result.fit.regression.procedure.patient.tolist() == [*range(260)]


def test_too_few_men_names_the_cells_that_were_refused(simulated):
    with pytest.raises(prebiopsy.InputError, match=r'"psa": "<5" is a limit.*260 men, rows 1, 2'):
        prebiopsy.develop(simulated.assign(psa="<5"), outcome="cspca", predictors="age,psa")
