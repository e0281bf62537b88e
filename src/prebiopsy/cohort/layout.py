"""Finding the table in a grid of cells: its header, a row of units, and the rows that hold patients."""

from collections.abc import Sequence

import numpy as np

from prebiopsy.arrays import Bools, Ints
from prebiopsy.clinical.headers import UNITS, known_variable
from prebiopsy.clinical.text import UNKNOWN_WORDS, is_number, tidy, unit_key
from prebiopsy.cohort.table import Cells, Table, as_text, unique_keys
from prebiopsy.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 200_000_000
HEADER_SEARCH_ROWS = 40
_HEADER_SEARCH_COLUMNS = 150


def refuse_oversized(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{name}: {rows:,} rows by {columns:,} columns is beyond the limit of {MAX_ROWS:,} rows, "
            f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Split it, or delete stray cells far from the data."
        )


def header_likeness(row: Sequence[object]) -> float:
    """Distinct words count for a header and numbers against it; the name of a variable counts most."""
    texts = {text for cell in row[:_HEADER_SEARCH_COLUMNS] if tidy(text := as_text(cell)) not in UNKNOWN_WORDS}
    return sum(-0.5 if is_number(text) else 3 if known_variable(text) else 1 for text in texts)


def table_from_grid(name: str, grid: Cells, field_counts: Ints | None = None) -> Table:
    """The table in a two-dimensional array of cells. `field_counts` says how long each line of text was."""
    filled = np.flatnonzero(~_blank_rows(grid))
    if not filled.size:
        raise InputError(f"{name} is empty. Export it again.")
    likeness = [header_likeness(grid[row].tolist()) for row in filled[:HEADER_SEARCH_ROWS]]
    above = int(np.argmax(likeness))
    if likeness[above] <= 0:
        raise InputError(f"{name} has no header row. Add a first row that names the columns.")
    header_row, rows = filled[above], filled[above + 1 :]
    headers = [as_text(cell) for cell in grid[header_row]]
    if above and filled[above - 1] == header_row - 1 and (~_blank(grid[header_row - 1])).sum() > 1:
        # A header merged over two rows is stored in the upper one.
        headers = [
            own if own.strip() else as_text(upper) for own, upper in zip(headers, grid[header_row - 1], strict=True)
        ]
    notes = [f"The header is in row {header_row + 1}; the rows above it were skipped."] if above else []

    units = [unit_key(as_text(cell)).strip("()[]") for cell in grid[rows[0]]] if rows.size else []
    if UNITS.intersection(units) - {"y"} and not any(map(is_number, units)):
        notes.append(f"Row {rows[0] + 1} holds units.")
        rows = rows[1:]
    else:
        units = [""] * len(headers)
    if not rows.size:
        raise InputError(f"{name} has a header and no rows. Export it again with the data.")
    if empty := int(rows[-1] - rows[0] + 1 - len(rows)):
        notes.append(f"Empty rows skipped: {empty:,}.")

    body = grid[rows] if empty else grid[rows[0] : rows[-1] + 1]
    kept = [index for index, header in enumerate(headers) if header.strip() or not _blank(body[:, index]).all()]
    keys = list(unique_keys(headers))
    ragged = {}
    if field_counts is not None:
        ragged = _ragged(name, field_counts[rows], int(field_counts[header_row]), kept[-1] + 1, rows)
    return Table(
        name,
        {keys[index]: body[:, index] for index in kept},
        {keys[index]: headers[index] for index in kept},
        rows + 1,
        tuple(notes),
        units={keys[index]: units[index] for index in kept if units[index]},
        ragged=ragged,
    )


def _blank(cells: Cells) -> Bools:
    return np.array([isinstance(cell, str) and not cell.strip() for cell in cells.tolist()], dtype=bool)


def _blank_rows(grid: Cells) -> Bools:
    rows = np.arange(len(grid))
    for column in grid.T:  # almost every row is settled by its first cell
        rows = rows[_blank(column[rows])]
    blank = np.zeros(len(grid), bool)
    blank[rows] = True
    return blank


def _ragged(name: str, counts: Ints, header_count: int, used_count: int, rows: Ints) -> dict[int, str]:
    """Lines with a separator too many or too few: their values may sit under the wrong headers."""
    usual = int(np.bincount(counts).argmax())
    if usual > header_count and used_count > header_count:
        raise InputError(
            f"{name}, row {rows[np.argmax(counts == usual)] + 1}: {usual} fields under a header of {header_count}, "
            "as in most rows. If numbers have decimal commas, save the file with semicolons or as xlsx."
        )
    # A separator that closes only the header, or only the other lines, is harmless.
    expected = usual if usual >= used_count else header_count
    return {
        int(position): f"has {counts[position]} fields where {expected} were expected, so its values may have "
        "slipped; look for an unquoted comma or a lost separator"
        for position in np.flatnonzero(counts != expected)
    }
