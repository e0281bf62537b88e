"""Every row of a table with each model's risk beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from prebiopsy.arrays import Floats
from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.cohort.applying import SECOND_HAND, STATUSES, Application, Finding, Status, apply_model, lacking_inputs
from prebiopsy.cohort.cautions import LOWERS_PSA, ignored_treatments
from prebiopsy.cohort.cohort import Cohort, cohort_from, dispensable_inputs
from prebiopsy.cohort.doubts import few_men
from prebiopsy.cohort.ledger import Ledger, Note
from prebiopsy.cohort.opening import reads_table
from prebiopsy.cohort.options import ApplyingOptions
from prebiopsy.cohort.source import Source
from prebiopsy.cohort.table import Table
from prebiopsy.cohort.variable_reader import VariableReader
from prebiopsy.errors import Advice, InputError, advice_on
from prebiopsy.files import PathLike
from prebiopsy.model.format import Model
from prebiopsy.model.loading import as_sources, load_models
from prebiopsy.options import command
from prebiopsy.radiomics.model_features import open_for_models
from prebiopsy.run import TableResult, record_run
from prebiopsy.study_file import StudyArguments, answers_before_biopsy, stored_options
from prebiopsy.wording import ASCII_SIGNS, quoted

if TYPE_CHECKING:
    import pandas as pd

SKIPPED = "skipped"  # the status of a row that is no man of its own


class ScoreOptions(ApplyingOptions, StudyArguments):
    command = "score"

    @classmethod
    def stored_in(cls, path: PathLike) -> dict[str, Any]:
        """A file with an outcome is a study's, and says only how to read the table."""
        return answers_before_biopsy(path) if "outcome" in stored_options(path) else super().stored_in(path)


