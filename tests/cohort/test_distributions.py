"""The men of simulated-clean.csv in columns whose every cell can be read: each gives their figures, or stops."""

from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from asking import answered, with_setting

import prebiopsy

CLEAN = pd.read_csv(Path(__file__).parents[1] / "tables/saved_files/simulated-clean.csv")
MODEL, ISUP, EARLIER = "ucla_pcrc_mri", "ISUP grade group", "Prior negative biopsy"
GRADE, SCORE, ABNORMAL = CLEAN[ISUP], CLEAN["PI-RADS"], CLEAN.DRE == "abnormal"
VOLUME = "Volume"
SOME, COUNTS = CLEAN.index % 8 == 0, 1 + CLEAN.index % 3


def figures(table, outcome=ISUP, **options):
    model = prebiopsy.validate(table, MODEL, outcome=outcome, **options).to_dict()["models"][MODEL]
    return model["n"], model["events"], model["auc"]["value"], model["observed_to_expected"]["value"]


def assert_clean(table, **options):
    assert figures(table, **options) == pytest.approx((120, 53, 0.7389, 0.9861), abs=5e-5)


def assert_refused(table, cause, **options):
    with pytest.raises(prebiopsy.InputError, match=cause):
        figures(table, **options)


def assumed(table):
    return " ".join(prebiopsy.validate(table, MODEL, outcome=ISUP).run.ledger.assumptions)


def with_column(header, cells, instead_of=()):
    return CLEAN.drop(columns=list(instead_of)).assign(**{header: cells})


def yes_where(rows):
    return np.where(rows, "yes", "no")


@pytest.mark.parametrize("header", ["PI-RADS.1", "PI-RADS...9", "PI-RADS (2)", "PIRADS_2", "Second PI-RADS"])
def test_a_second_score_that_names_no_lesion(header):
    assert_refused(with_column(header, 5), "PI-RADS could be")
    assert_clean(with_column(header, 5), column={"pirads": "PI-RADS"})


def test_a_header_that_pandas_met_three_times():
    assert_refused(CLEAN.assign(**{"PI-RADS.1": 5, "PI-RADS.2": 5}), "PI-RADS could be")


@pytest.mark.parametrize(
    "headers",
    [
        ("PI-RADS", "PI-RADS lesion B"),
        ("PI-RADS", "PI-RADS lesion II"),
        ("PIRADS_lesion_01", "PIRADS_lesion_02"),
        ("MRI PI-RADS lesion 1", "MRI PI-RADS lesion 3"),
        ("PI-RADS v2.1 lesion 1", "PI-RADS v2.1 lesion 2"),
        ("Likert lesion 1", "Likert lesion 3"),
        ("PI-RADS 1", "PI-RADS 2", "Highest PI-RADS"),
    ],
)
def test_a_further_lesion_is_not_lost(headers):
    table = with_column(headers[0], SCORE.clip(upper=3), instead_of=["PI-RADS"])
    assert_clean(table.assign(**dict.fromkeys(headers[1:], SCORE)))


def test_a_model_is_developed_on_the_highest_lesion_too():
    table = CLEAN.assign(**{"PI-RADS": SCORE.clip(upper=4), "PI-RADS lesion 2": SCORE})
    options = {"outcome": ISUP, "predictors": "age,pirads", "repeats": 0, "bootstrap": 0}
    assert prebiopsy.develop(table, **options).model.equation == prebiopsy.develop(CLEAN, **options).model.equation


@pytest.mark.parametrize("header", ["PI-RADS 5 lesions", "PI-RADS 2 lesions"])
def test_a_count_of_lesions_is_no_score(header):
    assert_clean(with_column(header, COUNTS))
    assert_refused(with_column(header, COUNTS, instead_of=["PI-RADS"]), "needs PI-RADS")


def test_categories_numbered_from_one_are_no_scores():
    ranks = with_column("PI-RADS", SCORE.clip(lower=3) - 2)
    assert_refused(ranks, "may count lesions or number categories")
    assert figures(ranks, column={"pirads": "PI-RADS"})[0] == 120


