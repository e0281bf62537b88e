"""HTML pages from templates. Everything is escaped, and a page loads nothing from anywhere."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING

from prebiopsy._version import __version__
from prebiopsy.report.document.blocks import (
    INDENT,
    LONG_WORD,
    Block,
    Document,
    Figure,
    Folded,
    Heading,
    Picture,
    TableBlock,
)

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def environment(package: str = "prebiopsy.report.document") -> "Environment":
    """Load a package's templates, and the shared ones that they extend."""
    from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

    loader = ChoiceLoader([PackageLoader(package), PackageLoader("prebiopsy.report.document")])
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.globals["version"] = __version__
    jinja.filters["breakable"] = _add_break_points
    return jinja


def _add_break_points(text: str) -> str:
    """Allow line breaks after the underscores of a long word, such as a feature's name."""
    from markupsafe import Markup

    words = (Markup("_<wbr>").join(word.split("_")) if len(word) > LONG_WORD else word for word in text.split(" "))
    return Markup(" ").join(words)


def render(template: str, **context: object) -> str:
    """Fill a file of `templates`. Pages extend base.html, which needs a `title`."""
    return environment().get_template(template).render(**context)


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def report_page(document: Document, pictures: Mapping[str, Picture]) -> str:
    blocks = _template_context(document.blocks, document.captions(), pictures)
    return render("report.html", title=document.title, subtitle=document.subtitle, **blocks)


def fragment(blocks: Sequence[Block], pictures: Mapping[str, Picture]) -> str:
    """Render blocks for a notebook, with styles that touch nothing else there."""
    return render("notebook.html", **_template_context(blocks, _plain_captions(blocks), pictures))


def _plain_captions(blocks: Sequence[Block]) -> list[str]:
    return [block.caption if isinstance(block, TableBlock | Figure) else "" for block in blocks]


def _group_by_kind(blocks: Sequence[Block], captions: list[str]) -> list[tuple[str, list[tuple[Block, str]]]]:
    """Group consecutive blocks of one kind, so that figures can share a row."""
    captioned = zip(blocks, captions, strict=True)
    return [(kind, list(group)) for kind, group in groupby(captioned, key=lambda pair: type(pair[0]).__name__)]


def _template_context(
    blocks: Sequence[Block], captions: list[str], pictures: Mapping[str, Picture]
) -> dict[str, object]:
    """Build the context of blocks.html."""

    def unfolded(block: Folded) -> list[tuple[str, list[tuple[Block, str]]]]:
        return _group_by_kind(block.blocks, _plain_captions(block.blocks))

    return {
        "groups": _group_by_kind(blocks, captions),
        "unfolded": unfolded,
        "indent": INDENT,
        "sections": [block for block in blocks if isinstance(block, Heading) and block.level == 2],
        "images": {name: data_uri(picture.svg, "image/svg+xml") for name, picture in pictures.items()},
    }
