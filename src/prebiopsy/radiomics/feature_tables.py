"""Tables with a row per lesion and a column per feature: whose lesions they are, and pairing two such tables."""

from dataclasses import replace

import numpy as np

from prebiopsy.arrays import Ints
from prebiopsy.clinical.headers import known_variable
from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.cohort.columns.roles import Content, names_a_site
from prebiopsy.cohort.joining import cells_at, matched_rows
from prebiopsy.cohort.ledger import Ledger, Note
from prebiopsy.cohort.source import Source
from prebiopsy.errors import InputError, Setting
from prebiopsy.model.format import MOST_FEATURES_LISTED, Model
from prebiopsy.model.roles import Role
from prebiopsy.tables.table import Table
from prebiopsy.wording import listed, quoted


def with_features_of(other: Table, source: Source) -> Source:
    """The source's rows and clinical columns, with another table's features. Its one note says how they were paired."""
    table = source.table
    naming = _naming_columns(source, other)
    rows = _paired_rows(table, other, naming)
    chosen = {name: key for name, key in source.chosen.items() if name in VARIABLES}
    clinical = [key for key in table.columns if key in chosen.values() or known_variable(key)]
    measured = [key for key in other.columns if key not in clinical and not known_variable(key)]
    columns = {key: cells_at(other, key, rows, as_text=other.from_text) for key in measured}
    paired = replace(
        table,
        name=other.name,
        columns=columns | {key: table.columns[key] for key in clinical},
        headers={key: other.headers[key] for key in measured} | {key: table.headers[key] for key in clinical},
        ragged={row: other.ragged[at] for row, at in enumerate(rows.tolist()) if at in other.ragged},
        path=other.path,
        from_text=table.from_text and other.from_text,
        originals={},
        source_frame=None,
    )
    how = f"{(rows >= 0).sum():,} rows by {listed(map(quoted, naming))}"
    note = Note(f"{other.name} (SHA-256 {other.sha256}) was paired with {how}.")
    return replace(source, table=paired, chosen=chosen, notes=(note,))


def _naming_columns(source: Source, other: Table) -> list[str]:
    """A lesion is known by the manifest's columns that both tables keep."""
    table, kinds = source.table, (Content.IDENTIFIER, Content.EXAMINATION, Content.LESION, Content.MANIFEST)
    naming = [key for key in other.columns if source.roles.contents.get(key) in kinds]
    if not naming:
        raise _unpaired(
            f"{other.name} shares no identifier or mask column with {table.name}, so their lesions cannot be paired."
        )
    return naming


def _paired_rows(table: Table, other: Table, naming: list[str]) -> Ints:
    def keyed(each: Table) -> Table:
        cells = zip(*map(each.texts, naming), strict=True)
        return replace(each, columns={"lesion": np.array([" | ".join(row) for row in cells], dtype=object)})

    try:
        matched_rows(keyed(other), keyed(table), ["lesion"], ["lesion"])  # one to one
        return matched_rows(keyed(table), keyed(other), ["lesion"], ["lesion"])
    except InputError:
        raise _unpaired(
            f"{listed(map(quoted, naming))} do not pair each lesion of {table.name} with one of {other.name}."
        ) from None


def _unpaired(cause: str) -> InputError:
    return InputError(cause, place=Setting("compare"), remedy="Extract both from one manifest.")


def abridged(ledger: Ledger, model: Model) -> Ledger:
    """Of a thousand features, a ledger lists those with refused cells, and those in the model if they are few.

    Columns of centres and scanners count as used, since every model of features is checked against them.
    """
    in_model = model.variables if len(model.features) <= MOST_FEATURES_LISTED else {}
    shown = tuple(
        match
        for match in ledger.matches
        if ledger.roles.get(match.header) is not Role.IMAGE_FEATURE or match.variable in in_model or match.refused
    )
    return replace(ledger, matches=shown, unused=tuple(key for key in ledger.unused if not names_a_site(key)))
