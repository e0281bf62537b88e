"""A table as it was stored, with the row that each patient came from."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from prebiopsy.arrays import Bools, Ints
from prebiopsy.clinical.headers import squashed
from prebiopsy.clinical.text import UNKNOWN_WORDS
from prebiopsy.errors import InputError
from prebiopsy.tables.numbering import first_of, spread_of
from prebiopsy.wording import listed, quoted, rows_named, suggestion

if TYPE_CHECKING:
    import pandas as pd

Cells = NDArray[Any]

# What stands in a cell whose stored value is not the man's.
DECLARED_MISSING = "declared missing"  # by SPSS or Stata: unknown, which is not the same as empty
UNCALCULATED = "#UNCALCULATED"  # a formula whose workbook holds no result for it
BLANK_CELLS = UNKNOWN_WORDS | {f"{word}." for word in UNKNOWN_WORDS}  # in lower case, which is quicker than `tidy`
LESION_SEPARATOR = "; "  # between the values of a list in one cell
SIMULATED_MAN = "SIMULATED-"  # starts each identifier of the simulated cohort, in whatever format it is saved


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, Cells]  # by a unique key: the header, or its position if it is blank or repeated
    headers: Mapping[str, str]  # key -> the header as written
    row_numbers: Ints  # as a spreadsheet shows them
    notes: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()  # what a report must say first
    units: Mapping[str, str] = field(default_factory=dict)  # from a row of units
    legends: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # SPSS and Stata value labels
    labelled: frozenset[str] = frozenset()  # columns that are stored under their key, and whose header is their label
    ragged: Mapping[int, str] = field(default_factory=dict)  # position -> why the whole row is refused
    set_aside: Mapping[int, str] = field(default_factory=dict)  # position in the file -> why that row is not here
    originals: Mapping[str, Cells] = field(default_factory=dict)  # columns that are stored otherwise, with every row
    path: Path | None = None
    sha256: str = ""
    source_frame: "pd.DataFrame | None" = None
    frame_index: Any = None  # stays when columns are added
    typed_in: bool = False  # one man's values, which are no evidence of their own units
    from_text: bool = False  # numbers and words were stored alike
    guessed_encoding: str | None = None
    joined_paths: tuple[Path | None, ...] = ()  # of tables whose columns were added

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def paths(self) -> tuple[Path | None, ...]:
        """The files that it was read from, which no output may replace."""
        return (self.path, *self.joined_paths)

    @property
    def simulated(self) -> bool:
        """Whether every row is a man of `simulated_cohort` or of the synthetic MRI."""
        return len(self) > 0 and any(
            all(isinstance(cell, str) and cell.upper().startswith(SIMULATED_MAN) for cell in cells)
            for cells in self.columns.values()
        )

    @property
    def row_labels(self) -> Any:
        """How the user knows each row: by his DataFrame's index, or by the number that a spreadsheet shows."""
        return self.row_numbers if self.frame_index is None else self.frame_index

    def rows_named(self, positions: Sequence[int] | Ints) -> str:
        return rows_named(np.sort(self.row_numbers[np.asarray(positions, int)]).tolist())

    def find(self, header: str) -> str | None:
        """The key of the column that a user means, forgiving case, spacing and punctuation."""
        if header.strip() in self.columns:
            return header.strip()
        wanted = squashed(header)
        keys = [key for key, written in self.headers.items() if wanted and wanted in (squashed(written), squashed(key))]
        if len(keys) > 1:
            cause = f'"{header}" could be {listed(map(quoted, keys), last="or")}.'
            raise InputError(cause, place=self.name, remedy="Name one exactly.")
        return keys[0] if keys else None

    def key(self, header: str) -> str:
        if key := self.find(header):
            return key
        raise InputError(f'{self.name} has no column "{header}".', remedy=suggestion(header, self.columns))

    def distinct(self, key: str) -> tuple[Ints, list[str]]:
        """Each row's index into the column's distinct texts, so that each text is interpreted once."""
        if key not in self._distinct:
            codes, cells = factorised(self.columns[key])
            # As a Python float, a single-precision 9.9 would show as 9.899999619.
            texts = (
                cells.tolist()
                if self.from_text
                else list(map(as_text, cells.tolist() if cells.dtype == float else cells))
            )
            self._distinct[key] = codes, texts
        return self._distinct[key]

    @cached_property
    def _distinct(self) -> dict[str, tuple[Ints, list[str]]]:
        return {}

    def codes(self, key: str) -> Ints:
        """A code for each cell's text, whatever its case and spacing; -1 for a blank or a word for unknown."""
        if key not in self._codes:
            codes, texts = self.distinct(key)
            tidied, words = factorised(np.array([text.strip().casefold() for text in texts], dtype=object))
            is_unknown = np.fromiter(map(BLANK_CELLS.__contains__, words), bool, len(words))
            self._codes[key] = np.where(is_unknown[tidied], -1, tidied)[codes]
        return self._codes[key]

    @cached_property
    def _codes(self) -> dict[str, Ints]:
        return {}

    def is_filled(self, key: str) -> Bools:
        return self.codes(key) >= 0

    def row_typed_in(self, key: str, group: Ints) -> Ints:
        """For each row, the row whose cell holds for it: its own or, if blank, one with its group's only value."""
        is_filled = self.is_filled(key)
        is_sole = spread_of(group, np.where(is_filled, self.codes(key), np.nan)) == 0
        return np.where(~is_filled & is_sole[group], first_of(group, is_filled)[group], np.arange(len(group)))

    def with_columns(self, columns: Mapping[str, Cells]) -> "Table":
        """The table with other cells in these columns."""
        if not columns:
            return self
        table = replace(self, columns={**self.columns, **columns})
        table._distinct.update({key: known for key, known in self._distinct.items() if key not in columns})
        return table

    def at(self, rows: Ints) -> "Table":
        """These rows alone, in this order, to read from. It cannot be written back."""
        columns = {key: cells[rows] for key, cells in self.columns.items()}
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows], ragged={})

    def texts(self, key: str) -> list[str]:
        codes, texts = self.distinct(key)
        return [texts[code].strip() for code in codes]

    def without(self, reasons: Mapping[int, str]) -> "Table":
        """The table with the rows at these positions set aside. `to_frame()` still has them."""
        if not reasons:
            return self
        kept = np.delete(np.arange(len(self)), list(reasons))
        in_file = np.delete(np.arange(len(self) + len(self.set_aside)), list(self.set_aside))
        return replace(
            self,
            columns={key: cells[kept] for key, cells in self.columns.items()},
            row_numbers=self.row_numbers[kept],
            ragged={int(np.searchsorted(kept, row)): why for row, why in self.ragged.items() if row not in reasons},
            set_aside={**self.set_aside, **{int(in_file[row]): why for row, why in reasons.items()}},
            originals={**self.columns, **self.originals},
            frame_index=None if self.frame_index is None else self.frame_index[kept],
        )

    def to_frame(self) -> "pd.DataFrame":
        """Every row and column as it was stored, under the headers as written."""
        import pandas as pd

        if self.source_frame is not None:
            return self.source_frame.copy()
        stored = {
            key: self.originals[key] if key in self.originals else self.on_stored_rows(cells)
            for key, cells in self.columns.items()
        }
        columns = {key: pd.Series(cells, dtype=cells.dtype, copy=False) for key, cells in stored.items()}
        names = [key if key in self.labelled else header for key, header in self.headers.items()]
        return pd.DataFrame(columns, copy=False).set_axis(names, axis=1)

    def on_stored_rows(self, cells: Cells, others: str | list[str] | None = None) -> Cells:
        """A column as long as `to_frame()`. The rows that were set aside get `others`, or stay empty."""
        if not self.set_aside:
            return cells
        is_aside = np.zeros(len(self) + len(self.set_aside), bool)
        is_aside[list(self.set_aside)] = True
        spread = np.full(len(is_aside), np.nan, float if cells.dtype.kind == "f" else object)
        spread[~is_aside] = cells
        if others is not None:
            spread[list(self.set_aside)] = others
        return spread


