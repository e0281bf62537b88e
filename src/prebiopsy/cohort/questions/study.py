"""What a study would count if nothing were asked, which every question is about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical.grades import Outcome
from prebiopsy.clinical.text import any_of, tidy
from prebiopsy.cohort.columns.outcome import BiopsyResults, outcome_keys
from prebiopsy.cohort.columns.roles import Content, is_measurement
from prebiopsy.cohort.criteria import Criteria, TextTest
from prebiopsy.cohort.inclusion import rows_passing
from prebiopsy.cohort.options import OutcomeOptions
from prebiopsy.cohort.source import Source
from prebiopsy.cohort.structure.view import View

SELDOM = 0.01  # a probability
SLIPS = 0.02  # the share of a column's cells that may be typed wrongly
_MOST_REMARKS = 10_000  # distinct texts of a column


@dataclass(frozen=True, kw_only=True)
class Study:
    """A view with its biopsy results, and what the user has said so far."""

    view: View
    options: OutcomeOptions
    criteria: Criteria
    biopsy: BiopsyResults  # of each record
    remaining: Bools  # the records that the user has not left out, or said to have had no biopsy
    presumed: Outcome | None

    @property
    def source(self) -> Source:
        return self.view.structure.source

    @property
    def has_result(self) -> Bools:
        return self.remaining & ~np.isnan(self.biopsy.lowest)

    def unsettled(self, keys: Iterable[str]) -> list[str]:
        """Those of these columns that are not the outcome, and that the user has not said to ignore."""
        settled = {*map(self.source.table.key, self.options.ignore), *outcome_keys(self.source, self.options.outcome)}
        return [key for key in keys if key not in settled]

    def rows_named(self, records: Bools) -> str:
        return self.source.table.rows_named(self.view.lead[records])

    def in_all_rows(self, test: TextTest) -> Bools:
        """The records in all of whose rows a test holds."""
        view = self.view
        return np.equal(view.highest(~rows_passing(test, view.structure, view.unit), view.counts), 0)

    def remarks_saying(self, vocabulary_key: str, *, at_start: bool) -> list[TextTest]:
        """A test for each of the vocabulary's phrases that a column of remarks holds. It quotes nothing else."""
        source, tests = self.source, []
        pattern = re.compile(rf"{'^' if at_start else ''}(?:{any_of(vocabulary_key)})(?![a-z])", re.MULTILINE)
        for key in self.unsettled(source.roles.holding(Content.OTHER, Content.RESULT, Content.EXTRACTION)):
            if source.table.columns[key].dtype == object and not is_measurement(source.table.columns[key]):
                phrases = set(pattern.findall("\n".join(map(tidy, source.distinct(key)[1][:_MOST_REMARKS]))))
                tests += [TextTest(key, f"{'' if at_start else '*'}{phrase}*") for phrase in sorted(phrases)]
        return tests

    def blank_in(self, key: str, among: Bools) -> Bools:
        """Which of these records have only empty cells in a column, of which the user has said nothing."""
        codes, texts = self.source.distinct(key)
        is_written = np.array([bool(text.strip()) for text in texts])[codes]
        blank: Bools = among & (self.view.highest(is_written, self.view.counts) == 0)
        return blank


def fewer_than_chance(cancers: int, count: int, share: float, limit: float, others: float = np.inf) -> bool:
    """Whether so few of `count` men would seldom have cancer, if that `share` of so many `others` do."""
    if cancers >= share * count:
        return False
    from scipy.special import bdtr

    return bool(bdtr(cancers, count, share - 2 * np.sqrt(share * (1 - share) / others)) < limit)
