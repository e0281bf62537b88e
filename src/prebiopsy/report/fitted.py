"""The parts that the reports of develop and update share."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from prebiopsy.errors import InputError
from prebiopsy.evaluation.performance import Performance
from prebiopsy.evaluation.thresholds import RATES
from prebiopsy.files import PathLike, replacing
from prebiopsy.fitting.inference import Coefficient
from prebiopsy.fitting.scoring import Resampled
from prebiopsy.model.format import Model
from prebiopsy.model.nomogram import NotDrawable, nomogram
from prebiopsy.report import plots, tables
from prebiopsy.report.document import Block, Figure, Paragraph, Table
from prebiopsy.report.drawing import picture
from prebiopsy.report.equation import equation_text
from prebiopsy.report.nomogram_figure import nomogram_figure
from prebiopsy.report.wording import (
    NONE,
    decimal,
    p_value,
    percent,
    significant,
    three_decimals,
    threshold_percent,
    with_interval,
)
from prebiopsy.studies.internal_validation import InternalValidation, ResamplingOptions
from prebiopsy.studies.predict import Risk

_MANY_FAILURES = 0.05
_MOST_AXES = 40


def nomogram_block(model: Model, marked: Risk | None) -> Figure:
    """Raises NotDrawable."""
    scales = nomogram(model, marked.values if marked else None)
    if len(scales.axes) > _MOST_AXES:
        raise NotDrawable(
            f"{model.title} has {len(scales.axes)} axes, and a nomogram of more than {_MOST_AXES} cannot be read."
        )
    caption = "Nomogram. Read each value's points from the top scale, add them up, and read the risk below the total."
    caption = " ".join(filter(None, [caption, scales.remark, "The dots are one man, with his points." * bool(marked)]))
    return Figure(
        "nomogram",
        caption,
        partial(nomogram_figure, scales, tables.EVENT_NAMES[model.outcome], model.threshold),
        wide=True,
    )


def save_nomogram(model: Model, marked: Risk | None, out: PathLike) -> None:
    suffix = Path(out).suffix.lower()
    if suffix not in (".svg", ".png"):
        raise InputError(f"{out}: a nomogram is written as .svg or .png.")
    drawn = picture(nomogram_block(model, marked))
    with replacing(out) as scratch:
        scratch.write_bytes(drawn.svg if suffix == ".svg" else drawn.png)


def the_model(model: Model, marked: Risk | None) -> list[Block]:
    try:
        drawn: Block = nomogram_block(model, marked)
    except NotDrawable as reason:
        drawn = Paragraph(str(reason), "muted")
    eligibility = "; ".join(rule.describe(model.variables) for rule in model.eligibility)
    return [
        drawn,
        Paragraph(equation_text(model), "code"),
        *([Paragraph(f"Only for men with {eligibility}.")] if eligibility else []),
    ]


def odds_ratio_cells(coefficient: Coefficient | None) -> tuple[str, str]:
    if coefficient is None:
        return NONE, ""
    ratio = coefficient.estimate.exp()
    digits = 3 if abs(coefficient.estimate.value) < 0.05 else 2
    return with_interval(
        ratio, lambda value: decimal(value, digits) if 0.095 < value < 1000 else significant(value, 2)
    ), p_value(coefficient.p)


def validation_table(columns: Sequence[tuple[str, Performance | Resampled]], threshold: str) -> Table:
    def cell(scheme: Performance | Resampled, name: str) -> str:
        show = percent if name in RATES else three_decimals if name in ("auc", "brier") else decimal
        if isinstance(scheme, Performance):
            return with_interval(
                scheme.at_threshold.rate(name) if name in RATES else getattr(scheme.measures, name), show
            )
        estimate = scheme.rates[name] if name in RATES else getattr(scheme.measures, name)
        spread = scheme.standard_deviations.get(name)
        return (
            with_interval(estimate, show)
            if spread is None or math.isnan(spread)
            else f"{show(estimate.value)} ± {percent(round(spread, 2)) if name in RATES else show(spread)}"
        )

    rows = [
        (label, *(cell(scheme, name) for _, scheme in columns))
        for name, label in (tables.MEASURE_LABELS | tables.RATE_LABELS).items()
    ]
    rows.append(
        (
            "Failed resamples",
            *(
                f"{scheme.failed:,} of {scheme.resamples:,}" if isinstance(scheme, Resampled) else ""
                for _, scheme in columns
            ),
        )
    )
    note = (
        f"Sensitivity to accuracy are for cancer, at {threshold}. Brackets hold 95% CIs; the optimism-corrected ones"
        " are the apparent intervals shifted by the optimism. ± is the SD between resamples (for cross-validated"
        " calibration, between repeats), which is no CI."
    )
    return Table("Performance with internal validation", ("", *(name for name, _ in columns)), rows, note)


def fixed_threshold(performance: Performance) -> str:
    return f"a threshold of {threshold_percent(performance.at_threshold.threshold)}"


def calibration_figure(apparent: Performance, validation: InternalValidation) -> Figure:
    curves = []
    if apparent.curve and validation.bootstrap and validation.bootstrap.corrected_curve is not None:
        curves.append(("Bias-corrected (bootstrap)", apparent.curve.predicted, validation.bootstrap.corrected_curve))
    if validation.held_out and (curve := validation.held_out.curve):
        curves.append(("Cross-validated", curve.predicted, curve.observed))
    caption = "Calibration. The apparent curve flatters the model; the others show what to expect in new men."
    return Figure("calibration", caption, partial(plots.calibration, apparent, curves, label="Apparent, 95% band"))


def instability_figure(validation: InternalValidation) -> list[Block]:
    if not validation.bootstrap or not (spread := validation.bootstrap.instability):
        return []
    caption = (
        "Instability: the middle 95% of each man's risks in the bootstrap models. A risk moved by"
        f" {decimal(100 * spread.mean_absolute_difference, 1)} points on average, and"
        f" {percent(spread.decisions_changed)} of decisions changed."
    )
    return [Figure("instability", caption, partial(plots.instability, spread.risk, spread.low, spread.high))]


def failure_warnings(validation: InternalValidation) -> list[str]:
    if not validation.schemes:
        return ["No internal validation was run, so every figure is optimistic."]
    failed = [
        scheme
        for name, scheme in validation.schemes.items()
        if scheme.failed > _MANY_FAILURES * scheme.resamples and name != "Out of bag"
    ]
    return [
        f"{scheme.failed:,} of {scheme.resamples:,} fits failed in the {scheme.method.split(',')[0]}, mostly through"
        " separation in a rare category. The figures rest on the others and may be optimistic; Firth's method or fewer"
        " terms avoid that."
        for scheme in failed
    ]


def resampling_methods(validation: InternalValidation, options: ResamplingOptions, steps: str) -> str:
    if not validation.schemes:
        return "There was no internal validation."
    schemes = "; ".join(
        f"{scheme.method} ({scheme.failed:,} fits failed and were left out)" if scheme.failed else scheme.method
        for scheme in validation.schemes.values()
    )
    folds = " Cross-validated AUC and rates are means over folds; calibration was pooled within each repeat." * bool(
        validation.cross_validation
    )
    return (
        f"Internal validation was by {schemes}, with seed {options.seed}. Each resample repeated {steps}, and kept rows"
        f" with the same patient identifier together.{folds}"
    )
