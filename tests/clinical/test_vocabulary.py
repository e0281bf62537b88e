import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prebiopsy.clinical.cells import Style, read_cells
from prebiopsy.clinical.grades import outcome_named_by
from prebiopsy.clinical.headers import known_variable, parse_header
from prebiopsy.clinical.pathology import grade_bounds
from prebiopsy.clinical.text import Unreadable, known_words, tidy
from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.clinical.vocabulary import LANGUAGES

HEADERS = {
    "age": "Age|patient_age|Age (years)|AGE AT BIOPSY|Age, yr|PatientAge|Wiek",
    "psa": "PSA (ng/mL)|tPSA|psa_result|Total PSA|PSA [µg/L]|psa_ng_ml|Pre-biopsy PSA|PSA（ng/mL）|Serum PSA level",
    "free_psa": "fPSA|Free PSA (ng/mL)|PSA (free)|free_psa",
    "percent_free_psa": (
        "Free PSA (%)|%fPSA|f/t PSA|% free PSA|fPSA/tPSA|percent_free_psa|Free/total PSA ratio|free_psa_pct"
    ),
    "prostate_volume": (
        "PV|Prostate volume (mL)|volume|prostate_volume_mri|TRUS volume (cc)|Vol prostate IRM|Prostate Volume cm3"
    ),
    "psa_density": "PSAD|PSA density (ng/mL²)|psa_density_us",
    "pirads": "PI-RADS|PIRADS|lesion_PIRADS|PI-RADS v2.1|Max PI-RADS score|PI-RADS (1-5)",
    "dre_abnormal": "DRE|dre_result|Abnormal DRE|DRE (0=normal, 1=abnormal)|Normal DRE|DRE_ABNORMAL_YN|DRE (yes/no)",
    "five_ari": "5ARI|5-ARI use|five_ari|Finasteride",
    "peripheral_zone": "Peripheral zone|PZ|Lesion involving PZ",
    "prior_negative_biopsy": "Prior negative biopsy|Biopsy-naïve",
    None: (
        "lesion_volume|Height|Height (cm)|PSA date|PSA velocity|pirads_over_3|PI-RADS>3|TZ volume|ratio|%|Age group"
        "|Post-op PSA|Percent PSA|Lesion volume (mL)|Stage"
    ),
}


@pytest.mark.parametrize(
    ("header", "name"), [(each, name) for name, text in HEADERS.items() for each in text.split("|")]
)
def test_header(header, name):
    assert getattr(known_variable(header), "name", None) == name


@pytest.mark.parametrize("variable", VARIABLES.values(), ids=VARIABLES)
def test_every_name_leads_to_its_own_variable(variable):
    for name in (variable.name, variable.label, variable.heading, *variable.synonyms, *variable.opposites):
        assert known_variable(name) is variable, name


REFUSED = "refused"


