"""REDCap's exports, which give a man a further row for each event and each instance of a repeating form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical.headers import squashed
from prebiopsy.errors import InputError
from prebiopsy.tables.numbering import first_of, linked, numbered, spread_of
from prebiopsy.tables.table import Table
from prebiopsy.wording import quoted

# As the raw export and the export of labels name them.
_EVENT, _INSTRUMENT, _INSTANCE = "eventname", "repeatinstrument", "repeatinstance"
_OF_REDCAP = re.compile("record|repeat|event", re.IGNORECASE)
_ARM = re.compile(r"_arm_\d+$| \(Arm \d+:.*\)$")
_USUALLY_FILLED = 0.1  # of an event's rows; a field that is filled in fewer is a stray entry


@dataclass(frozen=True)
class RedcapColumns:
    record: str
    event: str | None
    instrument: str | None
    instance: str | None


def redcap_columns(table: Table) -> RedcapColumns | None:
    """REDCap's own columns, if the table has them. They follow the record's identifier, unless the user moved them."""
    keys = list(table.columns)
    names = [squashed(key) if _OF_REDCAP.search(key) else "" for key in keys]
    is_named = names[0] == "recordid"
    places = {
        name.removeprefix("redcap"): place
        for place, name in enumerate(names)
        if name.removeprefix("redcap") in (_EVENT, _INSTRUMENT, _INSTANCE)
        and (name != _EVENT or place == 1 or is_named)
    }
    if not places:
        return None
    if (first := min(places.values())) == 0:
        raise InputError(
            f"{table.name} is a REDCap export without its record identifier, so a man's rows cannot be told.",
            remedy=f"Put that column before {quoted(keys[0])}.",
        )
    event, instrument, instance = (
        keys[places[name]] if name in places else None for name in (_EVENT, _INSTRUMENT, _INSTANCE)
    )
    return RedcapColumns(keys[0 if is_named else first - 1], event, instrument, instance)


def one_row_per_record(table: Table) -> Table:
    """Merge each record's rows into one, so that the export can be joined to another table.

    Any other table comes back as it is, and so does an export in which a record has two values in a column.
    """
    if (columns := redcap_columns(table)) is None:
        return table
    record, own = (
        linked([table.codes(columns.record)], len(table)),
        (columns.event, columns.instrument, columns.instance),
    )
    keys = [key for key in table.columns if key not in own]
    filled = table.with_columns({key: table.columns[key][table.row_typed_in(key, record)] for key in keys})
    if any((spread_of(record, filled.codes(key).astype(float)) > 0).any() for key in keys):
        return table
    return filled.without(
        dict.fromkeys(np.delete(np.arange(len(table)), first_of(record)).tolist(), "is a further form")
    )


def visits(table: Table, columns: RedcapColumns, fields: Sequence[Bools]) -> tuple[Floats, list[list[str]]]:
    """Each row's visit, and the events that make up each visit.

    `fields` say which rows hold a PSA, a PI-RADS and each result. An event that repeats one of these is another visit,
    while events that complete each other, such as "MRI" and "Biopsy", are one. The commonest events come first.
    """
    if columns.event is None:
        return np.zeros(len(table)), []
    codes, texts = table.distinct(columns.event)
    names, event = np.unique([_ARM.sub("", text.strip()) for text in texts], return_inverse=True)
    event = event[codes]
    sizes = np.bincount(event)
    holds = np.array([np.bincount(event, rows) > _USUALLY_FILLED * sizes for rows in fields]).reshape(-1, len(names)).T
    grouped: list[list[int]] = []
    visit = np.zeros(len(names))
    for each in np.lexsort((-holds.sum(axis=1), -sizes)).tolist():
        free = (place for place, members in enumerate(grouped) if not (holds[members] & holds[each]).any())
        visit[each] = place = next(free, len(grouped))
        grouped[place : place + 1] = [[*grouped[place], each] if place < len(grouped) else [each]]
    by_row = visit[event]
    if columns.instance and columns.instrument:  # an instance without an instrument is of a repeating event
        repeats = table.is_filled(columns.instance) & ~table.is_filled(columns.instrument)
        by_row = numbered(by_row, np.where(repeats, table.codes(columns.instance), -1)).astype(float)
    return by_row, [names[members].tolist() for members in grouped]
