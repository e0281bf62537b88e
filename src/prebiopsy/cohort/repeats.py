"""Rows that repeat other rows, although no identifier says that they are one man's."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from prebiopsy.arrays import Floats, Ints
from prebiopsy.clinical.variables import PATIENT_ID
from prebiopsy.cohort.distributions import FEWEST_MEN
from prebiopsy.cohort.doubts import few_men
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.source import Source
from prebiopsy.errors import Advice, Setting

_SHORTEST_BLOCK = 5  # strangers can be equal, but not so many in the same order
_WEIGHTS = np.full(_SHORTEST_BLOCK, 0x9E3779B97F4A7C15, np.uint64).cumprod()
_MOST_COPIES = 3
_SHARE_OF_FURTHER_LESIONS = 0.05
_IDENTIFIER = Setting("column", "HEADER", key=PATIENT_ID.name)


def row_hashes(columns: Iterable[Floats], rows: int) -> NDArray[np.uint64]:
    """Equal for equal rows. Single precision forgives what saving in another format rounds."""
    mixed = np.zeros(rows, np.uint64)
    for column in columns:
        with np.errstate(over="ignore"):
            single = np.nan_to_num(column.astype(np.float32), nan=-1) + np.float32(0)  # −0 becomes 0
        mixed += single.view(np.uint32)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # odd, so that no bit is lost
            mixed *= np.uint64(multiplier)
            mixed ^= mixed >> np.uint64(31)
    return mixed


def pasted_block(source: Source, man: Ints, psa: Floats, others: Iterable[Floats]) -> Assumption | None:
    """Rows that equal earlier ones in the same order. `man` is equal for the rows that are known to be one man's."""
    if PATIENT_ID.name in source.chosen:
        return None
    rows = np.flatnonzero(~np.isnan(psa))  # without it, too many men are alike
    hashes = row_hashes([psa, *others], len(psa))[rows]
    if np.diff(np.sort(_stretches(hashes))).all():
        return None
    # Coarse values that many men share can fall into the same order by chance.
    _, kind, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    is_rare = counts[kind] <= _MOST_COPIES
    rows, stretches = rows[is_rare], _stretches(hashes[is_rare])
    _, first, stretch = np.unique(stretches, return_index=True, return_inverse=True)
    original = first[stretch]
    copies = np.flatnonzero(man[rows[original]] != man[rows[: len(original)]])
    if not copies.size:
        return None
    start = copies[0]
    length = int((copies - start == np.arange(len(copies))).sum()) + _SHORTEST_BLOCK - 1
    top, bottom, earlier = source.table.row_numbers[rows[[start, start + length - 1, original[start]]]]
    return Assumption(
        f"Rows {top} to {bottom} repeat the values of those from row {earlier} on, as if pasted twice. No identifier"
        " links them, so each counts as another man.",
        remedy=Advice("Delete rows that were pasted twice, or name the men's identifier with ", _IDENTIFIER, "."),
    )


def _stretches(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A hash for each run of `_SHORTEST_BLOCK` rows, in their order."""
    if len(hashes) < _SHORTEST_BLOCK:
        return hashes[:0]
    stretches: NDArray[np.uint64] = sliding_window_view(hashes, _SHORTEST_BLOCK) @ _WEIGHTS
    return stretches


def unlinked_lesions(source: Source, man: Ints, age: Floats, psa: Floats, volume: Floats) -> Assumption | None:
    """With a row for each lesion, many rows have the age, PSA and volume of the row above."""
    known = ~np.isnan(age + psa)
    if PATIENT_ID.name in source.chosen or known.sum() < FEWEST_MEN:
        return None
    hashes = row_hashes([age, psa, volume], len(man))
    rows = 1 + np.flatnonzero(known[1:] & (np.diff(hashes) == 0) & (np.diff(man) != 0))
    if len(rows) <= max(few_men(len(man)), _SHARE_OF_FURTHER_LESIONS * len(man)):
        return None
    # Sorting brings strangers with equal values together. Taking PSA from other rows shows how many there are.
    shuffled = row_hashes([age[known], np.random.default_rng(0).permutation(psa[known]), volume[known]], known.sum())
    if len(rows) <= 2 * (len(shuffled) - len(np.unique(shuffled))):
        return None
    return Assumption(
        f"{len(rows):,} rows have the age and PSA of the row above, as a man's further lesions would"
        f" ({source.table.rows_named(rows)}). No identifier links them, so each counts as another man.",
        remedy=Advice("If a column identifies the men, name it with ", _IDENTIFIER, "."),
    )
