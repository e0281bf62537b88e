"""A number that says how it was made."""

import math
from dataclasses import dataclass

Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """NaN where the data cannot give a value. Intervals are 95%."""

    value: float
    low: float = math.nan
    high: float = math.nan
    method: str = ""

    @classmethod
    def normal(cls, value: float, standard_error: float, method: str) -> "Estimate":
        margin = Z_95 * float(standard_error)
        return cls(float(value), float(value) - margin, float(value) + margin, method)

    def within(self, low: float, high: float) -> "Estimate":
        return Estimate(self.value, max(self.low, low), min(self.high, high), self.method)

    def exp(self) -> "Estimate":
        value, low, high = (math.inf if x > 700 else math.exp(x) for x in (self.value, self.low, self.high))
        return Estimate(value, low, high, self.method)

    def to_dict(self) -> dict[str, object]:
        interval = {} if math.isnan(self.low) else {"low": self.low, "high": self.high}
        return {"value": self.value, **interval, **({"method": self.method} if self.method else {})}


def proportion(count: float, total: float) -> Estimate:
    """With Wilson's score interval, which stays sensible at 0 of 28.

    >>> round(proportion(0, 28).high, 4)
    0.1206
    """
    if not total:
        return Estimate(math.nan)
    spread = Z_95**2
    centre = (count + spread / 2) / (total + spread)
    margin = Z_95 * math.sqrt(count * (total - count) / total + spread / 4) / (total + spread)
    return Estimate(count / total, centre - margin if count else 0, centre + margin if count < total else 1, "Wilson")


def two_sided_p(z: float) -> float:
    return math.erfc(abs(z) / math.sqrt(2))
