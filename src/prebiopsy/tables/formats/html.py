"""Tables in HTML, which is what many hospital systems export under the name .xls."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np

from prebiopsy.errors import InputError
from prebiopsy.tables.formats.workbooks import tables_of_patients
from prebiopsy.tables.layout import MAX_COLUMNS, refuse_oversized
from prebiopsy.tables.table import Cells, Table

_SAVE_AS_XLSX = "Open it in Excel and save it as xlsx."


def read_html(name: str, text: str) -> Table:
    page = _Page(name)
    page.feed(text)
    grids = {str(number): table.grid() for number, table in enumerate(page.tables) if table.cells}
    if not grids:
        raise InputError(f"{name} is a web page or XML without a table that can be read.", remedy=_SAVE_AS_XLSX)
    table, *others = tables_of_patients(name, grids).values()
    if others:
        raise InputError(f"{name} is a web page with several tables.", remedy=f"{_SAVE_AS_XLSX} Keep one table.")
    return replace(table, from_text=True)


class _HtmlTable:
    def __init__(self, name: str) -> None:
        self._name = name
        self.cells: dict[tuple[int, int], list[str]] = {}  # the pieces of each cell's text
        self.pieces: list[str] = []  # of the cell that is open
        self._row, self._column = -1, 0

    def start_row(self) -> None:
        self._row, self._column = self._row + 1, 0

    def start_cell(self, height: int, width: int) -> None:
        """Open a cell. As in a workbook, a value merged down holds for each of its rows."""
        self._row, self.pieces = max(self._row, 0), []
        while (self._row, self._column) in self.cells:
            self._column += 1
        refuse_oversized(self._name, self._row + height, self._column + width)
        for row in range(self._row, self._row + height):
            self.cells |= {(row, self._column + step): [] if step else self.pieces for step in range(width)}

    def grid(self) -> Cells:
        grid = np.full((self._row + 1, 1 + max(column for _, column in self.cells)), "", dtype=object)
        for (row, column), pieces in self.cells.items():
            if row < len(grid):
                grid[row, column] = " ".join("".join(pieces).split())
        return grid


class _Page(HTMLParser):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self.tables: list[_HtmlTable] = []
        self._open: list[_HtmlTable] = []  # a table may lie in a cell of another

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.tables.append(_HtmlTable(self._name))
            self._open.append(self.tables[-1])
        elif self._open and tag == "tr":
            self._open[-1].start_row()
        elif self._open and tag in ("td", "th"):
            spans = dict(attrs)
            self._open[-1].start_cell(_span(spans.get("rowspan")), _span(spans.get("colspan")))
        elif tag in ("br", "p", "div"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if self._open and tag == "table":
            self._open.pop()
        elif self._open and tag in ("td", "th"):
            self._open[-1].pieces = []

    def handle_data(self, data: str) -> None:
        if self._open:
            self._open[-1].pieces.append(data)


def _span(attribute: str | None) -> int:
    return min(max(int(attribute), 1), MAX_COLUMNS) if attribute and attribute.isdecimal() else 1
