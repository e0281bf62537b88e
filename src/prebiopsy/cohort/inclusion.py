"""Who meets the user's criteria."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical.variables import Variable
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.columns.variable_reader import VariableReader
from prebiopsy.cohort.criteria import BLANK, Criteria, Rule, TextTest
from prebiopsy.cohort.findings import Finding, check_criteria
from prebiopsy.cohort.structure.structure import Structure, ViewUnit
from prebiopsy.cohort.structure.view import View, view_of
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.tables.table import Cells


@dataclass(frozen=True)
class Inclusion:
    """Why records are not analysed, whatever the model, and the columns that decided it."""

    findings: tuple[Finding, ...] = ()
    columns: tuple[Column, ...] = ()

    def first_reasons(self, records: int) -> Cells:
        """For each record the first reason why it is left out, or "" if it is not."""
        reasons = np.full(records, "", object)
        for finding in reversed(self.findings):
            reasons[finding.rows] = finding.reason
        return reasons

    def known_to_be_out(self, records: int) -> Bools:
        rows = (finding.rows for finding in self.findings if finding.topic in ("left_out", "ineligible"))
        out: Bools = np.any([np.zeros(records, bool), *rows], axis=0)
        return out


def rows_passing(test: TextTest, structure: Structure, unit: ViewUnit) -> Bools:
    """The rows in which a test holds. What is typed in only one of a man's rows holds for the man."""
    holds = test.holds(structure.source)
    if unit == "lesion" or not structure.has_further_rows:
        return holds
    return holds[structure.source.table.row_typed_in(test.key, structure.examination)]


def rows_meeting(rule: Rule, criteria: Criteria, structure: Structure, unit: ViewUnit, reader: VariableReader) -> Bools:
    """The rows of the table that are known to meet a rule."""
    values = {name: reader.read(criteria.variables[name]).values for each in rule.conditions for name in each.inputs}
    return _meets(rule, [rows_passing(test, structure, unit) for test in rule.texts], values, criteria.variables)


def _meets(rule: Rule, passing: list[Bools], values: Mapping[str, Floats], variables: Mapping[str, Variable]) -> Bools:
    meets: Bools = np.all([*passing, *(each.holds(values, variables) for each in rule.conditions)], axis=0)
    return meets


def view_with_criteria(structure: Structure, unit: ViewUnit, criteria: Criteria, reader: VariableReader) -> View:
    """The view without the rows that a mark or the choice of a reader leaves out."""
    for key in criteria.keys:
        filled = structure.source.table.is_filled(key)
        reader.draft.match_groups(f"criterion on {key}", "Criterion", key, np.where(filled, 0, -1))
    picked = {rule: ~rows_meeting(rule, criteria, structure, unit, reader) for rule in criteria.kept_rows}
    picked |= {
        rule: rows_meeting(rule, criteria, structure, unit, reader) for rule in criteria.excluded if rule.picks_rows
    }
    view = view_of(structure, unit, {rule.reason: rows for rule, rows in picked.items()})
    by_reader = [rows for rule, rows in picked.items() if rule.texts[0].key == structure.identifiers.get("reader")]
    return replace(view, unwanted_readings=np.any(by_reader, axis=0)) if by_reader else view


def included_by(criteria: Criteria, view: View, reader: VariableReader) -> Inclusion:
    """Apply the criteria to each record. Unlike a published model's, an inclusion criterion is never assumed met."""
    columns = {name: view.column(variable, reader.read(variable)) for name, variable in criteria.variables.items()}
    values = {name: column.values for name, column in columns.items()}
    required = dict.fromkeys(name for rule in criteria.rules for name in rule.inputs)
    for name, variable in criteria.variables.items():
        if columns[name].unknown.all():
            raise InputError(
                f"{reader.source.table.name} has no {variable.phrase}.",
                place=Setting("include" if name in required else "exclude"),
                remedy=Advice("Name its column with ", Setting("column", "HEADER", key=name), "."),
            )

    findings = [Finding("left_out", reason, records) for reason, records in view.records_left_out().items()]
    for rule in criteria.excluded:
        if not rule.picks_rows:
            passing = [_records_passing(test, view) for test in rule.texts]
            findings.append(Finding("left_out", rule.reason, _meets(rule, passing, values, criteria.variables)))
    checked = check_criteria(criteria.rules, columns, criteria.variables)
    findings += [finding for finding in checked if finding.topic == "ineligible"]
    for name in required:
        variable = criteria.variables[name]
        findings.append(Finding("missing", variable.phrase, columns[name].unknown, variable))
    return Inclusion(tuple(findings), tuple(columns.values()))


def _records_passing(test: TextTest, view: View) -> Bools:
    """The records in which a test holds. A record is blank in a column only if all its rows are."""
    rows = rows_passing(test, view.structure, view.unit)
    if test.word == BLANK and not test.negated:
        return np.equal(view.highest(~rows, view.counts), 0)
    return np.equal(view.highest(rows, view.rows_holding(test.key)), 1)
