"""A report as a Word document with editable tables."""

import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from html import escape

import docx
import numpy as np
from docx.document import Document as WordFile
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.image import Image
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from prebiopsy._version import __version__
from prebiopsy.report.document.blocks import (
    INDENT,
    Bullets,
    Callout,
    Document,
    Figure,
    Folded,
    Heading,
    Paragraph,
    Picture,
    TableBlock,
)

_TEXT_INCHES, _TWIPS_PER_INCH = 6.69, 1440  # A4 less its margins
_TALLEST_PICTURE_INCHES = 9.0  # leaves room for its caption
# The tables' letters, generously, as a wider font stands in where Arial is absent.
_CELL_POINTS, _LETTER_TWIPS, _NARROW_TWIPS, _NARROW_LETTERS = 8, 114, 68, " .,:;()/-fijlrt"
_MARGINS_TWIPS, _LEAST_TEXT_TWIPS, _LONGEST_WORD_TWIPS = 175, 1600, 2200
_PLAIN_TO_BOLD = 0.88
_SHORT_FIGURE = 14  # letters
_HANGING_XML = '<w:ind w:left="160" w:hanging="160"/>'  # a wrapped line starts below the text of the first
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def word_document(document: Document, pictures: Mapping[str, Picture]) -> bytes:
    word = _blank_file(document.title)

    def paragraph(text: str, style: str | None = None) -> WordParagraph:
        added = word.add_paragraph(_NOT_XML.sub(" ", text))
        added._p.style = style and style.replace(" ", "")  # by its id, since a search by name reads every style
        return added

    paragraph(document.title, "Title")
    paragraph(document.subtitle, "Note")
    for block, caption in zip(document.blocks, document.captions(), strict=True):
        match block:
            case Heading():
                paragraph(block.text, f"Heading {block.level - 1}")
            case Paragraph():
                paragraph(block.text, {"plain": None, "muted": "Note", "code": "Equation"}[block.style])
            case Bullets():
                for item in block.items:
                    paragraph(item, "List Bullet")
            case Callout():
                paragraph(block.title, "Heading 2")
                for text in block.sentences:
                    paragraph(text)
            case TableBlock():
                if caption:
                    paragraph(caption, "Caption").paragraph_format.keep_with_next = True
                paragraph(block.footnote, "Note")._p.addprevious(parse_xml(_table_xml(block)))
            case Folded():
                paragraph(f"{block.title}: see report.html.", "Note")
            case Figure():
                holder, picture = paragraph(""), pictures[block.name]
                holder.alignment, holder.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
                holder.paragraph_format.space_before = Pt(12)
                holder.add_run().add_picture(io.BytesIO(picture.png), Inches(_fitting_width_inches(picture)))
                paragraph(caption, "Note")
    paragraph(f"Made with prebiopsy {__version__}, a research tool and not a medical device.", "Note")
    content = io.BytesIO()
    word.save(content)
    return _strip_timestamps(content)


def _fitting_width_inches(picture: Picture) -> float:
    pixels = Image.from_blob(picture.png)
    return min(picture.width_inches, _TEXT_INCHES, _TALLEST_PICTURE_INCHES * pixels.px_width / pixels.px_height)


def _strip_timestamps(archive: io.BytesIO) -> bytes:
    """Strip the timestamps from a zip archive, so that a repeated run gives the same file and the same hash."""
    content = io.BytesIO()
    with zipfile.ZipFile(archive) as dated, zipfile.ZipFile(content, "w") as undated:
        for name in dated.namelist():
            compression = zipfile.ZIP_STORED if name.endswith(".png") else zipfile.ZIP_DEFLATED
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), compression)
    return content.getvalue()


def _blank_file(title: str) -> WordFile:
    word = docx.Document()
    word.core_properties.title = _NOT_XML.sub(" ", title)[:255]
    word.core_properties.author = word.core_properties.comments = ""
    page = word.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(20)
    normal = word.styles["Normal"]
    normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Arial", Pt(10), Pt(6)
    for name, font, size in (("Note", "Arial", 8.5), ("Equation", "Courier New", 9), ("Cell", "Arial", _CELL_POINTS)):
        style = word.styles.add_style(name, normal.type)
        style.base_style, style.font.name, style.font.size = normal, font, Pt(size)
    word.styles["Note"].font.color.rgb = RGBColor(0x56, 0x65, 0x73)
    word.styles["Note"].paragraph_format.space_before = Pt(3)
    word.styles["Equation"].paragraph_format.keep_together = True
    word.styles["Caption"].paragraph_format.space_before = Pt(12)
    cell = word.styles["Cell"].paragraph_format
    cell.space_before, cell.space_after, cell.line_spacing = Pt(1.5), Pt(1.5), 1
    word.styles["Title"].font.size = Pt(20)
    return word