def factorised(cells: Cells) -> tuple[Ints, Cells]:
    """Each cell's index into the distinct cells. Numbers are sorted, and objects keep the order in which they appear.

    >>> factorised(np.array(["no", "yes", "no"], dtype=object))
    (array([0, 1, 0]), array(['no', 'yes'], dtype=object))
    """
    if cells.dtype != object:
        distinct, codes = np.unique(cells, return_inverse=True)
        return codes, distinct
    positions: dict[object, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(positions.__getitem__, cells.tolist()), np.intp, len(cells))
    distinct = np.fromiter(positions, object, len(positions))
    if float in set(map(type, positions)):  # no NaN equals another, so each may have got its own place
        nans = [place for place, cell in enumerate(positions) if isinstance(cell, float) and cell != cell]
        if len(nans) > 1:
            return factorised(np.where(np.isin(codes, nans), np.array(None), cells))
    return codes, distinct


def as_text(cell: object) -> str:
    """A stored cell as a spreadsheet would show it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else float.__repr__(cell).removesuffix(".0")
    if cell is None or str(cell) in ("nan", "NaT", "<NA>"):
        return ""
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).removesuffix(".0") if isinstance(cell, np.floating) else str(cell)


def unique_keys(headers: Sequence[str]) -> dict[str, str]:
    names = [" ".join(header.split()) for header in headers]
    counts = Counter(names)
    return {
        name if name and counts[name] == 1 else f"{name} [column {position}]".strip(): header
        for position, (name, header) in enumerate(zip(names, headers, strict=True), start=1)
    }
