"""Pathology sentences. All are invented, and their meanings are model-labelled."""

import json
import random
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import prebiopsy
from prebiopsy.clinical.pathology import BENIGN, grade_bounds, says_cancer
from prebiopsy.clinical.text import Unreadable, known_words, tidy

HERE = Path(__file__).parent
ASKED = "asked"


def read(text):
    try:
        return grade_bounds(tidy(text), "gleason")
    except Unreadable:
        return ASKED


def sentences(text):
    return re.split(r"\s*[|\n]\s*", text.strip())


SOUND = {
    BENIGN: """
        Benign | No evidence of malignancy | Benign prostatic glands and stroma | No HGPIN, ASAP or carcinoma
        Left: benign. Right: benign. | No cancer on the left or right | All 12 cores benign | Non-malignant
        No cancer. HGPIN left apex | Malignancy: absent | Benign - no malignancy | Benign, no atypia
        Kein Nachweis eines Karzinoms | links tumorfrei, rechts tumorfrei | Absence de lésion tumorale
        Prostatite chronique sans signe de malignité | Non evidenza di neoplasia | No se observa malignidad
        Links en rechts geen maligniteit | Nie stwierdzono utkania raka | 双侧未见癌 | 前列腺增生及慢性炎""",
    (1, 1): """
        Small focus of adenocarcinoma, Gleason 3+3 | Gleason 3+3 with perineural invasion | ISUP 1, <5% of core
        Gleason 3+3, no cribriform or intraductal carcinoma | Gleason 3+3 left, right benign | GG1; cribriform absent
        Adenocarcinoom Gleason 3+3, geen cribriforme groei | 前列腺腺癌，Gleason 3+3=6分""",
    (2, 2): """
        Adenocarcinoma, Gleason 3+4=7, 3/12 cores | Gleason 3+4, 4/12 cores positive | Gleason 3+4, PNI-
        Gleason 3+4 with cribriform pattern | L: 3+4 R: 3+3 | Lesion 1: 3+4; lesion 2: benign
        Adenocarcinoma: left 3+4, right 3+3 | Gleason 3+4, left apex, right base | ISUP 2014 grade group 2
        Prostatakarzinom Gleason 7a in 3 von 12 Stanzen | Adénocarcinome Gleason 3+4 à gauche
        Adenocarcinoma Gleason 7 (3+4) in 3 su 12 frustoli | Gruczolakorak Gleason 3+4 w 3 z 12 wycinków
        Adenocarcinoma Gleason 3+4 en lóbulo derecho, sin invasión perineural
        Links Gleasonscore 3+4, rechts geen maligniteit | 左侧前列腺腺癌 Gleason 3+4；右侧未见癌""",
    (3, 3): "left benign; right Gleason 4+3 | Gleason 4+3 (targeted), 3+3 (systematic)",
}
READ = [(text, bounds) for bounds, texts in SOUND.items() for text in sentences(texts)]
NOT_BENIGN = """
    No cancer on left | non-acinar adenocarcinoma | 非腺泡腺癌 | no large cancer | right cancer left free
    Karzinom rechts links frei | 左侧未见右侧见癌 | Adenocarcinoma -
    Pas de cancer à gauche | Lobo destro negativo | Sin cáncer en lóbulo derecho | Płat lewy bez raka
    Geen maligniteit links | 左侧未见癌 | Left: benign. No cancer. | No cancer in the targeted cores
    No cancer in 2 cores | Benign in a lobe | 10/12 cores benign | No cancer left, present right
    Left benign, right no PIN | No cancer left and in the right a focus
    No bilateral cancer | Large cancer not seen | No cancer of large glands | non prostatic carcinoma | 非前列腺癌
    Not benign, inflammation | No inflammation, carcinoma | No: cancer | Not cancer free | Carcinoma stroma absent
    Benign, small focus | Benign with PNI | r/o carcinoma | Adenocarcinoma, ISUP 0"""
BESIDE_GROUP_1 = """
    neuroendocrine carcinoma | intraductal carcinoma | cribriform | cribriform 3 | tertiary pattern | grado III
    carcinome à petites cellules | carcinoma a piccole cellule | carcinoma de células pequeñas
    rak drobnokomórkowy | kleincellig carcinoom | 小细胞癌
    au moins | almeno | al menos | co najmniej | ten minste | minstens | 至少"""
PROSTATECTOMY = "prostatectomie | pièce de prostatectomie | prostatectomia radicale | prostatektomia | 前列腺根治术后"


@pytest.mark.parametrize(("text", "bounds"), READ)
def test_a_sound_sentence_is_read(text, bounds):
    assert read(text) == bounds


@pytest.mark.parametrize("text", sentences(NOT_BENIGN))
def test_a_partial_or_indirect_negation_is_not_benign(text):
    assert read(text) == ASKED
    assert says_cancer(tidy(text)) is not False


