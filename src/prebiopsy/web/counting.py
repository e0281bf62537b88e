"""Counting the men whom a study will analyse, or finding its questions, with its own code before it runs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical.grades import OUTCOME_NAMES
from prebiopsy.cohort.cohort import BiopsyCohort
from prebiopsy.cohort.structure.view import View
from prebiopsy.errors import Answer, InputError
from prebiopsy.model.format import Model
from prebiopsy.options import shape_of
from prebiopsy.prediction.sample import Flow, Sample
from prebiopsy.radiomics.model_features import open_for_models
from prebiopsy.studies.develop import prepare_development
from prebiopsy.studies.develop_options import DevelopOptions
from prebiopsy.studies.score import ScoreOptions, ScoringPlan
from prebiopsy.studies.update import UpdateOptions, men_to_update_on
from prebiopsy.studies.validate import ValidateOptions
from prebiopsy.validation.plan import ValidationPlan
from prebiopsy.web.controls import as_control, refusal
from prebiopsy.web.forms import OPTIONS, Form
from prebiopsy.web.uploads import Tables, refuse_images
from prebiopsy.wording import counted, men


@dataclass(frozen=True)
class Records:
    """A subset of a view's records."""

    view: View
    included: Bools

    @property
    def men(self) -> int:
        return len(np.unique(self.view.man[self.included]))

    @property
    def size(self) -> int:
        return int(self.included.sum())

    def named(self, count: int) -> str:
        """Write a count of men, or of examinations or lesions where some man has several."""
        are_men = len(self.view) == self.view.structure.man.max() + 1
        return men(count) if are_men else counted(count, self.view.noun.removesuffix("s"))

    def __str__(self) -> str:
        return men(self.men) if self.size == self.men else f"{self.named(self.size)} of {men(self.men)}"


@dataclass(frozen=True)
class Counts:
    """The records that a study analyses, by model."""

    records: Mapping[str, Records] = field(default_factory=dict)  # by a model's id, or the header of a column of risks
    not_applicable: Mapping[str, InputError] = field(default_factory=dict)
    cohort: BiopsyCohort | None = None
    flows: Sequence[Flow] = ()
    held_out: Records | None = None


def count_men(
    tables: Tables, form: Form, chosen: Sequence[Model], others: Sequence[Model]
) -> tuple[dict[str, Any], Counts]:
    """Return the page's summary of whom the study analyses, and each model's records.

    `chosen` are the models that would run. The `others` are counted as if they were chosen instead.
    """
    table, given = tables.opened(form.given)
    arguments = given | {"table": table}
    shown: dict[str, Any] = {"questions": [], "total": "", "losses": "", "results": ""}
    counts = Counts()
    try:
        refuse_images(table, chosen)
        counts = _counts(form, arguments, chosen)
        shown |= {
            "total": _total_text(counts, form),
            "losses": _exclusions_text(counts),
            "results": _outcomes_text(counts),
        }
    except InputError as error:
        shown["questions"] = [_question(each, form) for each in (error, *error.details) if each.answers]
        if shown["questions"]:
            return shown, counts
        shown["refusal"] = refusal(error) | {"cause": error.cause}
    if others:
        with suppress(InputError):  # it is told once such a model is chosen
            more = _score_counts(arguments, others) if form.task == "score" else _validation_counts(arguments, others)
            records, reasons = {**more.records, **counts.records}, {**more.not_applicable, **counts.not_applicable}
            counts = replace(counts, records=records, not_applicable=reasons)
    return shown, counts


def _counts(form: Form, arguments: Mapping[str, Any], models: Sequence[Model]) -> Counts:
    if form.task == "score":
        return _score_counts(arguments, models)
    if form.task == "validate":
        return _validation_counts(arguments, models, are_named=bool(form.models or arguments.get("risk_column")))
    if form.task == "update":
        options = UpdateOptions.parse({**arguments, "model": models})
        cohort, _, sample = men_to_update_on(models[0], options)
        return _sample_counts({models[0].id: sample}, cohort)
    *_, developed_on = prepare_development(DevelopOptions.parse(arguments))
    counts = _sample_counts({"": developed_on.sample}, developed_on.cohort)
    return replace(counts, held_out=Records(developed_on.cohort.view, developed_on.held_out))


