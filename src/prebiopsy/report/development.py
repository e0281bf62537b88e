"""The report of `develop`."""

from functools import partial

from prebiopsy._version import __version__
from prebiopsy.cohort.cohort import men
from prebiopsy.errors import listed
from prebiopsy.evaluation.performance import Performance
from prebiopsy.fitting.imputation import CYCLES, DONORS, missing_counts
from prebiopsy.fitting.logistic_procedure import RESAMPLE_IMPUTATIONS
from prebiopsy.fitting.penalties import INNER_FOLDS
from prebiopsy.fitting.scoring import Resampled
from prebiopsy.report import fitted, plots, sections, tables
from prebiopsy.report.document import Block, Bullets, Callout, Document, Figure, Heading, Paragraph, Table
from prebiopsy.report.tripod import tripod_table
from prebiopsy.report.wording import counted, decimal, interval, percent, significant, three_decimals, threshold_percent
from prebiopsy.studies.develop import Development
from prebiopsy.studies.develop_options import DevelopOptions

_MOST_CURVES = 8


def opening(result: Development) -> list[Block]:
    apparent, schemes, fit = result.assessment.performance, result.validation.schemes, result.fit
    labels = [predictor.label for predictor in fit.procedure.candidates.predictors if predictor.name in fit.chosen]
    first = (
        f"A model of {result.model.outcome_name} was fitted on {men(apparent.n)}, {apparent.events:,} of whom had it. "
    )
    first += (
        f"It uses {listed(labels)}." if labels else "No predictor was selected, so it gives every man the same risk."
    )
    areas = [f"{decimal(scheme.measures.auc.value)} {name.lower()}" for name, scheme in schemes.items()]
    second = (
        f"Its AUC is {decimal(apparent.measures.auc.value)} (95% CI {interval(apparent.measures.auc)}) on those"
        " same men"
    )
    second += f". The honest figures are {listed(areas)}." if areas else "."
    if held_out := result.validation_set:
        second += (
            f" In the validation set of {men(held_out.n)} it is {decimal(held_out.measures.auc.value)}"
            f" ({interval(held_out.measures.auc)})."
        )
    cost = sections.cost_sentence(apparent.at_threshold, "At a threshold of")
    if crossed := schemes.get("Cross-validated"):
        cost += f" In cross-validation {percent(1 - crossed.rates['sensitivity'].value)} were missed."
    size = result.sample_size
    needed = f"Riley's minimum of {men(size.minimum)} for {counted(size.parameters, 'candidate term')}"
    small = (
        f"The cohort is too small: {apparent.n:,} is below {needed}. Expect the model to be overfitted and individual"
        " risks to be unstable."
    )
    sentences = [
        first,
        second,
        cost,
        *([f"The cohort meets {needed}."] if apparent.n >= size.minimum else []),
        "It has not been validated at another hospital.",
    ]
    warnings = [
        *[small] * (apparent.n < size.minimum),
        *fitted.failure_warnings(result.validation),
        *result.run.ledger.assumptions,
    ]
    return [
        Callout(result.model.title, sentences),
        *([Callout("Before you rely on it", warnings, "warning")] if warnings else []),
    ]


def summary(result: Development) -> list[Block]:
    sample = result.assessment.sample
    return [
        *opening(result),
        Bullets([f"Excluded: {sample.flow.losses}.", *sample.caveats]),
        odds_ratios(result),
        performance_table(result),
    ]


