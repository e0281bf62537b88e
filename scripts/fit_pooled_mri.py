"""Regenerates the catalogue's pooled_mri.json with `prebiopsy.develop`. No row of the data enters the file.

Usage: python scripts/fit_pooled_mri.py FOLDER_OF_COHORTS
"""

import sys
from pathlib import Path

import pandas as pd

import prebiopsy
from prebiopsy.model.format import Model
from prebiopsy.model.loading import parse_model
from prebiopsy.studies.develop import Development

MODEL_FILE = Path(__file__).parents[1] / "src/prebiopsy/model/catalogue/pooled_mri.json"
# Finland's outcome was set to 0, Italy's is of one lesion only, and Turkey dropped the men without a grade.
LEFT_OUT = ("Finland", "Italy", "Turkey")
# Neither was recorded. Such men's PSA or risk is not that of the others, so the model is not for them.
NOT_FOR = ("prior_cancer", "five_ari")
TYPICAL = {"age": 65, "psa": 6, "prostate_volume": 45, "pirads": 2}
WORDS = {
    "citation": (
        "Fitted by this project on nine open cohorts, as harmonised in github.com/phaseivai/Towards-Practical-FL."
        " The deposits are doi:10.7910/DVN/DAZPCX, R35JV9 and P5LVV9, Mendeley Data 5sxfpyzmx4, and figshare 16609681,"
        " 1612831, 20336747 and 9733748 (Radtke et al., PLoS One 2019;14:e0221350)."
    ),
    "verification": (
        "It is this project's own model, and has not been peer reviewed. Its coefficients and their spread agree to"
        " 1e-5 with an independent fit by R's glm and metafor."
    ),
    "caveat": (
        "It is this project's own model, not peer reviewed. It underestimated risk at two American sites and in Spain."
        " As a rule for biopsy it is level with “PI-RADS ≥4, or 3 with PSA density ≥0.15”."
    ),
    "notes": [
        "First and repeat biopsies are mixed. DRE, ancestry and 5-ARI use were not recorded.",
        "Every man was biopsied, so those with PI-RADS 1–2 were selected by some other suspicion.",
        "PI-RADS 1 and 2 count alike.",
    ],
}


def developed(cohorts: Path) -> Development:
    men = pd.read_csv(cohorts / "multicentre/cohorts.csv").drop(columns="5ARI")  # a placeholder of zeros
    return prebiopsy.develop(
        men[~men["cohort"].isin(LEFT_OUT)],
        outcome="sig_cancer",
        outcome_is="gg2_plus",
        matching_rows="different_men",  # 17 rows repeat others, and the deposits do not say whether they are copies
        predictors="age, log2(psa), log2(volume), pirads=3, pirads=4, pirads=5",
        include=["age>=40", "age<=90", "psa>=2", "psa<=50", "volume>=10", "volume<=300"],
        centre="cohort",
        centre_intercepts=True,
        name="pooled_mri",
        title="Pooled MRI model",
        repeats=0,  # leaving out each cohort is the sterner test
        bootstrap=0,
    )


def catalogue_model(result: Development) -> Model:
    """All that `develop` wrote, with the words and the criteria that the table cannot supply."""
    assert result.centres
    content, apparent = result.model.to_dict(), result.assessment.performance
    content["population"] = (
        f"{apparent.n:,} biopsied men with an MRI ({apparent.events:,} with grade group ≥2) in nine cohorts from China,"
        " Germany, Korea, the Netherlands, Spain, the UK and the USA."
    )
    content["eligibility"] += [{"input": name, "op": "=", "value": False} for name in NOT_FOR]
    content["inputs"] = [entry | {"typical": TYPICAL[entry["name"]]} for entry in content["inputs"]]
    left_out = {
        "setting": "each cohort left out in turn, pooled",
        "men": apparent.n,
        "events": apparent.events,
        "auc": round(result.centres.across.auc.value, 3),
    }
    content["performance"].insert(0, left_out)
    return parse_model(content | WORDS, where=MODEL_FILE.name)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    MODEL_FILE.write_text(catalogue_model(developed(Path(sys.argv[1]))).to_json(), encoding="utf-8", newline="\n")
    print(f"Wrote {MODEL_FILE}. Now run scripts/record_evidence.py.")