@pytest.mark.parametrize("header", ["Age", "PSA", "Volume"])
@pytest.mark.parametrize(
    "transform", [np.log, np.log2, np.log10, lambda x: x - x.mean(), lambda x: (x - x.mean()) / x.std()]
)
def test_a_measurement_on_another_scale(header, transform):
    with pytest.raises(prebiopsy.InputError, match=f'"{header}".*logarithms, centred or standardised'):
        prebiopsy.score(with_column(header, transform(CLEAN[header]).round(2)), MODEL)


def test_low_values_of_psa_that_are_true():
    screened = np.random.default_rng(0).lognormal(0.2, 0.8, 120).round(2)
    assert figures(with_column("PSA", screened))[0] == 120
    assert figures(with_column("PSA", np.linspace(2, 4, 120)), unit={"psa": "ng/mL"})[0] == 120


def test_a_code_in_most_rows_is_no_other_scale():
    scored = prebiopsy.score(with_column("Volume", CLEAN.Volume.where(SOME, -1)), MODEL)
    assert scored.models[MODEL].counts["invalid"] == 105


@pytest.mark.parametrize(("header", "code"), [("Age", 99), ("Volume", 99), ("Volume", 777), ("PSA", 99.9)])
def test_a_possible_value_that_recurs_like_a_code(header, code):
    table = with_column(header, CLEAN[header].mask(SOME, code))
    assert_refused(table, f'"{code}" looks like a code')
    assert not prebiopsy.score(table, MODEL, recode={f"{header}:{code}": code}).run.ledger.refusals


@pytest.mark.parametrize(("header", "cause"), [("ISUP (1=benign)", "may be shifted"), ("ISUP", "from 1 to 6")])
def test_grade_groups_shifted_by_one(header, cause):
    table = with_column(header, GRADE + 1, instead_of=[ISUP])
    assert_refused(table, cause, outcome=header)
    recode = {f"{header}:{grade + 1}": f"ISUP {grade}" for grade in range(1, 6)}
    assert_clean(table, outcome=header, recode=recode | {f"{header}:1": "benign"})


def test_codings_that_shift_nothing():
    assert_clean(with_column("ISUP (0=benign)", GRADE), outcome="ISUP (0=benign)")
    assert_clean(with_column("ISUP (6=benign)", GRADE.replace(0, 6)), outcome="ISUP (6=benign)")
    assert_clean(with_column("PI-RADS (1=no lesion)", SCORE, instead_of=["PI-RADS"]))


def test_scores_shifted_by_one():
    assert_refused(with_column("PI-RADS (0=PI-RADS 1)", SCORE - 1, instead_of=["PI-RADS"]), "may be shifted")


def test_a_cohort_without_a_benign_biopsy_is_told_so():
    assert "No man has a benign result" in assumed(CLEAN[GRADE > 0])


@pytest.mark.parametrize("cells", [yes_where(~SOME), np.where(SOME, 0, 1), np.where(SOME, "not done", "Y")])
def test_a_dre_that_was_done(cells):
    assert_refused(with_column("DRE", cells), "may mean that the DRE was done")


def test_a_dre_whose_yes_is_abnormal():
    assert "not only that one was done" in assumed(with_column("DRE", yes_where(ABNORMAL)))
    expected = figures(with_column("DRE", np.where(SOME, "normal", "abnormal")))
    assert figures(with_column("DRE", yes_where(~SOME)), recode={"DRE:yes": "abnormal"}) == expected
    assert figures(with_column("Abnormal DRE", yes_where(~SOME), instead_of=["DRE"])) == expected


def test_the_coded_result_of_an_earlier_biopsy():
    table = with_column("Previous biopsy result", np.where(SOME, 1, 0), instead_of=["Prior negative biopsy"])
    assert_refused(table, "whether there was a biopsy, or what it found")


def test_surveillance_that_followed_the_biopsy(run, tmp_path):
    table = with_column("Active surveillance", yes_where(GRADE == 1))
    assert_refused(table, "all 17 men with yes have a positive result")
    assert_clean(table, column={"active_surveillance": ""})
    table.to_csv(tmp_path / "men.csv", index=False)
    flags = ["--model", MODEL, "--outcome", ISUP, "--column", "active_surveillance=Active surveillance"]
    printed = run("validate", tmp_path / "men.csv", *flags, "--out", tmp_path / "out").out
    assert "17 left out (not meeting “no prior prostate cancer”)" in " ".join(printed.split())


