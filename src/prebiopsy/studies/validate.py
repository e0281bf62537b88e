"""How published models, outside risks and biopsy policies do on local patients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Literal

import numpy as np

from prebiopsy.clinical.grades import OUTCOME_NAMES, Outcome
from prebiopsy.cohort.applying import NotApplicable
from prebiopsy.cohort.cohort import BiopsyCohort, read_biopsy_cohort
from prebiopsy.cohort.formulas import FormulaParser
from prebiopsy.cohort.inclusion import Inclusion, included_by, parse_criteria
from prebiopsy.cohort.opening import reads_table
from prebiopsy.cohort.risk_columns import risk_variables
from prebiopsy.cohort.sample import select_sample
from prebiopsy.cohort.subgroups import parse_divisions
from prebiopsy.cohort.typed_policies import parse_policies
from prebiopsy.errors import Advice, InputError, Setting, advice_on
from prebiopsy.evaluation.assessment import REFERENCE_THRESHOLD
from prebiopsy.evaluation.centres import Centre
from prebiopsy.evaluation.frames import groups_frame, measures_frame, policies_frame, pooled_frame, thresholds_frame
from prebiopsy.evaluation.same_men import LEAST_KEPT, SameMen, biopsied_rows, compare_on_same_men, policy_advice
from prebiopsy.fitting.external_options import ExternalValidationOptions
from prebiopsy.fitting.external_risks import risks_of_columns, risks_of_model
from prebiopsy.fitting.external_validation import (
    HeadToHead,
    Setup,
    Validated,
    centre_by_centre,
    head_to_head,
    validated,
)
from prebiopsy.fitting.imputed_inputs import ImputedInputs, imputed_inputs
from prebiopsy.model.format import Model
from prebiopsy.model.loading import as_sources, load_models
from prebiopsy.options import command
from prebiopsy.radiomics.model_features import open_for_models
from prebiopsy.run import TableResult, record_run
from prebiopsy.study_file import StudyArguments
from prebiopsy.wording import quoted

if TYPE_CHECKING:
    import pandas as pd

TableName = Literal["measures", "thresholds", "policies", "centres", "across_centres", "subgroups", "risks"]


class ValidateOptions(ExternalValidationOptions, StudyArguments):
    command = "validate"


@dataclass(frozen=True, repr=False, kw_only=True)
class Validation(TableResult[ValidateOptions]):
    """What `validate` found.

    Attributes
    ----------
    models : dict
        Each model's sample, performance, subgroups and centres by its id, the best first. A column of risks goes by
        its header.
    comparison : SameMen
        The models and policies on the same men, by net benefit.
    centres : tuple of Centre
        That comparison within each centre.
    not_validated : dict of str to InputError
        The models that this table cannot judge, with the reasons.
    head_to_head : tuple
        The AUCs of each pair of models, on the men who suit both.

    Examples
    --------
    >>> import prebiopsy
    >>> list(prebiopsy.validate(prebiopsy.simulated_cohort(), "warsaw_2025", outcome="ISUP grade group").models)
    ['warsaw_2025']
    """

    models: Mapping[str, Validated]
    comparison: SameMen
    centres: tuple[Centre, ...]
    restrictions: tuple[str, ...]  # the user's own inclusion criteria
    not_validated: Mapping[str, InputError]
    titles: Mapping[str, str]  # of the models, by id
    head_to_head: tuple[HeadToHead, ...]

    @property
    def advice(self) -> list[Advice]:
        return [*advice_on(self.not_validated, self.titles), *super().advice]

    def to_frame(self, table: TableName = "measures") -> "pd.DataFrame":
        """One of the result's tables.

        Parameters
        ----------
        table : {"measures", "thresholds", "policies", "centres", "across_centres", "subgroups", "risks"}
            "measures" has each model's AUC and calibration, and "thresholds" what each threshold would have done.
            "policies" compares the models and policies on the same men. "centres" and "subgroups" have each group's
            measures, and "across_centres" their pooled values with prediction intervals.
            "risks" has every row of the input under its own index, with `<id>.outcome` and `<id>.risk` where a model
            was judged on it.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> import prebiopsy
        >>> result = prebiopsy.validate(prebiopsy.simulated_cohort(), "warsaw_2025", outcome="ISUP grade group")
        >>> result.to_frame().loc["warsaw_2025", "auc"]["method"]
        'DeLong'
        """
        models = self.models.items()
        performances = {name: each.assessment.performance for name, each in models}
        return self._frame(
            table,
            measures=lambda: measures_frame({name: each.measures for name, each in performances.items()}, "model"),
            thresholds=lambda: thresholds_frame(performances, "model"),
            policies=lambda: policies_frame(self.comparison.comparison),
            centres=lambda: groups_frame({name: each.named_centres for name, each in models}, "centre"),
            across_centres=lambda: pooled_frame({name: each.across_centres for name, each in models}),
            subgroups=lambda: groups_frame({name: each.named_subgroups for name, each in models}, "by"),
            risks=self._risks,
        )

    def _risks(self) -> "pd.DataFrame":
        columns = {}
        for name, each in self.models.items():
            sample = each.assessment.sample
            columns[f"{name}.outcome"] = sample.in_all_rows(sample.event)
            columns[f"{name}.risk"] = each.risks.strategy.risk.mean(axis=0)
        return self.run.by_row(columns)

    @property
    def some_failed(self) -> bool:
        return bool(self.run.models and self.not_validated)

    def _content(self) -> Mapping[str, object]:
        results = {"models": self.models, "not_validated": self.not_validated, "head_to_head": self.head_to_head}
        centres = {"centres": {centre.name: centre for centre in self.centres}} if self.centres else {}
        return {**results, "comparison": self.comparison, **centres, **self.run.to_dict()}


@command(ValidateOptions)
@reads_table
def validate(options: ValidateOptions) -> Validation:
    """Judge models against your own patients' biopsy results.

    Each model is judged on the men for whom it is meant, by discrimination, calibration and net benefit. Then
    all are compared on the same men with the usual biopsy policies and your own.

    Returns
    -------
    Validation
        Nothing is written until it is given to `save`.

    Raises
    ------
    InputError
        If the table or an option cannot be used, or no model can be judged on it.

    References
    ----------
    Vickers and Elkin (2006), doi:10.1177/0272989X06295361, for net benefit. Vergouwe et al. 2005,
    doi:10.1016/j.jclinepi.2004.06.017, for the number of events needed, and Riley et al. 2021,
    doi:10.1002/sim.9025, for the number of men.

    Examples
    --------
    >>> import prebiopsy
    >>> result = prebiopsy.validate(prebiopsy.simulated_cohort(), "warsaw_2025", outcome="ISUP grade group")
    >>> result.to_dict()["models"]["warsaw_2025"]["n"]
    600
    """
    are_named = bool(as_sources(options.model) or options.risk_column)
    models = load_models(options.model) if as_sources(options.model) or not are_named else []
    parser = FormulaParser(open_for_models(options, models), options.outcome)
    criteria, policies = parse_criteria(parser, options.include), parse_policies(parser, options.policy)
    divisions, columns = parse_divisions(parser, options.by), risk_variables(parser, options.risk_column)
    outcomes = {model.outcome for model in models} or {options.risk_of or "gg2_plus"}
    divided_by = [variable for division in divisions for variable in division.variables]
    cohort = read_biopsy_cohort(
        parser.resolved(),
        options,
        presumed=outcomes.pop() if are_named and len(outcomes) == 1 else None,
        models=models,
        variables=[*criteria.variables.values(), *policies.variables.values(), *divided_by, *columns.values()],
        groups=options.centre,
        categories=[division.title for division in divisions if not division.variables],
        risks=list(columns.values()),
    )
    inclusion = included_by(criteria, cohort)
    outside, notes = risks_of_columns(parser.resolved(), cohort, inclusion, columns, options)
    imputed = _imputed(models, {risks.outcome for risks in outside}, cohort, inclusion, options)
    found, not_validated = [], dict[str, InputError]()
    for model in models:
        if model.id in columns:
            raise InputError(
                f"{quoted(model.id)} is also a model's id.", place=Setting("risk_column"), remedy="Rename it."
            )
        try:
            found.append(risks_of_model(model, cohort, inclusion, imputed, allow_ineligible=options.allow_ineligible))
        except NotApplicable as reason:
            not_validated[model.id] = reason
    found += outside
    titles = {model.id: model.display_name for model in models}
    if not found:
        details = [reason.at(titles[name]) for name, reason in not_validated.items()]
        raise InputError(f"No model can be validated on {cohort.table.name}.", details=details)

    analysed = np.any([risks.sample.included for risks in found], axis=0)
    setup = Setup(
        cohort=cohort,
        advice=policy_advice(policies, cohort, imputed.by_name),
        groupings=[division.grouping(cohort, analysed) for division in divisions],
        widths=options.widths,
        seed=options.seed,
    )
    judged = {}
    for index, risks in enumerate(found):
        options.progress("Models", index, len(found))
        judged[risks.id] = validated(risks, options.threshold or risks.own_threshold or REFERENCE_THRESHOLD, setup)
    outcome = _main_outcome({risks.outcome for risks in found})
    comparison = _on_same_men([each for each in judged.values() if each.risks.outcome == outcome], setup, are_named)
    best_first = dict.fromkeys([*(each.name for each in comparison.comparison.of_kind("model")), *judged])
    pairs = (head_to_head(first, second, cohort) for first, second in combinations(found, 2))
    ledger = cohort.ledger.with_notes([*notes, *cohort.patients.notes_on_counting()])
    return Validation(
        models={name: judged[name] for name in best_first},
        comparison=comparison,
        centres=centre_by_centre(cohort.grouping, comparison, judged, outcome, setup) if cohort.grouping else (),
        restrictions=tuple(rule.describe(criteria.variables) for rule in criteria.rules),
        not_validated=not_validated,
        titles=titles,
        head_to_head=tuple(filter(None, pairs)),
        run=record_run("validate", options, cohort.table, ledger, models=options.model, other_paths=(options.study,)),
    )


def _main_outcome(outcomes: set[Outcome]) -> Outcome:
    return next(outcome for outcome in OUTCOME_NAMES if outcome in outcomes)


def _imputed(
    models: Sequence[Model],
    of_columns: set[Outcome],
    cohort: BiopsyCohort,
    inclusion: Inclusion,
    options: ValidateOptions,
) -> ImputedInputs:
    """A column of risks has no inputs, but the policies that it is compared with do."""
    decided = [model for model in models if cohort.biopsy.decides(model.outcome)]
    outcomes = of_columns | {model.outcome for model in decided}
    if options.missing != "impute" or not outcomes:
        return ImputedInputs()
    rows = select_sample(inclusion.findings, inclusion.columns, cohort.biopsy.events(_main_outcome(outcomes))).included
    inputs = [entry.variable for model in decided for entry in model.predictors]
    return imputed_inputs(cohort, inputs, sorted(outcomes), rows, count=options.imputations, seed=options.seed)


def _on_same_men(models: Sequence[Validated], setup: Setup, are_named: bool) -> SameMen:
    """At the threshold that the models share, if they do. Named models all take part, however few men suit them all."""
    if len(models) == 1:
        return models[0].against_policies
    thresholds = {each.assessment.performance.at_threshold.threshold for each in models}
    return compare_on_same_men(
        [each.risks.strategy for each in models],
        setup.advice,
        biopsied_rows(setup.cohort, models[0].risks.outcome),
        threshold=thresholds.pop() if len(thresholds) == 1 else REFERENCE_THRESHOLD,
        seed=setup.seed,
        least_kept=0 if are_named else LEAST_KEPT,
    )
