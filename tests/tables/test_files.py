"""A table as it is really saved gives the clean file's risks, or a message that names the cause."""

import csv
import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

import prebiopsy
from prebiopsy.tables.reading import read_table
from prebiopsy.tables.writing import write_table

HEADER = ["Patient", "Age", "PSA (ng/mL)", "PV", "PI-RADS", "5-ARI", "Peripheral zone", "Uwagi"]
ROWS = [
    ["007", 63, 5.9, 74, "2,3", "no", "no", "Żółta karta, bez zmian"],
    ["008", 61, 7.4, 50, "4", "yes", "no", "świeże badanie"],
    ["009", 73, 6.5, 34, "4,N/A", "no", "yes", "łagodny przerost"],
]
RISKS = [0.00415665, 0.39647368, 0.69842309]  # arithmetic on the Warsaw paper's equation 2


def lines(separator=",", mark=".", header=HEADER):
    def field(cell):
        text = str(cell).replace(".", mark) if isinstance(cell, float) else str(cell)
        return f'"{text}"' if separator in text else text

    return [separator.join(map(field, row)) for row in (header, *ROWS)]


def assert_clean(path, **options):
    table = prebiopsy.score(path, "warsaw_2025", **options).table
    assert table["warsaw_2025.risk_gg2_plus"].tolist() == pytest.approx(RISKS, abs=1e-7)
    assert [cell.strip() for cell in table.iloc[:, 0]] == ["007", "008", "009"]
    return table


TEXTS = {
    "commas": "\n".join(lines()),
    "semicolons and decimal commas": "\r\n".join(lines(";", ",")),
    "quoted decimal commas": "\n".join(lines(",", ",")),
    "tabs": "\n".join(lines("\t", ",")),
    "bars": "\r".join(lines("|")),
    "sep line": "sep=;\n" + "\n".join(lines(";")),
    "titles": "Biopsies, 2024, PSA below 10\nExported;3\n\n" + "\n".join(lines(";", ",")),
    "group names": "Who,,Blood,MRI,MRI,,,\n" + "\n".join(lines()),
    "merged header cells": "Patient,Age,Blood and MRI,,,,,\n" + "\n".join(lines(header=["", "", *HEADER[2:]])),
    "full-width digits": "\n".join(lines()).replace("5.9", "５．９"),
    "units": "\n".join([lines()[0], ",years,ng/mL,mL,,,,", *lines()[1:]]),
    "empty rows": "\n\n  \n,,,,,,,\n".join(lines()) + "\n,,,,,,,\n",
    "closing separators": ",\n".join(lines()) + ",\n",
    "closing separator in rows only": lines()[0] + "\n" + ",\n".join(lines()[1:]) + ",\n",
    "case and spaces": "\n".join(lines(" ; ")).upper(),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_layouts(tmp_path, name):
    (tmp_path / "men.csv").write_text(TEXTS[name], encoding="utf-8", newline="")
    assert_clean(tmp_path / "men.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250", "iso-8859-2"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "mężczyźni (kopia).CSV").write_text("\n".join(lines(";")), encoding=encoding)
    table = assert_clean(tmp_path / "mężczyźni (kopia).CSV")
    if encoding.startswith("utf"):
        assert table["Uwagi"][0] == ROWS[0][-1]


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "xls", "sav", "dta"])
def test_formats(tmp_path, suffix):
    path, frame = tmp_path / f"men.{suffix}", pd.DataFrame(ROWS, columns=HEADER)
    if suffix == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("Men")
        for (row, column), cell in np.ndenumerate(np.array([HEADER, *ROWS], dtype=object)):
            sheet.write(row + 2, column + 1, cell)
        book.save(path)
    elif suffix in ("xlsx", "ods"):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"About": ["Exported in May"]}).to_excel(book, sheet_name="Read me", index=False)
            frame.to_excel(book, sheet_name="Men", index=False, startrow=3)
    else:
        frame.columns = ["patient", "age", "psa", "pv", "pirads", "five_ari", "pz", "uwagi"]
        write = pyreadstat.write_sav if suffix == "sav" else pyreadstat.write_dta
        write(frame.assign(five_ari=[2, 1, 2]), str(path), variable_value_labels={"five_ari": {1: "Yes", 2: "No"}})
    assert_clean(path)


