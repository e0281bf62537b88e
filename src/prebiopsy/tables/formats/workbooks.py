"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError

import numpy as np

from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.tables.formats.sheet_markup import Markup, Position, markup_of
from prebiopsy.tables.layout import names_several_variables, table_from_grid
from prebiopsy.tables.table import UNCALCULATED, Cells, Table
from prebiopsy.wording import listed, quoted, suggestion

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

MAX_UNPACKED_BYTES = 1_000_000_000
_MOST_TOTALS = 2  # plain numbers, such as a count, that may stand under a column of percentages
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive, and Office's older container


def read_workbook(name: str, content: bytes, sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum
    from xlrd import XLRDError
    from xlrd.compdoc import CompDocError

    try:
        _refuse_oversized_archive(name, content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        titles = workbook.sheet_names if sheet is None else [_find_sheet(name, sheet, workbook.sheet_names)]
        markups = {title: markup_of(content, title) for title in titles if _holds_cells(workbook, title)}
        grids = {title: _grid(workbook, title, markup) for title, markup in markups.items()}
    except PasswordError:
        raise InputError(f"{name} is protected by a password.", remedy="Save a copy without one.") from None
    except (CalamineError, XLRDError, CompDocError, zipfile.BadZipFile, ParseError, OSError) as error:
        raise InputError(
            f"{name} cannot be opened as a workbook ({error}).",
            remedy="Remove any password and any stray cell far from the data, and save it again as xlsx.",
        ) from None

    tables = tables_of_patients(name, grids)
    visible = {each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible}
    candidates = [title for title in tables if title in visible] or list(tables)
    if len(candidates) > 1:
        raise InputError(
            f"{name} has tables on the sheets {listed(map(quoted, candidates))}.",
            remedy=Advice("Choose one with ", Setting("sheet"), "."),
        )
    title = candidates[0]
    table = _with_hidden_rows_stated(tables[title], markups[title].hidden_rows)
    if len(workbook.sheet_names) > 1:
        return replace(table, notes=(f"Only the sheet {quoted(title)} was read.", *table.notes))
    return table


def tables_of_patients(name: str, grids: Mapping[str, Cells]) -> dict[str, Table]:
    """The tables whose headers name clinical variables or, if there is none, every table."""
    tables, refusals = {}, []
    for title, grid in grids.items():
        try:
            tables[title] = table_from_grid(name, grid)
        except InputError as refusal:
            refusals.append(refusal)
    if not tables:
        raise refusals[0] if refusals else InputError(f"{name} holds no table.", remedy="Export it again.")
    if len(tables) == 1:
        return tables
    return {title: table for title, table in tables.items() if names_several_variables(table.columns)} or tables


def _find_sheet(name: str, sheet: str, titles: list[str]) -> str:
    for title in titles:
        if title.strip().casefold() == sheet.strip().casefold():
            return title
    raise InputError(f'{name} has no sheet "{sheet}".', remedy=suggestion(sheet, titles), about=Setting("sheet"))


def _holds_cells(workbook: "CalamineWorkbook", title: str) -> bool:
    from python_calamine import SheetTypeEnum

    return any(each.name == title and each.typ == SheetTypeEnum.WorkSheet for each in workbook.sheets_metadata)


def _grid(workbook: "CalamineWorkbook", title: str, markup: Markup) -> Cells:
    from python_calamine import CellError, MergedCellsNotSupported

    try:
        sheet = workbook.get_sheet_by_name(title, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # ods
        sheet, merges = workbook.get_sheet_by_name(title, load_merged_cells=False), markup.merges
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid = np.array(rows or [[""]], dtype=object)
    for index in (index for index, row in enumerate(rows) if CellError in map(type, row)):
        grid[index] = [cell.value if isinstance(cell, CellError) else cell for cell in rows[index]]
    height, width = grid.shape
    for (top, left), (bottom, right) in markup.uncalculated:
        grid[top : bottom + 1, left : right + 1] = UNCALCULATED
    _write_out_percentages(
        grid, [(row, column) for row, column in markup.percentages if row < height and column < width]
    )
    for (top, left), (bottom, _) in merges:
        if top < height and left < width:  # a value merged down holds for each of its rows
            grid[top : bottom + 1, left] = grid[top, left]
    return grid


def _write_out_percentages(grid: Cells, percentages: list[Position]) -> None:
    """Among plain numbers such as 44, turn a cell that shows 35% and holds 0.35 into the text that it shows."""
    rows_by_column: dict[int, list[int]] = {}
    for row, column in percentages:
        if type(grid[row, column]) in (int, float):
            rows_by_column.setdefault(column, []).append(row)
    for column, rows in rows_by_column.items():
        others = np.delete(grid[:, column], rows).tolist()
        if sum(type(cell) in (int, float) and cell > 1 for cell in others) > _MOST_TOTALS:
            grid[rows, column] = [f"{100 * cell:.12g}%" for cell in grid[rows, column]]


def _with_hidden_rows_stated(table: Table, hidden_rows: list[range]) -> Table:
    """State that hidden rows are included. A filter is as often left on by accident as meant, so it removes nobody."""
    is_hidden = np.zeros(table.row_numbers[-1], bool)
    for rows in hidden_rows:
        is_hidden[rows.start : rows.stop] = True
    hidden = np.flatnonzero(is_hidden[table.row_numbers - 1])
    if not hidden.size:
        return table
    text = (
        f"The sheet hides {len(hidden):,} of its {len(table):,} rows, by a filter or by hand"
        f" ({table.rows_named(hidden)}). Hidden rows are included."
    )
    return replace(table, assumptions=(*table.assumptions, text))


def _refuse_oversized_archive(name: str, content: bytes) -> None:
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} unpacks to more than {MAX_UNPACKED_BYTES / 1e6:,.0f} MB.", remedy="Save it as CSV."
            )
