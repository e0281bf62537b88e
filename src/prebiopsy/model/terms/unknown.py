"""The indicator of an unknown input."""

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.model.data import Values, Variables
from prebiopsy.model.terms.base import QuantityTerm


class Unknown(QuantityTerm):
    """1 where an optional input is unknown. That input's other terms then count for nothing."""

    kind = "unknown"
    is_step = True

    @property
    def name(self) -> str:
        return f"{self.quantity_name()}=unknown"

    def column(self, values: Values, variables: Variables) -> Floats:
        return np.isnan(self.measure(values)).astype(float)

    def describe(self, variables: Variables) -> str:
        return f"{self.quantity_label(variables)} unknown"

    def check(self, variables: Variables) -> None:
        self.check_ratio(variables)

    @property
    def missing_indicator_of(self) -> str:
        return self.input
