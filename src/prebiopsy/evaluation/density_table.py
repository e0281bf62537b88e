"""The cohort's own share of cancers by PI-RADS and PSA density."""

from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Floats, Ints
from prebiopsy.evaluation.policies import BiopsiedRows
from prebiopsy.evaluation.thresholds import highest_per_man
from prebiopsy.model.conditions import BOUNDARY_SLACK

PIRADS_BANDS = ("1–2", "3", "4", "5")
DENSITY_BANDS = ("<0.10", "0.10 to <0.15", "0.15 to <0.20", "≥0.20")
_DENSITY_LIMITS = np.array([0.10, 0.15, 0.20])


@dataclass(frozen=True)
class DensityTable:
    men: Ints  # (PI-RADS bands, density bands)
    cancers: Ints

    def to_dict(self) -> dict[str, object]:
        return {"pirads": PIRADS_BANDS, "psa_density": DENSITY_BANDS, "men": self.men, "events": self.cancers}


def density_table(pirads: Floats, density: Floats, rows: BiopsiedRows) -> DensityTable | None:
    """Count men and cancers by each man's highest PI-RADS and density; None if no man has both."""
    known = ~np.isnan(pirads + density)
    if not known.any():
        return None
    man, shape = rows.man[known], (len(PIRADS_BANDS), len(DENSITY_BANDS))
    pirads_band = np.maximum(highest_per_man(pirads[known], man).astype(int) - 2, 0)
    density_band = np.digitize(highest_per_man(density[known], man), _DENSITY_LIMITS * (1 - BOUNDARY_SLACK))
    men, cancers = np.zeros(shape, int), np.zeros(shape, int)
    np.add.at(men, (pirads_band, density_band), 1)
    np.add.at(cancers, (pirads_band, density_band), highest_per_man(rows.event[known], man))
    return DensityTable(men, cancers)
