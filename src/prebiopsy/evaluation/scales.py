"""Scales on which an estimate is about normal, for pooling it across centres or imputed copies."""

import math
from enum import Enum

import numpy as np

from prebiopsy.evaluation.estimate import Z_95, Estimate
from prebiopsy.model.equations import risk_from


class Scale(Enum):
    LINEAR = "linear"
    LOG = "log"
    LOGIT = "logit"

    def transform(self, estimate: Estimate) -> tuple[float, float]:
        """Return the value and its standard error on this scale; NaN for an estimate without an interval."""
        value = estimate.value
        if math.isnan(estimate.low) or (self is Scale.LOGIT and value in (0, 1)):
            return math.nan, math.nan
        if self is Scale.LOG:
            return math.log(value), math.log(estimate.high / value) / Z_95
        error = max(estimate.high - value, value - estimate.low) / Z_95  # the other end may be cut off at 0 or 1
        if self is Scale.LOGIT:
            return math.log(value / (1 - value)), error / (value * (1 - value))
        return value, error

    def inverse(self, value: float) -> float:
        """Take a value on this scale back to the estimate's own."""
        if self is Scale.LOGIT:
            return float(risk_from(np.array(value)))
        if self is Scale.LOG:
            return Estimate(value).exp().value
        return value
