"""What a table's rows record: men, their examinations, and the lesions and readings of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.variables import DATES, PATIENT_ID
from prebiopsy.cohort.columns.variable_reader import VariableReader
from prebiopsy.cohort.options import Level
from prebiopsy.cohort.source import Source
from prebiopsy.errors import InputError
from prebiopsy.model.format import Model, Unit
from prebiopsy.tables.numbering import first_of, numbered

ViewUnit = Literal["man", "lesion"]
_LABELS = {PATIENT_ID.name: PATIENT_ID.label, "reader": "Reader", "date": "MRI date", DATES[1].name: DATES[1].label}


@dataclass(frozen=True, kw_only=True)
class Structure:
    """Each array has an entry for every row of the table."""

    source: Source  # with each value that was typed once in all the rows that it holds for
    identifiers: Mapping[str, str] = field(default_factory=dict)  # its columns, by what they identify
    is_named: Bools  # by an identifier of the man
    man: Ints
    examination: Ints
    biopsy: Ints  # the rows that share one; those of an examination
    reader: Ints  # -1 where none is named
    lesion: Ints  # a code of its number within the examination, or -1
    first_identical: Ints  # the first row of the examination that has the same cells
    identical_are_copies: bool | None = None  # or else lesions that are alike; None if nothing tells
    pirads: Floats
    lesion_size: Floats
    levels: Mapping[str, Level] = field(default_factory=dict)  # of each column; empty if every row is another man
    is_redcap: bool = False
    questions: tuple[InputError, ...] = ()

    @classmethod
    def of_separate_men(cls, source: Source) -> "Structure":
        """The structure in which each row is another man, whom nothing names."""
        rows = np.arange(len(source.table))
        none, unknown = np.full(len(rows), -1), np.full(len(rows), np.nan)
        return cls(
            source=source,
            is_named=none >= 0,
            man=rows,
            examination=rows,
            biopsy=rows,
            reader=none,
            lesion=none,
            first_identical=rows,
            pirads=unknown,
            lesion_size=unknown,
        )

    @property
    def has_further_rows(self) -> bool:
        """Whether some examination has several rows."""
        return bool(self.examination.max() + 1 < len(self.examination))

    @property
    def reading(self) -> Ints:
        """A number for the rows of one examination by one reader."""
        return numbered(self.examination, self.reader) if "reader" in self.identifiers else self.examination

    def with_readers_apart(self) -> "Structure":
        """The structure in which each reading counts as an examination of its own, and has that one's result."""
        return replace(self, examination=self.reading, biopsy=self.examination)

    def view_unit(self, unit: Unit) -> ViewUnit:
        """The view that a model of this unit takes. Without further rows there is only one.

        A model that states no unit takes rows as they stand, except in REDCap, where they are parts of a man.
        """
        return "man" if unit == "man" or not self.has_further_rows or (unit == "row" and self.is_redcap) else "lesion"

    def variable_reader(self, models: Sequence[Model] = (), *, for_study: bool = False) -> VariableReader:
        """A reader that refuses an examination's value where its rows contradict each other."""
        shared = [key for key, level in self.levels.items() if level != "lesion"] if self.has_further_rows else []
        must_agree = dict.fromkeys(shared, self.reading) if shared else {}
        one_each = first_of(self.examination)
        reader = VariableReader(self.source, models, for_study=for_study, must_agree=must_agree, one_each=one_each)
        for name, key in self.identifiers.items():
            is_known = self.is_named if name == PATIENT_ID.name else self.source.table.is_filled(key)
            reader.draft.match_groups(name, _LABELS[name], key, np.where(is_known, 0, -1))
        return reader
