"""What redrawn outlines did to a model's features and to its risks."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure as Drawing

from prebiopsy.development.redrawn_risks import RedrawnRisks
from prebiopsy.development.robustness import Robustness
from prebiopsy.radiomics.batch.agreement import GOOD_ICC
from prebiopsy.radiomics.batch.readings import Redrawing
from prebiopsy.report.document.blocks import Block, Figure, Heading, Paragraph, TableBlock
from prebiopsy.report.figures.drawing import ACCENT, EVENT, MUTED, panel
from prebiopsy.studies.develop import Development
from prebiopsy.wording import counted, decimal, percent, threshold_percent

SECTION = "Redrawn outlines"
_NAMES: dict[Redrawing, str] = {"second_reader": "Second reader", "perturbations": "Perturbations"}
_WHEN: dict[Redrawing, str] = {
    "second_reader": "When a second reader draws the outline",
    "perturbations": "When its outline is perturbed",
}


def findings(result: Development) -> Iterator[str]:
    """Yield the opening's sentences on the ICC filter and on how far risks move."""
    if (robustness := result.robustness) and robustness.min_icc:
        yield f"{_floor(robustness)}."
    for redrawing, risks in result.redrawn_risks.items():
        yield (
            f"{_WHEN[redrawing]}, a lesion's risk moves by a median of {_points(risks.median_change)} percentage"
            f" points, and crosses the threshold {percent(risks.share_crossing)} of the time."
        )


def section(result: Development) -> list[Block]:
    if not (robustness := result.robustness):
        return []
    blocks: list[Block] = [Heading(SECTION), _icc_table(robustness, result)]
    if not (moved := result.redrawn_risks):
        return [*blocks, Paragraph("The model uses none of these features, so no redrawing moves its risks.")]
    blocks.append(_risk_table(result))
    for redrawing, risks in moved.items():
        caption = (
            f"{_NAMES[redrawing]}: each lesion's risk under its other outlines, against its risk as drawn. Orange"
            " points cross the threshold, which is dotted."
        )
        blocks.append(Figure(f"redrawn-{redrawing.replace('_', '-')}", caption, partial(_risk_plot, risks)))
    return blocks


def methods(result: Development) -> Iterator[str]:
    if not (robustness := result.robustness):
        return
    sentences = [robustness.readings.account(redrawing) for redrawing in robustness.agreements]
    sentences.append(
        "Each feature's agreement between a lesion's outlines, the original among them, was its ICC(2,1) (two-way"
        " random effects, absolute agreement, single reader), with a 95% interval from the F distribution."
    )
    if robustness.min_icc:
        both = ", under both kinds of redrawing" if len(robustness.agreements) > 1 else ""
        sentences.append(f"{_floor(robustness)}{both}. That choice used no outcome, and was made before resampling.")
        if result.options.compare:
            sentences.append("It was not applied to methods or models that were named for comparison.")
    else:
        sentences.append("No feature was left out for its ICC.")
    if result.redrawn_risks:
        sentences.append("The final model was applied to each redrawn outline, with its other inputs unchanged.")
    yield " ".join(sentences)


def _floor(robustness: Robustness) -> str:
    return (
        f"Of {counted(len(robustness.readings.features), 'feature')} measured under redrawn outlines, only the"
        f" {len(robustness.robust):,} with an ICC of at least {robustness.min_icc:g} could enter the model"
    )


def _points(change: float) -> str:
    return decimal(100 * change, 1)


def _icc_table(robustness: Robustness, result: Development) -> TableBlock:
    floor, features = robustness.min_icc or GOOD_ICC, robustness.readings.features
    in_model = np.array([name in result.model.variables for name in features])
    groups = {"Measured": np.ones(len(features), bool), "In the model": in_model}
    rows = []
    for redrawing, found in robustness.agreements.items():
        for label, members in groups.items():
            if len(icc := found.icc[members & ~np.isnan(found.icc)]):
                counts = (f"{count:,}" for count in (found.lesions, len(icc), np.count_nonzero(icc >= floor)))
                rows.append((_NAMES[redrawing], label, *counts, decimal(np.median(icc)), decimal(icc.min())))
    return TableBlock(
        "How well the features survive a redrawn outline",
        ("Redrawn by", "Features", "Lesions", "Number", f"ICC ≥ {floor:g}", "Median ICC", "Lowest ICC"),
        rows,
        "A feature that never varies has no ICC and is not counted. results.json has every ICC with its interval.",
        text_columns=2,
    )


def _risk_table(result: Development) -> TableBlock:
    rows = [
        (
            _NAMES[redrawing],
            _points(risks.median_change),
            _points(risks.change_95th_centile),
            percent(risks.share_crossing, 1),
            f"{risks.lesions_crossing:,} of {len(risks.risk):,}",
        )
        for redrawing, risks in result.redrawn_risks.items()
    ]
    threshold = threshold_percent(next(iter(result.redrawn_risks.values())).threshold)
    return TableBlock(
        "How far a lesion's risk moves when it is redrawn",
        ("Redrawn by", "Median change", "95th centile", f"Outlines that cross {threshold}", "Lesions that ever do"),
        rows,
        "Changes are in percentage points, in either direction. They are the final model's, on its training lesions."
        " Only the features that were measured again change.",
    )


def _risk_plot(risks: RedrawnRisks) -> Drawing:
    drawing, axes = panel("Risk as drawn (%)", "Risk when redrawn (%)")
    drawn = np.broadcast_to(risks.risk[:, None], risks.redrawn.shape)
    axes.plot([0, 100], [0, 100], color=MUTED, linewidth=0.6)
    for line in (axes.axhline, axes.axvline):
        line(100 * risks.threshold, color=MUTED, linewidth=0.6, linestyle=":")
    for points, colour in ((~risks.crosses, ACCENT), (risks.crosses, EVENT)):
        x, y = 100 * drawn[points], 100 * risks.redrawn[points]
        axes.scatter(x, y, s=8, color=colour, alpha=0.6, linewidths=0, rasterized=True)
    axes.set(xlim=(-2, 102), ylim=(-2, 102))
    return drawing