def document(result: Development) -> Document:
    assessment, apparent, model = result.assessment, result.assessment.performance, result.model
    event_name, threshold = tables.EVENT_NAMES[model.outcome], apparent.at_threshold.threshold
    singles = sorted(result.single_predictors.items(), key=lambda pair: -sum(row.net_benefit for row in pair[1]))
    remark = (
        "Each predictor alone is its own logistic regression. All are apparent."
        + f" The best {_MOST_CURVES} are shown." * (len(singles) > _MOST_CURVES)
    )
    blocks = [
        *opening(result),
        Heading("The model"),
        *fitted.the_model(model, result.marked),
        odds_ratios(result),
        *_rivals(result),
        Heading("Patients"),
        *sections.patients("", assessment, event_name),
        Heading("Performance"),
        performance_table(result),
        sections.roc_figure("", assessment, "ROC curves on the men that the model was fitted on."),
        fitted.calibration_figure(apparent, result.validation),
        sections.decision_figure(
            "", {"Model": apparent.decision_curve} | dict(singles[:_MOST_CURVES]), threshold, remark
        ),
        *(fitted.instability_figure(result.validation) or [sections.distribution_figure("", apparent, event_name)]),
        tables.thresholds_table(apparent, "What each threshold would have done (apparent)"),
        *([tables.markers_table(assessment.markers)] if assessment.markers else []),
    ]
    if held_out := result.validation_set:
        blocks += [
            Heading("Validation set"),
            Figure(
                "validation-roc",
                "ROC curves.",
                partial(
                    plots.roc,
                    [
                        (name, each.roc, each.measures.auc.value)
                        for name, each in (("Validation", held_out), ("Training", apparent))
                    ],
                    held_out.at_threshold,
                ),
            ),
            Figure(
                "validation-calibration", "Calibration in the validation set.", partial(plots.calibration, held_out)
            ),
            tables.thresholds_table(held_out, "What each threshold would have done in the validation set"),
        ]
    if centres := result.centres:
        blocks += [
            Heading("Leaving one centre out"),
            *sections.by_group(
                "centres-", f"Each {centres.header} predicted from all the others", centres.groups, centres.pooled
            ),
        ]
        blocks += [Paragraph(f"The fit failed without {listed(centres.failed)}.")] if centres.failed else []
    checklist = tripod_table(validated=bool(result.validation.schemes), sized=True, centres=bool(result.centres))
    blocks += [
        *sections.data_handling(result.run.ledger),
        Heading("Methods"),
        *map(Paragraph, _methods(result)),
        checklist,
    ]
    return Document(
        f"Development: {model.title}", f"{result.run.ledger.source}, {result.run.ledger.rows:,} rows", blocks
    )


def performance_table(result: Development) -> Table:
    columns: list[tuple[str, Performance | Resampled]] = [
        ("Apparent", result.assessment.performance),
        *result.validation.schemes.items(),
    ]
    columns += [("Validation set", result.validation_set)] if result.validation_set else []
    learnt = result.options.threshold_rule.kind != "fixed"
    return fitted.validation_table(
        columns,
        (
            "the threshold learnt in each training sample"
            if learnt
            else fitted.fixed_threshold(result.assessment.performance)
        ),
    )


def odds_ratios(result: Development) -> Table:
    fit, options, candidates = result.fit, result.options, result.fit.procedure.candidates
    selects = options.select != "none" or options.penalty == "lasso" or bool(fit.rival_aucs)
    frequency = next((scheme.chosen for scheme in result.validation.schemes.values() if selects), None)
    rows = []
    for predictor in candidates.predictors:
        for index, name in enumerate(predictor.term_names):
            term = fit.terms[name]
            label, unit = term.describe(candidates.variables), candidates.variables[term.input].unit
            label += (
                f" vs {predictor.reference}"
                if predictor.reference
                else f", per {unit}"
                if unit and not (term.op or term.log or term.per or predictor.knot_count)
                else ""
            )
            often = [percent(frequency[predictor.name]) if not index else ""] if frequency else []
            rows.append(
                (
                    label.replace("per years", "per year"),
                    *fitted.odds_ratio_cells(fit.univariable.get(name)),
                    *fitted.odds_ratio_cells(fit.coefficients.get(name)),
                    *often,
                )
            )
    samples = "bootstrap samples" if options.bootstrap else "training folds"
    notes = {
        "A dash: not in the model.": len(fit.coefficients) <= len(fit.terms),
        f"Selected: the share of {samples} whose model held it. Intervals and p-values ignore selection.": frequency,
        "A spline's terms (′) have no meaning one by one; read its effect from the nomogram.": any(
            each.knot_count for each in candidates.predictors
        ),
        "Penalised coefficients are shrunk on purpose and have no valid intervals.": fit.strength,
        "By Firth's method.": options.penalty == "firth",
    }
    header = (
        "",
        "Univariable OR (95% CI)",
        "p",
        "Multivariable OR (95% CI)",
        "p",
        *(["Selected"] if frequency else []),
    )
    return Table("Odds ratios", header, rows, " ".join(note for note, applies in notes.items() if applies))


def _rival_names(result: Development) -> list[str]:
    predictors = result.fit.procedure.candidates.predictors
    return [listed(predictors[index].label for index in rival) for rival in result.fit.procedure.plan.rivals]


