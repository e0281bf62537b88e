import json
import math
import subprocess
import sys

import pandas as pd
import pytest

import prebiopsy
from prebiopsy.model.loading import CATALOGUE

MAN = {"age": 61, "psa": 7.4, "prostate_volume": 50, "pirads": 4, "five_ari": "yes", "peripheral_zone": "no"}
UCLA = {"age": 61, "psa": 6, "prostate_volume": 60, "pirads": 4, "dre": "normal", "prior_negative_biopsy": "no"}


def warsaw(allow_ineligible=False, **changes):
    return prebiopsy.predict("warsaw_2025", MAN | changes, allow_ineligible=allow_ineligible)["warsaw_2025"]


def test_every_model_answers_or_says_what_it_lacks(run):
    done = run("predict", "--age", 65, "--psa", "5,7", "--json")
    answers = json.loads(done.out)
    assert done.status == 0 and list(answers) == list(CATALOGUE)
    assert [name for name, answer in answers.items() if answer["status"] == "ok"] == ["pbcg_extended_2022"]
    assert answers["wu_2021"]["missing"] == ["free_psa", "prostate_volume"]
    assert "risk_any_cancer" not in answers["wu_2021"]
    assert "second-hand" in answers["ucla_pcrc_mri"]["notes"][-1]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"psa": 10}, "PSA < 10"),
        ({"dre": "abnormal"}, "normal DRE"),
        ({"pirads": 2}, "≥ 3"),
        ({"active_surveillance": "yes"}, "no prior prostate cancer"),
    ],
)
def test_an_ineligible_man_gets_the_reason_unless_allowed(change, reason):
    refused, allowed = warsaw(**change), warsaw(True, **change)
    assert refused.status == "ineligible" and math.isnan(refused.risk) and reason in refused.notes[0]
    assert allowed.status == "ok" and "Outside" in allowed.notes[0] and reason in allowed.notes[0]


def test_an_unsupplied_criterion_is_listed_and_an_unknown_input_is_not_no():
    assert "normal DRE" in warsaw().notes[0] and "normal DRE" not in warsaw(dre="normal").notes[0]
    assert warsaw(five_ari="unknown").status == "missing"
    assert prebiopsy.predict("ucla_pcrc_mri", UCLA | {"dre": None})["ucla_pcrc_mri"].status == "missing"


def test_an_unusual_value_is_noted():
    risk = warsaw(age=30)
    assert risk.status == "ok" and "Age is unusually low (below 40)." in risk.notes


def test_contributions_are_the_equations_own():
    ratios = {change.variable: change.odds_ratio for change in warsaw().contributions}
    expected = {
        "age": 0.06 * -4,
        "five_ari": 1.4825,
        "psa": 0.4068 * 1.7,
        "prostate_volume": -0.0517 * 8,
        "pirads": 1.8452,
        "peripheral_zone": 0,
    }
    assert ratios == pytest.approx({name: math.exp(value) for name, value in expected.items()})


def test_derived_inputs():
    def risks(**values):
        result = prebiopsy.predict(["wu_2021", "pcptrc_2_free_psa"], age=64, psa=8, race="asian", **values)
        return [risk.risk for risk in result.models.values()]

    given = risks(free_psa=1.2, percent_free_psa=15, prostate_volume=41.6)
    assert risks(free_psa=1.2, prostate_width=5, prostate_length=4, prostate_height="40 mm") == pytest.approx(given)
    assert risks(percent_free_psa=15, prostate_volume=41.6) == pytest.approx(given)


def test_a_density_on_the_boundary_is_not_lost_to_rounding():
    def log_odds(psa):
        risk = prebiopsy.predict("ucla_pcrc_mri", UCLA | {"psa": psa, "prostate_volume": 26.8})["ucla_pcrc_mri"].risk
        return math.log(risk / (1 - risk))

    assert 4.02 / 26.8 < 0.15
    assert log_odds(4.02) - log_odds(4.01) == pytest.approx(0.8802 + 0.0192 * 0.01)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--pirads 7", "not a PI-RADS score"),
        ("--prostate-volume 0", "not a possible prostate volume"),
        ("--free-psa 18", "exceeds total PSA"),
        ("--percent-free-psa 0.18", "not a possible"),
        ("--free-psa 1 --percent-free-psa 40", "contradicts"),
        ("--tpsa 7", "given twice"),
        ("--psa 7", "given twice"),
        ("--piradz 4", 'Did you mean "pirads"'),
        ("--model warsaw", "warsaw_2025"),
        ("--prostate-volume", "not a number"),
    ],
)
def test_impossible_input_is_refused(run, words, message):
    done = run("predict", "--age", 65, "--psa", 6, *words.split())
    assert (done.status, done.out) == (2, "") and message in done.err


