"""The user's own inclusion criteria."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from prebiopsy.clinical.variables import Variable
from prebiopsy.cohort.applying import Finding, check_criteria
from prebiopsy.cohort.cohort import Cohort
from prebiopsy.cohort.column import Column
from prebiopsy.cohort.formulas import FormulaParser
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.model.inputs import Criterion
from prebiopsy.wording import listed


@dataclass(frozen=True)
class Criteria:
    rules: tuple[Criterion, ...]
    variables: Mapping[str, Variable]  # that they read


@dataclass(frozen=True)
class Inclusion:
    """Who meets some criteria."""

    findings: tuple[Finding, ...] = ()
    columns: tuple[Column, ...] = ()


def parse_criteria(parser: FormulaParser, texts: Sequence[str]) -> Criteria:
    rules = []
    for text in texts:
        # A decimal comma in a limit is no separator.
        is_list = sum(bool(set(part) & set("<>=≤≥≠")) for part in text.split(",")) > 1
        for comparison in parser.several([text]) if is_list else [text]:
            try:
                rules.append(parser.criterion(comparison))
            except InputError as error:
                raise error.concerning(Setting("include")) from None
    variables = {name: parser.inputs[name].variable for rule in rules for name in rule.inputs}
    if rules:
        restriction = f"The study is restricted to men with {listed(rule.describe(variables) for rule in rules)}."
        parser.source = parser.source.with_notes([Assumption(restriction)])
    return Criteria(tuple(rules), variables)


def included_by(criteria: Criteria, cohort: Cohort) -> Inclusion:
    """Unlike a published model's criterion, one that the user asks for is never assumed met."""
    columns = {name: cohort.columns[variable] for name, variable in criteria.variables.items()}
    findings = [
        each for each in check_criteria(criteria.rules, columns, criteria.variables) if each.topic == "ineligible"
    ]
    for name, variable in criteria.variables.items():
        if columns[name].unknown.all():
            raise InputError(
                f"{cohort.table.name} has no {variable.phrase}.",
                place=Setting("include"),
                remedy=Advice("Name its column with ", Setting("column", "HEADER", key=name), "."),
            )
        findings.append(Finding("missing", variable.phrase, columns[name].unknown, variable))
    return Inclusion(tuple(findings), tuple(columns.values()))
