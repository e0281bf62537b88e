"""The look that all figures share, and turning them into SVG and PNG."""

import io
import logging
import os
import warnings
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Drawing
from matplotlib.font_manager import fontManager
from PIL import Image

from prebiopsy.progress import Progress
from prebiopsy.report.document.blocks import Figure, Picture

INK, MUTED, LINE, WASH = "#1c2733", "#6b7885", "#d5dce2", "#f3f6f8"
ACCENT, EVENT = "#14608a", "#c8501e"
# Distinct under the common forms of colour blindness; dashes keep them apart in grey.
COLOURS = ("#d98e04", "#00866b", "#b5568f", "#4aa3d8", EVENT, "#6a5acd", "#7a7a20", "#444444")
DASHES: tuple[Any, ...] = ((0, (4, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.2, 1.2, 1.2)), (0, (2.5, 1.2)), "-")
COLUMN_INCHES, PAGE_INCHES, PNG_DPI = 3.5, 7.2, 300

# DejaVu Sans has no Chinese, Japanese or Korean; these come with Linux, Windows and macOS.
_EAST_ASIAN_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Hiragino Sans GB", "Apple SD Gothic Neo")
_INSTALLED_FONTS = {font.name for font in fontManager.ttflist}

# Such a font may lack a weight. The nearest will do, and matplotlib would say so on the user's terminal.
logging.getLogger("matplotlib.font_manager").addFilter(
    lambda record: not any(f"for {name}, now using" in record.getMessage() for name in _EAST_ASIAN_FONTS)
)

_STYLE: dict[Any, Any] = {
    "font.family": ["sans-serif", *(name for name in _EAST_ASIAN_FONTS if name in _INSTALLED_FONTS)],
    "font.size": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # spares measuring every tick label to place a title that is not there
    "text.parse_math": False,  # users' text stays text
    "text.hinting": "no_hinting",  # which only costs time at print resolution
    "svg.fonttype": "none",  # editable, and small
    "svg.hashsalt": "prebiopsy",
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}


def panel(x_label: str, y_label: str, *, height_inches: float = 3.3) -> tuple[Drawing, Axes]:
    """Make axes one column wide. Margins are fixed, as automatic layout would draw everything twice."""
    drawing = Drawing(figsize=(COLUMN_INCHES, height_inches))
    bottom = 0.45 / height_inches
    axes = drawing.add_axes((0.165, bottom, 0.79, 0.975 - bottom))
    axes.set_xlabel(x_label)
    axes.set_ylabel(y_label)
    axes.xaxis.set_label_coords(0.5, -0.27 / (height_inches * (0.975 - bottom)))
    axes.yaxis.set_label_coords(-0.145, 0.5)
    return drawing, axes


def canvas(width_inches: float, height_inches: float) -> tuple[Drawing, Axes]:
    """Make a blank page measured in inches from its top left corner."""
    drawing = Drawing(figsize=(width_inches, height_inches))
    axes = drawing.add_axes((0, 0, 1, 1), xlim=(0, width_inches), ylim=(height_inches, 0))
    axes.set_axis_off()
    return drawing, axes


def rival_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)], "linewidth": 1.1}


def shortened(text: str, most: int) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= most else text[: most - 1] + "…"


def distinctly_shortened(texts: Sequence[str], most: int) -> list[str]:
    """Shorten labels and keep them distinct.

    Where cutting the end would make two alike, what they share is cut instead.
    """
    labels = [shortened(text, most) for text in texts]
    for label in set(labels):
        alike = [index for index, each in enumerate(labels) if each == label]
        if len({texts[index] for index in alike}) > 1:
            shared = os.path.commonprefix([texts[index] for index in alike])  # noqa: RUF071 - text, not paths
            last_word = shared.rfind(" ") + 1
            cut = last_word if len(shared) - last_word < most // 3 else len(shared) - most // 6
            endings = distinctly_shortened([texts[index][cut:] for index in alike], most - most // 3) if cut else []
            for index, ending in zip(alike, endings, strict=False):
                labels[index] = shortened(shared, most // 3) + ending
    return labels


def picture(figure: Figure) -> Picture:
    return _encode(*_render(figure))


def pictures(figures: Sequence[Figure], progress: Progress) -> dict[str, Picture]:
    """Render figures as SVG and PNG.

    Compressing a PNG releases the GIL, so it goes on while the next figure is drawn.
    """
    encoding: dict[str, Future[Picture]] = {}
    with ThreadPoolExecutor(1) as encoder:
        for figure in figures:
            progress("Figures", len(encoding), len(figures))
            encoding[figure.name] = encoder.submit(_encode, *_render(figure))
    return {name: future.result() for name, future in encoding.items()}


def _render(figure: Figure) -> tuple[bytes, Image.Image, float]:
    """Draw a figure. Returns its SVG, its pixels and its width in inches."""
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE | {"backend": "agg"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the SVG uses the reader's fonts
        drawing, svg = figure.draw(), io.BytesIO()
        drawing.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
        drawing.set_dpi(PNG_DPI)
        raster = FigureCanvasAgg(drawing)
        raster.draw()  # type: ignore[no-untyped-call]
        pixels = Image.frombuffer("RGBA", raster.get_width_height(), raster.buffer_rgba())  # type: ignore[no-untyped-call]
    return svg.getvalue(), pixels, drawing.get_figwidth()


def _encode(svg: bytes, pixels: Image.Image, width_inches: float) -> Picture:
    png = io.BytesIO()
    pixels.convert("RGB").save(png, "PNG", dpi=(PNG_DPI, PNG_DPI), compress_level=2)
    return Picture(svg, png.getvalue(), width_inches)
