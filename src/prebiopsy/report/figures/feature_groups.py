"""The bar chart of the groups of correlated features that contribute most to a penalised model."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure as Drawing

from prebiopsy.fitting.features.groups import LEAST_CORRELATION, FeatureGroup
from prebiopsy.report.document.blocks import Block, Figure
from prebiopsy.report.figures.drawing import ACCENT, EVENT, MUTED, shortened
from prebiopsy.report.figures.stability import labelled_rows
from prebiopsy.wording import counted, percent

_MOST_GROUPS = 15


def groups_figure(groups: Sequence[FeatureGroup]) -> list[Block]:
    if not groups:
        return []
    shown = [group for group in groups[:_MOST_GROUPS] if group.share > 0]
    caption = (
        f"What carries the features' score. The features form {counted(len(groups), 'group')}, each named for its"
        f" strongest member, with which the others have a Spearman correlation of at least {LEAST_CORRELATION:g} in"
        f" either direction. Those shown carry {percent(min(1, sum(group.share for group in shown)))} of the score's"
        " variance. Members of a group can stand in for one another, so no single one is a finding."
    )
    return [Figure("feature-groups", caption, partial(_groups_plot, shown), wide=True, main=True)]


def _groups_plot(groups: Sequence[FeatureGroup]) -> Drawing:
    drawing, axes = labelled_rows([shortened(group.features[0], 66) for group in groups])
    for rises, colour, label in ((True, EVENT, "High values raise the risk"), (False, ACCENT, "Low values raise it")):
        if places := [place for place, group in enumerate(groups) if group.rises_with_risk == rises]:
            bars = axes.barh(places, [100 * groups[place].share for place in places], 0.7, color=colour, label=label)
            sizes = [counted(len(groups[place].features), "feature") for place in places]
            axes.bar_label(bars, sizes, padding=3, fontsize=6.5, color=MUTED)
    axes.set(xlim=(0, 128 * groups[0].share), xlabel="Share of the score's variance (%)")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    return drawing
