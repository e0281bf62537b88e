"""The clinical variables that models share: meaning, unit, possible values and other names."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from prebiopsy.clinical.text import plain_number

Kind = Literal["number", "yes_no", "category", "pirads"]


@dataclass(frozen=True)
class Variable:
    """One fact about a man. Values are floats: yes is 1, a category its level's index, unknown NaN."""

    name: str
    label: str
    kind: Kind = "number"
    unit: str = ""
    levels: tuple[str, ...] = ()
    possible: tuple[float, float] = (-math.inf, math.inf)
    usual: tuple[float, float] = (-math.inf, math.inf)
    answers: tuple[str, str] = ("no", "yes")
    synonyms: tuple[str, ...] = field(default=(), compare=False)
    opposites: tuple[str, ...] = field(default=(), compare=False)  # headers under which yes means no
    qualifiers: tuple[str, ...] = field(default=(), compare=False)  # header words that change nothing
    factors: Mapping[str, float] = field(default_factory=dict, compare=False)  # other unit -> this unit
    words: Mapping[str, float] = field(default_factory=dict, compare=False)

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    @property
    def phrase(self) -> str:
        """The label inside a sentence."""
        first = self.label.split(" ")[0].split("-")[0]
        ordinary = self.name in VARIABLES and first[1:].islower() and first not in ("African", "Hispanic")
        return self.label[0].lower() + self.label[1:] if ordinary else self.label

    def show(self, value: float) -> str:
        if math.isnan(value):
            return "unknown"
        if self.kind == "yes_no":
            return self.answers[int(value)]
        if self.kind == "category":
            return self.levels[int(value)]
        return f"{plain_number(value)}{'' if self.unit == '%' else ' '}{self.unit}".strip()


def _each(text: str) -> tuple[str, ...]:
    return tuple(text.split("|"))


def _meaning(*groups: str) -> dict[str, float]:
    """Words by the value that they stand for: the first group is 0, the next 1."""
    return {word: float(value) for value, group in enumerate(groups) for word in _each(group) if word}


def _yes_no(name: str, label: str, synonyms: str, *, no: str = "", yes: str = "", also: str = "") -> Variable:
    words = _meaning(f"negative|neg|{no}", f"positive|pos|{yes}")
    return Variable(name, label, "yes_no", synonyms=_each(synonyms), qualifiers=_each(also), words=words)


def _diameter(direction: str, synonyms: str) -> Variable:
    return Variable(
        f"prostate_{direction}",
        f"Prostate {direction}",
        unit="cm",
        possible=(1, 15),
        synonyms=_each(synonyms),
        qualifiers=_IMAGING,
        factors={"cm": 1, "mm": 0.1},
    )


_IMAGING = _each("mri|mr|mpmri|us|trus|ultrasound|on|by")
_CONCENTRATION = {"ng/ml": 1, "ug/l": 1, "mcg/l": 1, "ngml": 1, "ng/l": 0.001, "pg/ml": 0.001, "ng/dl": 0.01}
_DENSITY = dict.fromkeys(_each("ng/ml2|ng/ml/ml|ng/ml/cc|ng/ml/cm3|ng/ml/g|ng/cc|ng/cc2|ug/l/ml|ng/ml"), 1.0)