def test_predict_imports_no_heavy_library():
    code = (
        "import sys; from prebiopsy.cli import main; main(['predict', '--age', '65', '--psa', '6']);"
        " print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "scipy", "matplotlib", "sklearn", "numba"} & set(loaded)


@pytest.fixture
def clinic(tmp_path):
    path = tmp_path / "clinic.csv"
    path.write_text(
        "ID,Age,PSA,PV,PI-RADS,PZ\n01,61,7.4,50,4,no\n02,61,<0.1,50,4,no\n\n03,61,12,50,4,no\n04,61,7.4,,4,no\n05,61,7.4,50,7,no\n"
    )
    return path


def test_every_row_is_accounted_for(run, clinic):
    out = clinic.with_name("scored.csv")
    done = run("score", clinic, "--model", "warsaw_2025", "--assume", "5ari=yes", "--out", out)
    table = pd.read_csv(out, dtype={"ID": str})
    assert done.status == 1 and table["ID"].tolist() == ["01", "02", "03", "04", "05"]
    assert table["warsaw_2025.status"].tolist() == ["ok", "invalid", "ineligible", "missing", "invalid"]
    assert table["warsaw_2025.risk_gg2_plus"].dropna().tolist() == pytest.approx([0.39647368], abs=1e-7)
    assert "5-ARI use = yes" in table["warsaw_2025.notes"][0]
    assert 'row 3, "PSA": "<0.1" is a limit' in done.out and 'row 7, "PI-RADS": "7"' in done.out
    assert out.read_bytes().isascii()


def test_recoding_settles_a_censored_value(clinic):
    table = prebiopsy.score(clinic, "warsaw_2025", assume={"five_ari": False}, recode="PSA:<0.1=0.1").table
    assert table["warsaw_2025.status"][1] == "ok" and table["PSA"][1] == "<0.1"


def test_an_absent_input_is_never_filled_in(run, clinic):
    done = run("score", clinic, "--model", "warsaw_2025", "--out", clinic.with_name("scored.csv"))
    assert done.status == 2 and "--assume five_ari=" in done.err and not clinic.with_name("scored.csv").exists()


def test_an_input_is_never_overwritten(run, clinic):
    before = clinic.read_bytes()
    assert run("score", clinic, "--out", clinic.parent / "." / "clinic.csv").status == 2
    with pytest.raises(prebiopsy.InputError, match="never overwritten"):
        prebiopsy.save(prebiopsy.score(clinic), clinic)
    assert clinic.read_bytes() == before


def extended(columns, **options):
    frame = pd.DataFrame({"age": 65, "psa": [6.0, 6.0, 6.0, 6.0], **columns})
    return prebiopsy.score(frame, "pbcg_extended_2022", **options).table["pbcg_extended_2022.risk_gg2_plus"].tolist()


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"DRE (1 = abnormal, 2 = normal)": [2, 1, 2, 2]}, {}),
        ({"Normal DRE": ["yes", "no", "yes", "yes"]}, {}),
        ({"DRE": [2, 1, 2, 2]}, {"recode": {"DRE:2": "normal"}}),
        ({"DRE": [None, "abnormal", "", "normal"]}, {"assume": {"dre": "normal"}}),
        ({"DRE": [1, 1, 1, 1], "Exam": [0, 1, 0, 0]}, {"column": {"dre_abnormal": "exam"}}),
    ],
)
def test_codings_of_an_answer(columns, options):
    assert extended(columns, **options) == extended({"dre_abnormal": [0, 1, 0, 0]})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"DRE": [2, 1, 2, 2]}, "coded 1 and 2"),
        ({"tPSA": 7}, 'column={"psa": "psa"}'),
        ({"Volume (mL)": 40, "PV": 44}, "could be"),
        ({"Volume (tumour)": 4}, "unfamiliar"),
    ],
)
def test_an_unclear_column_needs_the_user(columns, message):
    with pytest.raises(prebiopsy.InputError, match=message):
        extended(columns)


