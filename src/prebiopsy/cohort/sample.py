"""From all rows to the men who are analysed, with every other row counted once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical.grades import OUTCOME_NAMES, Outcome
from prebiopsy.cohort.applying import Application, NotApplicable, apply_model, lacking_inputs
from prebiopsy.cohort.cohort import BiopsyCohort
from prebiopsy.cohort.column import Column
from prebiopsy.cohort.findings import Finding, Topic
from prebiopsy.cohort.view import View
from prebiopsy.errors import Advice, Setting
from prebiopsy.model.format import Model
from prebiopsy.wording import counted, listed, quoted

FURTHER_ROWS, VALIDATION_SET = "Further rows", "Validation set"  # the stages that lose nobody


@dataclass(frozen=True)
class Exclusion:
    stage: str
    reason: str
    count: int


@dataclass(frozen=True)
class Flow:
    """The account from a table's rows to the records analysed. `rows` less all the exclusions is `n`."""

    rows: int
    exclusions: tuple[Exclusion, ...]
    n: int
    events: int
    men: int  # of those `n`
    men_in_table: int
    unit: str  # what the records are: "men" if no man has several, or else "examinations" or "lesions"

    @property
    def records(self) -> int:
        """How many men, examinations or lesions the rows hold."""
        return self.rows - sum(step.count for step in self.exclusions if step.stage == FURTHER_ROWS)

    @property
    def lost(self) -> tuple[Exclusion, ...]:
        return tuple(step for step in self.exclusions if step.stage not in (FURTHER_ROWS, VALIDATION_SET))

    @property
    def losses(self) -> str:
        return listed((f"{step.count:,} {step.reason}" for step in self.lost), most=20) or "none"


@dataclass(frozen=True)
class Sample:
    view: View
    included: Bools  # over all records
    event: Bools  # over the included records
    exclusions: tuple[Exclusion, ...]
    findings: tuple[Finding, ...]  # over all records
    excluded: Bools  # the records that were lost

    @cached_property
    def man(self) -> Ints:
        """The men of the included records, numbered from 0."""
        return self.view.men_among(self.included)

    @cached_property
    def flow(self) -> Flow:
        view = self.view
        further = (Exclusion(FURTHER_ROWS, reason, count) for reason, count in view.further_rows.items())
        men_in_table = int(view.structure.man.max()) + 1
        return Flow(
            rows=len(view.record),
            exclusions=(*further, *self.exclusions),
            n=len(self.event),
            events=int(self.event.sum()),
            men=int(self.man.max(initial=-1)) + 1,
            men_in_table=men_in_table,
            unit="men" if men_in_table == len(view) else view.noun,
        )

    @property
    def caveats(self) -> tuple[str, ...]:
        """What was assumed, imputed or noted of the included records."""
        return tuple(_caveats(self.findings, self.included))

    def in_all_rows(self, values: Floats | Bools) -> Floats:
        """Values of the included records, each in its row of the table, with NaN in the other rows."""
        spread = np.full(len(self.included), np.nan)
        spread[self.included] = values
        return self.view.beside_rows(spread)

    def without_validation_set(self, records: Bools) -> "Sample":
        step = Exclusion(VALIDATION_SET, "set aside at random for validation", int(records.sum()))
        event = self.event[~records[self.included]]
        return replace(self, included=self.included & ~records, event=event, exclusions=(*self.exclusions, step))


def select_sample(
    cohort: BiopsyCohort, outcome: Outcome, findings: Iterable[Finding] = (), columns: Iterable[Column] = ()
) -> Sample:
    """The records that the user's criteria and these findings leave. Each other counts under its first reason."""
    findings, events = [*cohort.inclusion.findings, *findings], cohort.biopsy.events(outcome)
    refused = np.any([column.refused for column in (events, *cohort.inclusion.columns, *columns)], axis=0)

    def about(topic: Topic, stage: str) -> list[tuple[str, str, Bools]]:
        return [(stage, each.reason, each.rows) for each in findings if each.topic == topic]

    reasons = [*about("left_out", "Left out"), *about("ineligible", "Not eligible")]
    reasons += [("Incomplete", "with a refused cell", refused), *about("missing", "Incomplete")]
    reasons.append(("Incomplete", "without a biopsy result", events.unknown))

    included, exclusions = np.ones(len(refused), bool), []
    for stage, reason, rows in reasons:
        if count := int((included & rows).sum()):
            exclusions.append(Exclusion(stage, reason, count))
            included &= ~rows
    return Sample(cohort.view, included, events.values[included] == 1, tuple(exclusions), tuple(findings), ~included)


def _caveats(findings: Sequence[Finding], included: Bools) -> Iterable[str]:
    def share(finding: Finding) -> str:
        count = int(finding.rows[included].sum())
        return finding.phrase if count == included.sum() else f"{finding.phrase} ({counted(count, 'row')})"

    openings = {
        "outside": "Included although not meeting:",
        "assumed": "Not recorded, and assumed:",
        "unknown": "Unknown, which the model allows:",
        "imputed": "Imputed:",
        "remark": "Noted, not excluded:",
    }
    for topic, opening in openings.items():
        phrases = [share(finding) for finding in findings if finding.topic == topic and finding.rows[included].any()]
        if phrases:
            yield f"{opening} {'; '.join(phrases)}."


def refuse_undecided(cohort: BiopsyCohort, outcome: Outcome) -> None:
    biopsy = cohort.biopsy
    if not biopsy.decides(outcome):
        raise NotApplicable(
            f"It predicts {OUTCOME_NAMES[outcome]}, but {quoted(biopsy.header)} records {biopsy.meaning}.",
            remedy=Advice("Use a column of grade groups, or ", Setting("outcome_is"), " if it records something else."),
        )


def applied_for_outcome(model: Model, cohort: BiopsyCohort, *, allow_ineligible: bool) -> Application:
    """Raises NotApplicable if the table lacks the model's outcome or one of its required inputs."""
    refuse_undecided(cohort, model.outcome)
    application = apply_model(model, cohort, allow_ineligible=allow_ineligible)
    if application.absent:
        raise lacking_inputs(application)
    return application


def analysable_sample(
    cohort: BiopsyCohort, outcome: Outcome, findings: Iterable[Finding], columns: Iterable[Column]
) -> Sample:
    """Raises NotApplicable unless men of both outcomes remain."""
    sample = select_sample(cohort, outcome, findings, columns)
    flow = sample.flow
    if not 0 < flow.events < flow.n:
        cause = (
            f"It needs men with and without {OUTCOME_NAMES[outcome]}, and {flow.events:,} of the {flow.n:,} who remain"
            f" have it. Excluded: {flow.losses}."
        )
        if refusals := cohort.ledger.refusals:  # without the cell's text, as this can end up in a report
            cause += f" First refused cell: {refusals[0].where}, {refusals[0].fault.header}."
        raise NotApplicable(cause)
    return sample


def sample_for_model(model: Model, cohort: BiopsyCohort, *, allow_ineligible: bool) -> tuple[Application, Sample]:
    """The men on whom a model can be judged against its own outcome. Raises NotApplicable."""
    application = applied_for_outcome(model, cohort, allow_ineligible=allow_ineligible)
    sample = analysable_sample(cohort, model.outcome, application.findings, application.columns.values())
    return application, sample
