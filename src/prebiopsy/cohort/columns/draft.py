"""The ledger while a table is being read. Nothing keeps a draft once the cohort is made."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prebiopsy.arrays import Bools, Ints
from prebiopsy.clinical.cells import Reading
from prebiopsy.clinical.text import is_number
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.ledger import CellFault, Ledger, Match, Note, Refusal
from prebiopsy.cohort.source import RECALCULATE, Source, recoding
from prebiopsy.errors import Advice
from prebiopsy.tables.table import UNCALCULATED


def _uncalculated(key: str) -> CellFault:
    return CellFault(key, UNCALCULATED, "stands for a formula that was never calculated", Advice(RECALCULATE))


class LedgerDraft:
    def __init__(self, source: Source) -> None:
        self._source, self._table = source, source.table
        self.faults = [CellFault("", "", "")]
        self._notes = dict.fromkeys(source.notes)  # an ordered set
        self._matches: dict[str, Match] = {}
        ragged = self._table.ragged
        reasons = {reason: self._register_fault(CellFault("", "", reason)) for reason in set(ragged.values())}
        self._ragged = np.zeros(len(self._table), np.int32)
        self._ragged[list(ragged)] = [reasons[reason] for reason in ragged.values()]
        self._refused_at: list[Ints] = [self._ragged]

    def note(self, note: Note) -> None:
        self._notes[note] = None

    def match(self, name: str, label: str, key: str, column: Column, remark: str = "") -> None:
        known, refused = int((~np.isnan(column.values)).sum()), int(column.refused.sum())
        self._matches[name] = Match(name, label, header=key, known=known, refused=refused, remark=remark)

    def recount(self, name: str, column: Column) -> None:
        """Count the cells of a matched column that were refused later, for what other cells hold."""
        match, refused = self._matches[name], int(column.refused.sum())
        self._matches[name] = replace(match, known=match.known + match.refused - refused, refused=refused)

    def match_groups(self, name: str, label: str, key: str, codes: Ints) -> None:
        """Enter a column that was read by `Source.groups`, which refuses no cell."""
        self.match(name, label, key, Column.accepted(np.where(codes < 0, np.nan, 0)))

    def column_from(self, key: str, codes: Ints, texts: list[str], reading: Reading) -> Column:
        """Spread the reading of distinct texts over the rows, and enter its refusals."""
        faults = np.zeros(len(reading.values), np.int32)
        for index, reason in reading.refusals.items():
            text = str(texts[index]).strip()
            remedy = self._likely_remedy(key, text, reading.likely[index]) if index in reading.likely else None
            refused = CellFault(key, text, reason, remedy, unreadable=not is_number(text))
            faults[index] = self._register_fault(_uncalculated(key) if text == UNCALCULATED else refused)
        fault = np.where(self._ragged, self._ragged, faults[codes])
        self._refused_at.append(np.where(self._ragged, 0, fault))
        return Column(np.where(self._ragged, np.nan, reading.values[codes]), fault)

    def _likely_remedy(self, key: str, text: str, meaning: str) -> Advice:
        """The remedy for a refused text that has a likely meaning."""
        if self._table.typed_in:
            return Advice(f'If it means {meaning}, write "{meaning}".')
        likely, unknown = recoding(key, text, meaning), recoding(key, text, "unknown")
        return Advice(f"If it means {meaning}, use ", likely, "; if nothing is known, ", unknown, ".")

    def refusing(self, column: Column, wrong: Bools, key: str, reason: str, remedy: Advice | None = None) -> Column:
        """Refuse cells that are readable but cannot be right, and return the column without them."""
        return self._refuse_cells(column, wrong, key, lambda text: CellFault(key, text, reason, remedy))

    def questioning(self, column: Column, wild: Bools, key: str) -> Column:
        """Refuse outliers, which a study may use only once the user has confirmed them."""

        def fault(text: str) -> CellFault:
            confirm, drop = recoding(key, text, text), recoding(key, text, "unknown")
            remedy = Advice("If it is true, confirm it with ", confirm, "; if not, use ", drop, ".")
            return CellFault(key, text, "lies wildly beyond the rest of its column", remedy, stops=True)

        return self._refuse_cells(column, wild, key, fault)

    def _refuse_cells(self, column: Column, wrong: Bools, key: str, fault_of: Callable[[str], CellFault]) -> Column:
        if not wrong.any():
            return column
        codes, texts = self._source.distinct(key)
        number_of = {code: self._register_fault(fault_of(texts[code].strip())) for code in set(codes[wrong].tolist())}
        fault = np.zeros(len(self._table), np.int32)
        fault[wrong] = [number_of[code] for code in codes[wrong].tolist()]
        self._refused_at.append(fault)
        return replace(
            column, values=np.where(wrong, np.nan, column.values), fault=np.where(wrong, fault, column.fault)
        )

    def ledger(self) -> Ledger:
        used = {match.header for match in self._matches.values()}
        return Ledger(
            source=self._table.name,
            sha256=self._table.sha256,
            rows=len(self._table),
            matches=tuple(self._matches.values()),
            unused=tuple(key for key in self._table.columns if key not in used),
            roles=self._source.roles,
            contents=self._source.roles.contents,
            entries=tuple(self._notes),
            refusals=tuple(sorted(dict.fromkeys(self._refusals()), key=lambda refusal: refusal.rows[0])),
            simulated=self._table.simulated,
        )

    def _refusals(self) -> list[Refusal]:
        refusals = []
        for fault in self._refused_at:
            positions = np.flatnonzero(fault)
            if not positions.size:
                continue
            positions = positions[np.argsort(fault[positions], kind="stable")]
            numbers, starts = np.unique(fault[positions], return_index=True)
            for number, rows in zip(numbers, np.split(self._table.row_numbers[positions], starts[1:]), strict=True):
                refusals.append(Refusal(self.faults[number], tuple(rows.tolist())))
        return refusals

    def _register_fault(self, fault: CellFault) -> int:
        self.faults.append(fault)
        return len(self.faults) - 1