def test_half_a_recoding_is_refused():
    with pytest.raises(prebiopsy.InputError, match="coded 1 and 2"):
        extended({"DRE": [2, 1, 2, 2]}, recode="DRE:2=abnormal")


def test_a_column_of_percentages_is_not_read_as_free_psa():
    frame = pd.DataFrame({"age": 65, "psa": [6, 7, 8, 19], "fPSA": [15, 20, 12, 11], "pv": 40})
    with pytest.raises(prebiopsy.InputError, match='"percent_free_psa": "fPSA"'):
        prebiopsy.score(frame, "wu_2021")
    declared = prebiopsy.score(frame, "wu_2021", column={"percent_free_psa": "fPSA"}).table
    converted = prebiopsy.score(frame.assign(fPSA=frame.psa * frame.fPSA / 100), "wu_2021").table
    assert declared["wu_2021.risk_any_cancer"].tolist() == pytest.approx(converted["wu_2021.risk_any_cancer"].tolist())


@pytest.mark.parametrize("words", [["--dre", ""], ["--dre="]])
def test_an_empty_value_is_unknown_and_a_bare_flag_is_yes(run, words):
    man = ("predict", "--model", "pbcg_extended_2022", "--age", 65, "--psa", 6, "--json")
    assert run(*man, *words).out == run(*man).out != run(*man, "--dre").out == run(*man, "--dre", "abnormal").out


def test_a_list_of_two_numbers_is_no_decimal_comma():
    assert prebiopsy.predict(age=65, psa=6, lesion_size=[12, 15]).man.values["lesion_size"] == 15


def test_new_men_are_read_as_a_study_read_its_own(tmp_path, run):
    men, study, out = tmp_path / "men.csv", tmp_path / "study.yaml", tmp_path / "scored.csv"
    men.write_text("Age,Marker,Volume,PI-RADS,Zone\n61,7.4,50,4,T\n")
    reading = 'column: {psa: Marker}\nassume: {five_ari: "yes"}\nrecode: {"Zone:T": "no"'
    study.write_text(f'outcome: Histology\ninclude: [psa<5]\n{reading}, "histology:B2": benign}}\n')
    assert run("score", men, "--study", study, "--model", "warsaw_2025", "--out", out).status == 0
    assert pd.read_csv(out)["warsaw_2025.risk_gg2_plus"][0] == pytest.approx(warsaw().risk)

    study.write_text(f"model: warsaw_2025\n{reading}}}\n")
    risks = prebiopsy.score(men, study=study, assume={"five_ari": "no"}).table.filter(like=".risk")
    assert risks.iloc[0].tolist() == pytest.approx([warsaw(five_ari="no").risk])
    study.write_text("colunm: {psa: Marker}\n")
    with pytest.raises(prebiopsy.InputError, match='Did you mean "column"'):
        prebiopsy.score(men, study=study)


def test_a_remedy_covers_every_absent_input_and_is_given_once():
    men = prebiopsy.simulated_cohort(30).drop(columns=["Race", "DRE", "Prior negative biopsy"])
    advice = prebiopsy.score(men, ["pooled_mri", "ucla_pcrc_mri"]).advice[0]
    assumed = {setting.key: "no" for setting in advice.settings if setting.option == "assume"}
    assert assumed.keys() == {"dre_abnormal", "prior_negative_biopsy"}
    assert not prebiopsy.score(men, "ucla_pcrc_mri", assume=assumed).not_applied

    shared = prebiopsy.score(men, ["pooled_mri", "pbcg_2018", "pcptrc_2"]).advice
    assert [str(each).split(":")[0] for each in shared if "african" in str(each)] == ["PBCG, PCPTRC 2.0"]
