"""The account from rows to men, on simulated tables whose counts are known by construction."""

import numpy as np
import pandas as pd
import pytest

import prebiopsy
from prebiopsy.output.presenting import document_of, notebook_html, summary_blocks
from prebiopsy.report.document.blocks import Figure, TableBlock

OUTCOME = "ISUP grade group"
QUICK = {"outcome": OUTCOME, "repeats": 0, "bootstrap": 0}
STUDIES = {
    "validate": lambda table, **options: prebiopsy.validate(table, "warsaw_2025", outcome=OUTCOME, **options),
    "update": lambda table, **options: prebiopsy.update(table, "warsaw_2025", method="slope", **QUICK, **options),
    "develop": lambda table, **options: prebiopsy.develop(table, predictors="age,psa", **QUICK, **options),
}


@pytest.fixture
def men():
    return prebiopsy.simulated_cohort(400)


@pytest.fixture
def lesions(men):
    """The first 100 men have a second, benign lesion, and the last 30 are marked."""
    men["Excluded"] = np.where(men.index >= 370, "yes", "no")
    return pd.concat([men, men[:100].assign(**{OUTCOME: 0, "PI-RADS": 3, "Lesion size (mm)": 3})], ignore_index=True)


def opening(result):
    return summary_blocks(result)[1]  # after the mark of simulated data


def tables_of(result):
    return {block.caption: block for block in document_of(result).blocks if isinstance(block, TableBlock)}


def words(result):
    return " ".join(prebiopsy.summary(result).split())


@pytest.mark.parametrize("study", STUDIES)
def test_a_clean_table_takes_one_clause(men, study):
    result = STUDIES[study](men)
    assert opening(result).text == "All 400 men in the table were analysed."
    assert document_of(result).blocks[1] == opening(result)
    assert opening(result).text in notebook_html(result)


@pytest.mark.parametrize("study", STUDIES)
def test_further_rows_come_before_men_and_men_before_losses(lesions, study):
    result = STUDIES[study](lesions, exclude="Excluded")
    assert opening(result).text == (
        "The table has 500 rows: one for each of 400 men and 100 of a man's further lesions."
        ' Of the 400 men, 370 were analysed and 30 left out (marked in "Excluded").'
    )
    chart = next(each for each in document_of(result).blocks if isinstance(each, Figure) and "flow" in each.name)
    titles = [text.get_text() for text in chart.draw().axes[0].texts if text.get_weight() == "bold"]
    assert titles == ["500 rows in the table", "Further rows: 100", "400 men", "Left out: 30", "370 men analysed"]
    assert tables_of(result)["Analysed against excluded men"].header[1:3] == ("Analysed (370)", "Excluded (30)")


@pytest.mark.parametrize("study", ["update", "develop"])
def test_a_model_file_counts_men_and_names_the_exclusions(lesions, study):
    population = STUDIES[study](lesions, exclude="Excluded").model.population
    assert f"370 men of one table, {(lesions[OUTCOME][:370] > 1).sum()} of them" in population
    assert population.endswith('That leaves out 30 marked in "Excluded".')


def test_a_marker_that_most_men_lack_is_the_first_thing_said(men):
    lacks = men["Age"].rank(method="first") <= 240
    men["Marker"] = np.where(lacks, np.nan, np.random.default_rng(1).normal(5, 1, 400).round(2))
    result = prebiopsy.develop(men, predictors="psa,Marker", **QUICK)
    assert opening(result).title == "Left out: 240 of the 400 men (60%)"
    account, differences = opening(result).sentences
    assert account == "Of the 400 men in the table, 160 were analysed and 240 left out (without Marker)."
    assert (
        f"clearly: Age (years), median {men.Age[lacks].median():g} against {men.Age[~lacks].median():g}" in differences
    )
    assert {row[0]: row[4] for row in tables_of(result)["The men analysed"].rows}["Marker"] == "0 (+240)"


def test_four_men_left_out_are_counted_and_not_described(men):
    table = men[:30].assign(Age=men["Age"][4:30])
    result = STUDIES["develop"](table)
    assert opening(result).sentences[1].startswith("They cannot be compared with the rest")
    assert result.to_dict()["apparent"]["against_excluded"] == []


def test_a_stray_text_of_a_man_who_is_left_out_is_not_shown(men):
    men["Approach"] = ["Mr Smith", *np.resize(["TR", "TP"], 399)]
    table = pd.concat([men[:1].assign(**{"PI-RADS": 2}), men], ignore_index=True)
    result = STUDIES["develop"](table.assign(Age=table["Age"][60:]), describe="Approach")
    assert result.to_dict()["apparent"]["against_excluded"]
    assert "Smith" not in str(result.to_dict()["apparent"]) + str(list(tables_of(result).values()))


def test_models_that_suit_different_men_open_with_the_men_compared(men):
    men["First"], men["Second"] = np.linspace(0.1, 0.9, 400), np.linspace(0.8, 0.2, 400)
    men.loc[:49, "First"], men.loc[30:79, "Second"] = np.nan, np.nan
    result = prebiopsy.validate(men, outcome=OUTCOME, risk_column=["First", "Second"])
    assert opening(result).sentences[0].endswith("320 were compared and 80 left out (without a risk).")
    assert tables_of(result)["Compared against excluded men"].header[1:3] == ("Compared (320)", "Excluded (80)")


def test_a_model_of_lesions_is_not_compared_with_models_of_men(lesions):
    lesions = lesions.drop(columns="Excluded")
    developed = prebiopsy.develop(lesions, predictors="psa,pirads", per="lesion", title="Lesion model", **QUICK)
    assert opening(developed).text == (
        "The table has 500 rows: one for each of 500 lesions of 400 men. All 500 lesions were analysed."
    )
    text = words(prebiopsy.validate(lesions, ["warsaw_2025", developed.model], outcome=OUTCOME))
    assert "All 400 men were compared." in text
    assert "That leaves out Lesion model, for giving risks to lesions and not to men." in text


def test_score_accounts_for_every_row(lesions):
    lesions.loc[200:209, "Age"] = None
    assert opening(prebiopsy.score(lesions.drop(columns="Excluded"), "warsaw_2025")).text == (
        "The table has 500 rows: one for each of 400 men and 100 of a man's further lesions. Of the 400 men, 390 were"
        " scored and 10 left out (missing an input)."
    )
