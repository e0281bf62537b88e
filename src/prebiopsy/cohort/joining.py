"""Adding one table's columns to another by a key. No row is dropped or doubled, and nothing is matched in doubt."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prebiopsy.arrays import Ints
from prebiopsy.clinical import grades
from prebiopsy.clinical.headers import known_variable, squashed
from prebiopsy.clinical.text import UNKNOWN_WORDS, as_code
from prebiopsy.clinical.variables import PATIENT_ID
from prebiopsy.cohort.columns.matching import UnclearColumn, column_of
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.tables.table import Cells, Table
from prebiopsy.wording import listed, quoted


def key_columns(table: Table, other: Table, key: str | None) -> tuple[list[str], list[str]]:
    """Parse a key such as "id", "id=study_number" or "exam=patient+study". The default is the patient identifier."""

    def columns(source: Table, text: str) -> list[str]:
        exact = text.strip() in source.columns
        return [source.key(part) for part in ([text] if exact else text.split("+"))]

    if key:
        own, _, theirs = key.partition("=")
        return columns(table, own), columns(other, theirs or own)
    try:
        found, matching = column_of(PATIENT_ID, table, {}), column_of(PATIENT_ID, other, {})
    except UnclearColumn:
        found = matching = None
    if not found or not matching:
        raise InputError(
            f"It is not clear which column links {table.name} to {other.name}.",
            remedy=Advice("Name it with ", Setting("key"), ", as COLUMN=OTHER if the two tables call it differently."),
        )
    return [found], [matching]


def _normalised_keys(table: Table, columns: Sequence[str]) -> list[tuple[str, ...]]:
    """Each row's key, without case, punctuation and leading zeros. Keys that differ only in those are refused."""
    spellings: dict[tuple[str, ...], tuple[str, int]] = {}
    keys = []
    for row, cells in enumerate(zip(*map(table.texts, columns), strict=True)):
        codes = [as_code(cell) for cell in cells]
        parts = [] if UNKNOWN_WORDS.intersection(codes) else re.findall(r"[^\W_]+", " ".join(codes))
        keys.append(key := tuple(part.lstrip("0") if part.isdigit() else part for part in parts))
        written = " ".join(cells).casefold().replace(" ", "")
        spelling, first = spellings.setdefault(key, (written, row))
        if key and spelling != written:
            raise InputError(
                f"the keys in {table.rows_named([first, row])} differ only in punctuation or leading zeros.",
                place=f"{table.name}, {listed(map(quoted, columns))}",
                remedy="Write them alike if they are one man, and clearly apart if not.",
            )
    return keys


def matched_rows(table: Table, other: Table, own: Sequence[str], theirs: Sequence[str]) -> Ints:
    """For each row of the table its row in the other, or -1."""
    rows: dict[tuple[str, ...], list[int]] = {}
    for row, key in enumerate(_normalised_keys(other, theirs)):
        rows.setdefault(key, []).append(row)
    found = [rows.get(key, []) if key else [] for key in _normalised_keys(table, own)]
    if repeated := {tuple(each): None for each in found if len(each) > 1}:
        more = f" (as do {len(repeated) - 1:,} more groups)" if len(repeated) > 1 else ""
        raise InputError(
            f"{other.rows_named(next(iter(repeated)))} share a key{more}, so it is not clear which is meant.",
            place=f"{other.name}, {listed(map(quoted, theirs))}",
            remedy=Advice(
                "Keep one row for each, or use a key of two columns, as in ",
                Setting("key", "patient+study"),
                ". The table with a row for each lesion goes first, and the one with a row for each man in ",
                Setting("join"),
                ".",
            ),
        )
    if not any(found):
        raise InputError(
            f"No {listed(map(quoted, own))} of {table.name} occurs in {listed(map(quoted, theirs))} of {other.name}.",
            remedy=Advice("Check that both hold the same kind of number, or choose others with ", Setting("key"), "."),
        )
    return np.array([each[0] if each else -1 for each in found])


def cells_at(other: Table, key: str, rows: Ints, *, as_text: bool) -> Cells:
    """Take a column's cells at these rows; they are empty where the row is -1."""
    cells = other.texts(key) if as_text else other.columns[key].tolist()
    return np.array([*cells, "" if as_text else None], dtype=object)[rows]


def joined(
    table: Table, other: Table, rows: Ints, own: Sequence[str], theirs: Sequence[str], outcome: Sequence[str] = ()
) -> tuple[Table, list[str]]:
    """The table with the other's columns, and warnings. Its own rows all stay, with empty cells if unmatched."""
    columns, headers, units, legends = dict(table.columns), dict(table.headers), dict(table.units), dict(table.legends)
    present, warnings = {squashed(key): key for key in table.columns}, []
    for key in (key for key in other.columns if key not in theirs):
        cells, name, header = cells_at(other, key, rows, as_text=table.from_text), key, other.headers[key]
        if twin := present.get(squashed(key)):
            pairs = list(zip(table.texts(twin), cells_at(other, key, rows, as_text=True), strict=True))
            differing = [row for row, pair in enumerate(pairs) if all(pair) and not _same(*pair)]
            if not differing:
                columns[twin] = np.where([bool(first) for first, _ in pairs], table.columns[twin].astype(object), cells)
                continue
            matters = known_variable(key) or grades.outcome_named_by(key) or squashed(key) in map(squashed, outcome)
            disagreement = (
                f"{quoted(key)} is in both tables, and they disagree in {table.rows_named(differing)} of {table.name}."
            )
            if matters:
                raise InputError(disagreement, remedy="Correct it, or remove that column from one of them.")
            name = header = f"{key} (joined)"
            warnings.append(f"{disagreement} The one from {other.name} is called {quoted(name)}.")
        columns[name], headers[name] = cells, header
        if key in other.units:
            units[name] = other.units[key]
        if key in other.legends:
            legends[name] = other.legends[key]
    if (unmatched := np.flatnonzero(rows < 0)).size:
        warnings.append(
            f"No row of {other.name} matches {len(unmatched):,} of the {len(table):,} rows of {table.name}"
            f" ({table.rows_named(unmatched)}), so its columns are empty there."
        )
    used = len(set(rows.tolist()) - {-1})
    note = (
        f"{other.name} (SHA-256 {other.sha256}) was joined by {listed(map(quoted, own))}: {used:,} of its"
        f" {len(other):,} rows matched {len(table) - len(unmatched):,} rows, and {len(other) - used:,} matched none."
    )
    slipped = {
        row: f"{other.ragged[at]} (in {other.name})" for row, at in enumerate(rows.tolist()) if at in other.ragged
    }
    whole = replace(
        table,
        columns=columns,
        headers=headers,
        units=units,
        legends=legends,
        labelled=table.labelled | other.labelled.difference(table.columns),
        ragged=slipped | dict(table.ragged),
        notes=(*table.notes, *(f"{other.name}: {text}" for text in other.notes), note),
        assumptions=(*table.assumptions, *(f"{other.name}: {text}" for text in other.assumptions)),
        source_frame=None,
        joined_paths=(*table.joined_paths, other.path),
    )
    return whole, warnings


def _same(first: str, second: str) -> bool:
    try:
        return float(first.replace(",", ".")) == float(second.replace(",", "."))
    except ValueError:
        return as_code(first) == as_code(second)
