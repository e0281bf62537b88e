"""Performance pooled across centres, as a table, a sentence and a line of the Methods."""

import math
from collections.abc import Sequence

from prebiopsy.evaluation.assessment import Subgroup
from prebiopsy.evaluation.centres import level_of_risks
from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.evaluation.measures import MEASURES, group_measures
from prebiopsy.evaluation.pooling import AcrossCentres, PooledEstimate
from prebiopsy.report.document.blocks import TableBlock
from prebiopsy.report.sections.estimates import interval, with_interval
from prebiopsy.wording import decimal, listed

_ENOUGH_CENTRES = 5


def _in_sentence(label: str) -> str:
    """Lower a label's first letter, unless it begins an abbreviation."""
    return label if label[:2].isupper() else label[0].lower() + label[1:]


_POOLED = [f"{_in_sentence(each.label)} ({each.scale.value} scale)" for each in group_measures()]
POOLING_METHODS = (
    f"The {listed(_POOLED)} were pooled across centres by restricted maximum likelihood, with Hartung–Knapp confidence"
    " intervals and 95% prediction intervals from t with two degrees of freedom fewer than there were centres."
)


def _prediction_interval(estimate: PooledEstimate) -> str:
    return interval(Estimate(estimate.value, low=estimate.prediction_low, high=estimate.prediction_high))


def across_centres_table(across: AcrossCentres) -> TableBlock:
    rows, notes = [], ["The prediction interval says what to expect at a new centre, and needs three centres."]
    measures_without: dict[str, list[str]] = {}
    for name, estimate in across.items():
        label = MEASURES[name].label
        rows.append((label, with_interval(estimate), _prediction_interval(estimate), str(estimate.centres)))
        if estimate.left_out:
            measures_without.setdefault(listed(estimate.left_out), []).append(_in_sentence(label))
    notes += [f"{centres} could not be pooled for {listed(labels)}." for centres, labels in measures_without.items()]
    header = ("", "Mean (95% CI)", "95% prediction interval", "Centres")
    return TableBlock("Pooled across centres by random effects", header, rows, " ".join(notes))


def heterogeneity(
    groups: Sequence[Subgroup], across: AcrossCentres | None, opening: str, *, quoting: bool = False
) -> list[str]:
    """Say in which groups the risks were off, and what a new centre should expect.

    A group named "yes" or "4" needs `quoting`.
    """
    if len(groups) < 2:
        return []
    levels = {f"“{group.name}”" if quoting else group.name: level_of_risks(group, len(groups)) for group in groups}
    off = [
        f"{level} in {listed(names, most=6)}"
        for level in ("too low", "too high")
        if (names := [name for name in levels if levels[name] == level])
    ]
    sentences = [f"{opening}, risks were {', and '.join(off) or 'nowhere clearly too low or too high'}."]
    if across and not math.isnan(across.auc.prediction_low + across.observed_to_expected.prediction_low):
        area, ratio = across.auc, across.observed_to_expected
        sentences.append(
            f"A new centre should expect an AUC of {_prediction_interval(area)} and observed/expected of"
            f" {_prediction_interval(ratio)} (95% prediction intervals, around means of {decimal(area.value)} and"
            f" {decimal(ratio.value)})."
        )
        # From a few centres the intervals are boundless, or narrow because those happen to agree.
        if (pooled := min(area.centres, ratio.centres)) < _ENOUGH_CENTRES:
            sentences.append(f"With only {pooled} centres, those ranges are themselves unreliable.")
    return sentences
