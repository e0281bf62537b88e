"""A view of a table's structure: one record for each examination, or for each lesion. A model's unit chooses it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.columns.outcome import BiopsyResults
from prebiopsy.cohort.ledger import Assumption, Note
from prebiopsy.cohort.structure.structure import Structure, ViewUnit
from prebiopsy.tables.numbering import first_of, has_any, highest_of, numbered

_LEAST_SUSPICIOUS_PIRADS = 3
_NOUNS = {"man": "examinations", "lesion": "lesions"}
_PER_MAN = "Intervals allow for that, and a man counts as spared a biopsy only if he is in all of them."


@dataclass(frozen=True, kw_only=True)
class View:
    """Records, and the rows of the table that make each of them."""

    structure: Structure
    unit: ViewUnit
    lead: Ints  # for each record, the row that its results are written beside
    record: Ints  # for each row, its record or -1
    counts: Bools  # the rows that the user has not left out of their record
    is_chosen: Bools  # of those, the rows of the reading that is used
    is_index: Bools  # of those, the lesions with the highest PI-RADS, and among them the largest
    further_rows: Mapping[str, int] = field(default_factory=dict)  # how many rows are no record of their own, and why
    left_out: Mapping[str, Bools] = field(default_factory=dict)  # by reason, the rows that the user left out
    unwanted_readings: Bools | bool = False  # of those, other readers' rows, whose biopsy results still count

    def __len__(self) -> int:
        return len(self.lead)

    @property
    def man(self) -> Ints:
        """A number for each record's man."""
        return self.structure.man[self.lead]

    @property
    def noun(self) -> str:
        """What the records are, where some man has several."""
        return _NOUNS[self.unit]

    def men_among(self, records: Bools) -> Ints:
        """The men of these records, numbered from 0 by their first, so that how they are named changes no sample."""
        man = numbered(self.man[records])
        return numbered(first_of(man)[man])

    def in_order(self, order: Ints) -> "View":
        place = np.empty(len(order) + 1, int)
        place[order], place[-1] = np.arange(len(order)), -1
        return replace(self, lead=self.lead[order], record=place[self.record])

    def highest(self, values: Floats | Ints | Bools, among: Bools) -> Floats:
        """For each record, the highest known value among these of its rows."""
        if len(self.lead) == len(self.record):
            return values[self.lead].astype(float, copy=False)
        return highest_of(self.record + 1, np.where(among, values, np.nan))[1:]

    def rows_holding(self, key: str | None) -> Bools:
        """The rows whose cells in a column speak for their record. Where lesions differ, the index lesion does."""
        return self.is_index if key and self.structure.levels.get(key) == "lesion" else self.is_chosen

    def column(self, variable: Variable, column: Column) -> Column:
        """A variable in each record. A clinical one is the highest of its rows, as PI-RADS is of a man's lesions."""
        if len(self.lead) == len(self.record):
            assumed = None if column.assumed is None else column.assumed[self.lead]
            return Column(column.values[self.lead], column.fault[self.lead], assumed)
        rows = self.is_chosen
        if variable.name not in VARIABLES:
            rows = self.rows_holding(self.structure.source.key_of(variable))
        elif variable.name == "peripheral_zone":
            rows = self.is_index | (rows & ~(self.structure.pirads < _LEAST_SUSPICIOUS_PIRADS))
        fault = self.highest(column.fault, rows).astype(np.int32)
        values, assumed = self.highest(column.values, rows), None
        if column.assumed is not None:  # an assumption yields to what another row records
            observed = self.highest(column.values, rows & ~column.assumed)
            assumed = np.isnan(observed) & (fault == 0)
            values = np.where(assumed, values, observed)
        return Column(np.where(fault, np.nan, values), fault, assumed)

    def results(self, results: BiopsyResults) -> BiopsyResults:
        """Each record's biopsy result: the highest of its rows."""
        fault = self._of_biopsy(results.fault).astype(np.int32)
        lowest, highest = (np.where(fault, np.nan, self._of_biopsy(each)) for each in (results.lowest, results.highest))
        return replace(results, lowest=lowest, highest=highest, fault=fault)

    def _of_biopsy(self, values: Floats | Ints) -> Floats:
        biopsy = self.structure.biopsy
        if self.unit == "lesion" or biopsy.max() + 1 == len(biopsy):
            return self.highest(values, self.counts)
        return highest_of(biopsy, np.where(self.counts | self.unwanted_readings, values, np.nan))[biopsy[self.lead]]

    def codes(self, key: str, codes: Ints) -> Ints:
        """Each record's category in a column, from its rows' codes; -1 where it has none."""
        return self.highest(codes, self.rows_holding(key)).astype(int)

    def records_left_out(self) -> dict[str, Bools]:
        """By reason, the records that the user left out with all their rows."""
        return {reason: self.highest(rows, self.counts) == 1 for reason, rows in self.left_out.items()}

    def beside_rows(self, values: Floats) -> Floats:
        """Each record's value in the row that leads it, and NaN in the table's other rows."""
        spread = np.full(len(self.record), np.nan)
        spread[self.lead] = values
        return spread

    def notes(self) -> list[Note]:
        """How several rows were made one record."""
        structure, notes = self.structure, list[Note]()
        if self.further_rows.get(FURTHER_LESIONS):
            text = "A man with several lesions counts once, with his highest PI-RADS and his highest biopsy result."
            notes.append(Note(f"{text} Any other value that differs between them is that of his highest lesion."))
        if self.further_rows.get(OTHER_READERS):
            text = "Where several read one MRI, the reading with the middle PI-RADS counts, and of two the higher."
            notes.append(Assumption(text, option="include"))
        if not structure.is_named.any() and not self.further_rows:
            notes.append(Note("No column identifies the men, so each row counts as another man."))
        return notes

    def notes_on_men_with_several(self, records: Bools) -> list[Note]:
        if np.bincount(self.man[records]).max(initial=0) < 2:
            return []
        return [
            Assumption(f"Some men have several {self.noun}. {_PER_MAN}"),
            Note(f"A man's {self.noun} stay together in every resample."),
        ]


