"""The manifest's columns as they go into a table that is shared: without free text from any header."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from prebiopsy.imaging.dicom.headers import first_header
from prebiopsy.imaging.dicom.identifiers import codes_for
from prebiopsy.imaging.inventory.manifest_draft import LOCAL_COLUMNS
from prebiopsy.imaging.plain_names import WITHHELD, is_plain
from prebiopsy.radiomics.batch.cases import Outcome
from prebiopsy.radiomics.batch.manifest import folder_of, is_empty, with_columns
from prebiopsy.radiomics.recipes.inputs import file_columns, naming_columns, path_from
from prebiopsy.tables.table import Table
from prebiopsy.wording import listed


def shareable(manifest: Table, outcomes: Sequence[Outcome]) -> tuple[Table, tuple[Outcome, ...]]:
    """Series and segments get numbers for their names, and files and folders that identify a man get codes."""
    files = {key: manifest.texts(key) for key in filter(None, map(manifest.find, file_columns()))}
    codes = _codes_by_row(manifest, files)
    texts = {key: list(map(_coded, cells, codes)) for key, cells in files.items()}
    for column in naming_columns():
        if key := manifest.find(column):
            cells = zip(manifest.texts(key), outcomes, strict=True)
            texts[key] = [_by_number(cell, column, outcome) for cell, outcome in cells]
    texts |= {key: [""] * len(manifest) for key in filter(None, map(manifest.find, LOCAL_COLUMNS))}
    if changed := {key: np.array(cells, dtype=object) for key, cells in texts.items() if cells != manifest.texts(key)}:
        note = f"Text that may come from a header, and so identify a man, is left out of {listed(changed)}."
        manifest = with_columns(manifest, changed, note)
    return manifest, tuple(map(_with_coded_messages, outcomes, codes))


def _codes_by_row(manifest: Table, files: Mapping[str, Sequence[str]]) -> list[dict[str, str]]:
    """Exports name their folders after the patient. A name that the user also keeps in a cell of his own stays."""
    header_at, folder = lru_cache(len(files))(first_header), folder_of(manifest)
    not_own = {*files, *map(manifest.find, (*naming_columns(), *LOCAL_COLUMNS))}
    own = [manifest.texts(key) for key in manifest.columns if key not in not_own]
    codes = []
    for row in range(len(manifest)):
        typed = [cells[row] for cells in files.values() if not is_empty(cells[row])]
        header = next(filter(None, (header_at(path_from(cell, folder)) for cell in typed)), None)
        names = {name for cell in typed for name in path_from(cell, Path()).parts} - {cells[row] for cells in own}
        codes.append(codes_for(names, header) if header else {})
    return codes


def _coded(text: str, codes: Mapping[str, str]) -> str:
    if not codes:
        return text
    names = "|".join(map(re.escape, sorted(codes, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda name: codes[name[0]], text)


def _with_coded_messages(outcome: Outcome, codes: Mapping[str, str]) -> Outcome:
    return replace(
        outcome,
        status=outcome.status if outcome.ok else _coded(outcome.status, codes),
        notes=tuple(_coded(note, codes) for note in outcome.notes),
        warnings=tuple(_coded(warning, codes) for warning in outcome.warnings),
    )


def _by_number(cell: str, column: str, outcome: Outcome) -> str:
    if is_empty(cell) or is_plain(cell) or re.fullmatch(r"(number )?\d{1,5}([.,]0*)?|\d\d?( ?\+ ?\d\d?)+", cell):
        return cell
    if not (number := outcome.numbers.get(column)):
        return WITHHELD
    return number if column.endswith("series") else f"number {number}"
