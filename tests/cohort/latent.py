"""A simulated cohort as it really is, before anyone types it into a table, and its figures by their definitions."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

MRI_NEGATIVE = 2


@dataclass(frozen=True)
class Lesion:
    """An MRI-negative examination has one of these too, with PI-RADS 2 and neither size nor zone."""

    pirads: int
    readings: dict[str, int]  # by reader; their upper median is `pirads`
    size: int | None
    peripheral: bool | None
    grade: int
    targeted: int | None  # what the targeted cores alone found


@dataclass(frozen=True, eq=False)
class Examination:
    man: str
    centre: str
    family_history: bool | None
    visit: int
    date: date
    age: int
    psa: float
    volume: int
    dre_abnormal: bool | None
    prior_biopsy: bool
    marker: float | None
    lesions: tuple[Lesion, ...]
    systematic: int
    status: str  # "analysed", "excluded" or "unbiopsied"

    @property
    def pirads(self):
        return max(lesion.pirads for lesion in self.lesions)

    @property
    def grade(self):
        return max(lesion.grade for lesion in self.lesions)

    @property
    def size(self):
        return None if self.pirads == MRI_NEGATIVE else max(lesion.size for lesion in self.lesions)

    @property
    def peripheral(self):
        return None if self.pirads == MRI_NEGATIVE else any(lesion.peripheral for lesion in self.lesions)


def latent_cohort(seed):
    """The examinations of 70 to 130 men to be analysed, of 8 to be excluded, and of 20 who had no biopsy."""
    random = np.random.default_rng(seed)
    statuses = ["analysed"] * random.integers(70, 131) + ["excluded"] * 8 + ["unbiopsied"] * 20
    numbers = random.choice(90_000, len(statuses), replace=False)
    return [each for pair in zip(numbers, statuses, strict=True) for each in _examinations_of_a_man(random, *pair)]


def _examinations_of_a_man(random, number, status):
    def sometimes_unknown(value):
        return None if random.random() < 0.08 else value

    his = {
        "man": f"SIM{number:05d}",
        "centre": f"Site {random.integers(3)}",
        "family_history": sometimes_unknown(random.random() < 0.2),
        "status": status,
    }
    day = date(2018, 1, 1) + timedelta(int(random.integers(1000)))
    age, psa = np.clip(random.normal(65, 7), 46, 78), round(np.clip(random.lognormal(1.9, 0.5), 2, 30), 1)
    for visit in range(random.choice([1, 2, 3], p=[0.75, 0.18, 0.07])):
        lesions = _lesions(random, psa, negative=status == "unbiopsied" or random.random() < 0.22)
        grade = max(lesion.grade for lesion in lesions)
        is_targeted = any(lesion.targeted == grade for lesion in lesions)
        examination = Examination(
            **his,
            visit=visit,
            date=day,
            age=int(age),
            psa=float(psa),
            volume=int(np.clip(random.lognormal(3.8, 0.4), 15, 150)),
            dre_abnormal=sometimes_unknown(random.random() < 0.2),
            prior_biopsy=visit > 0 or random.random() < 0.25,
            marker=sometimes_unknown(round(random.normal(30 + 2 * grade, 8), 1)),
            lesions=lesions,
            systematic=int(random.integers(grade + 1)) if is_targeted else grade,
        )
        if status == "unbiopsied":
            examination = replace(examination, lesions=(replace(lesions[0], grade=0),), systematic=0)
        yield examination
        # His PSA always changes: undated visits with one age and PSA could not be told from one visit's lesions.
        days = int(random.integers(200, 700))
        day, age, psa = day + timedelta(days), age + days / 365, round(psa + random.uniform(0.2, 3), 1)


def _lesions(random, psa, *, negative):
    """In no order of importance. Many tie in PI-RADS, and a lesser one often holds the cancer."""
    readers = [f"Reader {number}" for number in random.permutation(4)[: random.integers(1, 5)] + 1]
    middle = len(readers) // 2
    scores = [MRI_NEGATIVE] if negative else random.choice([3, 4, 5], random.choice([1, 2, 3], p=[0.55, 0.3, 0.15]))
    lesions = []
    for pirads in map(int, scores):
        is_significant = random.random() < 1 / (1 + np.exp(4.6 - 0.8 * pirads - 0.5 * np.log(psa)))
        grade = int(random.integers(2, 6) if is_significant else random.random() < 0.3)
        readings = {
            reader: int(np.clip(pirads + np.sign(place - middle) * random.integers(2), MRI_NEGATIVE, 5))
            for place, reader in enumerate(readers)
        }
        if negative:
            lesions.append(Lesion(pirads, readings, None, None, grade, None))
        else:
            size, targeted = int(random.integers(5, 25)), grade * (random.random() < 0.75)
            lesions.append(Lesion(pirads, readings, size, random.random() < 0.65, grade, targeted))
    return tuple(lesions)


def plain_table(examinations, *, per="man", result="grade"):
    """A row for each examination, or for each lesion with this `result` of its own."""
    return pd.DataFrame(
        {
            "patient_id": each.man,
            "age": each.age,
            "psa": each.psa,
            "prostate_volume": each.volume,
            "prior_negative_biopsy": each.prior_biopsy,
            "marker": each.marker,
            "pirads": part.pirads,
            "lesion_size": part.size,
            "peripheral_zone": part.peripheral,
            "isup": getattr(part, result),
            "lesion": number,
        }
        for each in examinations
        for number, part in enumerate([each] if per == "man" else each.lesions, 1)
    )


def counts(table, needed=()):
    """How many records have these values, how many of them have a significant cancer, and how many men they are."""
    complete = table.dropna(subset=[*needed, "isup"])
    return len(complete), int((complete["isup"] >= 2).sum()), complete["patient_id"].nunique()


def auc(risk, cancer):
    """The chance that a man with cancer has a higher risk than one without, a tie counting half."""
    difference = risk[cancer][:, None] - risk[~cancer]
    return np.mean((difference > 0) + (difference == 0) / 2)
