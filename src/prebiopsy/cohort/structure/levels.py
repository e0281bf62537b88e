"""Each column's level: whether it holds a value of the man, of his examination, or of one lesion or reading."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from prebiopsy.arrays import Bools, Ints
from prebiopsy.clinical.grades import may_hold_results
from prebiopsy.clinical.headers import known_variable, mentions, names_variable
from prebiopsy.clinical.variables import DATES, OF_A_LESION, OF_A_MAN, OF_ANY_LESION, PATIENT_ID, VARIABLES
from prebiopsy.cohort.columns.roles import Content, Role
from prebiopsy.cohort.ledger import Note
from prebiopsy.cohort.options import Level
from prebiopsy.cohort.source import Source
from prebiopsy.tables.numbering import has_any, spread_of
from prebiopsy.tables.table import Table
from prebiopsy.wording import listed, quoted

_SLIPS = 0.1  # the share of examinations whose rows may differ in a value that is nevertheless the examination's


def find_levels(source: Source, examination: Ints) -> dict[str, Level]:
    """Each column's level, by what it holds or else by where its values vary."""
    levels, identifier = dict[str, Level](), source.key_of(PATIENT_ID)
    for key, content in source.roles.contents.items():
        if key == identifier:
            continue
        name = _variable_in(source, key)
        if content.role is Role.IMAGE_FEATURE or _holds_results(source, key) or name in OF_A_LESION:
            levels[key] = "lesion"
        elif content is Content.SITE or name in OF_A_MAN or names_variable(source.table.headers[key], DATES[0]):
            levels[key] = "man"
        elif name and name not in OF_ANY_LESION:
            levels[key] = "examination"
        else:
            levels[key] = "lesion" if varies_within(source.table, key, examination) else "examination"
    return levels


def _holds_results(source: Source, key: str) -> bool:
    """Whether a column holds what the biopsy found, and not how it was done, as "Cores taken" does."""
    header = source.table.headers[key]
    return source.roles[key] is Role.RESULT and (
        key in source.stated or may_hold_results(header) or not mentions(header, "header.tissue")
    )


def _variable_in(source: Source, key: str) -> str | None:
    if source.roles.contents[key] is not Content.VARIABLE:
        return None
    chosen = (name for name, column in source.chosen.items() if column == key and name in VARIABLES)
    variable = known_variable(source.table.headers[key])
    return next(chosen, variable.name if variable and variable.name not in source.chosen else None)


def varies_within(table: Table, key: str, group: Ints) -> bool:
    """Whether a column's values differ between the rows of a group more often than slips explain."""
    is_filled = table.is_filled(key)
    differing = spread_of(group, np.where(is_filled, table.codes(key), np.nan)) > 0
    return bool(differing.sum() > _SLIPS * (np.bincount(group, is_filled) > 1).sum())


def with_values_typed_once(
    source: Source, levels: Mapping[str, Level], man: Ints, examination: Ints, is_bare: Bools, stated: Collection[str]
) -> Source:
    """The source with each man's and examination's value copied to its blank rows, and with notes of the levels.

    An unfamiliar column may as well be of the one lesion that was measured. Unless its level is `stated`, it is copied
    only to the rows that are bare of age and PSA too.
    """
    table, own = source.table, np.arange(len(man))
    is_bare = is_bare & has_any(examination, ~is_bare)[examination]
    copied = {}
    for key, level in levels.items():
        if level == "lesion" or table.is_filled(key).all():
            continue
        rows = table.row_typed_in(key, man if level == "man" else examination)
        if level == "examination" and key not in stated and source.roles.contents[key] is not Content.VARIABLE:
            rows = np.where(is_bare, rows, own)
        if (rows != own).any():
            copied[key] = table.columns[key][rows]

    notes = []
    if copied:
        notes.append(Note(f"A man's value that is typed once holds for his rows: {listed(map(quoted, copied))}."))
    varying = [
        key
        for key, level in levels.items()
        if level == "lesion" and source.roles[key] is not Role.IMAGE_FEATURE and varies_within(table, key, examination)
    ]
    if varying:
        notes.append(Note(f"Each lesion or reading has its own value in {listed(map(quoted, varying))}."))
    return replace(source, table=table.with_columns(copied)).with_notes(notes)
