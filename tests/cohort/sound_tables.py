"""Simulated tables with nothing wrong in them, varied as real ones are."""

import numpy as np
import pandas as pd

GLEASON = ("benign", "3+3", "3+4", "4+3", "4+4", "4+5")
WITH_GAPS = ["Age", "PSA", "Prostate volume", "PI-RADS", "DRE", "Biopsy route", "Cores"]


def sound_men(random, size, *, usual_rounding=False):
    """A row for each man, with no identifier and no gap. Usually ages are in years, PSA in tenths and volume in mL."""
    correlation = random.choice([0, 0.3, 0.55])
    age, psa, volume = random.multivariate_normal(np.zeros(3), correlation + (1 - correlation) * np.eye(3), size).T
    age = (65 + random.uniform(5, 8) * age).clip(41, 89)
    psa = np.exp(1.9 + random.uniform(0.3, 0.7) * psa).clip(1, 90)
    volume = np.exp(3.85 + 0.4 * volume).clip(12, 250)
    shares = [[0.05, 0.2, 0.25, 0.3, 0.2], [0, 0.1, 0.2, 0.45, 0.25], [0, 0, 0.3, 0.45, 0.25]][random.integers(3)]
    pirads = random.choice([1, 2, 3, 4, 5], size, p=shares)
    risk = 1 / (1 + np.exp(random.uniform(2, 3.2) - np.maximum(pirads, 2) - 0.9 * np.log(psa / volume)))
    grade = np.where(random.random(size) < risk, random.choice([2, 2, 2, 3, 4, 5], size), random.random(size) < 0.25)
    step = np.where(random.random(size) < random.choice([0, 0, 0.3, 1]), 5, 1)  # ages heap at multiples of 5
    volume_step, decimals = random.choice([0.1, 1, 1, 5, 10]), random.choice([0, 1, 1, 2])
    if usual_rounding:
        step, volume_step, decimals = 1, 1, 1
    return pd.DataFrame(
        {
            "Age": (age / step).round() * step,
            "PSA": psa.round(decimals),
            "Prostate volume": ((volume / volume_step).round() * volume_step).round(1),
            "PI-RADS": pirads,
            "ISUP": grade,
        }
    )


def sound_table(seed):
    """Of 30 to 5,000 men; sizes are even on a logarithmic scale."""
    random = np.random.default_rng([2, seed])
    table = sound_men(random, int(np.exp(random.uniform(np.log(30), np.log(5000)))))
    identifier = random.choice(["none", "running number", "hospital number", "hospital number"])
    if identifier != "none":
        numbers = table.index + 1 if identifier == "running number" else random.choice(10**7, len(table), replace=False)
        table.insert(0, random.choice(["Patient", "ID", "Study number"]), numbers)
    table["visit"] = 0
    if identifier == "hospital number" and random.random() < 0.3:
        again = table.sample(frac=0.2, random_state=random)
        later = sound_men(random, len(again)).set_index(again.index)[["PI-RADS", "ISUP"]]
        table = pd.concat([table, again.assign(**later, Age=again["Age"] + 1, PSA=again["PSA"] + 1, visit=1)])
    table = table.reset_index(drop=True)

    table = table.assign(**{name: cells for name, cells in _optional(random, table).items() if random.random() < 0.25})
    missing = random.choice([0, 0, 0.02, 0.1, 0.25])
    for name in table.columns.intersection(WITH_GAPS):
        table[name] = table[name].mask(random.random(len(table)) < missing * random.random())
    lacking = [[], [], [], [], ["Prostate volume"], ["Prostate volume", "PI-RADS"]][random.integers(6)]
    if identifier == "hospital number" and "PI-RADS" not in lacking and random.random() < 0.4:
        table = pd.concat([table, _lesser_lesions(random, table)])
    table = table.drop(columns=["visit", *lacking, *(["PSA density"] if lacking else [])], errors="ignore")
    return table.sample(frac=1, random_state=random).reset_index(drop=True)


def _optional(random, table):
    size, grade = len(table), table["ISUP"].to_numpy()
    density = table["PSA"] / table["Prostate volume"]
    mri = pd.Timestamp("2018-01-01") + pd.to_timedelta(random.integers(700, size=size) + 730 * table["visit"], "D")
    is_operated = (grade > 0) & (random.random(size) < 0.5)
    return {
        "Centre": random.choice(["North", "South", "West"], size),
        "DRE": random.choice(["normal", "abnormal"], size, p=[0.8, 0.2]),
        "Prior negative biopsy": random.choice(["no", "yes"], size, p=[0.75, 0.25]),
        "PSA density": density.round(2),
        "Calculated risk": (density / (density + 0.3)).round(2),
        "MRI date": mri.dt.strftime("%Y-%m-%d"),
        "Biopsy date": (mri + pd.Timedelta(21, "D")).dt.strftime("%Y-%m-%d"),
        "Biopsy route": random.choice(["transrectal", "transperineal"], size),
        "Cores": random.integers(10, 19, size),
        "Positive cores": np.where(grade > 0, random.integers(1, 9, size), 0),
        "Gleason score": np.array(GLEASON)[grade],
        "csPCa": (grade >= 2).astype(int),
        "Prostatectomy ISUP": np.where(is_operated, (grade + random.integers(-1, 2, size)).clip(1, 5), np.nan),
        "Excluded": random.choice(["", "no", "0"]),
    }


def _lesser_lesions(random, table):
    """Further rows of some men, with a score and a result that are no higher."""
    lesions = table[table["PI-RADS"] >= 3].sample(frac=0.4, random_state=random)
    lesions["PI-RADS"] = np.minimum(lesions["PI-RADS"], random.integers(3, 6, len(lesions)))
    benign = {"ISUP": 0, "Gleason score": GLEASON[0], "csPCa": 0, "Positive cores": 0}
    is_benign = random.random(len(lesions)) < 0.6
    for name in lesions.columns.intersection(list(benign)):
        lesions[name] = lesions[name].mask(is_benign, benign[name])
    return lesions
