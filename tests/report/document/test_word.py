"""Tables in the Word form of a report."""

import io

import docx
import pytest

from prebiopsy.report.document.blocks import Document, TableBlock
from prebiopsy.report.document.word import word_document


@pytest.mark.parametrize(("columns", "expected"), [(2, "1,564 (35.2%; 33.8–36.6)"), (5, "1,564\n(35.2%; 33.8–36.6)")])
def test_a_figure_breaks_before_its_interval_only_where_the_page_is_too_narrow(columns, expected):
    table = TableBlock("", ["", *["Spared"] * columns], [["10%", *["1,564 (35.2%; 33.8–36.6)"] * columns]])
    (written,) = docx.Document(io.BytesIO(word_document(Document("", "", [table]), {}))).tables
    assert written.cell(1, 1).text == expected
    assert sum(column.width.mm for column in written.columns) == pytest.approx(170, abs=0.2)