@pytest.mark.parametrize(
    ("name", "texts", "expected"),
    [
        ("psa", ["5,7", " 5.7 ", "5.7 ng/mL", "５．７", "5.7e0", "5700 ng/L"], [5.7] * 6),
        ("psa", ["", "N/A", "nan", "?", "not done"], [None] * 5),
        (
            "psa",
            ["<0.1", "> 100", "high", "about 5", "5-6", "inf", "1_0", "0", "-3", "#DIV/0!", "5 mL"],
            [REFUSED] * 11,
        ),
        ("psa", ["5.7", "6.1", "1,234"], [5.7, 6.1, REFUSED]),
        ("psa", ["5,7", "6,1", "1,234"], [5.7, 6.1, 1.234]),
        ("psa", ["5,7", "6,1", "1.234"], [5.7, 6.1, REFUSED]),
        ("psa", ["1.234,5", "1,234.5", "1 234", "0,123"], [1234.5, 1234.5, 1234, 0.123]),
        ("psa", ["2024-07-05", "5²", "5.7¹"], [REFUSED] * 3),
        ("pirads", ["3, pending", "3/?", "3, not done", "pending"], [REFUSED, REFUSED, 3, None]),
        (
            "dre_abnormal",
            ["prostate palpable", "palpable", "nodule +", "left normal, right +"],
            [REFUSED, 1, 1, REFUSED],
        ),
        ("dre_abnormal", ["enlarged, palpable", "bilaterally palpable", "nodular BPH"], [REFUSED] * 3),
        ("dre_abnormal", ["enlarged, nodule palpable", "hard, palpable", "not palpable"], [1, 1, 0]),
        ("peripheral_zone", ["TZ both sides", "PZ both lobes", "both", "PZ + TZ", "negative"], [0, 1, 1, 1, 0]),
        ("peripheral_zone", ["both TZ", "PZ negative", "TZ positive"], [REFUSED] * 3),
        (
            "family_history_first_degree",
            ["brother of father", "hermano del padre", "padre y hermano"],
            [REFUSED, REFUSED, 1],
        ),
        ("prostate_volume", ["0", "42cc", "42 cm³", "5 x 4 x 4", "50×40×40 mm"], [REFUSED, 42, 42, 41.6, 41.6]),
        ("percent_free_psa", ["0.18", "0.2", "25%"], [18, 20, 25]),
        ("percent_free_psa", ["18", "20", "0.25"], [18, 20, REFUSED]),
        ("prostate_width", ["45", "52"], [4.5, 5.2]),
        (
            "pirads",
            ["2,4", "5,N/A", "4.0", "4,0", "3; 5", "IV", "PI-RADS 3", "3/4", "N/A"],
            [4, 5, 4, 4, 5, 4, 3, 4, None],
        ),
        ("pirads", ["7", "0", "2.4", "4,7", "high", "3-4"], [REFUSED] * 6),
        ("dre_abnormal", ["Normal", "ABNORMAL.", "1.0", "neg", "unknown", "soft?"], [0, 1, 1, 0, None, REFUSED]),
        ("dre_abnormal", ["Enlarged", "Enlarged, hard nodule", "smooth, no nodules", "deferred"], [0, 1, 0, None]),
        ("prior_negative_biopsy", ["negative", "no", "positive"], [1, 0, REFUSED]),
        ("race", ["Caucasian", "African American", "unknown", "Martian"], [0, 1, None, REFUSED]),
    ],
)
def test_cells(name, texts, expected):
    reading = read_cells(texts, VARIABLES[name], Style())
    found = [REFUSED if i in reading.refusals else None if math.isnan(x) else x for i, x in enumerate(reading.values)]
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        *[
            (text, (2, 2))
            for text in ("3+4", "3 + 4 = 7", "7 (3+4)", "Gleason 3+4", "7a", "GG2", "3+3,3+4,N/A", "7=3+4")
        ],
        ("4+3", (3, 3)),
        ("7", (2, 3)),
        ("5+3", (4, 4)),
        ("10", (5, 5)),
        ("0+0,0+0", (0, 0)),
        ("Benign", (0, 0)),
    ],
)
def test_gleason(text, bounds):
    assert grade_bounds(tidy(text), "gleason") == bounds


@pytest.mark.parametrize("text", ["3+4=8", "7a (4+3)", "3+4=7b", "3", "6+1", "cancer"])
def test_not_gleason(text):
    with pytest.raises(Unreadable):
        grade_bounds(text, "gleason")


