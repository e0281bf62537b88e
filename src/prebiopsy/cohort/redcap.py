"""REDCap's exports, which give a man a further row for each event and each instance of a repeating form."""

import re
from dataclasses import replace

import numpy as np

from prebiopsy.arrays import Ints
from prebiopsy.clinical.headers import squashed
from prebiopsy.cohort.table import DECLARED_MISSING, LESION_SEPARATOR, Cells, Table
from prebiopsy.errors import InputError
from prebiopsy.wording import men, quoted

# As the raw export and the export of labels name them.
_MARKERS = frozenset(
    ["redcapeventname", "redcaprepeatinstrument", "redcaprepeatinstance", "repeatinstrument", "repeatinstance"]
)
_EVENT_LABEL = "eventname"
_OF_REDCAP = re.compile("record|repeat|event", re.IGNORECASE)


def folded(table: Table) -> Table:
    """One row per record. Where its rows differ, as lesions do, the cell lists their values."""
    if (record_key := _record_column(table)) is None:
        return table
    codes, records = table.distinct(record_key)
    is_alone = np.array([not record.strip() for record in records])[codes]
    is_alone[list(table.ragged)] = True
    _, firsts, record = np.unique(
        np.where(is_alone, -1 - np.arange(len(table)), codes), return_index=True, return_inverse=True
    )
    if len(firsts) == len(table):
        return table
    first = firsts[record]
    further = np.flatnonzero(first != np.arange(len(table))).tolist()
    reasons = {row: f"is read as part of the man in row {table.row_numbers[first[row]]}" for row in further}
    man = np.searchsorted(np.sort(firsts), first)
    text = f"The {len(table):,} rows of this REDCap export are read as {men(len(firsts))}, by {quoted(record_key)}."
    return replace(
        table.without(reasons),
        columns={key: _cells_per_man(table, key, man, len(firsts)) for key in table.columns},
        notes=(*table.notes, text),
    )


def _record_column(table: Table) -> str | None:
    """REDCap puts its own columns straight after the record's identifier, unless the user has moved them."""
    keys = list(table.columns)
    names = [squashed(key) if _OF_REDCAP.search(key) else "" for key in keys]
    is_named = names[0] == "recordid"
    markers = [
        place
        for place, name in enumerate(names)
        if name in _MARKERS or (name == _EVENT_LABEL and (place == 1 or is_named))
    ]
    if not markers:
        return None
    if markers[0] == 0:
        raise InputError(
            f"{table.name} is a REDCap export without its record identifier, so a man's rows cannot be told.",
            remedy=f"Put that column before {quoted(keys[0])}.",
        )
    return keys[0 if is_named else markers[0] - 1]


def _cells_per_man(table: Table, key: str, man: Ints, count: int) -> Cells:
    codes, texts = table.distinct(key)
    filled = np.flatnonzero(np.array([bool(text.strip()) for text in texts])[codes])
    _, first_of_each = np.unique(man[filled] * len(texts) + codes[filled], return_index=True)
    rows = filled[np.sort(first_of_each)]  # each of a man's distinct values once
    cells = np.full(count, "", dtype=object)
    cells[man[rows]] = table.columns[key][rows]

    labels = table.legends.get(key, {})
    several: dict[int, list[str]] = {}
    for row in rows[np.bincount(man[rows], minlength=count)[man[rows]] > 1].tolist():
        if (text := texts[codes[row]].strip()) != DECLARED_MISSING:
            several.setdefault(int(man[row]), []).append(labels.get(text, text))
    for position, values in several.items():
        cells[position] = LESION_SEPARATOR.join(values)
    return cells
