"""Which rows are one man's."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.headers import squashed
from prebiopsy.clinical.text import UNKNOWN_WORDS, is_number
from prebiopsy.clinical.variables import PATIENT_ID
from prebiopsy.cohort.draft import LedgerDraft
from prebiopsy.cohort.ledger import Assumption, Note
from prebiopsy.cohort.source import Source
from prebiopsy.cohort.table import Table, as_text, factorised
from prebiopsy.wording import men

_PER_MAN = "Intervals allow for that, and a man counts as spared a biopsy only if all his rows are."
_IMAGE_FILE = re.compile(r"\.(?:nii|nrrd|mh[ad]|dcm)\b", re.IGNORECASE)
_IMAGE_HASH = "diagnosticsimageoriginalhash"  # PyRadiomics's, with any prefix


@dataclass(frozen=True)
class Patients:
    number: Ints  # equal for the rows of one man
    identified: bool  # whether any column tells

    def among(self, rows: Bools) -> Ints:
        """Men numbered from 0 in the order of their first row, so that how they are named changes no sample."""
        _, first_rows, patient = np.unique(self.number[rows], return_index=True, return_inverse=True)
        numbers: Ints = np.argsort(np.argsort(first_rows))[patient]
        return numbers

    def notes_on_counting(self) -> list[Note]:
        rows, distinct = len(self.number), len(np.unique(self.number))
        return [Assumption(f"The {rows:,} rows belong to {men(distinct)}. {_PER_MAN}")] if distinct < rows else []

    def notes_on_resampling(self, rows: Bools) -> list[Note]:
        count, distinct = int(rows.sum()), len(np.unique(self.number[rows]))
        if distinct == count:
            return [] if self.identified else [Note("No column identifies the men, so each row counts as another man.")]
        return [
            Note("A man's rows stay together in every resample."),
            Assumption(f"The {count:,} rows included belong to {men(distinct)}. {_PER_MAN}"),
        ]


def read_patients(source: Source, draft: LedgerDraft) -> Patients:
    links = list(source.links.values())
    if (key := source.key_of(PATIENT_ID)) is not None:
        codes, _ = source.groups(key)
        links.append(codes)
        draft.match_groups(PATIENT_ID.name, PATIENT_ID.label, key, codes)
    return Patients(_linked_rows(links, len(source.table)), identified=bool(links))


def examinations(man: Ints, age: Floats, psa: Floats) -> Ints:
    """A number per row, equal for the rows of one man with the same age and PSA: his lesions in one MRI."""
    keys = [np.nan_to_num(column) for column in (man, age, psa)]
    order = np.lexsort(keys)
    differs = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
    examination = np.empty(len(man), int)
    examination[order] = np.append(0, np.cumsum(differs))
    return examination


def examinations_as_typed(table: Table, identifier: str, age: Floats, psa: Floats) -> Ints:
    """By a column of identifiers. A row without age and PSA continues the one above, unless it names another man."""
    rows, is_bare = np.arange(len(table)), np.isnan(age) & np.isnan(psa)
    cells = table.columns[identifier]
    if cells.dtype == object:
        texts = cells.tolist()
        if set(map(type, texts)) != {str}:
            texts = list(map(as_text, texts))
        if not is_bare.any() and _all_differ(_names(texts)):
            return rows
        man, distinct = factorised(np.fromiter(_names(texts), object, len(texts)))
        is_unnamed = np.fromiter(map(UNKNOWN_WORDS.__contains__, distinct), bool, len(distinct))[man]
    else:
        man, is_unnamed = factorised(cells)[0], np.isnan(cells)
    continues = is_bare & (is_unnamed | (man == np.roll(man, 1)))
    first = np.maximum.accumulate(np.where(continues, 0, rows))
    return examinations(np.where(is_unnamed, -1 - rows, man)[first], age[first], psa[first])


def _names(identifiers: list[str]) -> Iterator[str]:
    return map(str.casefold, map(str.strip, identifiers))


def _all_differ(names: Iterable[str]) -> bool:
    """By their hashes, which take half the time of a set. A collision only costs the caller its short cut."""
    return bool(np.diff(np.sort(np.fromiter(map(hash, names), np.int64))).all())


def highest_in_examination(values: Floats, examination: Ints) -> Floats:
    """For each row, the highest known value among the rows of its examination.

    >>> highest_in_examination(np.array([np.nan, 2, 3]), np.array([0, 1, 0]))
    array([3., 2., 3.])
    """
    highest = np.full(len(values), np.nan)
    np.fmax.at(highest, examination, values)
    return highest[examination]


def shared_images(source: Source) -> dict[str, Ints]:
    """Lesions on one image are one man's.

    A column "T2" or "ADC" may instead hold a score, or one file name for every man's folder. These link nobody.
    """
    columns = source.table.columns
    is_manifest = any(key.lower().endswith("mask") for key in columns)
    links = {}
    for key in columns:
        is_hash = "hash" in key.lower() and _IMAGE_HASH in squashed(key)
        if not is_hash and key.lower() not in ("t2", "adc", "dwi", "image"):
            continue
        codes, names = source.groups(key)
        names_files = any(map(_IMAGE_FILE.search, names)) or (is_manifest and not all(map(is_number, names)))
        if len(names) > 1 and (is_hash or names_files):
            links[key] = codes
    return links


def _linked_rows(links: list[Ints], size: int) -> Ints:
    """A number per row, equal for rows that a chain of shared codes connects. A code of -1 connects nothing."""
    own = np.arange(size)
    groups = [np.where(codes < 0, own + codes.max() + 1, codes) for codes in links]
    if len(groups) < 2:
        return groups[0] if groups else own
    # Each row takes the lowest number among the rows that it is linked to, until none changes.
    while True:
        before = own
        for group in groups:
            lowest = np.full(group.max() + 1, size)
            np.minimum.at(lowest, group, own)
            own = lowest[group]
        if (own == before).all():
            return own
        own = own[own]
