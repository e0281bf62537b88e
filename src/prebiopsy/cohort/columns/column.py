"""One variable's values in every row."""

from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Column:
    values: Floats  # NaN where unknown or refused
    fault: Ints  # index into Cohort.faults; 0 where the cell was accepted
    assumed: Bools | None = None  # where the user's assumption supplied the value

    def __post_init__(self) -> None:
        self.values.flags.writeable = False  # every model and table of a study shares them

    @classmethod
    def accepted(cls, values: Floats) -> "Column":
        return cls(values, np.zeros(len(values), np.int32))

    @property
    def refused(self) -> Bools:
        return self.fault > 0

    @property
    def unknown(self) -> Bools:
        return np.isnan(self.values) & ~self.refused
