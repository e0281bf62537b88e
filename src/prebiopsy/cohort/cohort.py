"""A table read as patients. A study says once what it needs, and gets values that no later step can change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical.grades import Outcome
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.column import Column
from prebiopsy.cohort.distributions import MEASUREMENTS, TREATMENTS, refuse_later_treatment
from prebiopsy.cohort.doubts import refusals_within, settle
from prebiopsy.cohort.exclusion_marks import unapplied_marks
from prebiopsy.cohort.grouping import Grouping, read_grouping
from prebiopsy.cohort.ledger import Assumption, CellFault, Ledger, Note
from prebiopsy.cohort.matching import PIRADS, UnclearColumn
from prebiopsy.cohort.options import OutcomeOptions
from prebiopsy.cohort.outcome import BiopsyResults, outcome_keys, read_results
from prebiopsy.cohort.patients import Patients, read_patients
from prebiopsy.cohort.repeats import pasted_block, unlinked_lesions
from prebiopsy.cohort.results_of_men import further_rows, results_for
from prebiopsy.cohort.source import Source
from prebiopsy.cohort.table import Table
from prebiopsy.cohort.variable_reader import PERIPHERAL_ZONE, VariableReader
from prebiopsy.errors import InputError
from prebiopsy.model.domain import SCANNER_COLUMNS
from prebiopsy.model.format import MOST_FEATURES_LISTED, Model
from prebiopsy.wording import sentence

TABLE_ONE = (
    "age",
    "psa",
    "free_psa",
    "percent_free_psa",
    "prostate_volume",
    "psa_density",
    "dre_abnormal",
    "prior_negative_biopsy",
    "pirads",
)


@dataclass(frozen=True)
class Cohort:
    table: Table
    columns: Mapping[Variable, Column]
    columns_per_man: Mapping[Variable, Column]  # those that differ for a model of men
    faults: tuple[CellFault, ...]
    ledger: Ledger

    def __len__(self) -> int:
        return len(self.table)

    def refused(self, variable: Variable) -> Bools:
        return self.columns[variable].refused if variable in self.columns else np.zeros(len(self), bool)

    def inputs_of(self, model: Model) -> dict[str, Column]:
        columns = {**self.columns, **self.columns_per_man} if model.unit == "man" else self.columns
        return {name: columns[variable] for name, variable in model.variables.items()}


@dataclass(frozen=True)
class BiopsyCohort(Cohort):
    """A cohort whose biopsy results are known."""

    biopsy: BiopsyResults
    patients: Patients
    grouping: Grouping | None  # the centres
    groupings: Mapping[str, Grouping]  # other columns of categories, by key
    characteristics: Mapping[Variable, Floats]  # the variables of Table 1, apart from a model's own
    assumed: Mapping[Variable, Bools]  # where a value is the user's assumption, and was not observed
    further_rows: Mapping[str, Bools]  # by the id of each model of men, those that another row of the man stands for

    def inputs_of(self, model: Model) -> dict[str, Column]:
        """A refused cell costs a study no man where the model allows the value to be unknown."""
        columns = super().inputs_of(model)
        for variable in dispensable_inputs(model):
            columns[variable.name] = replace(columns[variable.name], fault=np.zeros(len(self), np.int32))
        return columns

    def described(self, own: Iterable[Variable], rows: Bools) -> dict[Variable, Floats]:
        """Table 1's variables in these rows: the usual ones that the table has, and a model's own, as observed."""
        values, own = dict(self.characteristics), list(own)
        if sum(variable.is_image_feature for variable in own) > MOST_FEATURES_LISTED:
            own = [variable for variable in own if not variable.is_image_feature]
        for variable in own:
            values.setdefault(variable, self.columns[variable].values)
        for variable in values.keys() & self.assumed.keys():
            values[variable] = np.where(self.assumed[variable], np.nan, values[variable])
        return {variable: column[rows] for variable, column in values.items() if not np.isnan(column[rows]).all()}


def read_cohort(source: Source, *, models: Sequence[Model] = (), variables: Iterable[Variable] = ()) -> Cohort:
    """Read what these models need, and these further variables."""
    return cohort_from(VariableReader(source, models), models, variables)


def cohort_from(reader: VariableReader, models: Sequence[Model], variables: Iterable[Variable] = ()) -> Cohort:
    columns, per_man = _read_columns(reader, models, variables)
    return Cohort(reader.source.table, columns, per_man, tuple(reader.draft.faults), reader.draft.ledger())


def read_biopsy_cohort(
    source: Source,
    options: OutcomeOptions,
    *,
    presumed: Outcome | None,
    models: Sequence[Model] = (),
    variables: Iterable[Variable] = (),
    groups: str | None = None,
    categories: Sequence[str] = (),
    described: Iterable[Variable] = (),
    risks: Sequence[Variable] = (),
) -> BiopsyCohort:
    """As `read_cohort`, with the results, the men, the centres in `groups`, other `categories` and Table 1.

    `presumed` is what a yes/no result records if neither the user nor its header says. A model whose outcome the
    results cannot decide is passed over. `described` joins Table 1, and a gap in it costs no man. `risks` are those of
    `variables` that are judged beside the models.
    """
    reader, variables = VariableReader(source, models, for_study=True), list(variables)
    biopsy = _beyond_doubt(reader, options, presumed, models, variables)
    grouping = read_grouping(source, reader.draft, groups, label="Centre") if groups else None
    groupings = {
        key: read_grouping(source, reader.draft, key, f"group {place + 1}" if place or groups else "group")
        for place, key in enumerate(categories)
    }
    decided = [model for model in models if biopsy.decides(model.outcome)]
    columns, per_man = _read_columns(reader, decided, variables)
    biopsy = results_for(decided, risks, reader, biopsy)
    characteristics = _characteristics(reader)
    characteristics |= {each: reader.read(each).values for each in described if each not in characteristics}
    patients = read_patients(source, reader.draft)
    for assumption in _doubtful_rows(source, options, patients, characteristics, biopsy):
        reader.draft.note(assumption)
    return BiopsyCohort(
        table=source.table,
        columns=columns,
        columns_per_man=per_man,
        faults=tuple(reader.draft.faults),
        ledger=reader.draft.ledger(),
        biopsy=biopsy,
        patients=patients,
        grouping=grouping,
        groupings=groupings,
        characteristics=characteristics,
        assumed=_assumed(reader, [*characteristics, *columns]),
        further_rows=further_rows(decided, reader, columns | per_man, biopsy),
    )


def _beyond_doubt(
    reader: VariableReader,
    options: OutcomeOptions,
    presumed: Outcome | None,
    models: Sequence[Model],
    variables: Sequence[Variable],
) -> BiopsyResults:
    """Read the results and all that is needed beside them, so that one refusal can list every doubt."""
    source, biopsy, columns = reader.source, None, []
    unclear: dict[str, InputError] = {}
    try:
        biopsy = read_results(source, reader.draft, options, presumed=presumed)
        columns.append(Column(biopsy.lowest, biopsy.fault))
        models = [model for model in models if biopsy.decides(model.outcome)]
    except InputError as error:
        unclear[str(error)] = error
    for variable in dict.fromkeys([*variables, *model_variables(models)]):
        try:
            columns.append(reader.read(variable))
        except UnclearColumn as error:
            unclear[str(error)] = error
    ledger = reader.draft.ledger()
    for match in ledger.matches:
        if biopsy is not None and match.variable in TREATMENTS:
            treatment = VARIABLES[match.variable]
            try:
                refuse_later_treatment(
                    treatment, source, match.header, reader.recorded(treatment).values, biopsy.lowest
                )
            except UnclearColumn as error:
                unclear[str(error)] = error
    refusals = refusals_within(columns, ledger.refusals, source)
    for loss in settle(source, list(unclear.values()), refusals, outcome_keys(source, options.outcome)):
        reader.draft.note(loss)
    assert biopsy is not None  # or it would have been refused
    return biopsy


def _doubtful_rows(
    source: Source,
    options: OutcomeOptions,
    patients: Patients,
    characteristics: Mapping[Variable, Floats],
    biopsy: BiopsyResults,
) -> list[Assumption]:
    """Rows that count as men of the study, although they may repeat others or be meant to be left out."""
    age, psa, volume = (characteristics[VARIABLES[name]] for name in MEASUREMENTS)
    found = [
        pasted_block(source, patients.number, psa, [age, volume, characteristics[PIRADS], biopsy.lowest]),
        unlinked_lesions(source, patients.number, age, psa, volume),
        *unapplied_marks(source, ~np.isnan(biopsy.lowest), can_include="include" in type(options).model_fields),
    ]
    return list(filter(None, found))


def dispensable_inputs(model: Model) -> list[Variable]:
    """Those without which a man still has a risk, and on which neither his eligibility nor his MRI hangs."""
    deciding = {PIRADS.name, *(name for criterion in model.eligibility for name in criterion.inputs)}
    return [entry.variable for entry in model.predictors if entry.optional and entry.name not in deciding]


def model_variables(models: Iterable[Model]) -> list[Variable]:
    return [variable for model in models for variable in model.variables.values()]


def _read_columns(
    reader: VariableReader, models: Sequence[Model], variables: Iterable[Variable]
) -> tuple[dict[Variable, Column], dict[Variable, Column]]:
    columns = {variable: reader.read(variable) for variable in dict.fromkeys([*variables, *model_variables(models)])}
    for name in dict.fromkeys(name for model in models if model.domain for name in model.domain.scanners):
        if key := reader.source.table.find(name):
            reader.draft.match_groups(
                name, sentence(SCANNER_COLUMNS.get(name, name)), key, reader.source.groups(key)[0]
            )
    of_men = model_variables(model for model in models if model.unit == "man")
    per_man = {PIRADS: reader.pirads_of_men, PERIPHERAL_ZONE: reader.peripheral_zone_of_men}
    return columns, {variable: read() for variable, read in per_man.items() if variable in of_men}


def _assumed(reader: VariableReader, variables: Iterable[Variable]) -> dict[Variable, Bools]:
    """Where a variable is known only by an assumption, about itself or about what it follows from."""
    if not reader.source.assumed:
        return {}
    plain = VariableReader(replace(reader.source, assumed={}))
    observed = _characteristics(plain)
    return {
        variable: np.isnan(observed[variable] if variable in observed else plain.read(variable).values)
        for variable in variables
    }


def _characteristics(reader: VariableReader) -> dict[Variable, Floats]:
    values: dict[str, Floats] = {}
    for name in TABLE_ONE:
        if name == "psa_density" and name not in reader.source.chosen:
            # Computed where possible, because a reported density is rounded and may rest on another volume.
            values[name] = values["psa"] / values["prostate_volume"]
            if not np.isnan(values[name]).all():
                reader.draft.note(Note("PSA density in tables and comparisons is PSA ÷ prostate volume."))
                continue
        values[name] = reader.read_if_clear(VARIABLES[name])
    return {VARIABLES[name]: column for name, column in values.items()}
