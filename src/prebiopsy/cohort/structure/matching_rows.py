"""Rows that match although no identifier links them: rows that were pasted twice, and a man's several lesions.

Strangers match too, so each kind is asked about only beyond chance. Among pairs of rows that agree in the other
measurements, strangers share their age about as often as any two men do.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.headers import known_variable
from prebiopsy.clinical.variables import OF_ANY_LESION, PATIENT_ID
from prebiopsy.cohort.columns.roles import Content, Role
from prebiopsy.cohort.source import Source
from prebiopsy.cohort.structure.identifiers import biopsy_date_key, date_key
from prebiopsy.errors import Answer, InputError, Setting
from prebiopsy.tables.numbering import equal_pairs, first_of, numbered, row_hashes
from prebiopsy.wording import counted

_BY_CHANCE = 0.001
_CORRELATION_ALLOWANCE = 1.4  # men alike in PSA and volume are somewhat alike in age; this allows for an R² of 0.5
_MOSTLY_AGREES, _SELDOM_AGREES = 0.6, 0.2  # between a man's rows, and between strangers
_DIFFERENT_MEN = Answer("Count each row as another man", Setting("matching_rows", "different_men"))


@dataclass(frozen=True)
class MatchingRows:
    """Finds such rows in one table. `measurements` are age, PSA and volume, in that order."""

    source: Source
    measurements: Mapping[str, Floats]
    pirads: Floats

    def copies(self, among: Ints, *, despite_serials: bool = True) -> Ints:
        """A code for each set of these rows that differ in nothing but a serial number; -1 for any other row."""
        rows, group = _shared(among, self._measured[among])
        rows, group = _shared(rows, numbered(group, self.pirads[rows]))
        identifier = self.source.key_of(PATIENT_ID)
        for key in self.source.table.columns:
            if rows.size and key != identifier and not (despite_serials and self._numbers_rows(key)):
                rows, group = _shared(rows, numbered(group, self.source.table.codes(key)[rows]))
        return self._codes(rows, group)

    def lesions(self) -> Ints:
        """A code for each set of rows that agree in all that belongs to the man; -1 for any other row."""
        rows, group = self._same_measurements()
        for key in self._columns_of_the_man(rows, group):
            rows, group = _shared(rows, numbered(group, self.source.table.codes(key)[rows]))
        return self._codes(rows, group)

    def questions(self, man: Ints, is_identified: Bools, *, for_study: bool) -> Iterator[InputError]:
        """Ask about the rows of different men that match beyond chance, unless every man is identified.

        Outside a study copies do no harm, and a table in which every man recurs is of men tried with several findings.
        """
        if is_identified.all():
            return
        has_further_rows = man.max() + 1 < len(man)
        one_each = np.sort(first_of(numbered(man, self._measured) if has_further_rows else man))
        one_each = one_each[~np.isnan(self.measurements["psa"][one_each])] if self._known() else one_each
        copy = self.copies(one_each)
        copies = _further(np.flatnonzero(copy >= 0), copy[copy >= 0])
        others = np.setdiff1d(one_each, copies, assume_unique=True)
        rows, group = self._same_measurements(others)
        may_be_lesions = for_study or len(rows) < len(others)
        if may_be_lesions and self._beyond_chance(equal_pairs(group), others):
            yield self._about_lesions(np.union1d(_further(rows, group), copies))
        elif for_study and copies.size and self._are_pasted(equal_pairs(copy[copy >= 0]), one_each):
            yield InputError(
                f"{counted(len(copies), 'row')} repeat other rows, which is more than chance explains"
                f" ({self.source.table.rows_named(copies)}). They may have been pasted twice.",
                answers=[Answer("Count each repeated row once", Setting("matching_rows", "copies")), _DIFFERENT_MEN],
            )

    def _about_lesions(self, further: Ints) -> InputError:
        answers = [Answer("Take such rows for one man's lesions", Setting("matching_rows", "lesions")), _DIFFERENT_MEN]
        for key in self._columns_of_the_man(*self._same_measurements()):
            if self.source.roles.contents[key] is Content.IDENTIFIER:
                answers.insert(0, Answer(f'Tell the men by "{key}"', Setting("column", key, key=PATIENT_ID.name)))
        return InputError(
            f"{counted(len(further), 'row')} have the age and PSA of another row, which is more than chance explains"
            f" ({self.source.table.rows_named(further)}). They may be a man's further lesions, but no identifier links"
            " them.",
            answers=answers,
        )

    def _are_pasted(self, pairs: int, rows: Ints) -> bool:
        roles = self.source.roles
        keys = filter(None, [date_key(self.source, None), biopsy_date_key(self.source), *roles.holding(Content.RESULT)])
        others = [self.source.table.codes(key).astype(float) for key in keys]
        return self._beyond_chance(pairs, rows, [self.pirads, *others])

    def _beyond_chance(self, pairs: int, rows: Ints, also_equal: Sequence[Floats] = ()) -> bool:
        """Whether so many pairs of these rows would seldom agree in every measurement."""
        known = self._known()
        if pairs < 2 or len(known) + len(also_equal) < 2 or not known:
            return False
        alike = equal_pairs(row_hashes([*known[1:], *also_equal], self._size)[rows])
        chance = _CORRELATION_ALLOWANCE * _agreement(numbered(known[0][rows]))
        if pairs <= chance * alike:
            return False
        from scipy.special import bdtrc

        return bool(bdtrc(pairs - 1, alike, chance) < _BY_CHANCE)

    def _same_measurements(self, among: Ints | None = None) -> tuple[Ints, Ints]:
        rows = np.flatnonzero(~np.isnan(self.measurements["psa"])) if among is None else among
        return _shared(rows, numbered(self._measured[rows]))

    def _columns_of_the_man(self, rows: Ints, group: Ints) -> Iterator[str]:
        """The columns that the matching rows mostly share, and that tell strangers apart or cannot be a lesion's."""
        for key, content in self.source.roles.contents.items():
            variable = known_variable(key)
            if content.role in (Role.RESULT, Role.IMAGE_FEATURE) or (variable and variable.name in OF_ANY_LESION):
                continue
            codes = self.source.table.codes(key)
            if equal_pairs(numbered(group, codes[rows])) >= _MOSTLY_AGREES * equal_pairs(group) and (
                variable or content is Content.SITE or _agreement(codes) < _SELDOM_AGREES
            ):
                yield key

    def _numbers_rows(self, key: str) -> bool:
        texts, content = self.source.table.distinct(key)[1], self.source.roles.contents[key]
        is_label = content is Content.IDENTIFIER or (content is not Content.LESION and all(map(str.isdigit, texts)))
        return is_label and len(texts) == self._size

    @cached_property
    def _measured(self) -> Ints:
        """A number for each combination of age, PSA and volume."""
        return numbered(row_hashes(self._known(), self._size))

    def _known(self) -> list[Floats]:
        if np.isnan(self.measurements["psa"]).all():  # without it, too many men are alike
            return []
        return [values for values in self.measurements.values() if not np.isnan(values).all()]

    def _codes(self, rows: Ints, group: Ints) -> Ints:
        codes = np.full(self._size, -1)
        codes[rows] = group
        return codes

    @property
    def _size(self) -> int:
        return len(self.source.table)


def _shared(rows: Ints, group: Ints) -> tuple[Ints, Ints]:
    """The rows that are not alone in their group, and their groups."""
    is_shared = np.bincount(group)[group] > 1
    return rows[is_shared], group[is_shared]


def _further(rows: Ints, group: Ints) -> Ints:
    """All but the first row of each group."""
    return np.delete(rows, np.unique(group, return_index=True)[1])


def _agreement(codes: Ints) -> float:
    """The chance that two rows share a code."""
    return equal_pairs(codes) / max(1, len(codes) * (len(codes) - 1) // 2)