def _rivals(result: Development) -> list[Block]:
    areas = result.fit.rival_aucs
    rows = [(name, three_decimals(area)) for name, area in zip(_rival_names(result), areas, strict=True)]
    return (
        [Table("Rival sets of predictors", ("With", "Apparent AUC"), rows, marked=areas.index(max(areas)))]
        if rows
        else []
    )


def threshold_method(options: DevelopOptions, threshold: float) -> str:
    if options.sensitivity:
        return (
            f"The threshold ({threshold_percent(threshold)}) is the highest risk that finds"
            f" {percent(options.sensitivity)} of the cancers."
        )
    return (
        f"The threshold ({threshold_percent(threshold)})"
        f" {'has the highest Youden index' if options.youden else 'was fixed beforehand'}."
    )


def _methods(result: Development) -> list[str]:
    options, fit, flow, size = result.options, result.fit, result.assessment.sample.flow, result.sample_size
    candidates, imputes = fit.procedure.candidates, bool(missing_counts(fit.procedure.candidates.values))
    splines = any(predictor.knot_count for predictor in candidates.predictors)
    described = [
        (
            f"{each.label} (restricted cubic spline, {each.knot_count} knots)"
            if each.knot_count
            else f"{each.label} (reference {each.reference})"
            if each.reference
            else each.label
        )
        for each in candidates.predictors
    ]
    missing = (
        f"Missing predictors were imputed {options.imputations} times by chained equations (predictive mean matching,"
        f" {DONORS} donors, up to {CYCLES} cycles) "
        + ("and the copies fitted together" if fit.strength else "and pooled by Rubin's rules")
        + f", with {RESAMPLE_IMPUTATIONS} imputations in each resample. The outcome informed imputations for fitting,"
        " never those for predicting."
        if imputes
        else "Only complete cases were analysed."
    )
    way = {"backward": "backward", "forward": "forward", "both": "bidirectional"}[options.direction]
    selection = {
        "none": "" if options.penalty == "lasso" or fit.rival_aucs else "All were kept.",
        "screen": (
            f"Those with a univariable Wald p below {options.alpha:g} entered a multivariable model, from which the"
            " least significant was removed until all were below it."
        ),
        "aic": f"They were selected by {way} stepwise regression on Akaike's information criterion.",
        "p": f"They were selected by {way} stepwise regression with likelihood-ratio tests at {options.alpha:g}.",
    }[options.select]
    rivals = (
        f"Models with {listed(_rival_names(result), last='or with')} were compared, and the one with the highest AUC"
        " kept."
        if fit.rival_aucs
        else ""
    )
    tuned = "as given" if options.strength else f"chosen by {INNER_FOLDS}-fold cross-validation of the deviance"
    estimation = {
        "none": "unpenalised logistic regression",
        "firth": "logistic regression with Firth's penalised likelihood",
    }.get(
        options.penalty,
        f"{options.penalty} logistic regression on standardised terms (λ = {significant(fit.strength or 0)}, {tuned})",
    )
    steps = {
        "the imputation": imputes,
        "the placing of knots": splines,
        "the selection": options.select != "none",
        "the choice among rivals": fit.rival_aucs,
        "the choice of λ": fit.strength and not options.strength,
        "the fit": True,
        "the choice of threshold": options.threshold_rule.kind != "fixed",
    }
    split = (
        f"A random {percent(options.split)} of the men, stratified by outcome, took no part in development and formed"
        " the validation set."
        if options.split
        else ""
    )
    centres = (
        f"The procedure was also repeated without each {result.centres.header} in turn, and judged on it."
        if result.centres
        else ""
    )
    paragraphs = [
        [
            (
                f"Of {flow.rows:,} rows, {flow.n:,} were analysed (excluded: {flow.losses}). The outcome was"
                f" {result.model.outcome_name} at biopsy."
            ),
            missing,
            split,
        ],
        [
            f"The candidate predictors were {listed(described, most=500)}.",
            selection,
            rivals,
            f"The model was fitted by {estimation}.",
            threshold_method(options, result.assessment.performance.at_threshold.threshold),
        ],
        [
            fitted.resampling_methods(result.validation, options, listed(step for step, done in steps.items() if done)),
            centres,
        ],
        [
            sections.EVALUATION_METHODS,
            (
                "The minimum sample size follows Riley et al. (doi:10.1002/sim.7992) with a Cox–Snell R² of"
                f" {significant(size.cox_snell_r2, 2)} ({size.basis})."
            ),
            f"The analysis used prebiopsy {__version__}.",
        ],
    ]
    return [" ".join(filter(None, sentences)) for sentences in paragraphs]
