"""Logistic regression on a few clinical terms, and the two nomogram papers' ways of choosing them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from prebiopsy.cohort.formulas import FormulaParser
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.evaluation.sample_size import riley_minimum_from_fit
from prebiopsy.fitting.centre_intercepts import numbered_centres
from prebiopsy.fitting.centre_spread import with_centre_spread
from prebiopsy.fitting.comparison import PENALISED, Comparator
from prebiopsy.fitting.development_data import DevelopmentData
from prebiopsy.fitting.feature_pool import FeaturePool, has_clinical_columns, is_wide, with_patterns_spelt_out
from prebiopsy.fitting.imputation import CYCLES, DONORS, missing_counts
from prebiopsy.fitting.inference import Regression, fit_whole_cohort
from prebiopsy.fitting.logistic_procedure import RESAMPLE_IMPUTATIONS, LogisticProcedure, PenaltyChoice, Plan, Select
from prebiopsy.fitting.method import FEW_RESAMPLES, Fit, Method, Workers, minimum_for_features, parsed
from prebiopsy.fitting.options import RobustnessOptions
from prebiopsy.fitting.penalties import INNER_FOLDS
from prebiopsy.fitting.predictors import Predictor
from prebiopsy.fitting.proposal import Candidate, Proposal
from prebiopsy.fitting.selection import Direction
from prebiopsy.model.data import MAX_TERMS as MAX_TERMS_IN_A_FILE
from prebiopsy.options import needs, option
from prebiopsy.regression.sandwich import has_several_rows
from prebiopsy.wording import listed, quoted, sentence, significant

MAX_TERMS = 500
_MOST_LISTED = 50


class RegressionOptions(RobustnessOptions):
    """Logistic regression."""

    added: Sequence[str] = option((), "A,B", "Terms, such as a new marker, to fit and test on top of the predictors.")
    select: Select = option("none", "", "screen: univariable tests, then elimination. aic, p: stepwise.")
    direction: Direction | None = option(
        None, "", "Of stepwise selection; both starts from the full model. Default: backward."
    )
    alpha: float = option(0.05, "P", "The significance level of selection.", gt=0, lt=1)
    rival: Sequence[str] = option(
        (), "A,B", "Give two or more sets of predictors; the one with the highest AUC joins the others."
    )
    penalty: PenaltyChoice = option(
        "none", "", "Firth's method against separation; ridge or lasso against overfitting."
    )
    strength: float | None = option(
        None, "LAMBDA", "Of ridge or lasso, on glmnet's scale. Default: by cross-validation.", gt=0, le=1e6
    )
    missing: Literal["exclude", "impute"] = option("exclude", "", "Complete cases, or multiple imputation.")
    imputations: int = option(20, "N", "Imputed copies for the final model.", ge=2, le=200)
    centre_intercepts: bool = option(
        False, "", "Fit common slopes, pool the centres' intercepts, and give each risk its range across hospitals."
    )

    @property
    def shrinks(self) -> bool:
        return self.penalty in ("ridge", "lasso")

    def check(self) -> None:
        super().check()
        if self.shrinks and (self.select != "none" or self.rival):
            other = Setting("rival" if self.rival else "select")
            raise InputError(
                "ridge and lasso take the place of selection and of rivals.",
                place=Setting("penalty"),
                remedy=Advice("Use either it or ", other, "."),
            )
        if self.strength and not self.shrinks:
            raise needs("strength", "It needs ", Setting("penalty", "ridge"), " or ", Setting("penalty", "lasso"), ".")
        if self.added and (self.shrinks or self.select != "none" or self.rival):
            other = Setting(next(filter(self.is_set, ("select", "rival", "penalty"))))
            raise InputError(
                "is tested against a fixed base, which selection or shrinkage would change.",
                place=Setting("added"),
                remedy=Advice("Use either it or ", other, "."),
            )
        screens_backward = self.select == "screen" and self.direction == "backward"
        if self.direction and self.select not in ("aic", "p") and not screens_backward:
            raise needs("direction", "It needs ", Setting("select", "aic"), " or ", Setting("select", "p"), ".")
        if self.centre_intercepts and not self.centre:
            raise needs("centre_intercepts", "It needs the column of centres, as ", Setting("centre", "COLUMN"), ".")
        if self.centre_intercepts and self.shrinks:
            raise InputError(
                "does not go with ridge or lasso.",
                place=Setting("centre_intercepts"),
                remedy=Advice("Use either it or ", Setting("penalty", self.penalty), "."),
            )
        if len(self.rival) == 1:
            raise needs("rival", "Give it at least twice, once for each set.")


@dataclass(frozen=True, kw_only=True)
class RegressionMethod(Method[RegressionOptions]):
    rivals: tuple[str, ...] = ()

    options = RegressionOptions
    most_terms: ClassVar[int] = MAX_TERMS

    def suited_to(self, parser: FormulaParser, options: RegressionOptions) -> Method[Any]:
        """Ridge and lasso take a wide table too. A clinical table's unnamed predictors stay the clinical ones."""
        meant = bool(options.predictors) or not has_clinical_columns(parser)
        if options.shrinks and options.missing == "exclude" and meant and is_wide(parser, options.predictors):
            return RegressionOnFeatures(name=self.name, label=sentence(options.penalty), defaults=FEW_RESAMPLES)
        return self

    def propose(self, parser: FormulaParser, options: RegressionOptions) -> Proposal:
        named = with_patterns_spelt_out(parser, options.predictors)
        usual: list[str] = []
        rivals: Sequence[str] = options.rival
        if not named and not rivals:
            usual, rivals = list(self.candidates), self.rivals
            if options.shrinks:  # these compare no rivals, so the first set joins the candidates
                usual, rivals = [*usual, *parser.several(rivals[:1])], ()
        rival_sets = tuple(tuple(parser.several([rival])) for rival in rivals)
        required = [*named, *(text for rival in rival_sets for text in rival)]
        _refuse_too_many(len(set(required)), "predictors", self.most_terms)
        base = (*parsed(parser, usual, "usual"), *parsed(parser, required, "required"))
        added = _added_candidates(parser, options.added, base)
        in_question = {candidate.inputs for candidate in added if not candidate.formula.parts}
        return Proposal(
            (*(each for each in base if each.need == "required" or each.inputs not in in_question), *added),
            added=tuple(candidate.name for candidate in added),
            rivals=rival_sets,
            imputed=options.missing == "impute",
        )

    def fit(self, data: DevelopmentData, options: RegressionOptions, workers: Workers) -> Fit:
        term_count = len(data.candidates.term_names)
        _refuse_too_many(term_count, "terms", self.most_terms)
        plan = Plan(
            select=options.select,
            direction=options.direction or "backward",
            alpha=options.alpha,
            penalty=options.penalty,
            strength=options.strength,
            rivals=data.rivals,
            imputations=options.imputations,
        )
        centre, centre_names = None, None
        if options.centre_intercepts and data.centres:
            centre, centre_names = numbered_centres(data.centres, data.event, data.patient)
        procedure = LogisticProcedure(data.candidates, data.event, data.patient, plan, centre=centre)
        regression = fit_whole_cohort(procedure, options.seed)
        fit = Fit(
            kind="logistic regression",
            equation=regression.equation,
            log_odds=regression.log_odds,
            kept=regression.chosen,
            whole_procedure=Comparator(
                name=self.name, label=self.label, procedure=regression.procedure, account=_account(regression)
            ),
            sample_size=riley_minimum_from_fit(term_count, data.men, data.event, regression.deviance),
            repeated_steps=tuple(_repeated_steps(regression)),
            missing_values=_missing_values(regression),
            regression=regression,
            details=_details(regression),
        )
        return with_centre_spread(fit, centre_names) if centre_names else fit


