"""What particular reports must hold."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import prebiopsy
from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.output.presenting import document_of
from prebiopsy.report.brief import model_facts
from prebiopsy.report.document.blocks import TableBlock
from prebiopsy.report.sections.estimates import interval

OUTCOME = "ISUP grade group"
QUICK = {"outcome": OUTCOME, "repeats": 0, "bootstrap": 0}


@pytest.fixture
def men():
    return prebiopsy.simulated_cohort(400)


def table_of(result, caption):
    (table,) = (each for each in document_of(result).blocks if isinstance(each, TableBlock) and each.caption == caption)
    return table


def drawn(result, name):
    return next(figure for figure in document_of(result).figures if figure.name.endswith(name)).draw()


def test_the_warsaw_method_describes_lesions_and_grades_as_its_table_1_does(men):
    rows = table_of(prebiopsy.develop(men, method="warsaw_2025", **QUICK), "The men analysed").rows
    labels, counts = [row[0] for row in rows], [row[1].split(" ")[0] for row in rows]
    for label, column in ("Number of lesions", "Lesions"), ("Grade group", OUTCOME):
        expected, first = men[column].value_counts().sort_index(), labels.index(label) + 1
        assert counts[first : first + len(expected)] == [str(count) for count in expected]
    assert counts[labels.index("Any cancer: yes")] == str((men[OUTCOME] > 0).sum())
    assert counts[labels.index("Significant cancer: yes")] == str((men[OUTCOME] > 1).sum())


def test_further_columns_are_described_and_a_gap_in_them_costs_no_man(men):
    men["Approach"], men["Cores"] = np.resize(["TR", "TP", "TP", "TP"], 400), np.resize([9, 10, 12, None], 400)
    result = prebiopsy.develop(men, method="warsaw_2025", describe="Approach,Cores", **QUICK)
    rows = {row[0].strip(): row for row in table_of(result, "The men analysed").rows}
    assert (rows["TR"][1], rows["TP"][1]) == ("100 (25%)", "300 (75%)")
    assert (rows["Cores"][1], rows["Cores"][4]) == ("10 (9–12)", "100")
    assert result.model.equation == prebiopsy.develop(men, method="warsaw_2025", **QUICK).model.equation


def test_a_described_category_never_shows_the_result_of_one_man(men):
    men["Approach"] = ["TR", "TR", *["TP"] * 398]
    men.loc[0, "Age"] = None
    with pytest.raises(prebiopsy.InputError, match='only this man has "TR"'):
        prebiopsy.develop(men, predictors="age", describe="Approach", **QUICK)


def test_the_warsaw_method_gives_the_odds_ratios_of_both_rival_models(men):
    result = prebiopsy.develop(men, method="warsaw_2025", **QUICK)
    loser = min(result.to_dict()["rivals"], key=lambda rival: rival["auc"])
    assert loser["predictors"] == ["psa/prostate_volume"]

    columns = {
        "intercept": np.ones(len(men)),
        "age": men["Age"],
        "five_ari": men["5-ARI"] == "yes",
        "pirads>3": men["PI-RADS"] > 3,
        "peripheral_zone": men["Peripheral zone"] == "yes",
        "psa/prostate_volume": men["PSA (ng/mL)"] / men["Prostate volume (mL)"],
    }
    design = np.array([columns[name] for name in loser["coefficients"]], float).T
    coefficients = np.zeros(design.shape[1])
    for _ in range(25):  # Newton's method
        risk = expit(design @ coefficients)
        covariance = np.linalg.inv(design.T * risk * (1 - risk) @ design)
        coefficients += covariance @ design.T @ ((men[OUTCOME] > 1) - risk)
    found = loser["coefficients"].values()
    assert [each["value"] for each in found] == pytest.approx(coefficients, rel=1e-6)
    assert [each["standard_error"] for each in found] == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-5)

    table = table_of(result, "Odds ratios")
    assert table.header[5] == "With PSA density instead: OR (95% CI)"
    row = next(row for row in table.rows if row[0].startswith("PSA density, per 0.01"))
    assert (row[3], row[5].split(" ")[0]) == ("–", f"{np.exp(0.01 * coefficients[-1]):.2f}")


def test_with_a_split_the_imputed_men_are_those_in_the_table_below(men):
    men.loc[::5, "Prostate volume (mL)"] = None
    result = prebiopsy.develop(men, predictors="age,volume", missing="impute", imputations=2, split=0.3, **QUICK)
    in_training = men.loc[result.to_frame("risks")["risk"].notna(), "Prostate volume (mL)"].isna().sum()
    assert in_training < 80
    assert f"Imputed: prostate volume ({in_training} men)." in result.to_dict()["apparent"]["caveats"]


def test_a_wild_value_is_named_and_not_taken_for_separation(men):
    men["Marker"] = [1e9, *np.random.default_rng(1).normal(5, 1, len(men) - 1).round(2)]
    with pytest.raises(prebiopsy.InputError, match="lies wildly beyond"):
        prebiopsy.develop(men, predictors="age,Marker", **QUICK)


def test_the_category_of_one_man_who_is_not_analysed_does_not_reach_the_model(men):
    stray = pd.concat([men[:1], men[:1]]).assign(Patient="SIMULATED-X", Centre="Mr Smith", Age=None)
    with pytest.raises(prebiopsy.InputError, match='only this man has "Mr Smith"'):
        prebiopsy.develop(pd.concat([men, stray], ignore_index=True), predictors="age,Centre", **QUICK)


def test_too_few_values_to_impute_are_counted_among_the_included_men(men):
    men.loc[men["Centre"] == "Simulated A", "Prostate volume (mL)"] = None
    included = (men["Centre"] == "Simulated A").sum()
    with pytest.raises(prebiopsy.InputError, match=f"known for only 0 of {included} men"):
        prebiopsy.validate(men, "warsaw_2025", outcome=OUTCOME, missing="impute", include="Centre=Simulated A")


def test_long_names_that_differ_in_the_middle_stay_apart_in_a_forest_plot(men):
    name = "Department of Urology, University Hospital of the {} Region, Faculty of Medicine and Health Sciences"
    men["Centre"] = men["Centre"].map(lambda centre: name.format("Northern" if centre.endswith("A") else "Southern"))
    forest = drawn(prebiopsy.validate(men, "warsaw_2025", outcome=OUTCOME, centre="Centre"), "forest")
    labels = " ".join(text.get_text() for text in forest.axes[0].texts)
    assert "Northern" in labels
    assert "Southern" in labels


def test_a_centre_whose_risks_are_far_off_stays_within_the_forest_plot(men):
    men["Centre"], men["Risk"] = np.resize(["North", "South"], 400), np.resize([0.3, 0.05], 400)
    result = prebiopsy.validate(men, outcome=OUTCOME, risk_column="Risk", centre="Centre")
    ratio = (men[OUTCOME][1::2] > 1).mean() / 0.05
    assert 5 < ratio < drawn(result, "forest").axes[-1].get_xlim()[1]


def test_cells_that_contradict_their_row_are_counted_among_the_refused_of_their_column(men):
    men["African ancestry"] = np.where(men["Race"].str.lower() == "black", "yes", "no")
    men.loc[:1, ["Race", "African ancestry"]] = ["black", "no"]
    result = prebiopsy.validate(men, "pcptrc_2", outcome=OUTCOME)
    rows = [row for block in document_of(result).blocks if isinstance(block, TableBlock) for row in block.rows]
    assert ("African ancestry", "African ancestry", "398", "2", "") in rows


def test_the_lesser_lesions_of_analysed_men_are_not_compared_with_them_as_excluded(men):
    with_lesser = pd.concat([men, men[men["PI-RADS"] > 3].assign(**{"PI-RADS": 3})], ignore_index=True)
    by_man, by_lesion = (
        table_of(prebiopsy.validate(table, "pooled_mri", outcome=OUTCOME), "Analysed against excluded men")
        for table in (men, with_lesser)
    )
    assert by_lesion == by_man


def test_long_names_stay_apart_in_a_legend(men):
    names = [f"Apparent diffusion coefficient of reader {reader}" for reader in "AB"]
    men[names] = np.random.default_rng(1).normal(size=(len(men), 2)).round(2)
    curves = drawn(prebiopsy.develop(men, predictors=names, **QUICK), "decision-curve")
    labels = curves.axes[0].get_legend_handles_labels()[1]
    assert len(set(labels)) == len(labels) == 5


def test_score_cautions_as_predict_does_where_a_model_knows_nothing_of_a_5_ari(men):
    model = prebiopsy.develop(men, predictors="age,psa", **QUICK).model
    notes = prebiopsy.score(men, model).table[f"{model.id}.notes"]
    assert (notes.str.contains("A 5-ARI about halves PSA") == (men["5-ARI"] == "yes")).all()


def test_a_policy_that_biopsies_the_same_men_as_the_leader_is_called_identical(men):
    assert men["PI-RADS"].min() == 3
    result = prebiopsy.validate(men, "pcptrc_2", outcome=OUTCOME, threshold=0.01)
    table = table_of(result, "Models and policies on the same men, at a threshold of 1%")
    spared = {row[0]: row[1] for row in table.rows}
    identical = {row[0]: row[-2] for row in table.rows if row[-1] == "Identical"}
    assert identical["PI-RADS ≥3"] == ""
    assert {spared[name] for name in identical} == {table.rows[table.marked][1]}
    assert "Identical: " in table.footnote
    assert (table.header[-2], table.rows[table.marked][-1]) == ("Difference from the highest (95% CI)", "Highest")


def test_a_subgroup_is_quoted_and_a_caveat_is_not_taken_for_a_finding(men):
    men.loc[men["Peripheral zone"] == "yes", OUTCOME] = np.resize([2, 2, 2, 0], (men["Peripheral zone"] == "yes").sum())
    text = " ".join(
        prebiopsy.summary(prebiopsy.validate(men, "pooled_mri", outcome=OUTCOME, by="Peripheral zone")).split()
    )
    assert re.search(r"risks were too low in [“\"]yes[”\"]", text)
    assert "Known before this study: It is this project's own model" in text


def test_an_updated_model_names_its_published_parent_by_title(men):
    updated = prebiopsy.update(men, "pooled_mri", method="intercept", **QUICK).model
    assert dict(model_facts(updated))["Updated from"].startswith("Pooled MRI model (a new intercept).")


@pytest.mark.parametrize(
    ("low", "high", "printed"),
    [
        (-0.003, 0.35, "−0.003 to 0.350"),
        (0.003, 0.35, "0.003–0.350"),
        (-0.35, 0.0002, "−0.3500 to 0.0002"),
        (0, 0.35, "0.00–0.35"),
        (1e-9, 0.35, "0.00–0.35"),
    ],
)
def test_an_interval_shows_on_which_side_of_zero_it_ends(low, high, printed):
    assert interval(Estimate((low + high) / 2, low, high)) == printed


@pytest.fixture
def lesions(men):
    """The first hundred men have a second, benign lesion."""
    return pd.concat([men, men[:100].assign(**{OUTCOME: 0, "PI-RADS": 3})], ignore_index=True)


def test_a_lone_predictor_has_the_decision_curve_of_its_model_when_men_have_several_lesions(lesions):
    result = prebiopsy.develop(lesions, predictors="psa", per="lesion", **QUICK)
    model, alone = drawn(result, "decision-curve").axes[0].lines[:2]
    assert alone.get_ydata() == pytest.approx(model.get_ydata())


def test_lesions_and_men_are_each_called_what_they_are(lesions):
    result = prebiopsy.develop(
        lesions, predictors="psa,pirads>3", per="lesion", outcome=OUTCOME, repeats=2, bootstrap=0
    )
    assert table_of(result, "The lesions analysed").header[1] == "All (500)"
    assert table_of(result, "Against single markers, at 95% sensitivity").rows[0][0] == "Model (400 men)"
    assert "of the lesions with cancer were missed" in " ".join(prebiopsy.summary(result).split())


def test_many_features_take_one_line_of_the_ledger_even_if_some_cells_are_refused(men):
    names = [f"original_glcm_Feature{number}" for number in range(30)]
    men[names] = np.random.default_rng(1).normal(size=(len(men), 30)).round(2).astype(object)
    men.loc[3, names[:25]] = "failed"
    result = prebiopsy.develop(men, predictors=names, method="logistic", **QUICK)
    columns = next(each for each in document_of(result).blocks if "Columns read" in getattr(each, "caption", ""))
    assert columns.rows[-1][2:4] == ("399–400", "25")
    assert len(table_of(result, "Refused cells").rows) == 1