def _width_twips(text: str) -> int:
    """Estimate the width of a cell that holds this text on one line, in bold."""
    narrow = sum(letter in _NARROW_LETTERS for letter in text)
    return _LETTER_TWIPS * (len(text) - narrow) + _NARROW_TWIPS * narrow + _MARGINS_TWIPS


def _split_at_interval(figure: str) -> list[str]:
    """Split a long figure before its interval, the only place where it may break."""
    return re.split(r" (?=\()", figure, maxsplit=1) if len(figure) > _SHORT_FIGURE else [figure]


def _wanted_widths(heading: str, cells: Sequence[str], *, are_figures: bool) -> tuple[int, int, int]:
    """Estimate three widths of a column: the least, one that keeps figures whole, and one that keeps all text whole."""
    pieces = [piece for cell in cells for piece in (_split_at_interval(cell) if are_figures else cell.split())]
    least = min(max(map(_width_twips, ["00", *re.split("[ \n]", heading), *pieces])), _LONGEST_WORD_TWIPS)
    whole = max([least, *(_width_twips(cell[:70]) for cell in cells)])
    if are_figures:
        return least, whole, whole
    least = max(least, min(whole, _LEAST_TEXT_TWIPS))
    return least, least, whole


def _table_xml(table: TableBlock) -> str:
    """Write a table as XML, since python-docx takes quadratic time to fill cells one by one."""
    columns = enumerate(zip(table.tied_header, *table.rows, strict=True))
    wanted = np.array(
        [_wanted_widths(heading, cells, are_figures=table.holds_figures(index)) for index, (heading, *cells) in columns]
    )
    # The page is shared out step by step. Where even the first step is too wide, the type gets smaller.
    page = _TEXT_INCHES * _TWIPS_PER_INCH
    given = np.array([np.interp(page, wanted.sum(axis=0), steps) for steps in wanted])
    scale, is_broken = page / given.sum(), given < _PLAIN_TO_BOLD * wanted[:, 1]
    widths = (scale * given).round().astype(int).tolist()
    size = f'<w:sz w:val="{max(12, int(2 * _CELL_POINTS * scale))}"/>' if scale < 0.999 else ""

    def run_xml(text: str, *, broken: bool, bold: bool) -> str:
        lines = (escape(_NOT_XML.sub(" ", line)) for line in (_split_at_interval(text) if broken else text.split("\n")))
        content = "<w:br/>".join(f'<w:t xml:space="preserve">{line}</w:t>' for line in lines)
        return f"<w:r><w:rPr>{'<w:b/>' if bold else ''}{size}</w:rPr>{content}</w:r>"

    def rule(side: str, eighths: int) -> str:
        return f'<w:{side} w:val="single" w:sz="{eighths}" w:color="1C2733"/>'

    def row_xml(cells: list[str], *, header: bool, bold: bool) -> str:
        parts = [
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>'
            + (f'<w:tcBorders>{rule("bottom", 6)}</w:tcBorders><w:vAlign w:val="bottom"/>' if header else "")
            + '</w:tcPr><w:p><w:pPr><w:pStyle w:val="Cell"/>'
            + ("<w:keepNext/>" if header or len(table.rows) <= 25 else "")
            + (_HANGING_XML if text.startswith(INDENT) else "")
            + ('<w:jc w:val="right"/>' if table.holds_figures(index) else "")
            + f"</w:pPr>{run_xml(text, broken=is_broken[index] and not header, bold=bold)}</w:p></w:tc>"
            for index, (text, width) in enumerate(zip(cells, widths, strict=True))
        ]
        return f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' if header else ''}</w:trPr>{''.join(parts)}</w:tr>"

    rows = [row_xml(list(row), header=False, bold=index == table.marked) for index, row in enumerate(table.rows)]
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    margins = '<w:tblCellMar><w:left w:w="50" w:type="dxa"/><w:right w:w="50" w:type="dxa"/></w:tblCellMar>'
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f"<w:tblBorders>{rule('top', 8)}{rule('bottom', 8)}</w:tblBorders>"
        f'<w:tblLayout w:type="fixed"/>{margins}</w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{row_xml(table.tied_header, header=True, bold=True)}{''.join(rows)}</w:tbl>"
    )