@pytest.mark.parametrize(
    ("header", "outcome"),
    [
        *[
            (text, "gg2_plus")
            for text in ("csPCa", "sig_cancer", "ISUP>=2", "GG2+", "ISUP > 1", "csPCa (yes/no)", "GS≥7")
        ],
        *[
            (text, "any_cancer")
            for text in ("cancer", "is_cancer", "PCa", "Any cancer", "Cancer (yes/no)", "PCa (0/1)")
        ],
        *[(text, None) for text in ("outcome", "ISUP grade", "non-csPCa", "insignificant cancer", "GG1")],
        *[(text, None) for text in ("GG1 cancer", "PCa ISUP 2", "Gleason <7 cancer", "Indolent cancer", "PCa GS 8-10")],
        *[(text, "gg2_plus") for text in ("PCa ISUP=>2", "Cancer (Gleason 7-10)", "PCa GG 2 and above")],
    ],
)
def test_outcome_header(header, outcome):
    assert outcome_named_by(header) == outcome


MESSY = st.text("0123456789.,+-e<>=%/ x()[]:;'nNaApPsSmMlL²５٣\x00−", max_size=14) | st.text(max_size=20)


@settings(max_examples=500)
@given(st.lists(MESSY, min_size=1, max_size=5), st.sampled_from(list(VARIABLES.values())))
def test_any_cell_is_possible_unknown_or_refused(texts, variable):
    reading = read_cells(texts, variable, Style())
    known = reading.values[~np.isnan(reading.values)]
    assert ((variable.possible[0] <= known) & (known <= variable.possible[1]) & np.isfinite(known)).all()
    assert np.isnan(reading.values[list(reading.refusals)]).all()
    for text in texts:
        assert parse_header(text).unit == parse_header(f" {text} ").unit
        known_variable(text)


@given(st.lists(st.integers(1, 99_999), min_size=1, max_size=8), st.sampled_from(".,"))
def test_the_decimal_mark_changes_nothing(hundredths, mark):
    texts = [f"{value / 100:.2f}".replace(".", mark) for value in hundredths]
    assert read_cells(texts, VARIABLES["psa"], Style()).values.tolist() == [value / 100 for value in hundredths]


@pytest.mark.parametrize(
    ("text", "bounds"),
    [
        ("Adenocarcinoma Gleason 3+4=7 (GG2)", (2, 2)),
        ("Gleason 3+3 left apex; Gleason 4+4 right base", (4, 4)),
        ("No cancer on the left, Gleason 4+3 on the right", (3, 3)),
        ("Adenocarcinoma Gleason 7", (2, 3)),
        ("Gleason 7/10, ISUP grade 3", (3, 3)),
        ("Gleason score 7, 3+4", (2, 2)),
        ("Gleason 3/4 without perineural invasion", (2, 2)),
        ("GG2 (3+4), <5% pattern 4", (2, 2)),
        ("3+4 (tertiary 5)", (2, 2)),
        ("ISUP II", (2, 2)),
        ("Grade group 2 of 5", (2, 2)),
        ("No PIN or carcinoma identified", (0, 0)),
        ("Carcinoma not seen", (0, 0)),
        ("Benign (12 cores)", (0, 0)),
        ("Gleason 4+3 in 2 of 12 cores, 4.5 mm, pT2", (3, 3)),
        ("Tumour-free", (0, 0)),
        ("Acute + chronic inflammation", (0, 0)),
        ("Gleason 3+4, 3/12 cores +, PNI (+)", (2, 2)),
        ("Gleason 3+3, no Gleason pattern 4", (1, 1)),
        ("Gleason 3+4 cores 1 of 12", (2, 2)),
        ("High-grade PIN, no invasive carcinoma", (0, 0)),
    ],
)
def test_a_grade_within_a_sentence(text, bounds):
    assert grade_bounds(tidy(text), "gleason") == bounds