_ALL = (
    Variable(
        "age",
        "Age",
        unit="years",
        possible=(15, 115),
        usual=(40, 90),
        synonyms=_each("wiek|alter|edad|eta|idade|leeftijd|年龄"),
        qualifiers=_each("mri|diagnosis|attained"),
        factors=dict.fromkeys(_each("years|year|yrs|yr|y|yo|lat|lata|jahre|anos|ans|岁"), 1.0),
    ),
    Variable(
        "psa",
        "PSA",
        unit="ng/mL",
        possible=(0.001, 50_000),
        usual=(0.5, 100),
        synonyms=_each("tpsa|total psa|psa total|psat|ipsa|initial psa|prostate specific antigen"),
        factors=_CONCENTRATION,
    ),
    Variable(
        "free_psa",
        "Free PSA",
        unit="ng/mL",
        possible=(0.001, 10_000),
        usual=(0.02, 15),
        synonyms=_each("fpsa|psa free"),
        factors=_CONCENTRATION,
    ),
    Variable(
        "percent_free_psa",
        "Free/total PSA",
        unit="%",
        possible=(1, 100),
        usual=(2, 75),
        synonyms=_each(
            "percent fpsa|free psa percent|fpsa percent|psa free percent|percent free|ft|ft psa|free psa ratio"
            "|fpsa ratio|fpsa tpsa|fpsa psa|free total|free to total psa|free psa total psa|psa ft"
        ),
        qualifiers=_each("ratio|percent"),
        factors={"%": 1, "percent": 1, "ratio": 100, "fraction": 100},
    ),
    Variable(
        "prostate_volume",
        "Prostate volume",
        unit="mL",
        possible=(2, 1500),
        usual=(15, 200),
        synonyms=_each("pv|tpv|volume|vol|prostate vol|prostatic volume|gland volume|prostate size|volume prostate"),
        qualifiers=(*_IMAGING, "total"),
        factors={"ml": 1, "cc": 1, "cm3": 1, "ccm": 1, "g": 1, "mm3": 0.001},
    ),
    Variable(
        "psa_density",
        "PSA density",
        unit="ng/mL²",
        possible=(0.0001, 1000),
        usual=(0.01, 2),
        synonyms=_each("psad|psa dens"),
        qualifiers=_IMAGING,
        factors=_DENSITY,
    ),
    _diameter("width", "transverse diameter|prostate transverse diameter"),
    _diameter("length", "craniocaudal diameter|longitudinal diameter|prostate craniocaudal diameter"),
    _diameter("height", "anteroposterior diameter|ap diameter|prostate ap diameter"),
    Variable(
        "pirads",
        "PI-RADS",
        "pirads",
        possible=(1, 5),
        qualifiers=(*_IMAGING, *_each("lesion|lesions|index|max|maximum|highest|overall|category|v2|v21|v1|v|2|1")),
    ),
    Variable(
        "lesion_count",
        "Number of lesions",
        possible=(0, 20),
        synonyms=_each("lesions|no of lesions|n lesions|lesion number"),
    ),
    Variable(
        "lesion_size",
        "Lesion size",
        unit="mm",
        possible=(0, 150),
        synonyms=_each("lesion diameter"),
        qualifiers=_each("max|maximum|index|largest"),
        factors={"mm": 1, "cm": 10},
    ),
    _yes_no(
        "peripheral_zone",
        "Peripheral-zone lesion",
        "pz|involving pz|pz involvement|zone",
        no="tz|transition|transitional|transition zone|cz|afs|tza|tzp",
        yes="pz|peripheral|peripheral zone|pza|pzpl|pzpm|both",
        also="lesion|the",
    ),
    Variable(
        "dre_abnormal",
        "DRE",
        "yes_no",
        answers=("normal", "abnormal"),
        synonyms=_each("digital rectal exam|digital rectal examination|rectal exam|rectal examination"),
        opposites=_each("dre normal|normal dre|dre negative|negative dre"),
        qualifiers=_each("abnormal|abn|suspicious|positive|finding|findings"),
        words=_meaning(
            "normal|negative|neg|benign|unremarkable|not suspicious|non-suspicious|unsuspicious|t1c|ct1c|nad|nl",
            "abnormal|abn|hard|induration|positive|pos|suspicious|suspect|nodule|nodular|palpable|t2|t2a|t2b|t2c|t3|ct2|ct3",
        ),
    ),
    Variable(
        "prior_negative_biopsy",
        "Prior negative biopsy",
        "yes_no",
        synonyms=_each(
            "previous negative biopsy|prior neg biopsy|negative prior biopsy|pnb|repeat biopsy|previous negative"
            " biopsies|prior negative biopsies"
        ),
        opposites=_each("biopsy naive|first biopsy|initial biopsy"),
        words=_meaning("naive|biopsy naive|biopsy-naive", "negative|neg"),
    ),
    Variable(
        "biopsy_history",
        "Biopsy history",
        "category",
        levels=("never biopsied", "negative biopsy", "active surveillance", "positive biopsy"),
        synonyms=_each(
            "prior biopsy|previous biopsy|earlier biopsy|prior bx|previous bx|prev bx|prev biopsy|clinical group"
        ),
        words=_meaning(
            "bn|naive|biopsy naive|biopsy-naive|never|none|no|n|0|false|first",
            "tn|pnb|negative|neg|prior negative|previous negative|prior negative biopsy|yes|y|1|true|repeat",
            "as|surveillance",
            "positive|pos|cancer|prior positive",
        ),
    ),
    Variable(
        "prior_biopsy_count",
        "Number of prior biopsies",
        possible=(0, 30),
        synonyms=_each("prior biopsies|previous biopsies|number of previous biopsies|no of prior biopsies"),
        words=_meaning("no|none", "yes"),
    ),
    _yes_no("active_surveillance", "Active surveillance", "surveillance", also="on"),
    _yes_no(
        "prior_cancer",
        "Prior prostate cancer",
        "previous prostate cancer|previous cancer|previous pca|prior pca|history of prostate cancer",
    ),
    _yes_no(
        "family_history_first_degree",
        "First-degree family history",
        "family history|fam history|family hx|fh|fhx|fam hx",
        yes="father|brother|son",
        also="of|prostate|cancer|pca",
    ),
    _yes_no("family_history_second_degree", "Second-degree family history", "family history 2nd degree"),
    _yes_no("family_history_breast", "Family history of breast cancer", "family history breast cancer"),
    _yes_no("african_ancestry", "African ancestry", "african american|african|black"),
    _yes_no("hispanic", "Hispanic ethnicity", "hispanic or latino|latino"),
    Variable(
        "race",
        "Race",
        "category",
        levels=("white", "black", "asian", "hispanic", "other"),
        synonyms=_each("race ethnicity|ethnic group"),
        words=_meaning(
            "caucasian|european|white british|white irish|white other",
            "african|african american|african-american|black or african american|afro-caribbean|black african|black"
            " caribbean|black british",
            "chinese|korean|japanese|east asian|south asian",
            "latino|hispanic or latino",
            "mixed",
        ),
    ),
    _yes_no(
        "five_ari",
        "5-ARI use",
        "5ari|5aris|5 alpha reductase inhibitor|5 alpha reductase inhibitors|finasteride|dutasteride|finasteride"
        " dutasteride",
        yes="finasteride|dutasteride",
        also="use|on|therapy|treatment",
    ),
    _yes_no("prior_psa_test", "Prior PSA test", "previous psa test"),
    _yes_no(
        "extraprostatic_extension", "Extraprostatic extension on MRI", "epe|ece|extracapsular extension", also="mri|on"
    ),
    _yes_no("seminal_vesicle_invasion", "Seminal vesicle invasion on MRI", "svi", also="mri|on"),
    _yes_no("hormonal_therapy", "Hormonal therapy", "adt|hormone therapy|androgen deprivation", also="prior|therapy"),
    _yes_no("prior_prostate_surgery", "Prior prostate surgery", "previous prostate surgery|prior turp|turp"),
)
VARIABLES: Mapping[str, Variable] = {variable.name: variable for variable in _ALL}

# In order of preference: a table of examinations numbers both its men and its rows.
_IDENTIFIERS = (
    "patient|patient no|patient number|patient code|pat id|pt id|pid|mrn|medical record number|hospital number"
    "|hospital no|hospital id|nhs number|nhs no|pesel|subject|subject id|participant|participant id"
    "|id|study id|study no|study number|record id|case|case id|case no|case number|patient name|name|full name"
)
PATIENT_ID = Variable("patient_id", "Patient identifier", "category", synonyms=_each(_IDENTIFIERS))
