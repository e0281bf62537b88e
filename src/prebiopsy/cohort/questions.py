"""Doubts about who is counted that the columns raise. Each is a question whose answers are ready to paste."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical import grades
from prebiopsy.clinical.grades import LOWEST_GRADE, Outcome
from prebiopsy.clinical.headers import checkbox_of, mentions, selects_men, without, words_of
from prebiopsy.clinical.pirads import UNSUSPICIOUS
from prebiopsy.clinical.text import any_of, known_words, tidy
from prebiopsy.clinical.variables import Variable
from prebiopsy.clinical.vocabulary import spellings
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.columns.draft import LedgerDraft
from prebiopsy.cohort.columns.matching import PIRADS
from prebiopsy.cohort.columns.outcome import BiopsyResults, outcome_keys, read_results
from prebiopsy.cohort.columns.outcome_notation import SCALE_NAMES
from prebiopsy.cohort.columns.roles import Content, is_measurement
from prebiopsy.cohort.criteria import BLANK, Criteria, TextTest, folded
from prebiopsy.cohort.doubts import few_men
from prebiopsy.cohort.inclusion import rows_passing
from prebiopsy.cohort.options import OutcomeOptions
from prebiopsy.cohort.source import Source, recoding
from prebiopsy.cohort.structure.levels import varies_within
from prebiopsy.cohort.structure.view import View
from prebiopsy.errors import Answer, InputError, Setting
from prebiopsy.wording import counted, listed, men, quoted

_BY_CHANCE = 0.001
_SELDOM = 0.01
_RISK_IF_NEGATIVE = 1 / 3  # of significant cancer, relative to that of men with a suspicious lesion
_SLIPS = 0.02  # the share of men without a biopsy for whom a cancer may be recorded all the same
_SECOND_SIGN = 0.1
_MOST_REMARKS = 10_000  # distinct texts of a column
_FEWEST_GRADED, _ALIKE = 10, 0.5


@dataclass(frozen=True, kw_only=True)
class Questions:
    """What a study would count if nothing were asked."""

    view: View
    options: OutcomeOptions
    criteria: Criteria
    biopsy: BiopsyResults  # of each record
    remaining: Bools  # the records that the user has not left out, or said to have had no biopsy
    presumed: Outcome | None

    @property
    def _source(self) -> Source:
        return self.view.structure.source

    @property
    def _has_result(self) -> Bools:
        return self.remaining & ~np.isnan(self.biopsy.lowest)

    def _heeded(self, keys: Iterable[str]) -> list[str]:
        settled = {*map(self._source.table.key, self.options.ignore), *outcome_keys(self._source, self.options.outcome)}
        return [key for key in keys if key not in settled]

    def _rows(self, records: Bools) -> str:
        return self._source.table.rows_named(self.view.lead[records])

    def _in_all_rows(self, test: TextTest) -> Bools:
        """The records in all of whose rows a test holds."""
        view = self.view
        return np.equal(view.highest(~rows_passing(test, view.structure, view.unit), view.counts), 0)

    def _remarks_saying(self, vocabulary_key: str, *, at_start: bool) -> list[TextTest]:
        """A test for each of the vocabulary's phrases that a column of remarks holds. It quotes nothing else."""
        source, tests = self._source, []
        pattern = re.compile(rf"{'^' if at_start else ''}(?:{any_of(vocabulary_key)})(?![a-z])", re.MULTILINE)
        for key in self._heeded(source.roles.holding(Content.OTHER, Content.RESULT, Content.EXTRACTION)):
            if source.table.columns[key].dtype == object and not is_measurement(source.table.columns[key]):
                phrases = set(pattern.findall("\n".join(map(tidy, source.distinct(key)[1][:_MOST_REMARKS]))))
                tests += [TextTest(key, f"{'' if at_start else '*'}{phrase}*") for phrase in sorted(phrases)]
        return tests

    def about_columns(self) -> Iterator[InputError]:
        """Every question but those about the blanks of a variable."""
        yield from self._about_identical_lesions()
        yield from self._about_marks()
        yield from self._about_remarks()
        yield from self._about_tissue()
        yield from self._about_other_results()

    def _about_identical_lesions(self) -> Iterator[InputError]:
        structure = self.view.structure
        identical = np.flatnonzero(structure.first_identical != np.arange(len(structure.man)))
        further = len(structure.man) - 1 - structure.examination.max()
        if self.view.unit == "lesion" and structure.identical_are_copies is None and len(identical) > further / 2:
            yield InputError(
                f"Another row of the same man is repeated in {counted(len(identical), 'row')}"
                f" ({self._source.table.rows_named(identical)}). They may be further lesions, or pasted twice.",
                answers=[
                    Answer("Count each repeated row once", Setting("matching_rows", "copies")),
                    Answer("Count each as a lesion", Setting("matching_rows", "lesions")),
                ],
            )

    def _about_marks(self) -> Iterator[InputError]:
        source, view = self._source, self.view
        for key in self._heeded(source.roles.holding(Content.EXCLUSION)):
            marked = rows_passing(TextTest(key), view.structure, view.unit) & view.counts & (view.record >= 0)
            marked &= self._has_result[view.record]
            if 0 < len(np.unique(view.record[marked])) < self._has_result.sum():
                rows = counted(int(marked.sum()), "row")
                yield InputError(
                    f"{quoted(key)} marks {rows} to be left out ({source.table.rows_named(np.flatnonzero(marked))}).",
                    answers=[
                        Answer(f"Leave out the {rows} marked in {key}", Setting("exclude", key)),
                        Answer("Keep them", Setting("ignore", key)),
                    ],
                )
            is_required = any(test.key == key for rule in self.criteria.kept_rows for test in rule.texts)
            if is_required and selects_men(source.table.headers[key]) == "excluded":
                yield from self._about_blanks(key, self._blank_in(key, np.ones(len(view), bool)), "no", least=1)

    def _about_remarks(self) -> Iterator[InputError]:
        """A column such as "Status" has texts that begin with "Withdrew" or "Excluded"."""
        tests = self._remarks_saying("header.excluded", at_start=True)
        marked = {test: self._has_result & self._in_all_rows(test) for test in tests}
        if tests := [test for test in tests if marked[test].any()]:
            records, keys = np.any(list(marked.values()), axis=0), tuple(dict.fromkeys(test.key for test in tests))
            rows = counted(int(records.sum()), "row")
            yield InputError(
                f"A remark in {listed(map(quoted, keys))} marks {rows} to be left out ({self._rows(records)}).",
                answers=[
                    Answer(f"Leave out those {rows}", Setting("exclude", tuple(map(_as_typed, tests)))),
                    Answer("Keep them", Setting("ignore", keys)),
                ],
            )

    def _about_tissue(self) -> Iterator[InputError]:
        """A column says that some men had no biopsy, or is blank for them, and hardly any of them has a cancer."""
        found: list[list[TextTest]] = []
        suspects: list[str] = []
        unbiopsied = np.zeros(len(self.view), bool)
        for tests, says_so in self._signs_of_no_biopsy():
            records = self._has_result & np.all(list(map(self._in_all_rows, tests)), axis=0)
            if records.any() and self._seem_unbiopsied(records, tests[0].key, says_so=says_so):
                suspects += [test.key for test in tests]
                # A second sign of the same men adds only slips.
                if (records & ~unbiopsied).sum() > _SECOND_SIGN * records.sum():
                    found.append(tests)
                    unbiopsied |= records
        if found:
            rules = tuple(" and ".join(map(_as_typed, tests)) for tests in found)
            columns = listed(dict.fromkeys(quoted(test.key) for tests in found for test in tests))
            are_men = len(self.view) == self.view.man.max() + 1
            whom = men(int(unbiopsied.sum())) if are_men else f"{unbiopsied.sum():,} {self.view.noun}"
            yield InputError(
                f"{whom} count as benign although {columns} records no biopsy ({self._rows(unbiopsied)}). Counted, they"
                " would flatter any model that uses the MRI.",
                answers=[
                    Answer(f"Leave out the {whom} without a biopsy", Setting("no_biopsy", rules)),
                    Answer("Keep their results", Setting("ignore", tuple(dict.fromkeys(suspects)))),
                ],
            )

    def _signs_of_no_biopsy(self) -> Iterator[tuple[list[TextTest], bool]]:
        """Tests that may pick the men without a biopsy, the plainest first, and whether each says so outright."""
        keys = self._heeded(self._tissue_keys())
        for key in keys:
            is_negated = mentions(key, "no_biopsy")
            yield [TextTest(key, "yes" if is_negated else "no")], is_negated or mentions(key, "header.done")
        if len(arms := [key for key in keys if self._is_yes_or_no(key)]) > 1:
            yield [TextTest(key, "no") for key in arms], False  # neither targeted nor systematic cores
        for test in self._remarks_saying("no_biopsy", at_start=False):
            yield [test], True
        for key in keys:
            for word in (*sorted(known_words("declined")), "incomplete", BLANK):
                yield [TextTest(key, word)], word in known_words("declined")

    def _seem_unbiopsied(self, records: Bools, key: str, *, says_so: bool) -> bool:
        has_cancer = self.biopsy.lowest > 0
        count, cancers = int(records.sum()), int(has_cancer[records].sum())
        if cancers > _SLIPS * count or says_so:
            return cancers <= _SLIPS * count
        others = has_cancer[self._has_result & ~records & ~self._in_all_rows(TextTest(key, BLANK))]
        # If the others all have cancer, the column describes the cancer and not the biopsy.
        are_mixed = 0 < others.sum() < (1 - _SLIPS) * len(others)
        return are_mixed and _fewer_than_chance(cancers, count, others.mean(), _SELDOM)

    def _tissue_keys(self) -> list[str]:
        """The columns about this biopsy but not its result. A REDCap form's status speaks for its checkboxes."""
        headers = self._source.table.headers
        keys = [
            key
            for key, header in headers.items()
            if self._source.roles.contents[key] not in (Content.VARIABLE, Content.FEATURE, Content.PRESUMED_FEATURE)
            and mentions(header, "header.tissue")
            and not mentions(
                header, "header.history", "header.after_biopsy", "header.of_a_cancer", "positive", "negative"
            )
            and not grades.may_hold_results(header)
            and not checkbox_of(header)
        ]
        for result in outcome_keys(self._source, self.options.outcome):
            later = list(headers)[list(headers).index(result) :] if checkbox_of(headers[result]) else []
            keys += [key for key in later if self._source.roles.contents[key] is Content.REDCAP][:1]
        return list(dict.fromkeys(keys))

    def _is_yes_or_no(self, key: str) -> bool:
        return set(map(folded, self._source.distinct(key)[1])) - {BLANK} == {"yes", "no"}

    def _about_other_results(self) -> Iterator[InputError]:
        """Another column of results is higher, or has a result where the named ones have none."""
        source, own = self._source, self.biopsy
        raised = {}
        for key in self._heeded(source.roles.holding(Content.RESULT, Content.OTHER)):
            if (both := self._with_result(key)) is None:
                continue
            higher = self.remaining & (np.minimum(both.lowest, max(LOWEST_GRADE.values())) > own.highest)
            added = self.remaining & Column(own.lowest, own.fault).unknown & ~np.isnan(both.lowest)
            if higher.any() or added.sum() > few_men(len(added)):
                raised[key] = higher | added
        if raised:
            records, columns = np.any(list(raised.values()), axis=0), listed(map(quoted, raised))
            yield InputError(
                f"{columns} has a higher result than {quoted(own.header)}, or the only one, in"
                f" {counted(int(records.sum()), 'row')} ({self._rows(records)}).",
                answers=[
                    Answer(
                        f"Count the highest result, with {columns}",
                        Setting("outcome", (*self.options.outcome, *raised)),
                    ),
                    Answer(f"Count only {quoted(own.header)}", Setting("ignore", tuple(raised))),
                ],
            )

    def _with_result(self, key: str) -> BiopsyResults | None:
        """The results if this column counted too. None unless it holds results of the same biopsy."""
        source, structure = self._source, self.view.structure
        header, own = source.table.headers[key], self.biopsy
        if mentions(header, "header.after_biopsy", "header.history"):
            return None
        is_named = _names_results(header)
        if not is_named and (own.recorded not in SCALE_NAMES or is_measurement(source.table.columns[key])):
            return None
        is_of_the_man = structure.has_further_rows and not varies_within(source.table, key, structure.examination)
        if self.view.unit == "lesion" and is_of_the_man:
            return None

        def read(*outcome: str, **options: object) -> BiopsyResults:
            changed = self.options.model_copy(update={"outcome": outcome, **options})
            return self.view.results(read_results(source, LedgerDraft(source), changed, presumed=presumed))

        # Under a neutral header "positive" may be any cancer, unless the two columns are the two sets of cores.
        presumed = self.presumed if _names_cores(header) else None
        try:
            other = read(key, outcome_is=None if is_named else own.recorded)
            is_same_kind = other.recorded in (*SCALE_NAMES, own.recorded, "gg2_plus" if own.decides("gg2_plus") else "")
            presumed = self.presumed
            return read(*self.options.outcome, key) if is_same_kind and (is_named or _agree(own, other)) else None
        except InputError:
            return None

    def about_blank_pirads(self, pirads: Column) -> Iterator[InputError]:
        """Where only lesions are scored, the blanks are the MRI-negative men, who have fewer cancers."""
        if not (key := self._source.key_of(PIRADS)):
            return
        blank, scored = (
            self._blank_in(key, self._has_result & pirads.unknown),
            self._has_result & ~np.isnan(pirads.values),
        )
        if not blank.any() or not scored.any():
            return
        has_cancer, is_significant = self.biopsy.lowest > 0, self.biopsy.lowest >= LOWEST_GRADE["gg2_plus"]
        cancers, count = int(has_cancer[blank].sum()), int(blank.sum())
        have_fewer = _fewer_than_chance(cancers, count, has_cancer[scored].mean(), _BY_CHANCE, scored.sum())
        could_be_the_negatives = (pirads.values[scored] <= UNSUSPICIOUS).mean() < _SLIPS <= count / scored.sum()
        # Men whose score was merely lost have too many significant cancers to be MRI-negative.
        share_without = 1 - _RISK_IF_NEGATIVE * is_significant[scored].mean()
        have_too_many = _fewer_than_chance(int((~is_significant[blank]).sum()), count, share_without, _SELDOM)
        if have_fewer or (could_be_the_negatives and not have_too_many):
            yield from self._about_blanks(key, blank, "no lesion", least=few_men(len(blank)) + 1)

    def about_yes_or_blank(self, variable: Variable, column: Column) -> Iterator[InputError]:
        """Where a column only ever says yes, a blank may be the no."""
        known = column.values[~np.isnan(column.values)]
        if variable.kind != "yes_no" or not known.size or not (key := self._source.key_of(variable)):
            return
        # Under "Normal DRE" every yes reads as 0.
        if known.all() or set(map(folded, self._source.distinct(key)[1])) == {"yes", BLANK}:
            blank = self._blank_in(key, self._has_result & column.unknown)
            meaning = variable.answers[0] if known.all() else "no"
            yield from self._about_blanks(key, blank, meaning, least=few_men(len(blank)) + 1)

    def _blank_in(self, key: str, among: Bools) -> Bools:
        """Which of these records have only empty cells in a column, of which the user has said nothing."""
        codes, texts = self._source.distinct(key)
        is_written = np.array([bool(text.strip()) for text in texts])[codes]
        blank: Bools = among & (self.view.highest(is_written, self.view.counts) == 0)
        return blank

    def _about_blanks(self, key: str, blank: Bools, meaning: str, *, least: int) -> Iterator[InputError]:
        if blank.sum() >= least:
            yield InputError(
                f"{quoted(key)} is blank in {counted(int(blank.sum()), 'row')} ({self._rows(blank)}), which may mean"
                f" {quoted(meaning)}. Taken as unknown, just those men could be lost.",
                answers=[
                    Answer(f"Read a blank in {key} as {quoted(meaning)}", recoding(key, "", meaning)),
                    Answer("Read it as unknown", recoding(key, "", "unknown")),
                ],
            )


