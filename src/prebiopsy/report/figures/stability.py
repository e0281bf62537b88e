"""The selection stability plot."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Drawing

from prebiopsy.report.figures.drawing import ACCENT, EVENT, LINE, MUTED, PAGE_INCHES, shortened

_ROW_INCHES, _LETTER_INCHES = 0.19, 0.058


@dataclass(frozen=True)
class Stability:
    label: str
    selected: float  # share of the selection trials
    in_outer_models: float | None  # share of the outer folds
    in_pool: bool


def labelled_rows(labels: Sequence[str]) -> tuple[Drawing, Axes]:
    """Make axes for horizontal bars, with room for the long names of features."""
    rows = _ROW_INCHES * len(labels)
    height = rows + 0.8
    drawing = Drawing(figsize=(PAGE_INCHES, height))
    left = (0.25 + _LETTER_INCHES * max(map(len, labels), default=0)) / PAGE_INCHES
    axes = drawing.add_axes((left, 0.45 / height, 0.97 - left, rows / height))
    axes.set_yticks(range(len(labels)), labels, fontsize=7)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, pad=6)
    return drawing, axes


def stability_plot(features: Sequence[Stability], pool_share: float) -> Drawing:
    drawing, axes = labelled_rows([shortened(each.label, 66) for each in features])
    places = range(len(features))
    for in_pool, colour, name in ((True, ACCENT, "Selected, and in the pool"), (False, LINE, "Selected")):
        if shown := [place for place in places if features[place].in_pool == in_pool]:
            axes.barh(shown, [100 * features[place].selected for place in shown], 0.7, color=colour, label=name)
    if outer := [
        (100 * each.in_outer_models, place) for place, each in enumerate(features) if each.in_outer_models is not None
    ]:
        style = {"color": EVENT, "markeredgecolor": "white", "markeredgewidth": 0.5, "markersize": 5}
        axes.plot(*zip(*outer, strict=True), "o", clip_on=False, zorder=4, label="In an outer fold's model")[0].set(
            **style
        )
    axes.axvline(100 * pool_share, color=MUTED, linewidth=0.7, linestyle=":")
    axes.set(xlim=(0, 100), xlabel="Share of trials or folds (%)")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
    return drawing
