"""What a model of features is judged against: the clinical terms, the radiologist, lesion size and other models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.cohort import Cohort, read_cohort
from prebiopsy.cohort.columns.variable_reader import VariableReader
from prebiopsy.cohort.findings import Finding
from prebiopsy.cohort.recognition import fitted_on
from prebiopsy.development.cohort import DevelopmentCohort
from prebiopsy.errors import InputError, Setting
from prebiopsy.fitting.comparison import CLINICAL, PENALISED, PIRADS, SIZE, Comparator
from prebiopsy.fitting.design.development_data import DevelopmentData
from prebiopsy.fitting.design.predictors import Candidates, Predictor
from prebiopsy.fitting.design.proposal import LEAST_KNOWN
from prebiopsy.fitting.features.blend_procedure import BlendProcedure, clinical_and_features
from prebiopsy.fitting.methods.penalised import USUAL_CLINICAL_TERMS, blend_comparator
from prebiopsy.model.format import Model
from prebiopsy.model.inputs import Input
from prebiopsy.model.terms import Linear, Logarithm, QuantityTerm
from prebiopsy.prediction.applying import apply_model
from prebiopsy.prediction.sample import select_sample
from prebiopsy.progress import silent
from prebiopsy.radiomics.columns import size_column
from prebiopsy.radiomics.model_features import with_features
from prebiopsy.resampling.procedure import ONE_REPEAT_A_BATCH, Predictions
from prebiopsy.tables.numbering import highest_of


def usual_comparators(developed_on: DevelopmentCohort, taken: Sequence[Comparator]) -> list[Comparator]:
    """Those that every model of features meets, besides the `taken` ones, of which the first is its own.

    None of them costs the model a lesion: each is judged on those that have its values.
    """
    data, rows = developed_on.data, developed_on.sample.included
    values = {variable: column[rows] for variable, column in developed_on.cohort.characteristics.items()}
    comparators = list(_with_and_without_images(data, values, taken))
    if pirads := _known_terms([Linear(input="pirads")], values, least_known=0):
        comparators.append(blend_comparator(PIRADS, "PI-RADS alone", data, clinical=pirads))
    if size := _size(developed_on.cohort, rows):
        comparators.append(blend_comparator(SIZE, "Lesion size alone", data, clinical=size))
    return comparators


def _with_and_without_images(
    data: DevelopmentData, values: Mapping[Variable, Floats], taken: Sequence[Comparator]
) -> Iterator[Comparator]:
    """The clinical, radiomic and combined models, less the one that is the method itself."""
    features, own = clinical_and_features(data.candidates)[1], taken[0]
    if not features.predictors:
        return
    blends = [each.procedure for each in taken if isinstance(each.procedure, BlendProcedure)]
    parts = (clinical_and_features(blend.clinical)[0] for blend in blends if blend.clinical)
    named = next((part for part in parts if part.predictors), None)
    clinical = named or _known_terms(USUAL_CLINICAL_TERMS, values)
    penalised_runs = any(each.name == PENALISED for each in taken)
    if not clinical:
        if not penalised_runs:
            yield blend_comparator(PENALISED, "Penalised", data, features=features)
        return
    if not own.is_combined:
        name, label = ("combined", "Combined") if penalised_runs else (PENALISED, "Penalised, combined")
        yield replace(blend_comparator(name, label, data, clinical=clinical, features=features), is_combined=True)
    if own.is_combined or not isinstance(own.procedure, BlendProcedure):
        yield replace(blend_comparator("radiomic", "Features alone", data, features=features), account="")
    yield blend_comparator(CLINICAL, "Clinical model", data, clinical=clinical)


def _known_terms(
    terms: Sequence[QuantityTerm], values: Mapping[Variable, Floats], least_known: float = LEAST_KNOWN
) -> Candidates | None:
    """The terms that vary and that enough lesions have, if any."""
    variables = {variable.name: variable for variable in values}
    columns = {variable.name: column for variable, column in values.items()}
    predictors = []
    for term in terms:
        column = term.column(columns, variables)
        known = column[~np.isnan(column)]
        if known.size and len(known) >= least_known * len(column) and np.ptp(known) > 0:
            predictors.append(Predictor(term.name, term.describe(variables), (term,), (term.name,)))
    return Candidates(predictors, variables, columns) if predictors else None


def _size(cohort: Cohort, rows: Bools) -> Candidates | None:
    """The lesion's volume among the features, or else its diameter among the clinical columns."""
    key = size_column(cohort.source.table.columns)
    variable = Input(name=key, kind="number").variable if key else VARIABLES["lesion_size"]
    try:
        column = cohort.view.column(variable, VariableReader(cohort.source).read(variable)).values[rows]
    except InputError:  # the report then says that no column gives it
        return None
    # Features that were z-scored beforehand have no logarithm.
    term = Linear(input=variable.name) if (column <= 0).any() else Logarithm(input=variable.name, log="ln")
    return _known_terms([term], {variable: column}, least_known=0)


@dataclass(frozen=True)
class FinishedModel:
    """A procedure that learns nothing."""

    log_odds: Floats

    choices = ()
    cells_per_fit = ONE_REPEAT_A_BATCH

    def fit(self, weights: Floats, random: np.random.Generator) -> Predictions:
        count = len(weights)
        return Predictions(np.tile(self.log_odds, (count, 1)), np.ones(count, bool), np.empty((count, 0), bool))


def model_comparator(model: Model, developed_on: DevelopmentCohort) -> Comparator:
    """A published or saved model as it stands, on the lesions that it gives a risk."""
    source, view, rows = developed_on.cohort.source, developed_on.cohort.view, developed_on.sample.included
    table, caveats = with_features(source.table, [model], same_recipe=False, progress=silent)
    own = read_cohort(VariableReader(replace(source, table=table), [model]), view, [model])
    application = apply_model(model, own)
    findings = list(application.findings)
    log_odds = application.log_odds
    if model.unit == "man" and "pirads" in model.variables:  # a lesser lesion's PI-RADS would understate his risk
        examination, pirads = view.structure.examination[view.lead], application.values["pirads"]
        findings.append(
            Finding("missing", "the man's highest PI-RADS", pirads < highest_of(examination, pirads)[examination])
        )
        log_odds = np.where(findings[-1].rows, np.nan, log_odds)
    sample = select_sample(developed_on.cohort, developed_on.outcome, findings, application.columns.values())
    log_odds = log_odds[rows]
    known = ~np.isnan(log_odds)
    if len(np.unique(developed_on.data.event[known])) < 2:
        raise InputError(
            f"{model.title} gives too few of the lesions a risk. Excluded: {sample.flow.losses}.",
            place=Setting("compare"),
            remedy="Add the columns that it needs, or leave it out.",
        )
    sentences = [f"{model.display_name} was applied as it stands.", *caveats, *sample.caveats]
    if model.outcome != developed_on.outcome:
        sentences.append(f"Its risks are of {model.outcome_name}.")
    cohort = replace(developed_on.cohort, columns={**developed_on.cohort.columns, **own.columns})
    overlap = fitted_on(model, cohort, rows)
    return Comparator(
        name=f"model({model.id})",
        label=f"{model.display_name} (fitted on {overlap.whom})" if overlap else model.display_name,
        procedure=FinishedModel(np.nan_to_num(log_odds)),
        account=" ".join(sentences),
        known=known,
    )
