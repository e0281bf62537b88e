"""One simulated cohort as clinics in eight languages would write it, in random combinations of notation and format."""

import datetime
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import prebiopsy
from prebiopsy.cohort.cohort import read_biopsy_cohort
from prebiopsy.cohort.criteria import Criteria
from prebiopsy.cohort.opening import open_source
from prebiopsy.cohort.options import OutcomeOptions
from prebiopsy.cohort.structure.building import structure_of
from prebiopsy.model.loading import load_model

CLEAN = pd.read_csv(Path(__file__).parents[1] / "tables/saved_files/simulated-clean.csv")
GROUPS = CLEAN["ISUP grade group"].tolist()
PATTERNS = {1: (3, 3), 2: (3, 4), 3: (4, 3), 4: (4, 4), 5: (4, 5)}
FIELDS = "age born biopsied psa volume dre prior histology normal abnormal no yes benign sentence"
# Written apart from the vocabulary, in the order of FIELDS.
CLINICS = [
    "Age at biopsy|DOB|Date of biopsy|Presenting PSA|Gland volume (cc)|DRE findings|Prev Bx|Histology"
    "|Smooth, no nodules|Hard nodule left lobe|N|Y|No evidence of malignancy. Chronic inflammation."
    "|Acinar adenocarcinoma, Gleason {a}+{b}={sum} (Grade Group {group}), 3/12 cores, no PNI",
    "Patient Age|Birth Date|Procedure Date|PSA, ng/mL|TRUS Volume|Rectal exam|Prior biopsy|Pathology|WNL|Indurated"
    "|No|Yes|Benign prostatic tissue; negative for carcinoma"
    "|Left: benign. Right: Gleason score {sum} ({a}+{b}), 40% of core",
    "Alter (Jahre)|Geb.-Datum|Biopsiedatum|PSA-Wert|Prostatavolumen (ml)|Tastbefund|Vorbiopsie|Histologie|o.B.|suspekt"
    "|nein|ja|Chronische Prostatitis, kein Anhalt für Malignität|Azinäres Adenokarzinom, Gleason-Score {a}+{b}={sum}",
    "Wiek|Data urodzenia|Data biopsji|Stężenie PSA|Objętość stercza|Per rectum|Poprzednia biopsja|Histopatologia"
    "|prawidłowe|nieprawidłowe|nie|tak|Łagodny rozrost stercza, bez cech raka|Gruczolakorak, Gleason {sum} ({a}+{b})",
    "Edad|Fecha de nacimiento|Fecha de biopsia|PSA total|Volumen prostático|Tacto rectal|Biopsia previa"
    "|Anatomía patológica|no sospechoso|sospechoso|No|Sí|Hiperplasia prostática benigna. Negativo para malignidad."
    "|Adenocarcinoma acinar, grupo de grado {group}",
    "Età|Data di nascita|Data biopsia|PSA totale|Volume prostatico|Esplorazione rettale|Pregressa biopsia"
    "|Esame istologico|negativa|sospetta|no|sì|Negativo per neoplasia|Adenocarcinoma GS {a}+{b}, ISUP {group}",
    "Âge|Date de naissance|Date des biopsies|Taux de PSA|Volume prostatique|Toucher rectal|Biopsie antérieure|Anapath"
    "|souple|induré|non|oui|Absence de signe de malignité|Adénocarcinome prostatique, score de Gleason {sum} ({a}+{b})",
    "Leeftijd|Geboortedatum|Datum biopt|PSA-waarde|Prostaatvolume|Rectaal toucher|Eerder biopt|PA-uitslag"
    "|niet afwijkend|afwijkend|nee|ja|Geen aanwijzingen voor maligniteit|Adenocarcinoom, Gleasonscore {a}+{b}={sum}",
    "年龄(岁)|出生日期|穿刺日期|血清总PSA|前列腺体积(ml)|直肠指诊|既往穿刺史|病理结果|未触及结节|触及硬结|无|有"
    "|前列腺增生伴慢性炎，未见癌|前列腺腺泡腺癌（Gleason评分{a}+{b}={sum}分，分级分组{group}组）",
]


def age_columns(words, chance):
    if chance.random() < 0.5:
        return {words["age"]: CLEAN.Age}
    style = chance.choice(["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%d-%b-%Y", "%Y%m%d"])
    biopsied = [datetime.date(2022, chance.randint(1, 12), chance.randint(1, 28)) for _ in GROUPS]
    birthdays = [day.replace(year=2022 - age) for day, age in zip(biopsied, CLEAN.Age, strict=True)]
    born = [day - datetime.timedelta(days=chance.randint(0, 360)) for day in birthdays]
    return {
        words["born"]: [day.strftime(style) for day in born],
        words["biopsied"]: [day.strftime(style) for day in biopsied],
    }