@dataclass(frozen=True)
class Scored:
    model: Model
    counts: Mapping[Status, int]
    reaching_threshold: int | None
    assumed: tuple[str, ...]

    def to_dict(self) -> dict[str, object]:
        return {
            **{str(status): count for status, count in self.counts.items()},
            "reaching_threshold": self.reaching_threshold,
            "assumed": self.assumed,
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class Scores(TableResult[ScoreOptions]):
    """What `score` made.

    Attributes
    ----------
    table : pandas.DataFrame
        The input's rows and columns, then each model's risk, status and notes. `to_frame()` gives it too.
    models : dict
        How many men each model scored, and why not the others, by the model's id.
    not_applied : dict of str to InputError
        The models for which the table lacks an input.
    titles : dict of str to str
        Every model's title, by its id.

    Examples
    --------
    >>> import prebiopsy
    >>> list(prebiopsy.score(prebiopsy.simulated_cohort(), "wu_2021").to_frame())[-3:]
    ['wu_2021.risk_any_cancer', 'wu_2021.status', 'wu_2021.notes']
    """

    table: "pd.DataFrame"
    models: Mapping[str, Scored]
    not_applied: Mapping[str, InputError]
    titles: Mapping[str, str]

    @property
    def advice(self) -> list[Advice]:
        return [*advice_on(self.not_applied, self.titles), *super().advice]

    def to_frame(self) -> "pd.DataFrame":
        """The scored table."""
        return self.table

    @property
    def some_failed(self) -> bool:
        """A refused cell is a failure, as is a named model that could not be applied; an ineligible man is not."""
        refused = any(scored.counts["invalid"] for scored in self.models.values())
        return refused or bool(self.run.models and self.not_applied)

    def _content(self) -> Mapping[str, object]:
        return {"models": self.models, "not_applied": self.not_applied, **self.run.to_dict()}


@command(ScoreOptions)
@reads_table
def score(options: ScoreOptions) -> Scores:
    """Add each model's risk to every row of a table.

    The columns are `<id>.risk_gg2_plus` or `<id>.risk_any_cancer`, `<id>.status` and `<id>.notes`. A row that cannot
    be scored is kept, with the reason. From the file of a study, which names an outcome, `study` takes only the
    answers about columns, units, dates, codes and assumptions.

    Returns
    -------
    Scores

    Raises
    ------
    InputError
        If the table cannot be read, or lacks an input of every model.

    References
    ----------
    Each model names its source: see `models`.

    Examples
    --------
    >>> import pandas as pd, prebiopsy
    >>> men = pd.DataFrame({"Age": [61, 70], "PSA": [7.4, None]})
    >>> prebiopsy.score(men, "pbcg_extended_2022").table["pbcg_extended_2022.status"].tolist()
    ['ok', 'missing']
    """
    import pandas as pd

    models = load_models(options.model)
    source = open_for_models(options, models)
    reader = VariableReader(source, models)
    treated = {name: reader.read_if_clear(VARIABLES[name]) for model in models for name in ignored_treatments(model)}
    cohort = cohort_from(reader, models)
    recoded = _recoded_cells(source, cohort.ledger)
    added: dict[str, NDArray[Any]] = {}
    scored, not_applied = {}, dict[str, InputError]()
    for model in models:
        spared, unread = _without_unreadable_answers(cohort, model)
        application = apply_model(model, spared, allow_ineligible=options.allow_ineligible)
        if application.absent:
            not_applied[model.id] = lacking_inputs(application)
            if not as_sources(options.model):
                continue
        findings = (*recoded, *unread, *_cautions(model, treated), *application.findings)
        added |= _added_columns(replace(application, findings=findings), cohort.table)
        scored[model.id] = _tally(application)
    titles = {model.id: model.display_name for model in models}
    if len(not_applied) == len(models):
        details = [error.at(titles[name]) for name, error in not_applied.items()]
        raise InputError(f"{cohort.table.name} lacks inputs.", details=details)
    frame, ledger = cohort.table.to_frame(), cohort.ledger
    if earlier := [header for header in added if header in frame.columns]:
        text = f"The {len(earlier)} columns of an earlier scoring with the same models were replaced."
        ledger = ledger.with_notes([Note(text)])
    new = {
        header: pd.Series(cells, index=frame.index, dtype=cells.dtype, copy=False) for header, cells in added.items()
    }
    return Scores(
        table=pd.concat([frame.drop(columns=earlier), pd.DataFrame(new, copy=False)], axis=1),
        models=scored,
        not_applied=not_applied,
        titles=titles,
        run=record_run("score", options, cohort.table, ledger, models=options.model, other_paths=(options.study,)),
    )


def _without_unreadable_answers(cohort: Cohort, model: Model) -> tuple[Cohort, list[Finding]]:
    """A few optional answers that cannot be read are unknown. Many would be a notation, such as "A" for abnormal."""
    is_unreadable = np.array([fault.unreadable for fault in cohort.faults])
    columns, findings = dict(cohort.columns), []
    for variable in dispensable_inputs(model):
        column = columns[variable]
        rows = is_unreadable[column.fault]
        if variable.kind != "number" and 0 < rows.sum() <= few_men(len(cohort)):
            columns[variable] = replace(column, fault=np.where(rows, 0, column.fault))
            findings.append(Finding("remark", f"{variable.label} could not be read, and is taken as unknown", rows))
    return replace(cohort, columns=columns), findings


def _recoded_cells(source: Source, ledger: Ledger) -> list[Finding]:
    """The row still shows what was written, so its notes give what was used."""
    return [
        Finding("remark", f"{quoted(key)}: {quoted(old)} was read as {quoted(new)}", rows)
        for key in source.recodings
        if key not in ledger.unused
        for old, new, rows in source.recoded_rows(key)
    ]


def _cautions(model: Model, treated: Mapping[str, Floats]) -> list[Finding]:
    return [
        Finding("remark", LOWERS_PSA[name].removesuffix("."), treated[name] == 1) for name in ignored_treatments(model)
    ]


def _added_columns(application: Application, table: Table) -> dict[str, NDArray[Any]]:
    model = application.model
    codes, notes = application.distinct_notes()
    if model.second_hand:
        notes = [f"{note} {SECOND_HAND}".strip() for note in notes]
    # Notes never force a byte-order mark on a table that is otherwise plain ASCII.
    notes = [note.translate(ASCII_SIGNS) for note in notes]
    why_skipped = [f"This row {reason}." for reason in table.set_aside.values()]
    return {
        f"{model.id}.{model.risk_key}": table.on_stored_rows(application.risk),
        f"{model.id}.status": table.on_stored_rows(np.array(STATUSES, dtype=object)[application.status], SKIPPED),
        f"{model.id}.notes": table.on_stored_rows(np.array(notes, dtype=object)[codes], why_skipped),
    }


def _tally(application: Application) -> Scored:
    model, status = application.model, application.status
    return Scored(
        model=model,
        counts=dict(zip(STATUSES, np.bincount(status, minlength=len(STATUSES)).tolist(), strict=True)),
        reaching_threshold=None if model.threshold is None else int((application.risk >= model.threshold).sum()),
        assumed=tuple(finding.phrase for finding in application.about("assumed") if finding.rows[status == 0].any()),
    )
