"""How a table will be read, for the user to correct before a study runs."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from prebiopsy.clinical import grades
from prebiopsy.clinical.variables import PATIENT_ID, VARIABLES, Variable
from prebiopsy.cohort import Table
from prebiopsy.cohort.cohort import Cohort, men
from prebiopsy.cohort.ledger import Ledger
from prebiopsy.cohort.options import TableOptions
from prebiopsy.cohort.outcome import OutcomeOptions, read_results
from prebiopsy.cohort.table import quoted
from prebiopsy.errors import InputError, listed
from prebiopsy.model.format import Model
from prebiopsy.studies.applying import apply_model, model_variables
from prebiopsy.studies.develop_options import develop_options
from prebiopsy.studies.develop_sample import read_material
from prebiopsy.web.forms import Form

MOST_CELLS, _MOST_CODES = 50, 12


def likely_outcomes(table: Table) -> list[str]:
    return [
        key for key, header in table.headers.items() if grades.scale_named_by(header) or grades.outcome_named_by(header)
    ]


def review(table: Table, form: Form, chosen: Sequence[Model], offered: dict[str, Model]) -> dict[str, Any]:
    """`chosen` are the models that would run, and `offered` all that the page lists."""
    given = form.given
    options = TableOptions.parse({name: given.get(name) for name in TableOptions.model_fields})
    every_variable = model_variables([*offered.values(), *chosen])
    cohort = Cohort(table, options, every_variable)
    wanted = dict.fromkeys([*VARIABLES.values(), *model_variables(chosen), PATIENT_ID])
    rows = [_variable(cohort, variable, chosen) for variable in wanted]
    outcome = _outcome(cohort, form, chosen) if given.get("outcome") else {}
    if form.task == "develop":
        with suppress(InputError):  # finds the problem cells of the user's own predictors; a run tells the rest
            read_material(cohort, develop_options(given))
    ledger = cohort.ledger()
    remarks = {match.variable: match.remark for match in ledger.matches}
    codes = [cell for part in (*rows, outcome) for cell in part.pop("codes", ())]
    # A cohort of their own keeps the models that were not chosen out of the ledger.
    spare, anyone = Cohort(table, options, every_variable), bool(given.get("allow_ineligible"))
    return {
        "variables": [row | {"remark": remarks.get(row["name"], "")} for row in rows],
        "outcome": outcome,
        "cells": [*codes, *_refused_cells(ledger)],
        "moreCells": sum(len(refusal.rows) for refusal in ledger.refusals[MOST_CELLS:]),
        "notes": [*ledger.assumptions, *ledger.notes],
        "models": {key: _reach(model, spare, anyone) for key, model in offered.items()},
    }


def _variable(cohort: Cohort, variable: Variable, chosen: Sequence[Model]) -> dict[str, Any]:
    needing = (
        model.title
        for model in chosen
        if any(entry.name == variable.name and not entry.optional for entry in model.predictors)
    )
    required = listed(needing, most=2)
    answers = {"yes_no": variable.answers, "category": variable.levels}.get(variable.kind)
    row: dict[str, Any] = {"name": variable.name, "label": variable.heading, "answers": answers, "required": required}
    try:
        row["column"] = cohort.key_of(variable)
        if variable is PATIENT_ID:
            return row | {"known": cohort.size if row["column"] else 0}
        column = cohort.read(variable)
    except InputError as unclear:
        if "column" in row and not (row["column"] and quoted(row["column"]) in str(unclear)):
            return row | {"waits": True}  # for a variable that it follows from, whose own row tells why
        return row | {"error": str(unclear), "codes": _codes(cohort.table, row.get("column"), unclear)}
    refused, assumed = int(column.refused.sum()), 0 if column.assumed is None else int(column.assumed.sum())
    known = cohort.size - int(column.unknown.sum()) - refused - assumed
    return row | {"known": known, "refused": refused, "assumed": assumed}


def _outcome(cohort: Cohort, form: Form, chosen: Sequence[Model]) -> dict[str, Any]:
    given, outcomes = form.given, {model.outcome for model in chosen}
    presumed = outcomes.pop() if form.models and len(outcomes) == 1 else None
    try:
        options = OutcomeOptions.parse({name: given.get(name) for name in OutcomeOptions.model_fields})
        if form.task == "develop":
            presumed = given.get("target", "gg2_plus")
        results = read_results(cohort, options, presumed=presumed)
    except InputError as unclear:
        return {"error": str(unclear), "codes": _codes(cohort.table, given["outcome"], unclear)}
    counts = [
        f"{name} in {int((events == 1).sum()):,} of {men(int((events >= 0).sum()))}"
        for outcome, name in grades.OUTCOME_NAMES.items()
        if results.decides(outcome)
        for events in [results.events(outcome).values]
    ]
    scale = "yes or no" if results.recorded in grades.OUTCOME_NAMES else results.meaning
    return {"reading": f"Read as {scale}: {'; '.join(counts)}."}


def _codes(table: Table, key: str | None, unclear: InputError) -> list[dict[str, object]]:
    """The few codes of a column whose meaning only the user knows."""
    if key is None or key not in table.columns or "--recode" not in str(unclear):
        return []
    texts = sorted({text.strip() for text in table.distinct(key)[1]} - {""})
    if len(texts) > _MOST_CODES:
        return []
    return [{"column": key, "text": text, "why": "Say what each code stands for.", "isCode": True} for text in texts]


def _refused_cells(ledger: Ledger) -> list[dict[str, str]]:
    return [
        {
            "column": refusal.problem.header,
            "text": refusal.problem.text,
            "why": f"{'It' if refusal.problem.header else 'The row'} {refusal.problem.reason} ({refusal.where}).",
        }
        for refusal in ledger.refusals[:MOST_CELLS]
    ]


def _reach(model: Model, cohort: Cohort, allow_ineligible: bool) -> dict[str, object]:
    with suppress(InputError):  # told beside the column
        application = apply_model(model, cohort, allow_ineligible=allow_ineligible)
        if application.absent:
            absent = listed(variable.phrase for variable in application.absent)
            return {"ready": False, "text": f"No data on {absent}"}
        count = int((application.status == 0).sum())
        return {"ready": count > 0, "text": f"Applies to {count:,} of {men(cohort.size)}"}
    return {"ready": False, "text": "Needs a column that is unclear"}