def result_columns(words, chance):
    def written(template, groups=GROUPS):
        parts = [PATTERNS.get(group, (0, 0)) for group in groups]
        return [
            template.format(a=a, b=b, sum=a + b, group=group) if group else words["benign"]
            for group, (a, b) in zip(groups, parts, strict=True)
        ]

    worst_is_left = [chance.random() < 0.5 for _ in GROUPS]
    left = [group if worst else chance.randint(0, group) for group, worst in zip(GROUPS, worst_is_left, strict=True)]
    right = [chance.randint(0, group) if worst else group for group, worst in zip(GROUPS, worst_is_left, strict=True)]
    return chance.choice(
        [
            {words["histology"]: written(words["sentence"])},
            {words["histology"]: written(words["sentence"])},
            {"Gleason": written("{a}" + chance.choice(["+", " + ", "/", "-", ",", " ", ""]) + "{b}")},
            {"ISUP": written(chance.choice(["{group}", "GG{group}", "{group}/5", "ISUP {group}"]))},
            {"Gleason primary": written("{a}"), "Gleason secondary": written("{b}")},
            {"Gleason left": written("{a}+{b}", left), "ISUP right": written("{group}", right)},
        ]
    )


def export(chance):
    words = dict(zip(FIELDS.split(), chance.choice(CLINICS).split("|"), strict=True))
    dre, abnormal = words["dre"], CLEAN.DRE == "abnormal"
    pirads = chance.choice(["{}", "{}/5", "PI-RADS {}", "{} of 5", "{}; 1"])
    results = result_columns(words, chance)
    columns = {
        **age_columns(words, chance),
        words["psa"]: CLEAN.PSA.astype(str).str.replace(".", chance.choice(".,")),
        words["volume"]: CLEAN.Volume,
        chance.choice(["PI-RADS", "PIRADS v2.1", "Likert"]): CLEAN["PI-RADS"].map(pirads.format),
        words["prior"]: CLEAN["Prior negative biopsy"].map(words),
        **chance.choice([{dre: CLEAN.DRE.map(words)}, {f"{dre} (0-{words['yes']}; 1-{words['no']})": ~abnormal * 1}]),
        **results,
    }
    return pd.DataFrame(columns)[chance.sample(list(columns), len(columns))], list(results)


def saved(table, folder, chance):
    kind = chance.choice(["frame", "csv", "csv", "xlsx"])
    if kind == "csv":
        table.to_csv(
            folder / "men.csv", index=False, sep=chance.choice(",;\t"), encoding=chance.choice(["utf-8", "utf-16"])
        )
    elif kind == "xlsx":
        table.to_excel(folder / "men.xlsx", index=False)
    return table if kind == "frame" else folder / f"men.{kind}"


def as_read(table, outcome):
    options, model = OutcomeOptions.parse({"outcome": outcome}), load_model("ucla_pcrc_mri")
    structure = structure_of(open_source(table, options), options)
    cohort = read_biopsy_cohort(structure, "man", options, Criteria(), presumed=None, models=[model])
    inputs = {entry.name: cohort.columns[entry.variable].values for entry in model.predictors}
    columns = inputs | {"lowest": cohort.biopsy.lowest, "highest": cohort.biopsy.highest}
    return {name: values[np.argsort(cohort.view.lead)] for name, values in columns.items()}


@pytest.fixture(scope="module")
def clean():
    return as_read(CLEAN, "ISUP grade group")


@pytest.mark.parametrize("seed", range(80))
def test_every_combination_gives_the_clean_cohort(seed, tmp_path, clean):
    chance = random.Random(seed)
    table, outcome = export(chance)
    np.testing.assert_equal(as_read(saved(table, tmp_path, chance), outcome), clean)


@pytest.mark.parametrize("seed", range(40))
def test_a_spoilt_column_gives_the_clean_cohort_or_a_refusal(seed, tmp_path, clean):
    chance = random.Random(-seed)
    table, outcome = export(chance)
    header = chance.choice(list(table))
    spoil = chance.choice(["code B2", "03-Apr", "{}?", "not {}", "suspicious for {}", "#REF!", ">{}x"])
    rows = chance.sample(range(len(table)), chance.randint(5, 70))
    table[header] = [spoil.format(cell) if row in rows else cell for row, cell in enumerate(table[header])]
    try:
        found = as_read(saved(table, tmp_path, chance), outcome)
    except prebiopsy.InputError:
        return
    np.testing.assert_equal(found, clean)
