import csv
import json
from pathlib import Path

import pytest

import prebiopsy
from prebiopsy.clinical.variables import VARIABLES
from prebiopsy.model.loading import CATALOGUE

CASES = Path(__file__).parents[1] / "reference/worked_cases.csv"  # their sources are in worked_cases.md


def worked_cases(model):
    with CASES.open() as file:
        return [row for row in csv.DictReader(file) if row["model"] == model]


@pytest.mark.parametrize("case", range(8))
@pytest.mark.parametrize("model", CATALOGUE)
def test_worked_case(run, model, case):
    row = worked_cases(model)[case]
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in row.items() if name in VARIABLES and value]
    done = run("predict", "--model", model, "--json", *flags)
    expected = {name: float(value) for name, value in row.items() if name.startswith("risk_") and value}
    answer = json.loads(done.out)[model]
    assert (done.status, answer["status"]) == (0, "ok")
    assert {name: answer[name] for name in expected} == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("model", CATALOGUE)
def test_worked_cases_as_a_spreadsheet(model):
    table = prebiopsy.score(CASES, model).table.query("model == @model")
    key = prebiopsy.models(model).risk_key
    assert table[f"{model}.{key}"].tolist() == pytest.approx(table[key].astype(float).tolist(), abs=1e-7)


def test_every_sub_model_is_the_published_row(shared):
    def rows(name):
        with (shared / "reference" / name).open() as file:
            return list(csv.reader(file))[1:]

    def numbers(cells):
        return tuple(float(cell) if cell else None for cell in cells)

    extended = prebiopsy.models("pbcg_extended_2022").equation
    assert list(extended.outcome) == list(map(numbers, rows("pbcg-extended-coefficients.csv")))
    for model in ("pbcg_2018", "pcptrc_2", "pcptrc_2_free_psa"):
        equation = prebiopsy.models(model).equation
        published = [row for row in rows("pbcg-pcptrc2-coefficients.csv") if model.startswith(row[0])]
        assert list(equation.outcome) == [numbers(row[2:]) for row in published if row[1] == "high_grade"]
        assert list(equation.low_grade) == [numbers(row[2:]) for row in published if row[1] == "low_grade"]


@pytest.mark.parametrize(
    ("name", "printed"),
    [("warsaw_2025", [1.06, 4.40, 1.50, 0.95, 6.33, 4.77]), ("wu_2021", [1.082, 1.196, 0.695, 0.956])],
)
def test_coefficients_give_the_odds_ratios_of_table_2(name, printed):
    from math import exp

    digits = 2 if name == "warsaw_2025" else 3
    assert [round(exp(term.coefficient), digits) for term in prebiopsy.models(name).equation.terms] == printed