def _score_counts(arguments: Mapping[str, Any], models: Sequence[Model]) -> Counts:
    plan, records = ScoringPlan(ScoreOptions.parse(arguments), models), {}
    for model in models:
        application, view, reasons = plan.apply(model)
        records[model.id] = Records(view, (application.status == 0) & (reasons == ""))
    return Counts(records)


def _validation_counts(arguments: Mapping[str, Any], models: Sequence[Model], *, are_named: bool = True) -> Counts:
    """Count a validation's records. An update takes the same men, so this also serves the models that it offers."""
    options = ValidateOptions.parse({name: arguments.get(name) for name in ValidateOptions.model_fields})
    views = ValidationPlan(
        open_for_models(options, models), models, options, are_named=are_named, only_counting=True
    ).cohorts()
    samples = {risks.id: risks.sample for view in views for risks in view.risks}
    counts = _sample_counts(samples, next((view.cohort for view in views if view.risks), None))
    return replace(counts, not_applicable={name: why for view in views for name, why in view.not_applicable.items()})


def _sample_counts(samples: Mapping[str, Sample], cohort: BiopsyCohort | None) -> Counts:
    records = {name: Records(sample.view, sample.included) for name, sample in samples.items()}
    return Counts(records, cohort=cohort, flows=[sample.flow for sample in samples.values()])


def _total_text(counts: Counts, form: Form) -> str:
    verb = "scored" if form.task == "score" else "analysed"
    found = sorted((each for each in counts.records.values() if each.size), key=lambda each: each.men)
    if not found:
        return f"No man can be {verb}."
    fewest, most = found[0], found[-1]
    if fewest.men < most.men:
        return f"{fewest.men:,} to {men(most.men)} will be {verb}, depending on the model."
    kept = f", and {counts.held_out} held out" if counts.held_out and counts.held_out.size else ""
    return f"{most if len(set(map(str, found))) == 1 else men(most.men)} will be {verb}{kept}."


def _exclusions_text(counts: Counts) -> str:
    """Say who is left out, if that is the same for every model."""
    losses = {flow.losses for flow in counts.flows}
    return f"Left out: {losses.pop()}." if len(losses) == 1 and counts.flows[0].lost else ""


def _outcomes_text(counts: Counts) -> str:
    """Count each outcome among the records that any model is judged on."""
    if (cohort := counts.cohort) is None:
        return ""
    included = np.any([each.included for each in counts.records.values() if each.view is cohort.view], axis=0)
    analysed, parts = Records(cohort.view, included), []
    for outcome, name in OUTCOME_NAMES.items():
        if cohort.biopsy.decides(outcome):
            events = cohort.biopsy.events(outcome).values[included]
            parts.append(f"{name} in {int((events == 1).sum()):,} of {analysed.named(int((events >= 0).sum()))}")
    return "; ".join(parts)


def _question(question: InputError, form: Form) -> dict[str, Any]:
    place = question.place.worded(as_control)
    return {
        "text": f"{place}: {question.cause}" if place else question.cause,
        "answers": [_answer(answer, form) for answer in question.answers],
    }


def _answer(answer: Answer, form: Form) -> dict[str, Any]:
    """Describe an answer for the page.

    For a list option, `added` is what the form lacks of its value, and so what undoing the answer removes.
    """
    setting = answer.setting
    shown: dict[str, Any] = {
        "label": answer.label,
        "option": setting.option,
        "key": setting.key,
        "value": setting.value,
    }
    if shape_of(OPTIONS[form.task].model_fields[setting.option]) == "list":
        entries = setting.value if isinstance(setting.value, tuple) else (setting.value,)
        shown |= {
            "value": entries,
            "added": [each for each in entries if each not in form.given.get(setting.option, ())],
        }
    return shown