@pytest.mark.parametrize(
    "text",
    [
        "No Gleason 3+4 cancer",
        "No cancer of Gleason 7",
        "No significant cancer",
        "Gleason 3+4 not confirmed",
        "Benign (previously Gleason 3+3)",
        "Benign; Gleason 3+3 in 2019",
        "Suspicious for carcinoma",
        "Cannot exclude Gleason 4+3",
        "Not benign",
        "No HGPIN",
        "HGPIN and adenocarcnoma",
        "Benign left, carcinoma right",
        "Carcinoma: no",
        "Gleason 3+4 (GG4)",
        "Gleason ≥3+4",
        "ISUP 2-3",
        "ISUP 2+",
        "4, GG2",
        "GG1 and 3",
        "Gleason 6 left, 7b right",
        "GG1 left, 3/4 right",
        "Benign, 2/12 cores",
        "3+4+5",
        "Gleason 3+3 left, Gleason 7-8 right",
        "Gleason 3+3 and small cell carcinoma",
        "kein Gleason 7a",
        "不除外癌",
        "Left neg, right +",
        "左(+),右阴性",
        "Benign; pending",
        "3+3; ausstehend",
        "Gleason 3+3 with focal pattern 4",
        "Gleason 3+3, 4+5 mm",
        "2024-03-04",
    ],
)
def test_a_sentence_in_doubt_is_refused(text):
    with pytest.raises(Unreadable):
        grade_bounds(tidy(text), "gleason")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["2/5", "3/5", "5/5", "no lesion"], [2, 3, 5, 2]),
        (["3/5", "3/4", "4"], [5, 4, 4]),
        (["3/5", "4", "5/5"], [REFUSED, 4, 5]),
        (["2/5", "3/5", "4/5", "3/4"], [REFUSED, REFUSED, REFUSED, 4]),
        (["3/5; 4/5", "2/5"], [4, 2]),
    ],
)
def test_a_slash_is_read_by_the_whole_column(texts, expected):
    test_cells("pirads", texts, expected)


@pytest.mark.parametrize("text", ["not normal", "nodule?", "no", "nicht suspekt", "Nodule: negative", "normal or hard"])
def test_a_negated_or_hedged_dre_is_never_abnormal(text):
    assert read_cells([text], VARIABLES["dre_abnormal"], Style()).values[0] != 1


def test_no_word_means_two_things():
    answers = [("unknown",), ("yes", "positive"), ("no", "negative")]
    findings = [("pathology.benign",), ("pathology.cancer",), ("pathology.incidental",), ("unknown",)]
    groups = [answers, findings, [("prose.negation",), ("prose.neutral",), ("pathology.cancer",)]]
    groups += [[("unknown",), (f"{name}.yes", "yes"), (f"{name}.no", "no")] for name in VARIABLES]
    for group in groups:
        for first, second in itertools.combinations(group, 2):
            assert not known_words(*first) & known_words(*second), (first, second)


@pytest.mark.parametrize("path", sorted(LANGUAGES.glob("*.json")), ids=lambda path: path.stem)
def test_a_language_has_only_keys_that_are_read(path):
    words, english = (json.loads(each.read_bytes()) for each in (path, LANGUAGES / "en.json"))
    own = {
        f"{name}.{part}" for name in VARIABLES for part in ("names", "opposites", "qualifiers", "no", "yes", "unclear")
    }
    assert words.keys() <= english.keys() | own | {"header.grade_group"}
    assert len(words.get("months", [])) in (0, 12)


@pytest.mark.parametrize(
    "text",
    [
        "left gleason 3+3; right adenocarcinoma",
        "right: adenocarcinoma. left: adenocarcinoma, gleason 3+3",
        "links gleason 3+3; rechts adenokarzinom",
        "左侧 gleason 3+3; 右侧腺癌",
    ],
)
def test_one_sides_grade_is_not_taken_for_the_others_cancer(text):
    with pytest.raises(Unreadable, match="names a cancer of another"):
        grade_bounds(text, "gleason")


@pytest.mark.parametrize(
    "text", ["left: adenocarcinoma. gleason 3+4; right: benign", "left gleason 3+4; right no adenocarcinoma"]
)
def test_a_grade_may_follow_its_side_in_another_sentence(text):
    assert grade_bounds(text, "gleason") == (2, 2)