@pytest.mark.parametrize("words", sentences(BESIDE_GROUP_1))
@pytest.mark.parametrize("form", ["Gleason 3+3, {}", "Gleason 3+3 with {}", "{} Gleason 3+3", "ISUP 1 ({})"])
def test_group_1_beside_what_could_be_worse_is_asked(form, words):
    assert read(form.format(words)) == ASKED


@pytest.mark.parametrize("words", sentences(PROSTATECTOMY))
def test_a_prostatectomys_grade_is_asked(words):
    assert read(f"{words}: Gleason 4+3") == read(f"Gleason 4+3 ({words})") == ASKED


@pytest.mark.parametrize(
    "text",
    sentences("""
        Gleason 3+3 or 3+4 | Gleason 3+3+ | Gleason 3+3 and carcinoma | Gleason 3+3; right adenocarcinoma
        Adenocarcinoma right, Gleason 3+3 left | Left 3+3, right positive | Left 3+3, right small focus
        Lesion 1: 3+3; lesion 2: adenocarcinoma | No cancer, Gleason 3+4 | Gleason 3+4 negative"""),
)
def test_a_grade_that_may_not_be_the_mans_is_asked(text):
    assert read(text) == ASKED


@pytest.mark.parametrize(("text", "bounds"), READ)
def test_an_unknown_word_anywhere_is_asked(text, bounds):
    chance, words = random.Random(text), text.split()
    for place in range(len(words) + 1):
        unknown = chance.choice(["".join(chance.choices("bfjkqvx", k=6)), "ductal", "except", "导管", "почти"])
        changed = " ".join([*words[:place], unknown, *words[place:]])
        assert read(changed) == ASKED, changed
        assert says_cancer(tidy(changed)) is None, changed


@pytest.mark.parametrize(("text", "said"), [("cancer in 3 cores", True), ("cancer 0/12", None), ("cancer: 0 mm", None)])
def test_a_count_affirms_a_cancer_unless_it_is_zero(text, said):
    assert says_cancer(text) is said


def test_no_sentence_that_affirms_a_cancer_is_benign():
    chance = random.Random(0)

    def word(*keys):
        return chance.choice(sorted(known_words(*keys)))

    for _ in range(3000):
        cancer, side, other = word("pathology.cancer"), word("prose.side"), word("pathology.incidental")
        no, absent, kind = word("prose.negation"), word("prose.negation_after"), word("prose.qualifier")
        affirming = [cancer, f"{side} {cancer}", f"{kind} {cancer} {side}", f"{word('prose.prefix')} {kind} {cancer}"]
        beside = [f"{no} {other}", f"{other} {absent}", f"{side} {absent}", f"{side} {no} {cancer}", other]
        parts = [chance.choice(affirming), *chance.sample(beside, chance.randint(0, 2))]
        chance.shuffle(parts)
        text = chance.choice([", ", "; ", ". ", " and ", " - ", " / "]).join(parts)
        assert read(text) == ASKED, text
        assert says_cancer(tidy(text)) is not False, text


@pytest.mark.parametrize(
    ("name", "doubts", "men", "cancers"), [("one-side", 1, 400, 157 + 17), ("histology-words", 8, 120, 50 + 8)]
)
def test_each_distinct_text_is_asked_once_and_its_answer_settles_it(run, tmp_path, name, doubts, men, cancers):
    command = ["validate", HERE / f"simulated-{name}.csv", "--model", "pooled_mri", "--outcome", "Histology"]
    asked = run(*command, "--out", tmp_path).err
    answers = re.findall(r'--recode ".*=RESULT"', asked)
    assert len(answers) == len(set(answers)) == doubts
    assert "benign" not in asked
    assert run(*command, "--out", tmp_path, *shlex.split(" ".join(answers))).status != 0  # RESULT must be filled in
    assert run(*command, "--out", tmp_path, *shlex.split(" ".join(answers).replace("RESULT", "4+4"))).status == 0
    model = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))["models"]["pooled_mri"]
    assert (model["n"], model["events"]) == (men, cancers)


@pytest.mark.parametrize("text", ["non-acinar adenocarcinoma", "Urothelkarzinom", "sarcoma", "肉瘤", "ca?", "GG2 xx"])
@pytest.mark.parametrize(("header", "results"), [("Histology", ["benign", "3+4"]), ("csPCa", ["no", "yes"])])
def test_benign_is_never_offered_for_what_may_name_a_cancer(header, results, text):
    men = pd.read_csv(HERE / "simulated-histology-words.csv").drop(columns="Histology")
    men[header] = [text, *(results * 60)[1:]]
    with pytest.raises(prebiopsy.InputError, match="RESULT") as refusal:
        prebiopsy.validate(men, "pooled_mri", outcome=header)
    assert "benign" not in str(refusal.value)