def _as_typed(test: TextTest) -> str:
    return f"{test.key}={test.word}"


def _names_cores(header: str) -> bool:
    """Whether a header names a part of the biopsy and its result, as "Systematic result" does."""
    return mentions(header, "header.cores") and grades.may_hold_results(header)


def _names_results(header: str) -> bool:
    """Whether a header is of biopsy results. "Grade" is, but not "ASA grade" or "Clavien grade"."""
    if not grades.may_hold_results(header):
        return False
    words = without(words_of(header), spellings("header.cores", "header.tissue", "prose.side", "header.filler"))
    return (
        words == ("grade",)
        or grades.may_hold_results(" ".join(word for word in words if word != "grade"))
        or "group" in words
    )


def _agree(own: BiopsyResults, other: BiopsyResults) -> bool:
    """Whether two columns grade alike, as two sets of cores mostly do and a count or a score does not."""
    both = (own.lowest > 0) & (other.lowest > 0)
    if both.sum() < _FEWEST_GRADED or not (other.lowest == 0).any() or np.ptp(other.lowest[both]) < 2:
        return False
    return bool((own.lowest[both] == other.lowest[both]).mean() > _ALIKE)


def _fewer_than_chance(cancers: int, count: int, share: float, limit: float, others: float = np.inf) -> bool:
    """Whether so few of `count` men would seldom have cancer, if that `share` of so many `others` do."""
    if cancers >= share * count:
        return False
    from scipy.special import bdtr

    return bool(bdtr(cancers, count, share - 2 * np.sqrt(share * (1 - share) / others)) < limit)