@dataclass(frozen=True, kw_only=True)
class RegressionOnFeatures(RegressionMethod):
    """Ridge or lasso alone on a wide table, as glmnet fits them: every term is penalised, and none is clipped."""

    takes_features = True
    most_terms = MAX_TERMS_IN_A_FILE

    def propose(self, parser: FormulaParser, options: RegressionOptions) -> Proposal:
        pool = FeaturePool(parser, any_term=True)
        for text in parser.several(options.predictors):
            pool.add_named(text)
        if not options.predictors:
            pool.add_every_feature()
        return pool.proposal()

    def fit(self, data: DevelopmentData, options: RegressionOptions, workers: Workers) -> Fit:
        return replace(super().fit(data, options, workers), sample_size=minimum_for_features(data))


LOGISTIC = RegressionMethod(name="logistic", label="Logistic regression")
WARSAW_2025 = RegressionMethod(
    name="warsaw_2025",
    label="Warsaw 2025",
    candidates=(
        "age",
        "prior_negative_biopsy",
        "five_ari",
        "lesion_count",
        "pirads>3",
        "lesion_size",
        "peripheral_zone",
    ),
    rivals=("psa,prostate_volume", "psa/prostate_volume"),
    criteria_of="warsaw_2025",
    defaults={"select": "screen", "out_of_bag": True},
)
WU_2021 = RegressionMethod(
    name="wu_2021",
    label="Wu 2021",
    candidates=("age", "psa", "free_psa", "prostate_volume"),
    criteria_of="wu_2021",
    defaults={"select": "screen", "target": "any_cancer", "split": 186 / 691, "sensitivity": 0.95},
)


def _added_candidates(parser: FormulaParser, texts: Sequence[str], base: Sequence[Candidate]) -> tuple[Candidate, ...]:
    try:
        added = parsed(parser, parser.several(texts), "required")
    except InputError as error:
        raise InputError(error.cause, place=error.place, remedy=error.remedy, about=Setting("added")) from None
    named = [candidate.formula.term for candidate in base if candidate.need == "required"]
    for candidate in added:
        if candidate.formula.term in named and not (candidate.formula.knot_count or candidate.formula.is_factor):
            raise InputError(
                f"{quoted(candidate.name)} is already in the base.",
                place=Setting("added"),
                remedy=Advice("Leave it out of ", Setting("predictors"), "."),
            )
    return added


