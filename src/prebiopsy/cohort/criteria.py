"""The user's criteria as data: whom to include, whom to exclude, and who had no biopsy."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from prebiopsy.arrays import Bools
from prebiopsy.clinical.headers import selection_mark
from prebiopsy.clinical.text import NO_WORDS, UNKNOWN_WORDS, YES_WORDS, as_code
from prebiopsy.clinical.variables import Variable
from prebiopsy.cohort.source import Source
from prebiopsy.model.inputs import Criterion

BLANK = "blank"
_ANSWERS = {
    **dict.fromkeys(UNKNOWN_WORDS, BLANK),
    **dict.fromkeys(NO_WORDS, "no"),
    **dict.fromkeys(YES_WORDS | {"x"}, "yes"),
}


def folded(text: str) -> str:
    """Tidy text in which every word for yes, for no and for unknown is one word.

    >>> folded(" Y"), folded("0.0"), folded("n/a"), folded("Withdrew")
    ('yes', 'no', 'blank', 'withdrew')
    """
    return _ANSWERS.get(code := as_code(text), code)


@dataclass(frozen=True)
class TextTest:
    """A test of a column's cells as text, in which * stands for any letters.

    With no `word` it asks whether the column marks a row to be left out.
    """

    key: str
    word: str | None = None
    negated: bool = False

    def __str__(self) -> str:
        """The test as a criterion, ready to be typed."""
        return self.key if self.word is None else f"{self.key}{'!=' if self.negated else '='}{self.word}"

    def holds(self, source: Source) -> Bools:
        """In each row of the table. A code passes for its label."""
        codes, texts = source.meanings(self.key, source.legend(self.key))
        words = np.array(list(map(folded, texts)))
        if self.word is None:
            return _marks_out(words, selection_mark(source.table.headers[self.key]) == "included")[codes]
        is_equal = (
            np.array([fnmatchcase(word, self.word) for word in words]) if "*" in self.word else words == self.word
        )
        if self.word != BLANK and source.legend(self.key):
            is_equal |= np.array(list(map(as_code, source.table.distinct(self.key)[1]))) == self.word
        passing: Bools = ~is_equal & (words != BLANK) if self.negated else is_equal
        return passing[codes]


def _marks_out(words: NDArray[np.str_], marks_the_included: bool) -> Bools:
    """Under "Excluded" any reason leaves a man out. Under "Included" a no does, or a blank among ticks."""
    says = np.array([selection_mark(word) or word for word in words.tolist()])
    if not marks_the_included:
        return ~np.isin(says, ("no", BLANK, "included"))
    return np.isin(says, ("no", "excluded") if set(says) - {"yes", BLANK} else BLANK)


@dataclass(frozen=True)
class Rule:
    """Tests that must all hold."""

    reason: str  # why those that it applies to are not analysed
    texts: tuple[TextTest, ...] = ()
    conditions: tuple[Criterion, ...] = ()
    picks_rows: bool = False  # it is about marks or readers, which belong to rows and not to men


@dataclass(frozen=True)
class Criteria:
    rules: tuple[Criterion, ...] = ()  # that a man must be known to meet
    variables: Mapping[str, Variable] = field(default_factory=dict)  # that any of the criteria read
    kept_rows: tuple[Rule, ...] = ()
    excluded: tuple[Rule, ...] = ()
    unbiopsied: tuple[Rule, ...] = ()
    restrictions: tuple[str, ...] = ()  # the inclusion criteria in words

    @property
    def met_by_all(self) -> list[Criterion]:
        """What the men who remain meet: each inclusion criterion, and the opposite of each simple exclusion."""
        single = (rule.conditions[0] for rule in self.excluded if len(rule.conditions) == 1 and not rule.texts)
        return [*self.rules, *(condition.opposite() for condition in single)]

    @property
    def keys(self) -> list[str]:
        """The columns that are read as text."""
        return [test.key for rule in (*self.kept_rows, *self.excluded, *self.unbiopsied) for test in rule.texts]
