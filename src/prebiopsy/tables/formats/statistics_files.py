"""SPSS and Stata files, with what they say about their cells: labels, declared missing values and dates."""

import datetime
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.errors import InputError
from prebiopsy.tables.formats.variable_labels import with_variable_labels
from prebiopsy.tables.layout import refuse_oversized
from prebiopsy.tables.table import DECLARED_MISSING, Cells, Table, as_text, factorised, unique_keys

_SPSS_EPOCH, _STATA_EPOCH = datetime.datetime(1582, 10, 14), datetime.datetime(1960, 1, 1)
_DATE_FORMATS = (  # a display format, the moment that it counts from, and the seconds in one step
    (re.compile(r"[AEJS]?DATE|YMDHMS|MOYR|QYR|WKYR"), _SPSS_EPOCH, 1.0),
    (re.compile(r"%-?t?d"), _STATA_EPOCH, 86_400.0),
    (re.compile(r"%-?t[cC]"), _STATA_EPOCH, 0.001),
)


def read_statistics_file(name: str, content: bytes, encoding: str | None) -> Table:
    import pyreadstat

    read = pyreadstat.read_dta if Path(name).suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        _, layout = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
        refuse_oversized(name, layout.number_rows or 0, layout.number_columns or 0)
        # The library's own conversion of dates fails the whole file on one that is out of range.
        frame, details = read(
            io.BytesIO(content), user_missing=True, disable_datetime_conversion=True, encoding=encoding
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{name} cannot be opened ({error}).", remedy="Save it again, or export it as xlsx.") from None
    if frame.empty:
        raise InputError(f"{name} has no rows.", remedy="Export it again with the data.")

    columns, originals, legends = {}, {}, {}
    all_labels = details.variable_value_labels
    for key, series in frame.items():
        cells = series.to_numpy(dtype=None if series.dtype.kind in "if" else object)
        declarations = details.missing_ranges.get(key, []), details.missing_user_values.get(key, [])
        missing = _declared_missing(cells, *declarations)
        columns[key] = _as_shown(cells, details.readstat_variable_types[key], details.original_variable_types[key])
        if missing.any():
            originals[key] = columns[key]
            columns[key] = np.where(missing, DECLARED_MISSING, columns[key].astype(object))
        if labels := all_labels.get(key):
            codes = np.array(list(labels), dtype=object)
            of_values = codes[~_declared_missing(codes, *declarations)]
            legends[key] = {as_text(code): labels[code] for code in of_values}
    table = Table(
        name, columns, unique_keys(list(columns)), np.arange(len(frame)) + 1, legends=legends, originals=originals
    )
    return with_variable_labels(table, {key: label for key, label in details.column_names_to_labels.items() if label})


def _declared_missing(cells: Cells, ranges: Sequence[Mapping[str, Any]], letters: Sequence[str]) -> Bools:
    """Mark the cells that are declared missing: in SPSS by ranges of codes, and in Stata by the letters .a to .z."""
    if not ranges and not letters:
        return np.zeros(len(cells), bool)
    codes, distinct = factorised(cells)
    missing = [
        bool(as_text(cell)) and (cell in letters or any(each["lo"] <= cell <= each["hi"] for each in ranges))
        for cell in distinct.tolist()
    ]
    declared: Bools = np.array(missing)[codes]
    return declared


def _as_shown(cells: Cells, stored_as: str, display_format: str | None) -> Cells:
    codes, distinct = factorised(cells)
    for pattern, epoch, step_seconds in _DATE_FORMATS:
        if pattern.match(display_format or ""):
            return np.array([_date(cell, epoch, step_seconds) for cell in distinct.tolist()], dtype=object)[codes]
    if stored_as != "float":
        return cells
    # Stata's single precision would turn 9.9 into 9.899999619.
    rounded = [float(str(np.float32(cell))) if isinstance(cell, float) else cell for cell in distinct.tolist()]
    return np.array(rounded, dtype=cells.dtype)[codes]


def _date(cell: object, epoch: datetime.datetime, step_seconds: float) -> object:
    if not isinstance(cell, int | float) or not as_text(cell):
        return cell
    try:
        return epoch + datetime.timedelta(seconds=cell * step_seconds)
    except OverflowError:
        return f"no date ({as_text(cell)})"
