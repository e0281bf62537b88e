"""Imputed copies of a sample, stacked so that one regression fits them together."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.model.terms import Values


@dataclass(frozen=True)
class ImputedCopies:
    """The layout of the stack: the first copy whole, and of the others only the rows that may differ from it."""

    positions: Ints  # (copies, rows): where in the stack each row of each copy is
    source: Ints  # the row that each position of the stack is a copy of

    @classmethod
    def of(cls, differing: Bools, count: int) -> "ImputedCopies":
        rows, repeated = np.arange(len(differing)), np.flatnonzero(differing)
        positions = np.tile(rows, (count, 1))
        positions[1:, repeated] = len(rows) + np.arange((count - 1) * len(repeated)).reshape(count - 1, len(repeated))
        return cls(positions, source=np.append(rows, np.tile(repeated, count - 1)))

    @property
    def count(self) -> int:
        return len(self.positions)

    @cached_property
    def shared_by(self) -> Ints:
        """How many copies each position stands for."""
        return np.bincount(self.positions.ravel())

    def stacked(self, values: Values, filled: Mapping[str, Floats]) -> Values:
        """Stack the values, (samples, stack). `filled` has each imputed variable's gaps, (samples × copies, gaps)."""
        stack = {name: column[self.source] for name, column in values.items()}
        for name, gaps in filled.items():
            by_sample = gaps.reshape(len(gaps) // self.count, -1)
            stack[name] = np.tile(stack[name], (len(by_sample), 1))
            stack[name][:, self.positions[:, np.isnan(values[name])].ravel()] = by_sample
        return stack

    def mean(self, stack: Floats) -> Floats:
        """Average (fits, stack) over each row's copies."""
        return stack if self.count == 1 else stack.take(self.positions, axis=1).mean(axis=1)
