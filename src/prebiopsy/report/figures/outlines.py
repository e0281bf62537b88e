"""The figure of one man's images, with the outlines that were measured."""

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from prebiopsy.errors import InputError
from prebiopsy.files.reading import PathLike
from prebiopsy.files.staging import write_file
from prebiopsy.report.document.blocks import Figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

    from prebiopsy.radiomics.recipes.lesion_files import Picture

_PANEL_INCHES = 3


def outlines_block(pictures: Sequence["Picture"]) -> Figure:
    caption = "The outlines that were measured. Check that they lie on the lesion in every sequence."
    return Figure("outlines", caption, partial(_draw_outlines, pictures), wide=True, main=True)


def save_outlines(pictures: Sequence["Picture"], out: PathLike) -> None:
    from prebiopsy.report.figures.drawing import picture

    if not pictures:
        raise InputError("no images were measured, so there are no outlines to draw.", place=str(out))
    if Path(out).suffix.lower() != ".png":
        raise InputError("the outlines are written as .png.", place=str(out))
    write_file(out, picture(outlines_block(pictures)).png)


def _draw_outlines(pictures: Sequence["Picture"]) -> "Drawing":
    from matplotlib.figure import Figure as Drawing
    from matplotlib.lines import Line2D
    from PIL import Image

    from prebiopsy.imaging.overlay import COLOURS, NAMES

    drawing = Drawing(figsize=(_PANEL_INCHES * max(len(pictures), 1.5), _PANEL_INCHES + 0.6), layout="constrained")
    for axes, shown in zip(drawing.subplots(1, len(pictures), squeeze=False)[0], pictures, strict=True):
        axes.imshow(Image.open(io.BytesIO(shown.jpeg)))
        axes.set_title(f"{shown.image.upper()}, {shown.caption}")
        axes.set_axis_off()
    roles = [role for role in NAMES if any(role in shown.roles for shown in pictures)]
    keys = [Line2D([], [], color="#{:02x}{:02x}{:02x}".format(*COLOURS[role]), linewidth=3) for role in roles]
    drawing.legend(keys, [NAMES[role] for role in roles], loc="outside lower center", ncols=len(roles), frameon=False)
    return drawing