def test_data_frame_with_its_own_index_and_types():
    frame = pd.DataFrame(ROWS, columns=HEADER, index=[9, 9, 2]).convert_dtypes().astype({"5-ARI": "category"})
    table = assert_clean(frame)
    pd.testing.assert_frame_equal(table[HEADER], frame)


def test_two_sheets_of_patients_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "men.xlsx") as book:
        pd.DataFrame(ROWS[:1], columns=HEADER).to_excel(book, sheet_name="2023", index=False)
        pd.DataFrame(ROWS, columns=HEADER).to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(prebiopsy.InputError, match=r'"2023" and "2024".*`sheet`'):
        read_table(tmp_path / "men.xlsx")
    assert_clean(tmp_path / "men.xlsx", sheet=2024)


@pytest.mark.parametrize("line", ["010,61,7,4,50,4,yes,no,", "010,61,50,4,yes,no,none"])
def test_a_slipped_row_is_refused_and_kept(tmp_path, line):
    (tmp_path / "men.csv").write_text("\n".join([*lines(), line]), encoding="utf-8")
    table = prebiopsy.score(tmp_path / "men.csv", "warsaw_2025").table
    assert table["warsaw_2025.status"].tolist() == ["ok", "ok", "ok", "invalid"]
    assert "may have slipped" in table["warsaw_2025.notes"][3]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"age,psa\n", "no rows"),
        ("a.csv", b"61,7.4\n63,5.9\n", "no header row"),
        ("a.csv", b'age,psa,note\n61,7.4,"open\n63,5.9,x\n', "never closed"),
        ("a.csv", b"age,psa\n61,7,4\n63,5,9\n", "decimal commas"),
        ("a.csv", b"," * 60_000 + b"\n1", "beyond the limit"),
        ("a.xlsx", b"PK\x03\x04 broken", "cannot be opened as a workbook"),
        ("a.xls", b"<html></html>", "without a table"),
        ("a.sav", b"not SPSS", "cannot be opened"),
    ],
    ids=range(9),
)
def test_unreadable_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(prebiopsy.InputError, match=message):
        read_table(tmp_path / name)


def test_a_stray_far_cell_is_refused_before_it_is_allocated(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "age", 1
    book.save(tmp_path / "men.xlsx")
    with pytest.raises(prebiopsy.InputError, match="stray cell"):
        read_table(tmp_path / "men.xlsx")


TRICKY = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =A1", "\t=A1", "007", "-5", "-", "3+4"]


def test_text_never_becomes_a_formula_in_csv(tmp_path):
    write_table(pd.DataFrame({"=header": TRICKY, "n": 1}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [row[0] for row in csv.reader(file)]
    assert cells == ["'=header", *(f"'{text}" for text in TRICKY[:6]), *TRICKY[6:]]


def test_excel_keeps_text_numbers_and_dates_apart(tmp_path):
    day = datetime.date(2024, 5, 7)
    frame = pd.DataFrame({"=header": TRICKY, "psa": "5.7", "id": "1234567890123456789", "day": day, "risk": 0.25})
    write_table(frame, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=header", *TRICKY]]
    assert [cell.value for cell in sheet[2]][1:] == [5.7, "1234567890123456789", datetime.datetime(2024, 5, 7), 0.25]


@given(st.lists(st.text('ab1,;" \n\t.', max_size=8).map(lambda text: f"x{text}"), min_size=1, max_size=6))
def test_cells_survive_writing_and_reading(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("round") / "men.csv"
    write_table(pd.DataFrame({"age": 60, "note": cells, "psa": 5}), path)
    assert read_table(path).columns["note"].tolist() == cells


@given(
    st.lists(
        st.sampled_from(["age", "psa", ",", ",", ";", "\n", "\n", '"', "61", "5,7", " ", "\x00", "\r", "é"]),
        max_size=30,
    )
)
def test_any_text_is_scored_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.mktemp("any") / "men.csv"
    path.write_text("age,psa\n" + "".join(pieces), encoding="utf-8", newline="")
    try:
        table = prebiopsy.score(path, "pbcg_extended_2022").table
    except prebiopsy.InputError:
        return
    assert ((table.iloc[:, -2] == "ok") == table.iloc[:, -3].notna()).all()
