"""A penalised logistic equation of a wide table of features, with unpenalised clinical terms beside them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.fitting.comparison import PENALISED, Comparator
from prebiopsy.fitting.design.development_data import DevelopmentData
from prebiopsy.fitting.design.predictors import Candidates
from prebiopsy.fitting.design.proposal import Proposal
from prebiopsy.fitting.features.associations import associations
from prebiopsy.fitting.features.blend import CLIPPED_SHARE, LASSO_SHARE, MOST_FEATURES, Blend
from prebiopsy.fitting.features.blend_procedure import BlendProcedure, clinical_and_features, unpenalised_and_penalised
from prebiopsy.fitting.features.groups import carrying_groups
from prebiopsy.fitting.features.pool import FeaturePool
from prebiopsy.fitting.logistic.penalties import INNER_FOLDS
from prebiopsy.fitting.method import FEW_RESAMPLES, Fit, Method, Workers, minimum_for_features
from prebiopsy.fitting.methods.classifier import FeatureOptions
from prebiopsy.formulas.terms import FormulaParser
from prebiopsy.model.equations import Logistic
from prebiopsy.model.terms import Clipped, Linear, Logarithm, Term
from prebiopsy.wording import counted, listed, percent

USUAL_CLINICAL_TERMS = (
    Linear(input="age"),
    Logarithm(input="psa", log="ln"),
    Logarithm(input="psa_density", log="ln"),
    Linear(input="pirads"),
)
_LEAST_EVENTS_PER_CLINICAL_TERM = 2


@dataclass(frozen=True, kw_only=True)
class PenalisedMethod(Method[FeatureOptions]):
    defaults: dict[str, Any] = field(default_factory=FEW_RESAMPLES.copy)

    options = FeatureOptions
    takes_features = True

    def propose(self, parser: FormulaParser, options: FeatureOptions) -> Proposal:
        pool = FeaturePool(parser, any_term=True)
        pool.add_named(options.predictors)
        if not options.predictors:
            for term in USUAL_CLINICAL_TERMS:
                pool.add_clinical(term.input, "usual", term)
            pool.add_mean_adc(noted_if_absent=False)
            pool.add_every_feature()
        return pool.proposal()

    def comparator(self, data: DevelopmentData, options: FeatureOptions, workers: Workers) -> Comparator:
        clinical, features = clinical_and_features(data.candidates)
        comparator = blend_comparator(self.name, self.label, data, clinical=clinical, features=features)
        return replace(comparator, associations=associations(data)) if self.name == PENALISED else comparator

    def fit(self, data: DevelopmentData, options: FeatureOptions, workers: Workers) -> Fit:
        whole = self.comparator(data, options, workers)
        procedure, everyone = whole.procedure, np.ones(len(data.event))
        assert isinstance(procedure, BlendProcedure) and procedure.clinical and procedure.features
        clinical, features = procedure.clinical, procedure.features
        with threadpool_limits(1):
            blend = procedure.learn(everyone, np.random.default_rng([options.seed, *b"final"]))
        _refuse_inestimable(procedure, blend)
        equation = Logistic(intercept=blend.intercept, terms=tuple(_terms(blend, clinical, features)))
        kept = [name for name, coefficient in zip(features.names, blend.coefficients, strict=True) if coefficient]
        groups = carrying_groups(blend.clipped(procedure.feature_columns), blend.coefficients, features.names)
        values = {"intercept": blend.intercept} | {term.name: term.coefficient for term in equation.terms}
        return Fit(
            kind="penalised logistic regression",
            equation=equation,
            log_odds=blend.log_odds(procedure.clinical_columns(everyone), procedure.feature_columns),
            kept=(*clinical.names, *kept),
            whole_procedure=replace(whole, is_combined=bool(whole.clinical_terms)),
            sample_size=minimum_for_features(data),
            threshold_log_odds=blend.held_out_log_odds,
            informative=blend.features_inform or bool(clinical.predictors),
            repeated_steps=("the clipping", "the scaling", "the filter", "the tuning", "the fit", "the calibration"),
            cautions=() if blend.features_inform else (_UNINFORMATIVE,),
            model_notes=() if blend.features_inform else (_UNINFORMATIVE,),
            feature_groups=groups,
            details={
                "unpenalised": clinical.names,
                "holds_patient_values": False,
                "coefficients": {name: {"value": value} for name, value in values.items()},
                "feature_groups": groups,
            },
        )


PENALISED_BLEND = PenalisedMethod(name=PENALISED, label="Penalised", candidates=())
_UNINFORMATIVE = "In held-out men the features' score did not rise with the outcome, so it hardly moves a risk."


def blend_comparator(
    name: str,
    label: str,
    data: DevelopmentData,
    *,
    clinical: Candidates | None = None,
    features: Candidates | None = None,
) -> Comparator:
    terms = tuple(predictor.label for predictor in clinical.predictors) if clinical else ()
    unpenalised, penalised = unpenalised_and_penalised(clinical, features) if features else (clinical, None)
    procedure = BlendProcedure(event=data.event, patient=data.patient, clinical=unpenalised, features=penalised)
    labels = listed((predictor.label for predictor in unpenalised.predictors), most=40) if unpenalised else ""
    count = len(penalised.predictors) if penalised else 0
    return Comparator(
        name=name,
        label=label,
        procedure=procedure,
        account=f"{label}: {' '.join(_account(labels, count))}",
        nested=count > 0,
        clinical_terms=terms,
        known=procedure.known,
    )


def _refuse_inestimable(procedure: BlendProcedure, blend: Blend) -> None:
    assert procedure.clinical and procedure.features
    if not blend.coefficients.any():
        raise InputError(
            "No feature that varies is among the predictors, so there is nothing to penalise.",
            remedy=Advice(
                "Add features to ",
                Setting("predictors"),
                ", say which columns they are with ",
                Setting("features"),
                ", or use ",
                Setting("method", "logistic"),
                ".",
            ),
        )
    names, rarer = procedure.clinical.term_names, min(procedure.event.sum(), (~procedure.event).sum())
    has_knots = np.isfinite(procedure.clinical_columns(np.ones(len(procedure.event)))).all()
    if not blend.converged or not has_knots or rarer < _LEAST_EVENTS_PER_CLINICAL_TERM * len(names):
        raise InputError(
            f"The unpenalised terms ({listed(names)}) cannot be estimated: they follow from one another, or are too"
            f" many for {rarer:,} lesions with the rarer outcome.",
            remedy=Advice("Name fewer clinical terms in ", Setting("predictors"), "."),
        )


def _terms(blend: Blend, clinical: Candidates, features: Candidates) -> Iterator[Term]:
    knots = clinical.knots(clinical.values, np.ones((1, clinical.rows)))
    for term, coefficient in zip(clinical.terms(knots), blend.clinical.tolist(), strict=True):
        yield term.model_copy(update={"coefficient": coefficient})
    for predictor, coefficient, limits in zip(features.predictors, blend.coefficients, blend.limits.T, strict=True):
        if coefficient:
            yield Clipped(input=predictor.inputs[0], limits=tuple(limits), coefficient=coefficient)


def _account(labels: str, count: int) -> Iterator[str]:
    if not count:
        yield f"a logistic regression on {labels}."
        return
    yield (
        f"each of {counted(count, 'feature')} was clipped to its {percent(CLIPPED_SHARE, 1)} and"
        f" {percent(1 - CLIPPED_SHARE, 1)} quantiles in the training lesions, rounded outwards, and z-scored."
    )
    if count > MOST_FEATURES:
        yield f"The {MOST_FEATURES:,} with the highest score tests were kept, anew in every inner and outer fold."
    start = f"a logistic regression on {labels}, which were not penalised" if labels else "the overall risk"
    yield (
        f"A ridge and an elastic net (lasso share {LASSO_SHARE:g}) were fitted by least squares to the working response"
        f" of {start}. Each was averaged over its strengths, weighted by their likelihood in an inner"
        f" {INNER_FOLDS}-fold cross-validation, and the score was the mean of the two. The risk came from a logistic"
        f" regression on the inner folds' held-out scores{' and the clinical terms' if labels else ''}."
    )