def test_surveillance_that_came_before_it():
    assert figures(with_column("Active surveillance", yes_where(SOME)))[0] == 105


@pytest.mark.parametrize(
    "headers",
    [
        ("PI-RADS right", "PI-RADS left"),
        ("PI-RADS (R)", "PI-RADS (L)"),
        ("Right lobe PI-RADS", "Left lobe PI-RADS"),
        ("PIRADS re.", "PIRADS li."),
        ("PI-RADS PZ", "PI-RADS TZ"),
        ("PIRADS", "PIRADS 2ª lesión"),
        ("PIRADS", "PIRADS 2ème cible"),
        ("PIRADS", "PIRADS zweite Läsion"),
        ("PI-RADS", "PI-RADS secondary lesion"),
    ],
)
def test_the_higher_of_two_sides_or_lesions_counts(headers):
    first, second = SCORE.where(SOME, 2), SCORE.where(~SOME)
    assert_clean(with_column(headers[0], first, instead_of=["PI-RADS"]).assign(**{headers[1]: second}))


def test_one_side_is_not_a_mans_score():
    assert_refused(with_column("PI-RADS left", SCORE, instead_of=["PI-RADS"]), "needs PI-RADS")


@pytest.mark.parametrize("groups", [("Lesion 1", "Lesion 2"), ("Right", "Left")])
def test_lesions_that_the_row_above_the_header_names(groups, tmp_path):
    table = CLEAN.drop(columns="PI-RADS").assign(first=SCORE.where(SOME, 2), second=SCORE.where(~SOME))
    above = ",".join([""] * (table.shape[1] - 2) + list(groups))
    path = tmp_path / "groups.csv"
    path.write_text(
        f"{above}\n{table.to_csv(index=False, header=[*table.columns[:-2], 'PI-RADS', 'PI-RADS'])}", "utf-8"
    )
    assert_clean(path)


@pytest.mark.parametrize("header", ["PI-RADS contralateral", "PI-RADS left", "pirads_b"])
def test_a_higher_score_that_does_not_count_is_stated(header):
    assert f"higher in {(SCORE < 5).sum()} rows" in assumed(with_column(header, 5))
    assert header not in assumed(with_column(header, SCORE.clip(upper=3)))


@pytest.mark.parametrize("header", ["Previous biopsy", "Previous biopsies", "Biopsias previas"])
def test_an_earlier_biopsy_coded_1_and_2(header):
    table = with_column(header, np.where(CLEAN[EARLIER] == "yes", 2, 1), instead_of=[EARLIER])
    assert_refused(table, "coded 1 and 2")
    assert_refused(table, "coded 1 and 2", recode={f"{header}:2": "yes"})
    assert_clean(table, recode={f"{header}:1": "no", f"{header}:2": "yes"})


def test_men_who_all_had_earlier_biopsies():
    expected, once_or_twice = figures(with_column(EARLIER, "yes")), np.where(SOME, 2, 1)
    assert figures(with_column("Number of previous biopsies", once_or_twice, [EARLIER])) == expected
    assert figures(with_column("Previous biopsies", COUNTS, [EARLIER])) == expected
    confirmed = {"Previous biopsies:1": 1}
    assert figures(with_column("Previous biopsies", once_or_twice, [EARLIER]), recode=confirmed) == expected


def remedies(result):
    """The options that a result advises, as keywords."""
    settings = [each for advice in result.advice for each in advice.settings if each.value is not None]
    options = {each.option: each.value for each in settings if each.key is None}
    return options | {"recode": {each.key: each.value for each in settings if each.option == "recode"}}


@pytest.mark.parametrize("average", [np.mean, np.median, lambda volumes: round(volumes.mean())])
def test_gaps_that_were_filled_with_the_average(average):
    volume = CLEAN[VOLUME].where(CLEAN.index % 4 > 0)
    table = with_column(VOLUME, volume.fillna(average(volume.dropna())))
    result = prebiopsy.validate(table, MODEL, outcome=ISUP)
    assert "rows share one value near the average" in " ".join(result.run.ledger.assumptions)
    measured = volume.where(volume != average(volume.dropna()))
    assert figures(table, **remedies(result)) == figures(with_column(VOLUME, measured))


