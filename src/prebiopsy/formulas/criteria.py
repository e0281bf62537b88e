"""Parsing the criteria that say whom to include, whom to exclude, and who had no biopsy."""

import re
from collections.abc import Sequence
from dataclasses import replace

from prebiopsy.cohort.columns.roles import Content
from prebiopsy.cohort.criteria import BLANK, Criteria, Rule, TextTest, folded
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.options import OutcomeOptions, TableOptions
from prebiopsy.cohort.structure.identifiers import reader_key
from prebiopsy.errors import InputError, Setting
from prebiopsy.formulas.terms import FormulaParser
from prebiopsy.tables.tokens import outside_quotes, split_at
from prebiopsy.wording import listed, quoted

_EQUALITY = re.compile(r"(?P<header>.*?[^<>!=])(?P<sign>!=|≠|==?)(?P<value>[^=]*)", re.DOTALL)
_AND = re.compile(r"\s+and\s+", re.IGNORECASE)


def parse_criteria(parser: FormulaParser, options: TableOptions) -> Criteria:
    """Parse the options `include`, `exclude` and `no_biopsy`."""
    if not (options.include or options.exclude or isinstance(options, OutcomeOptions)):
        return Criteria()
    source = parser.source
    row_level_keys = {reader_key(source, options.reader), *source.roles.holding(Content.EXCLUSION)}

    def rules_of(option: str, texts: Sequence[str]) -> list[Rule]:
        try:
            return [
                _rule(parser, text, row_level_keys, including=option == "include")
                for text in _split_criteria(parser, texts)
            ]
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


def _split_criteria(parser: FormulaParser, texts: Sequence[str]) -> list[str]:
    """Split the texts into criteria.

    Each is one criterion or a list, and a decimal comma in a limit is no separator.
    """
    criteria = []
    for text in texts:
        is_list = sum(bool(set(part) & set("<>=≤≥≠")) for part in text.split(",")) > 1
        criteria += parser.several([text]) if is_list else [text]
    return criteria


def _rule(parser: FormulaParser, text: str, row_level_keys: set[str | None], *, including: bool) -> Rule:
    """Parse one criterion into its tests of text and its comparisons."""
    if including:
        test = _text_test(parser, text)
        if test and test.word is not None and test.key in row_level_keys:
            return Rule(f"not meeting “{_phrase(test)}”", (test,), picks_rows=True)
        return Rule("", conditions=tuple(map(parser.criterion, parser.comparisons_in(text))))

    texts, conditions, phrases = [], [], []
    for part in _split_at_and(parser, text):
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
        picks_rows=not conditions and all(test.key in row_level_keys or test.word is None for test in texts),
    )


def _split_at_and(parser: FormulaParser, text: str) -> list[str]:
    """Split a criterion into the tests that must all hold. A header or value that holds "and" stays whole."""
    test = _text_test(parser, text)
    bare = text if outside_quotes(text).strip() else text.strip().strip('"')  # pasted with a shell's quotation marks
    first, *others = split_at(bare, _AND, brackets="")  # a header such as "1) Age" may hold half a pair
    # A value with * is accepted although it matches no cell, so it could swallow the tests after it.
    has_swallowed = (
        test and "*" in (test.word or "") and others and not replace(test, negated=False).holds(parser.source).any()
    )
    if has_swallowed and all(set(part) & set("<>≤≥≠") or parser.column(part) for part in others):
        test = None
    return [text] if test else [first, *others]


def _text_test(parser: FormulaParser, text: str) -> TextTest | None:
    """Parse a bare header, or a comparison of a column with a blank or of a non-clinical column with one of its texts.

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
