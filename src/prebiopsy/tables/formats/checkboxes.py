"""REDCap exports a checkbox field as a column per choice. Here they become one column of what was ticked."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from prebiopsy.clinical.headers import checkbox_of, known_variable, squashed
from prebiopsy.clinical.text import NO_WORDS, UNKNOWN_WORDS, YES_WORDS, as_code
from prebiopsy.tables.table import LESION_SEPARATOR, Cells, Table
from prebiopsy.wording import quoted


def with_checkbox_fields(table: Table, named: Iterable[str]) -> Table:
    """The table with a column for each field that is a clinical variable, or that the user has named."""
    fields: dict[str, dict[str, str]] = {}
    for key, header in table.headers.items():
        if checkbox := checkbox_of(header):
            fields.setdefault(checkbox[0], {})[key] = checkbox[1]
    wanted = set(map(squashed, named))
    added = {
        name: _ticked(table, choices)
        for name, choices in fields.items()
        if name not in table.columns and (known_variable(name) or squashed(name) in wanted)
    }
    if not added:
        return table
    notes = [f"{quoted(name)} holds what is ticked in its {len(fields[name])} checkbox columns." for name in added]
    return replace(
        table,
        columns={**table.columns, **added},
        headers={**table.headers, **{name: name for name in added}},
        notes=(*table.notes, *notes),
        source_frame=table.to_frame(),  # a scored table keeps the user's own columns only
    )


def _ticked(table: Table, choices: dict[str, str]) -> Cells:
    """Join the ticked choices. With none the answer is unknown, unless the field is a single box for yes."""
    ticked = np.full(len(table), "", dtype=object)
    for key, choice in choices.items():
        codes, texts = table.distinct(key)
        labels = table.legends.get(key, {})
        is_yes_box = len(choices) == 1 and as_code(choice.removeprefix("choice ")) in YES_WORDS
        entries = np.array([_entry(labels.get(text, text), choice, is_yes_box) for text in texts], dtype=object)[codes]
        ticked = ticked + np.where((ticked != "") & (entries != ""), LESION_SEPARATOR, "").astype(object) + entries
    return ticked


def _entry(text: str, choice: str, is_yes_box: bool) -> str:
    word = as_code(text)
    if is_yes_box:
        return text
    if word in NO_WORDS or word in UNKNOWN_WORDS:
        return ""
    return choice if word in YES_WORDS else text
