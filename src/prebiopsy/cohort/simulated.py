"""A simulated cohort that resembles Table 1 of the Warsaw paper. No row is a real man."""

from typing import TYPE_CHECKING

import numpy as np

from prebiopsy.cohort.ledger import Ledger
from prebiopsy.model.equations import risk_from
from prebiopsy.model.format import Model
from prebiopsy.model.loading import load_model
from prebiopsy.tables.table import SIMULATED_MAN

if TYPE_CHECKING:
    import pandas as pd

SIMULATED = (
    "No row is a real man, and these results say nothing about how any model does in real patients. The demo's "
    "spreadsheet resembles Table 1 of the Warsaw paper and follows its equation, and the demo's scans are synthetic."
)
_CAVEAT = "It was fitted on simulated men, and says nothing about a real patient."
_QUARTILE_SPAN = 1.349  # of a normal law, in standard deviations


def marked_if_simulated(model: Model, fitted_on: Ledger) -> Model:
    """Add a caveat to a model that was fitted on simulated men. It stands beside every risk that the model gives."""
    return model.model_copy(update={"caveat": _CAVEAT}) if fitted_on.simulated else model


def simulated_cohort(size: int = 600, seed: int = 2025) -> "pd.DataFrame":
    """Simulated men, for trying the package. No row is a real man.

    Marginals follow Table 1 of the Warsaw paper, and significant cancer follows its equation. Free PSA, race, family
    history and centre are invented, so that every catalogue model has its inputs.

    Parameters
    ----------
    size : int, default 600
    seed : int, default 2025

    Returns
    -------
    pandas.DataFrame
        With the biopsy result in "ISUP grade group".

    References
    ----------
    The source of the model `warsaw_2025`: see `models`.

    Examples
    --------
    >>> simulated_cohort(3)["Patient"].tolist()
    ['SIMULATED-0001', 'SIMULATED-0002', 'SIMULATED-0003']
    """
    import pandas as pd

    random = np.random.default_rng(seed)

    def skewed(median: float, lower_quartile: float, upper_quartile: float) -> np.ndarray:
        return random.lognormal(np.log(median), np.log(upper_quartile / lower_quartile) / _QUARTILE_SPAN, size)

    def share(count: int) -> np.ndarray:
        return random.random(size) < count / 209

    def answers(yes: np.ndarray) -> np.ndarray:
        return np.where(yes, "yes", "no")

    values = {
        "age": random.normal(64.5, 12 / _QUARTILE_SPAN, size).clip(42, 88).round(),
        "psa": np.interp(random.random(size), [0, 0.05, 0.25, 0.5, 0.75, 1], [1, 3, 4.6, 5.7, 7.7, 9.9]).round(1),
        "prostate_volume": skewed(42, 33, 54).clip(15, 180).round(),
        "pirads": random.choice([3.0, 4.0, 5.0], size, p=np.array([41, 127, 41]) / 209),
        "peripheral_zone": share(156).astype(float),
        "five_ari": share(21).astype(float),
    }
    significant = random.random(size) < risk_from(load_model("warsaw_2025").log_odds(values, size))
    low_grade = random.random(size) < 54 / 142
    grade = np.where(significant, random.choice([2, 3, 4, 5], size, p=np.array([53, 7, 5, 2]) / 67), low_grade)
    free_share = (skewed(0.17, 0.13, 0.22) * np.where(grade > 0, 0.8, 1)).clip(0.05, 0.5)
    return pd.DataFrame(
        {
            "Patient": [f"{SIMULATED_MAN}{number:04d}" for number in range(1, size + 1)],
            "Centre": random.choice(["Simulated A", "Simulated B", "Simulated C"], size),
            "Age": values["age"].astype(int),
            "PSA (ng/mL)": values["psa"],
            "Free PSA (ng/mL)": (values["psa"] * free_share).round(2),
            "Prostate volume (mL)": values["prostate_volume"].astype(int),
            "DRE": "normal",
            "Prior negative biopsy": answers(~share(169)),
            "Active surveillance": "no",
            "5-ARI": answers(values["five_ari"] == 1),
            "Family history": random.choice(["no", "yes", "unknown"], size, p=[0.7, 0.15, 0.15]),
            "Race": random.choice(["white", "black", "asian"], size, p=[0.9, 0.05, 0.05]),
            "PI-RADS": values["pirads"].astype(int),
            "Peripheral zone": answers(values["peripheral_zone"] == 1),
            "Lesions": random.choice([1, 2, 3], size, p=np.array([109, 72, 28]) / 209),
            "Lesion size (mm)": skewed(12, 8, 15).clip(3, 45).round().astype(int),
            "ISUP grade group": grade,
        }
    )