COPIES, OTHER_READERS = "repeating another row of the same man", "of other readers"
FURTHER_FORMS, FURTHER_LESIONS = "of a man's further REDCap forms", "of a man's further lesions"


def view_of(structure: Structure, unit: ViewUnit, left_out: Mapping[str, Bools] | None = None) -> View:
    """The view for a unit. `left_out` holds the rows that the user does not want, by reason."""
    left_out, examination = left_out or {}, structure.examination
    rows, everywhere = np.arange(len(examination)), np.ones(len(examination), bool)
    if not structure.has_further_rows:
        return View(
            structure=structure,
            unit=unit,
            lead=rows,
            record=rows,
            counts=everywhere,
            is_chosen=everywhere,
            is_index=everywhere,
            left_out=left_out,
        )

    is_form = structure.is_redcap & np.isnan(structure.pirads)
    record = _lesions(structure, is_form) if unit == "lesion" else examination
    # Readers' lesions can be paired only by their numbers. Without them, one reader's stand for the examination.
    has_readers = structure.reading.max() > examination.max()
    read_together = examination if has_readers and unit == "lesion" and structure.lesion.max() < 0 else record
    is_wanted = ~np.any([~everywhere, *left_out.values()], axis=0)
    counts = is_wanted | ~has_any(read_together, is_wanted)[read_together]
    is_chosen = counts & _middle_reading(structure, read_together, counts) if has_readers else counts
    is_index = _highest_rows(record, is_chosen, structure.pirads, structure.lesion_size)

    lead = first_of(record, is_chosen if structure.is_redcap else is_index)
    if unit == "lesion":  # a man's own form is no lesion
        lead[~has_any(record, ~is_form | ~has_any(examination, ~is_form)[examination])] = -1
    lead = np.sort(lead[lead >= 0])
    place = np.full(record.max() + 1, -1)
    place[record[lead]] = np.arange(len(lead))

    is_further = ~np.isin(rows, lead)
    reasons = {
        **left_out,
        COPIES: structure.first_identical != rows,
        OTHER_READERS: ~is_chosen,
        FURTHER_FORMS: is_form | (structure.is_redcap & (np.bincount(record, ~is_form)[record] < 2)),
        FURTHER_LESIONS: everywhere,
    }
    further_rows = {}
    for reason, applies in reasons.items():
        further_rows[reason] = int((is_further & applies).sum())
        is_further &= ~applies
    return View(
        structure=structure,
        unit=unit,
        lead=lead,
        record=place[record],
        counts=counts,
        is_chosen=is_chosen,
        is_index=is_index,
        further_rows={reason: count for reason, count in further_rows.items() if count},
        left_out=left_out,
    )


def _lesions(structure: Structure, is_form: Bools) -> Ints:
    """A number for the rows of one lesion. The REDCap forms of an examination with one lesion are that lesion's."""
    examination = structure.examination
    lesion = structure.first_identical if structure.identical_are_copies else np.arange(len(examination))
    if structure.lesion.max() >= 0 and structure.reading.max() > examination.max():
        lesion = structure.lesion
    is_lesion = ~is_form & (structure.first_identical == np.arange(len(examination)))
    is_whole = structure.is_redcap & (np.bincount(examination, is_lesion)[examination] < 2)
    return numbered(examination, np.where(is_whole, -1, lesion))


def _middle_reading(structure: Structure, group: Ints, among: Bools) -> Bools:
    """The rows of each group's median reader, by his highest PI-RADS, and the rows that name no reader."""
    is_read = among & (structure.reader >= 0)
    reading = numbered(group, structure.reader)
    score = np.nan_to_num(highest_of(reading, np.where(is_read, structure.pirads, np.nan)))
    examples = first_of(reading, is_read)
    readings = np.flatnonzero(examples >= 0)
    readings = readings[np.lexsort((score[readings], group[examples[readings]]))]  # ties stay in the readers' order
    _, starts, sizes = np.unique(group[examples[readings]], return_index=True, return_counts=True)
    unscored = np.add.reduceat(score[readings] == 0, starts, dtype=int) % sizes
    return np.isin(reading, readings[starts + unscored + (sizes - unscored) // 2]) | (structure.reader < 0)


def _highest_rows(record: Ints, among: Bools, *ranks: Floats) -> Bools:
    """Of these rows, each record's highest by the first rank, and of those by the next."""
    for rank in ranks:
        highest = highest_of(record, np.where(among, rank, np.nan))[record]
        among = among & ((rank == highest) | np.isnan(highest))
    return among
