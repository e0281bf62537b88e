"""Removing text that may come from a DICOM header from the manifest and its messages, so that they can be shared."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from prebiopsy.imaging.dicom.headers import first_header
from prebiopsy.imaging.dicom.identifiers import pseudonyms_for
from prebiopsy.imaging.inventory.manifest_draft import LOCAL_COLUMNS
from prebiopsy.imaging.plain_names import WITHHELD, is_safe_name
from prebiopsy.radiomics.batch.cases import CaseResult
from prebiopsy.radiomics.batch.manifest import folder_of, is_empty, with_columns
from prebiopsy.radiomics.recipes.inputs import file_columns, label_and_series_columns, parse_path
from prebiopsy.tables.table import Table
from prebiopsy.wording import listed


def deidentify(manifest: Table, results: Sequence[CaseResult]) -> tuple[Table, tuple[CaseResult, ...]]:
    """Replace the names of series and segments by numbers, and identifying file and folder names by codes."""
    files = {key: manifest.texts(key) for key in filter(None, map(manifest.find, file_columns()))}
    codes = _pseudonyms_by_row(manifest, files)
    texts = {key: list(map(_pseudonymise, cells, codes)) for key, cells in files.items()}
    for column in label_and_series_columns():
        if key := manifest.find(column):
            cells = zip(manifest.texts(key), results, strict=True)
            texts[key] = [_name_as_number(cell, column, result) for cell, result in cells]
    texts |= {key: [""] * len(manifest) for key in filter(None, map(manifest.find, LOCAL_COLUMNS))}
    if changed := {key: np.array(cells, dtype=object) for key, cells in texts.items() if cells != manifest.texts(key)}:
        note = f"Text that may come from a header, and so identify a man, is left out of {listed(changed)}."
        manifest = with_columns(manifest, changed, note)
    return manifest, tuple(map(_pseudonymise_messages, results, codes))


def _pseudonyms_by_row(manifest: Table, files: Mapping[str, Sequence[str]]) -> list[dict[str, str]]:
    """Map each row's identifying file and folder names to codes.

    Exports name their folders after the patient. A name that the user also keeps in a cell of his own stays.
    """
    header_at, folder = lru_cache(len(files))(first_header), folder_of(manifest)
    not_own = {*files, *map(manifest.find, (*label_and_series_columns(), *LOCAL_COLUMNS))}
    own = [manifest.texts(key) for key in manifest.columns if key not in not_own]
    codes = []
    for row in range(len(manifest)):
        typed = [cells[row] for cells in files.values() if not is_empty(cells[row])]
        header = next(filter(None, (header_at(parse_path(cell, folder)) for cell in typed)), None)
        names = {name for cell in typed for name in parse_path(cell, Path()).parts} - {cells[row] for cells in own}
        codes.append(pseudonyms_for(names, header) if header else {})
    return codes


def _pseudonymise(text: str, codes: Mapping[str, str]) -> str:
    if not codes:
        return text
    names = "|".join(map(re.escape, sorted(codes, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda name: codes[name[0]], text)


def _pseudonymise_messages(result: CaseResult, codes: Mapping[str, str]) -> CaseResult:
    return replace(
        result,
        status=result.status if result.ok else _pseudonymise(result.status, codes),
        notes=tuple(_pseudonymise(note, codes) for note in result.notes),
        warnings=tuple(_pseudonymise(warning, codes) for warning in result.warnings),
    )


def _name_as_number(cell: str, column: str, result: CaseResult) -> str:
    """Replace the name of a series or segment by its number, unless the name is safe to share."""
    if is_empty(cell) or is_safe_name(cell) or re.fullmatch(r"(number )?\d{1,5}([.,]0*)?|\d\d?( ?\+ ?\d\d?)+", cell):
        return cell
    if not (number := result.numbers.get(column)):
        return WITHHELD
    return number if column.endswith("series") else f"number {number}"
