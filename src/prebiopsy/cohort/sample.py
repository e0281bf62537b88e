"""From all rows to the men who are analysed, with every other row counted once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical.grades import OUTCOME_NAMES, Outcome
from prebiopsy.cohort.applying import Application, Finding, NotApplicable, apply_model, lacking_inputs
from prebiopsy.cohort.cohort import BiopsyCohort
from prebiopsy.cohort.column import Column
from prebiopsy.cohort.inclusion import Inclusion
from prebiopsy.errors import Advice, Setting
from prebiopsy.model.format import Model
from prebiopsy.wording import counted, listed, quoted


@dataclass(frozen=True)
class Exclusion:
    stage: str
    reason: str
    count: int


@dataclass(frozen=True)
class Flow:
    rows: int
    exclusions: tuple[Exclusion, ...]
    n: int
    events: int

    @property
    def losses(self) -> str:
        return listed((f"{step.count:,} {step.reason}" for step in self.exclusions), most=20) or "none"


@dataclass(frozen=True)
class Sample:
    included: Bools  # over all rows
    event: Bools  # over the included rows
    flow: Flow
    findings: tuple[Finding, ...]  # over all rows

    @property
    def caveats(self) -> tuple[str, ...]:
        """What was assumed, imputed or noted of the included rows."""
        return tuple(_caveats(self.findings, self.included))

    @property
    def excluded(self) -> Bools:
        """The rows that were lost. One that another row of the same man stands for is not among them."""
        further = [each.rows for each in self.findings if each.topic == "further"]
        is_counted: Bools = np.any([self.included, *further], axis=0)
        return ~is_counted

    def in_all_rows(self, values: Floats | Bools) -> Floats:
        """Values of the included rows, with NaN for the others."""
        spread = np.full(len(self.included), np.nan)
        spread[self.included] = values
        return spread

    def without(self, rows: Bools, stage: str, reason: str) -> "Sample":
        event = self.event[~rows[self.included]]
        exclusions = (*self.flow.exclusions, Exclusion(stage, reason, len(self.event) - len(event)))
        flow = Flow(self.flow.rows, exclusions, len(event), int(event.sum()))
        return Sample(self.included & ~rows, event, flow, self.findings)


def select_sample(findings: Sequence[Finding], columns: Iterable[Column], outcome: Column) -> Sample:
    """A row is counted under the first reason that applies."""
    refused = np.any([outcome.refused, *(column.refused for column in columns)], axis=0)
    reasons = [("Further lesions", each.phrase, each.rows) for each in findings if each.topic == "further"]
    reasons += [
        ("Not eligible", f"not meeting “{each.phrase}”", each.rows) for each in findings if each.topic == "ineligible"
    ]
    reasons.append(("Incomplete", "with a refused cell", refused))
    reasons += [("Incomplete", f"without {each.phrase}", each.rows) for each in findings if each.topic == "missing"]
    reasons.append(("Incomplete", "without a biopsy result", outcome.unknown))
    included, exclusions = np.ones(len(refused), bool), []
    for stage, reason, rows in reasons:
        if count := int((included & rows).sum()):
            exclusions.append(Exclusion(stage, reason, count))
            included &= ~rows
    event = outcome.values[included] == 1
    flow = Flow(len(included), tuple(exclusions), len(event), int(event.sum()))
    return Sample(included, event, flow, tuple(findings))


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
    if model.id not in cohort.further_rows:
        return application
    further = Finding("further", "that another row of the same man stands for", cohort.further_rows[model.id])
    return replace(application, findings=(*application.findings, further))


def analysable_sample(
    cohort: BiopsyCohort, outcome: Outcome, inclusion: Inclusion, findings: Iterable[Finding], columns: Iterable[Column]
) -> Sample:
    """Raises NotApplicable unless men of both outcomes remain."""
    events = cohort.biopsy.events(outcome)
    sample = select_sample([*inclusion.findings, *findings], [*inclusion.columns, *columns], events)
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


def sample_for_model(
    model: Model, cohort: BiopsyCohort, inclusion: Inclusion, *, allow_ineligible: bool
) -> tuple[Application, Sample]:
    """The men on whom a model can be judged against its own outcome. Raises NotApplicable."""
    application = applied_for_outcome(model, cohort, allow_ineligible=allow_ineligible)
    sample = analysable_sample(cohort, model.outcome, inclusion, application.findings, application.columns.values())
    return application, sample
