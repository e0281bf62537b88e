"""The simulated tables on which Python, the command line and the workbench are timed."""

from pathlib import Path

import numpy as np
import pandas as pd
from radiomics_models_plain import simulated_table

import prebiopsy

MEN, LESIONS, CENTRES = 500, 60, 8


def cohort(size: int) -> pd.DataFrame:
    men, random = prebiopsy.simulated_cohort(size), np.random.default_rng(0)
    signal = (men["ISUP grade group"] >= 2) + random.normal(size=size)
    return men.assign(
        Centre=[f"Simulated {number}" for number in random.integers(1, CENTRES + 1, size)],
        Marker=np.exp(signal / 2).round(2),
        **{"Outside risk (%)": (100 / (1 + np.exp(1 - signal))).round(1)},
    )


def with_gaps(men: pd.DataFrame) -> pd.DataFrame:
    volume, psa = "Prostate volume (mL)", "PSA (ng/mL)"
    return men.assign(**{volume: men[volume].mask(men.index % 7 == 0), psa: men[psa].mask(men.index % 11 == 0)})


def write_tables(folder: Path, times: int) -> Path:
    folder.mkdir()
    men = cohort(MEN * times)
    men.to_excel(folder / "men.xlsx", index=False)
    with_gaps(men).to_excel(folder / "gaps.xlsx", index=False)
    men.loc[men.index[: len(men) // 2].repeat(2)].to_excel(folder / "two_rows_each.xlsx", index=False)
    features = simulated_table(0, men=LESIONS * times, effect=1, correlation=0.5)
    features.to_csv(folder / "features.csv", index=False)
    return folder