def _refuse_too_many(count: int, what: str, most: int) -> None:
    if count > most:
        raise InputError(
            f"{count:,} {what} are beyond the limit of {most:,} for logistic regression.",
            remedy=Advice("Name fewer in ", Setting("predictors"), ", or use ", Setting("method", PENALISED), "."),
        )


def _details(regression: Regression) -> dict[str, object]:
    procedure = regression.procedure
    details: dict[str, object] = {
        "coefficients": regression.coefficients,
        "univariable": regression.univariable,
        "aic": None
        if regression.strength or regression.centres
        else regression.deviance + 2 * len(regression.coefficients),
    }
    if regression.joint_tests:
        details["joint_tests"] = regression.joint_tests
    if regression.rival_aucs:
        details["rivals"] = [
            {"predictors": [procedure.choices[index] for index in rival], "auc": area, "coefficients": coefficients}
            for rival, area, coefficients in zip(
                procedure.plan.rivals, regression.rival_aucs, regression.rival_coefficients, strict=True
            )
        ]
    if regression.strength:
        details["penalty_strength"] = regression.strength
    if procedure.imputes:
        details["imputed"] = missing_counts(procedure.candidates.required_values)
    return details


def _account(regression: Regression) -> str:
    candidates = listed(map(_described, regression.procedure.candidates.predictors), most=_MOST_LISTED)
    sentences = [
        f"The candidate predictors were {candidates}.",
        *_selection(regression),
        f"The model was fitted by {_estimation(regression)}.",
    ]
    if regression.joint_tests:
        sentences.append("Categories, splines and interactions were each tested as a whole by Wald's test.")
    return " ".join(sentences)


def _described(predictor: Predictor) -> str:
    if predictor.knot_count:
        return f"{predictor.label} (restricted cubic spline, {predictor.knot_count} knots)"
    if predictor.remark:
        return f"{predictor.label} (reference {predictor.reference}; {predictor.remark})"
    return f"{predictor.label} (reference {predictor.reference})" if predictor.reference else predictor.label


def _selection(regression: Regression) -> Iterator[str]:
    plan = regression.procedure.plan
    way = "bidirectional" if plan.direction == "both" else plan.direction
    if plan.select == "screen":
        yield (
            f"Those with a univariable Wald p below {plan.alpha:g} entered a multivariable model, "
            "from which the least significant was removed until all were below it."
        )
    elif plan.select == "aic":
        yield f"They were selected by {way} stepwise regression on Akaike's information criterion."
    elif plan.select == "p":
        yield f"They were selected by {way} stepwise regression with likelihood-ratio tests at {plan.alpha:g}."
    elif plan.penalty != "lasso" and not regression.rival_aucs:
        yield "All were kept."
    if plan.select in ("aic", "p") and has_several_rows(regression.procedure.patient):
        yield "Each likelihood ratio was divided by its design effect, to allow for a man's several rows."
    if regression.rival_aucs:
        rivals = listed(regression.rival_labels, last="or with")
        yield f"Models with {rivals} were compared, and the one with the highest AUC kept."


def _estimation(regression: Regression) -> str:
    plan = regression.procedure.plan
    if plan.penalty == "none":
        return "unpenalised logistic regression"
    if plan.penalty == "firth":
        return "logistic regression with Firth's penalised likelihood"
    strength = significant(regression.strength or 0)
    tuned = "as given" if plan.strength else f"chosen by {INNER_FOLDS}-fold cross-validation of the deviance"
    return f"{plan.penalty} logistic regression on standardised terms (λ = {strength}, {tuned})"


def _missing_values(regression: Regression) -> str:
    if not regression.procedure.imputes:
        return "Only complete cases were analysed."
    combined = "the copies fitted together" if regression.strength else "pooled by Rubin's rules"
    return (
        f"Missing predictors were imputed {regression.procedure.plan.imputations} times by chained equations "
        f"(predictive mean matching, {DONORS} donors, up to {CYCLES} cycles) and {combined}, "
        f"with {RESAMPLE_IMPUTATIONS} imputations in each resample. "
        "The outcome informed imputations for fitting, never those for predicting."
    )


def _repeated_steps(regression: Regression) -> Iterator[str]:
    plan = regression.procedure.plan
    if regression.procedure.imputes:
        yield "the imputation"
    if regression.procedure.candidates.has_splines:
        yield "the placing of knots"
    if plan.select != "none":
        yield "the selection"
    if regression.rival_aucs:
        yield "the choice among rivals"
    if regression.strength and not plan.strength:
        yield "the choice of λ"
    yield "the fit"
