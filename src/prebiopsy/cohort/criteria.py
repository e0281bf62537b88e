"""The user's criteria as he types them: whom to include, whom to exclude, and who had no biopsy."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from prebiopsy.arrays import Bools
from prebiopsy.clinical.headers import selects_men
from prebiopsy.clinical.text import NO_WORDS, UNKNOWN_WORDS, YES_WORDS, as_code
from prebiopsy.clinical.variables import Variable
from prebiopsy.cohort.formulas import FormulaParser
from prebiopsy.cohort.identifiers import reader_key
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.options import OutcomeOptions, TableOptions
from prebiopsy.cohort.roles import Content
from prebiopsy.cohort.source import Source
from prebiopsy.errors import InputError, Setting
from prebiopsy.model.inputs import Criterion
from prebiopsy.wording import listed, quoted

BLANK = "blank"
_EQUALITY = re.compile(r"(?P<header>.*?[^<>!=])(?P<sign>!=|≠|==?)(?P<value>[^=]*)", re.DOTALL)
_AND = re.compile(r"\s+and\s+", re.IGNORECASE)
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

    def holds(self, source: Source) -> Bools:
        """In each row of the table. A code passes for its label."""
        codes, texts = source.meanings(self.key, source.legend(self.key))
        words = np.array(list(map(folded, texts)))
        if self.word is None:
            return _marks_out(words, selects_men(source.table.headers[self.key]) == "included")[codes]
        is_equal = (
            np.array([fnmatchcase(word, self.word) for word in words]) if "*" in self.word else words == self.word
        )
        if self.word != BLANK and source.legend(self.key):
            is_equal |= np.array(list(map(as_code, source.table.distinct(self.key)[1]))) == self.word
        passing: Bools = ~is_equal & (words != BLANK) if self.negated else is_equal
        return passing[codes]


def _marks_out(words: NDArray[np.str_], marks_the_included: bool) -> Bools:
    """Under "Excluded" any reason leaves a man out. Under "Included" a no does, or a blank among ticks."""
    says = np.array([selects_men(word) or word for word in words.tolist()])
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


def parse_criteria(parser: FormulaParser, options: TableOptions) -> Criteria:
    """Parse the options `include`, `exclude` and `no_biopsy`."""
    if not (options.include or options.exclude or isinstance(options, OutcomeOptions)):
        return Criteria()
    source = parser.source
    of_rows = {reader_key(source, options.reader), *source.roles.holding(Content.EXCLUSION)}

    def rules_of(option: str, texts: Sequence[str]) -> list[Rule]:
        try:
            return [_rule(parser, text, of_rows, including=option == "include") for text in _listed(parser, texts)]
        except InputError as error:
            raise error.concerning(Setting(option)) from None

    included, excluded = rules_of("include", options.include), rules_of("exclude", options.exclude)
    unbiopsied = rules_of("no_biopsy", options.no_biopsy if isinstance(options, OutcomeOptions) else ())
    conditions = [condition for rule in (*included, *excluded, *unbiopsied) for condition in rule.conditions]
    variables = {name: parser.inputs[name].variable for condition in conditions for name in condition.inputs}
    rules = tuple(condition for rule in included for condition in rule.conditions)
    kept_rows = tuple(rule for rule in included if rule.texts)
    restrictions = (*(rule.describe(variables) for rule in rules), *(_phrase(rule.texts[0]) for rule in kept_rows))
    if restrictions:
        parser.source = source.with_notes([Assumption(f"The study is restricted to men with {listed(restrictions)}.")])
    return Criteria(rules, variables, kept_rows, tuple(excluded), tuple(unbiopsied), restrictions)


def _listed(parser: FormulaParser, texts: Sequence[str]) -> list[str]:
    """Each text is one criterion or a list. A decimal comma in a limit is no separator."""
    criteria = []
    for text in texts:
        is_list = sum(bool(set(part) & set("<>=≤≥≠")) for part in text.split(",")) > 1
        criteria += parser.several([text]) if is_list else [text]
    return criteria


def _rule(parser: FormulaParser, text: str, of_rows: set[str | None], *, including: bool) -> Rule:
    if including:
        test = _text_test(parser, text)
        if test and test.word is not None and test.key in of_rows:
            return Rule(f"not meeting “{_phrase(test)}”", (test,), picks_rows=True)
        return Rule("", conditions=tuple(map(parser.criterion, parser.comparisons_in(text))))

    texts, conditions, phrases = [], [], []
    for part in [text] if _text_test(parser, text) else _AND.split(text):
        if test := _text_test(parser, part):
            texts.append(test)
            phrases.append(_phrase(test))
        else:
            for condition in map(parser.criterion, parser.comparisons_in(part)):
                conditions.append(condition)
                phrases.append(condition.describe({name: parser.inputs[name].variable for name in condition.inputs}))
    is_mark = len(phrases) == 1 and texts and texts[0].word is None
    return Rule(
        reason=phrases[0] if is_mark else f"excluded for “{' and '.join(phrases)}”",
        texts=tuple(texts),
        conditions=tuple(conditions),
        picks_rows=not conditions and all(test.key in of_rows or test.word is None for test in texts),
    )


def _text_test(parser: FormulaParser, text: str) -> TextTest | None:
    """The test, if the text is a header, or compares a column with a blank or an unfamiliar one with one of its texts.

    Anything else is left to the parser of comparisons, which also words the errors.
    """
    source, word = parser.source, None
    key, parts = parser.column(text), _EQUALITY.fullmatch(text.strip())
    if not key and parts:
        key, word = parser.column(parts["header"]), folded(parts["value"].strip().strip("\"'"))
    if not key or source.roles.contents[key] is Content.IDENTIFIER or key in parser.outcome_keys:
        return None
    test = TextTest(key, word, negated=bool(word and parts and parts["sign"] in ("!=", "≠")))
    if word == BLANK:
        return test
    if source.roles.contents[key] is Content.VARIABLE:
        return None
    return (
        test
        if word is None or word in ("yes", "no") or "*" in word or TextTest(key, word).holds(source).any()
        else None
    )


def _phrase(test: TextTest) -> str:
    if test.word is None:
        return f"marked in {quoted(test.key)}"
    return f"{test.key} {'≠' if test.negated else '='} {test.word}"