def test_round_volumes_fill_no_gaps():
    assert "average" not in assumed(with_column(VOLUME, CLEAN[VOLUME].round(-1)))


def asked(table):
    """The first answers to a table's questions, as options."""
    _, settings = answered(prebiopsy.validate, table, MODEL, outcome=ISUP)
    return reduce(with_setting, settings, {})


def test_a_block_that_was_pasted_twice():
    table = pd.concat([CLEAN, CLEAN[40:70]])
    assert_clean(table)
    for unlinked in table.drop(columns="Patient"), table.assign(Patient=range(150)):
        assert asked(unlinked) == {"matching_rows": "copies"}
        assert_clean(unlinked, matching_rows="copies")


def test_strangers_with_equal_values():
    table = prebiopsy.simulated_cohort(3000).drop(columns="Patient")
    coarse = (table.filter(regex="^(Age|PSA|Prostate)").iloc[:, :3] // [5, 1, 10] + 1) * [5, 1, 10]
    assert coarse.duplicated().sum() > 1000
    assert asked(table.assign(**coarse).sort_values(list(coarse))) == {}


def test_lesions_under_an_unfamiliar_identifier():
    further = CLEAN[SCORE > 3].assign(**{"PI-RADS": 3, ISUP: 0})
    table = pd.concat([CLEAN, further]).rename(columns={"Patient": "Code"})
    assert asked(table) == {"matching_rows": "lesions"}
    assert_clean(table, matching_rows="lesions")
    assert_clean(table, column={"patient_id": "Code"})
    assert asked(table.rename(columns={"Code": "ProxID"})) == {"column": {"patient_id": "ProxID"}}


@pytest.mark.parametrize(
    ("header", "out", "kept"),
    [
        ("Excluded", "yes", "no"),
        ("Exclude?", "x", ""),
        ("Exclude (Y/N)", "Y", "N"),
        ("Exclude (1=yes, 0=no)", 1, 0),
        ("Ausschluss", 1, np.nan),
        ("Included in analysis", "no", "yes"),
        ("Include", "", "x"),
        ("filter_$", 0, 1),
    ],
)
def test_a_column_that_marks_men_to_be_left_out(header, out, kept):
    table = with_column(header, np.where(SOME, out, kept))
    assert_refused(table, "marks 15 rows to be left out")
    assert figures(table, **asked(table)) == figures(CLEAN[~SOME])


@pytest.mark.parametrize("criterion", ["Excluded=no", "Excluded!=yes"])
def test_a_mark_of_exclusion_is_not_asked_of_later_men(criterion):
    table = with_column("Excluded", yes_where(SOME))
    model = prebiopsy.develop(table, outcome=ISUP, predictors="age,psa", include=criterion, repeats=5).model
    assert (model.eligibility, list(model.variables)) == ((), ["age", "psa"])
    assert model.population.startswith("105 men")
    assert model.population.count(f"those with {criterion.replace('!=', ' ≠ ').replace('=', ' = ')}") == 1


def test_reasons_for_exclusion_are_counted_and_not_quoted():
    table = with_column("Reason for exclusion", np.where(SOME, "Mr Smith withdrew", ""))
    result, _ = answered(prebiopsy.validate, table, MODEL, outcome=ISUP)
    assert result.to_dict()["models"][MODEL]["flow"]["exclusions"][0]["count"] == 15
    assert "Smith" not in result.to_json()


@pytest.mark.parametrize(("header", "cells"), [("Inclusion", "2021-03-04"), ("Cancer excluded", yes_where(SOME))])
def test_a_column_that_selects_nobody(header, cells):
    assert_clean(with_column(header, cells))


def test_men_under_a_heading_that_excludes_them():
    table = pd.concat([CLEAN[:100], pd.DataFrame({"Patient": ["Excluded patients:"]}), CLEAN[100:]])
    assert figures(table, **asked(table)) == figures(CLEAN[:100])
    assert list(prebiopsy.score(table, MODEL).table)[:-3] == list(table)


def test_sides_beside_a_mans_own_score_are_not_needed():
    assert_clean(CLEAN.assign(**{"PI-RADS right": SCORE.where(SOME, 0), "PI-RADS left": SCORE.where(~SOME, 0)}))
