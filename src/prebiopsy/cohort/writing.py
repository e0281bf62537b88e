"""Writing a table so that no text becomes a formula and no identifier loses its zeros."""

import datetime
import io
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from prebiopsy.cohort.table import Cells, as_text, factorised
from prebiopsy.errors import InputError
from prebiopsy.files import PathLike, replacing

if TYPE_CHECKING:
    import pandas as pd

WRITABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_BLOCK_ROWS = 50_000
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_HARMLESS = re.compile(r"\s*[+-]+\s*|\s*[+-]?[\d.,]+(?:[eE][+-]?\d+)?\s*")
_NEEDS_CARE = re.compile(r'[",\t\r\n]|^\s*[=+\-@＝＋－＠]')
_EXACT_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,10})(?:\.\d+)?(?:[eE][+-]?\d{1,2})?")


def check_writable(path: PathLike) -> None:
    """Refuse an unknown kind of file before the work, not after it."""
    if Path(path).suffix.lower() not in WRITABLE_SUFFIXES:
        raise InputError(f"{path}: tables are written as .csv, .tsv or .xlsx. Give --out one of those suffixes.")


def write_table(frame: "pd.DataFrame", path: PathLike) -> None:
    check_writable(path)
    headers = [str(header) for header in frame.columns]
    suffix = Path(path).suffix.lower()
    with replacing(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(headers, frame, scratch)
        else:
            _write_delimited(headers, frame, scratch, "," if suffix == ".csv" else "\t")


def _distinct(series: "pd.Series") -> tuple[Cells, Cells]:
    if series.dtype == "category":
        return series.cat.codes.to_numpy(), np.append(series.cat.categories.to_numpy(dtype=object), [""])
    return factorised(series.to_numpy(dtype=None if series.dtype == float else object))


def _write_delimited(headers: list[str], frame: "pd.DataFrame", path: Path, separator: str) -> None:
    def field(text: str) -> str:
        if not _NEEDS_CARE.search(text):
            return text
        if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
            text = "'" + text
        return '"' + text.replace('"', '""') + '"'

    # Each distinct cell is escaped once. The csv module would scan a long note again in every row.
    columns, plain = [], all(map(str.isascii, headers))
    for _, series in frame.items():
        codes, cells = _distinct(series)
        if cells.dtype == float:
            texts = np.array(list(map(repr, cells.tolist())), dtype=object)
            texts[np.isnan(cells)] = ""
        else:
            texts = np.array([field(as_text(cell)) for cell in cells], dtype=object)
            plain = plain and "".join(texts).isascii()
        columns.append((codes, texts))
    # Without a byte-order mark Excel garbles accents.
    with path.open("w", encoding="utf-8" if plain else "utf-8-sig", newline="") as file:
        file.write(separator.join(map(field, headers)) + "\n")
        for start in range(0, len(frame), _BLOCK_ROWS):
            block = [texts[codes[start : start + _BLOCK_ROWS]].tolist() for codes, texts in columns]
            file.write("\n".join(map(separator.join, zip(*block, strict=True))) + "\n")


def _write_workbook(headers: list[str], frame: "pd.DataFrame", path: Path) -> None:
    import xlsxwriter

    if len(frame) >= _EXCEL_ROWS or len(headers) > _EXCEL_COLUMNS:
        raise InputError(f"{len(frame):,} rows by {len(headers):,} columns do not fit an Excel sheet. Write .csv.")
    content = io.BytesIO()
    workbook = xlsxwriter.Workbook(content, {"remove_timezone": True, "in_memory": True})
    sheet, day = workbook.add_worksheet(), workbook.add_format({"num_format": "yyyy-mm-dd"})

    def writer(cell: object, as_number: bool) -> tuple[Callable[..., object], tuple[object, ...]] | None:
        text = as_text(cell)
        if len(text) > _EXCEL_CHARACTERS:
            raise InputError(f"A cell of {len(text):,} characters does not fit an Excel cell. Write .csv.")
        if not text:
            return None
        if isinstance(cell, bool | np.bool_):
            return sheet.write_boolean, (cell,)
        if isinstance(cell, datetime.date) and len(text) == len("2020-01-31"):
            return sheet.write_datetime, (cell, day)
        is_number = isinstance(cell, int | float | np.number) and math.isfinite(cell)
        if as_number or (is_number and not (isinstance(cell, int | np.integer) and len(text) > 15)):
            return sheet.write_number, (float(text),)
        return sheet.write_string, (text,)

    bold = workbook.add_format({"bold": True})
    for index, (header, (_, series)) in enumerate(zip(headers, frame.items(), strict=True)):
        sheet.write_string(0, index, header, bold)
        sheet.set_column(index, index, min(max(len(header) + 2, 10), 40))
        codes, cells = _distinct(series)
        # One cell such as 007 or 2,4 keeps its whole column text.
        numeric = all(_EXACT_NUMBER.fullmatch(text) for cell in cells if (text := as_text(cell)))
        writers = [writer(cell, numeric) for cell in cells]
        for row, code in enumerate(codes.tolist(), start=1):
            if write := writers[code]:
                write[0](row, index, *write[1])
    sheet.freeze_panes(1, 0)
    workbook.close()
    path.write_bytes(content.getvalue())
