"""Recognising the men that a model was fitted on, from a sketch that reveals none of them.

Each man's values are hashed to one of a few counters, and add +1 or −1 to it. The product of two such sketches
estimates how many men they share. With four men to a counter, a hundred shared men stand five standard errors above
chance, while one man stands half of one: too little to tell whether he took part. No outcome enters it.
"""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.cohort.cohort import BiopsyCohort
from prebiopsy.model.format import Model, Sketch
from prebiopsy.tables.numbering import row_hashes

_MEN_PER_COUNTER, _MOST_COUNTERS = 4, 2048
_CLINICAL = ("age", "psa", "prostate_volume")
_MOST_OWN_INPUTS = 5
_STANDARD_ERRORS = 4.0  # a table of strangers exceeds this about once in 30,000 times
_LEAST_COUNTERS_TO_MATCH = 5  # fewer could be equal by chance
_SHUFFLES = 8


@dataclass(frozen=True)
class Overlap:
    """About how many of the men analysed a model was fitted on."""

    men: int
    analysed: int

    @property
    def share(self) -> float:
        return self.men / self.analysed

    @property
    def whom(self) -> str:
        if self.share > 0.85:
            return "these men"
        return "most of these men" if self.share > 0.6 else "some of these men"

    def to_dict(self) -> dict[str, object]:
        return {"estimated_men": self.men, "share": self.share}


def with_sketch(model: Model, cohort: BiopsyCohort, rows: Bools) -> Model:
    """The model, recording that it was fitted on these rows."""
    own = [entry.name for entry in model.predictors if entry.kind == "number"][:_MOST_OWN_INPUTS]
    known = [name for name in _CLINICAL if not np.isnan(cohort.characteristics[VARIABLES[name]][rows]).all()]
    names = (*known, *own) or tuple(entry.name for entry in model.predictors[:_MOST_OWN_INPUTS])
    hashes = _hashes(_columns(names, model, cohort, rows), int(rows.sum()))
    size = min(max(len(hashes) // _MEN_PER_COUNTER, 1), _MOST_COUNTERS)
    counters = _counters(hashes, size).clip(-127, 127).astype(np.int8)
    sketch = Sketch(variables=names, counters=base64.b64encode(counters.tobytes()).decode())
    return model.model_copy(update={"fitted_on": (*model.fitted_on, sketch)})


def fitted_on(model: Model, cohort: BiopsyCohort, rows: Bools) -> Overlap | None:
    """Estimate how many of these rows the model or its parent was fitted on. None unless clearly some."""
    analysed = int(rows.sum())
    usable = (sketch for sketch in model.fitted_on if set(sketch.variables) <= {*_CLINICAL, *model.variables})
    shared = max(
        (_estimated_overlap(sketch, _columns(sketch.variables, model, cohort, rows), analysed) for sketch in usable),
        default=0,
    )
    return Overlap(min(shared, analysed), analysed) if shared else None


def _columns(names: Sequence[str], model: Model, cohort: BiopsyCohort, rows: Bools) -> list[Floats]:
    return [
        cohort.characteristics[VARIABLES[name]][rows]
        if name in _CLINICAL
        else cohort.columns[model.variables[name]].values[rows]
        for name in names
    ]


def _estimated_overlap(sketch: Sketch, columns: list[Floats], rows: int) -> int:
    stored = np.frombuffer(base64.b64decode(sketch.counters), np.int8).astype(np.int64)
    hashes = _hashes(columns, rows)
    own = _counters(hashes, len(stored))
    if len(columns) < 2 and len(hashes) < rows / 2:  # one coarse value does not tell men apart
        return 0
    if len(stored) >= _LEAST_COUNTERS_TO_MATCH and (own == stored).all():
        return rows
    # Strangers can have equal values. Taking one column from other rows shows how often they do.
    shuffled = (_hashes([np.roll(columns[0], step), *columns[1:]], rows) for step in range(1, _SHUFFLES + 1))
    by_chance = np.mean([_counters(each, len(stored)) @ stored for each in shuffled]) if len(columns) > 1 else 0
    excess = float(own @ stored - by_chance)
    error = math.sqrt((1 + 1 / _SHUFFLES) * len(hashes) * float(stored @ stored) / len(stored))
    return round(excess * rows / len(hashes)) if excess > _STANDARD_ERRORS * error else 0


def _hashes(columns: list[Floats], rows: int) -> NDArray[np.uint64]:
    """Hash each distinct row."""
    mixed = row_hashes(columns, rows)
    mixed.sort()  # several times quicker than the hash table of np.unique
    return np.delete(mixed, np.flatnonzero(mixed[1:] == mixed[:-1]))


def _counters(hashes: NDArray[np.uint64], size: int) -> Ints:
    signs = np.where(hashes >> np.uint64(63), 1, -1)
    return np.bincount(((hashes >> np.uint64(8)) % np.uint64(size)).astype(int), signs, size).astype(int)
