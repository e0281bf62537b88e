"""What a Python user is promised: visible keywords, docstrings, a current API page and a notebook that runs."""

import inspect
import runpy
from pathlib import Path

import nbclient
import nbformat
import pytest

import prebiopsy
from prebiopsy.studies.develop_options import DevelopOptions

ROOT = Path(__file__).parents[1]
API_PAGE = runpy.run_path(str(ROOT / "scripts/write_api_page.py"))
FUNCTIONS = {name: member for name, member in API_PAGE["public_names"]() if not inspect.isclass(member)}


def test_the_api_page_is_current():
    assert API_PAGE["PAGE"].read_text(encoding="utf-8") == API_PAGE["page"](), "Run scripts/write_api_page.py"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_describes_every_parameter(name):
    text = inspect.getdoc(FUNCTIONS[name])
    section = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    headings = (line.partition(" : ")[0] for line in section.splitlines() if not line.startswith(" "))
    described = {word.lstrip("*") for heading in headings for word in heading.split(", ")}
    assert described >= set(inspect.signature(FUNCTIONS[name]).parameters)
    assert ">>> " in text


def test_every_option_is_a_keyword_in_the_signature():
    assert set(inspect.signature(prebiopsy.develop).parameters) == set(DevelopOptions.model_fields)


def test_the_notebook_goes_from_a_frame_to_a_validated_nomogram(tmp_path):
    notebook = nbformat.read(ROOT / "docs/nomogram.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    _, development, coefficients, validation, _ = (
        cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"
    )
    assert "Nomogram" in development["text/html"] and "image/svg" in development["text/html"]
    assert "log2(psa)" in coefficients["text/html"]
    assert "calibration_slope" in validation["text/html"] and "pooled_mri" in validation["text/html"]
    assert prebiopsy.load_model(tmp_path / "nomogram/model.json").performance[0].men > 350
