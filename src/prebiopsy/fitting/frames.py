"""The tables that a developed and an updated model both give as DataFrames."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.evaluation.frames import frame_of
from prebiopsy.fitting.logistic.inference import Coefficient
from prebiopsy.model.equations import risk_from
from prebiopsy.prediction.sample import Sample
from prebiopsy.resampling.internal_validation import InternalValidation

if TYPE_CHECKING:
    import pandas as pd


def coefficients_frame(coefficients: Mapping[str, Coefficient]) -> "pd.DataFrame":
    records = []
    for term, coefficient in coefficients.items():
        estimate, odds_ratio = coefficient.estimate, coefficient.estimate.exp()
        records.append(
            {
                "term": term,
                "coefficient": estimate.value,
                "standard_error": coefficient.standard_error,
                "p": coefficient.p,
                "odds_ratio": odds_ratio.value,
                "odds_ratio_low": odds_ratio.low,
                "odds_ratio_high": odds_ratio.high,
            }
        )
    return frame_of(records, ["term"])


def risk_columns(sample: Sample, log_odds: Floats, validation: InternalValidation) -> dict[str, Floats]:
    """Return each row's outcome and risks, NaN where it was not analysed. Held-out risks are means of log odds."""
    folded = validation.cross_validation
    held_out = folded.log_odds if folded else np.full(len(log_odds), np.nan)
    return {
        "outcome": sample.in_all_rows(sample.event),
        "risk": sample.in_all_rows(risk_from(log_odds)),
        "held_out_risk": sample.in_all_rows(risk_from(held_out)),
    }
