"""Biopsy policies as users type them, and every policy's advice for a cohort. Nothing is evaluated as code."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.cohort import BiopsyCohort
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.formulas.terms import MAX_CHARACTERS, FormulaParser
from prebiopsy.model.conditions import Condition
from prebiopsy.model.policies import Policy, psa_density, usual_policies
from prebiopsy.tables.tokens import is_balanced, is_bracketed, outside_quotes, split_at
from prebiopsy.wording import quoted, sentence

POLICY_HELP = 'A biopsy rule to compare with, such as "pirads>=4 or (pirads=3 and psa_density>=0.15)".'
MAX_POLICIES, _MAX_ALTERNATIVES = 12, 64
_OR, _AND = re.compile(r"\bor\b|\|\|?", re.IGNORECASE), re.compile(r"\band\b|&&?", re.IGNORECASE)
_HOW = 'Join comparisons with "and", "or" and brackets, as in "pirads>=4 or (pirads=3 and psa_density>=0.15)".'

Alternatives = list[tuple[Condition, ...]]


@dataclass(frozen=True)
class Policies:
    """The user's policies and then the usual ones."""

    typed: Mapping[str, Policy]  # by their text
    variables: Mapping[str, Variable]  # that the typed ones read

    @property
    def usual(self) -> dict[str, Policy]:
        """The usual policies that the user has not typed himself."""
        return {policy.label: policy for policy in usual_policies() if policy not in self.typed.values()}

    def values(self, cohort: BiopsyCohort) -> dict[str, Floats]:
        """Collect every variable that a policy reads, for every row."""
        values = {variable.name: column for variable, column in cohort.characteristics.items()}
        values |= {name: cohort.columns[variable].values for name, variable in self.variables.items()}
        values["psa_density"] = psa_density(values)
        for name, variable in self.variables.items():
            if np.isnan(values[name]).all():
                raise InputError(
                    f"{cohort.table.name} has no {variable.phrase}.",
                    place=Setting("policy"),
                    remedy=Advice("Name its column with ", Setting("column", "HEADER", key=name), "."),
                )
        return values


def parse_policies(parser: FormulaParser, texts: Sequence[str]) -> Policies:
    """Parse the option `policy`."""
    if len(texts) > MAX_POLICIES:
        raise InputError(f"at most {MAX_POLICIES} policies can be compared.", place=Setting("policy"))
    try:
        typed = {text: _policy(parser, text) for text in texts}
    except InputError as error:
        raise error.concerning(Setting("policy")) from None
    names = dict.fromkeys(name for policy in typed.values() for name in policy.inputs)
    return Policies(typed, {name: parser.inputs[name].variable for name in names})


def _policy(parser: FormulaParser, text: str) -> Policy:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"is longer than {MAX_CHARACTERS} characters.", place=quoted(text))
    if not is_balanced(text):
        raise InputError("its brackets or quotation marks do not pair up.", place=quoted(text), remedy=_HOW)
    alternatives = _alternatives(parser, text, text)
    for usual in usual_policies():
        if set(map(frozenset, usual.any_of)) == set(map(frozenset, alternatives)):
            return usual
    variables = {**VARIABLES, **{name: entry.variable for name, entry in parser.inputs.items()}}
    label = ", or ".join(" and ".join(each.describe(variables) for each in group) for group in alternatives)
    return Policy(label=sentence(label) if len(label) <= MAX_CHARACTERS else text, any_of=tuple(alternatives))


def _alternatives(parser: FormulaParser, text: str, whole: str) -> Alternatives:
    """Parse a rule into groups of conditions, any one of which is enough. "and" binds more tightly than "or"."""
    text = text.strip()
    if len(parts := split_at(text, _OR)) > 1:
        return [group for part in parts for group in _alternatives(parser, part, whole)]
    if len(parts := split_at(text, _AND)) > 1:
        groups: Alternatives = [()]
        for part in parts:
            groups = [(*first, *second) for first, second in product(groups, _alternatives(parser, part, whole))]
            if len(groups) > _MAX_ALTERNATIVES:
                raise InputError("has too many alternatives.", place=quoted(whole), remedy="Simplify it.")
        return groups
    if is_bracketed(text):
        return _alternatives(parser, text[1:-1], whole)
    return [tuple(_comparison(parser, each, whole) for each in parser.comparisons_in(text))]


def _comparison(parser: FormulaParser, text: str, whole: str) -> Condition:
    if outside_quotes(text).count("[") != outside_quotes(text).count("]") and not set("()") & set(text):
        raise InputError("only round brackets group comparisons.", place=quoted(whole), remedy=_HOW)
    signs = re.findall(r"[<>=≤≥≠]+", outside_quotes(text))
    if len(signs) != 1:
        raise InputError(f"{quoted(text)} is not one comparison.", place=quoted(whole), remedy=_HOW)
    condition = Condition.model_validate(parser.criterion(text).model_dump(include=set(Condition.model_fields)))
    if condition.inputs == ("pirads",) and condition.value not in (1, 2, 3, 4, 5):
        raise InputError(f"{quoted(text)} names no PI-RADS score from 1 to 5.", place=quoted(whole), remedy=_HOW)
    return condition
