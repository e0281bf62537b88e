"""Rows whose identifiers leave it unclear whose they are."""

import re
from collections.abc import Mapping

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.variables import PATIENT_ID
from prebiopsy.cohort.source import Source
from prebiopsy.errors import Answer, InputError, Setting
from prebiopsy.tables.numbering import first_of, row_hashes, spread_of
from prebiopsy.tables.table import as_text
from prebiopsy.wording import counted, men

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?e\+\d+|\d{8,}0000", re.IGNORECASE)  # as a spreadsheet shortens a long number
_MOST_YEARS_APART = 10  # between one man's examinations; a third of strangers are further apart in age
_MOST_EXAMINATIONS = 4  # of such a man; more are likelier to share a placeholder, such as "external"
_SELDOM = 0.1
_FEW_BARE_ROWS = 2  # without any identifier, so few are more likely men whose values are missing
_WITHOUT_IDENTIFIER = Answer("Do not use that column to tell the men", Setting("column", "", key=PATIENT_ID.name))


def unnamed_lesions(source: Source, is_named: Bools, measured: Mapping[str, Floats], pirads: Floats) -> Bools:
    """Rows that describe a lesion, and say nothing of whose it is.

    In a table without identifiers, they must be more than the men who would lack both age and PSA by chance.
    """
    no_age, no_psa = np.isnan(measured["age"]), np.isnan(measured["psa"])
    is_bare, by_chance = no_age & no_psa, no_age.sum() * no_psa.mean()
    if is_named.any() and not is_named.all():  # the values may also be copied down, and only the identifier left out
        is_bare |= ~no_psa & (np.diff(row_hashes(measured.values(), len(pirads)), prepend=np.uint64(0)) == 0)
    if is_named.all() or (is_bare.all() and not is_named.any()):
        return np.zeros(len(is_named), bool)
    rows: Bools = ~is_named & is_bare & (~np.isnan(pirads) | bool(source.roles.features))
    return rows & bool(is_named.any() or is_bare.sum() > _FEW_BARE_ROWS + by_chance + 3 * np.sqrt(by_chance))


def about_bare_rows(source: Source, rows: Bools) -> InputError:
    return InputError(
        f"Nothing says whose examination {counted(int(rows.sum()), 'row')} of findings belong to"
        f" ({source.table.rows_named(np.flatnonzero(rows))}): the identifier is blank, or else the date, age and PSA.",
        answers=[
            Answer("Take each for a further lesion of the row above it", Setting("bare_rows", "as_above")),
            Answer("Take each by itself", Setting("bare_rows", "apart")),
        ],
    )


def about_rounding(source: Source, key: str, man: Ints, examination: Ints, age: Floats) -> InputError | None:
    """Ask about identifiers that a spreadsheet has shortened, if different examinations share them."""
    parts = np.bincount(man) if np.isnan(age).all() else np.bincount(man[first_of(examination)])
    shared = source.table.columns[key][first_of(man)[parts > 1]]
    if not (rounded := sum(bool(_ROUNDED.fullmatch(as_text(cell).strip())) for cell in shared.tolist())):
        return None
    return InputError(
        f"a spreadsheet has rounded these numbers, so different men may share one ({rounded:,} of them recur)."
        " Export them again as text if you can.",
        place=source.place(key),
        answers=[_WITHOUT_IDENTIFIER],
    )


def about_strangers(source: Source, key: str, man: Ints, examination: Ints, age: Floats) -> InputError | None:
    """Ask about identifiers whose examinations are too far apart in age to be one man's."""
    is_apart, counts = spread_of(man, age) > _MOST_YEARS_APART, np.bincount(man[first_of(examination)])
    apart, has_placeholder = int(is_apart.sum()), (counts[is_apart] > _MOST_EXAMINATIONS).any()
    if PATIENT_ID.name in source.chosen or not (has_placeholder or apart >= max(2, _SELDOM * (counts > 1).sum())):
        return None
    return InputError(
        f"the rows of {men(apart)} are over {_MOST_YEARS_APART} years apart in age, so different men may share an"
        " identifier, as when each centre numbers its own.",
        place=source.place(key),
        answers=[
            _WITHOUT_IDENTIFIER,
            Answer("Take each identifier for one man", Setting("column", key, key=PATIENT_ID.name)),
        ],
    )
