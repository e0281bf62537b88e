"""Columns and cells that can be read in two ways. Every man is simulated, except in the public cohorts."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import prebiopsy
from prebiopsy.cohort.columns.mislabelled import mislabelled_measurements
from prebiopsy.cohort.source import Source
from prebiopsy.tables.reading import read_table
from prebiopsy.tables.table import UNCALCULATED

MODEL = "pooled_mri"
MEASUREMENTS = ("age", "psa", "prostate_volume", "psa_density")


def simulated_men(size=240, seed=1):
    draw = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "Age": draw.normal(66, 7, size).round().clip(52, 78),
            "PSA": draw.lognormal(2, 0.5, size).round(2).clip(2, 25),
            "Volume": draw.lognormal(3.9, 0.4, size).round().clip(22, 110),
            "PI-RADS": draw.integers(2, 6, size),
            "ISUP": draw.choice([0, 0, 1, 2, 3], size),
        }
    )


MEN = simulated_men()


@pytest.fixture
def cells(shared):
    return shared / "faults/cells"


def validated(table, model=MODEL, **options):
    (found,) = prebiopsy.validate(table, model, **{"outcome": "ISUP", **options}).to_dict()["models"].values()
    return found


def figures(table, model=MODEL, **options):
    found = validated(table, model, **options)
    return found["n"], found["events"], found["auc"]["value"], found["observed_to_expected"]["value"]


def refusal_of(table, model=MODEL, **options):
    with pytest.raises(prebiopsy.InputError) as refusal:
        validated(table, model, **options)
    return refusal.value


def offered(error, *options):
    """The first answer that a refusal offers, as keywords."""
    answer = {}
    for setting in next(each.remedy.settings for each in (error, *error.details) if each.remedy.settings):
        if setting.option in options and setting.key:
            answer.setdefault(setting.option, {}).setdefault(setting.key, setting.value)
        elif setting.option in options:
            answer.setdefault(setting.option, setting.value)
    return answer


@pytest.mark.parametrize("unit", [None, "percent"])
def test_risks_typed_as_percentages_among_plain_numbers(cells, unit):
    stored = pd.read_excel(cells / "percent-cells.xlsx", engine="openpyxl")
    risk = stored["Calculator risk (%)"]
    truth = roc_auc_score(stored.ISUP >= 2, risk.where(risk >= 1, 100 * risk).round())
    found = validated(cells / "percent-cells.xlsx", None, risk_column="Calculator risk (%)", risk_unit=unit)
    assert found["auc"]["value"] == pytest.approx(truth) and round(truth, 2) == 0.78
    assert refusal_of(stored, None, risk_column="Calculator risk (%)").option == "risk_unit"


def test_true_risks_below_one_percent_raise_no_question():
    risk = np.random.default_rng(2).beta(0.6, 2, len(MEN)).clip(0.001) * 100
    for written in (risk, risk.round(1), np.array([float(f"{each:.2g}") for each in risk])):
        found = validated(MEN.assign(Risk=written), None, risk_column="Risk")
        assert found["mean_risk"] == pytest.approx(written.mean() / 100)


@pytest.mark.parametrize(
    ("number_format", "plain", "text"),
    [("0%", 44, "35%"), ("0.000 %", 44, "35%"), ('0.00"%"', 44, "0.35"), ("0%", 0.44, "0.35")],
)
@pytest.mark.parametrize("suffix", ["xlsx", "xls"])
def test_a_percentage_is_written_out_only_among_plain_numbers(tmp_path, suffix, number_format, plain, text):
    import openpyxl
    import xlwt

    path, rows = tmp_path / f"men.{suffix}", [("Age", "Risk"), (60, 0.35), *[(61, plain)] * 3]
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.active["B2"].number_format = number_format
    else:
        book = xlwt.Workbook()
        sheet = book.add_sheet("Men")
        for (row, column), cell in np.ndenumerate(np.array(rows, object)):
            sheet.write(row, column, cell, xlwt.easyxf(num_format_str=number_format if cell == 0.35 else "General"))
    book.save(path)
    assert read_table(path).texts("Risk") == [text, *[str(plain)] * 3]


def test_a_percentage_in_an_ods_sheet(tmp_path):
    from odf.table import TableCell

    with pd.ExcelWriter(tmp_path / "men.ods", engine="odf") as writer:
        pd.DataFrame({"Age": 60, "Risk": [0.35, 44, 45, 46]}).to_excel(writer, index=False)
        writer.book.spreadsheet.getElementsByType(TableCell)[3].setAttribute("valuetype", "percentage")
    assert read_table(tmp_path / "men.ods").texts("Risk") == ["35%", "44", "45", "46"]


def rewritten(path, folder, old, new):
    changed = folder / f"changed{path.suffix}"
    with zipfile.ZipFile(path) as before, zipfile.ZipFile(changed, "w") as after:
        assert any(old in before.read(name) for name in before.namelist())
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new))
    return changed


def test_an_uncalculated_array_formula_spoils_its_whole_range(cells, tmp_path):
    path = cells / "array-formula.xlsx"
    assert read_table(path).texts("DRE") == [UNCALCULATED] * 120
    assert "never calculated" in str(refusal_of(path, "pbcg_extended_2022", outcome="ISUP grade group"))
    calculated = rewritten(path, tmp_path, b'<c r="F9"><v>0</v>', b'<c r="F9"><v>1</v>')
    assert read_table(calculated).texts("DRE") == [*"0" * 7, "1", *"0" * 112]


def test_the_case_of_a_workbooks_parts_does_not_matter(cells):
    table = read_table(cells / "part-name-case.xlsx")
    assert table.texts("PSA") == list("56789")
    assert "hides 1 of its 5 rows" in table.assumptions[0]


def test_age_and_volume_under_each_others_headers(cells):
    path = cells / "swapped.csv"
    mended = pd.read_csv(path).rename(columns={"Age": "Volume", "Volume": "Age"})
    answer = offered(refusal_of(path), "column")
    assert figures(path, **answer) == figures(mended)
    assert figures(path, include=["age<65"], **answer) == figures(mended[mended.Age < 65])
    with pytest.raises(prebiopsy.InputError, match="swapped"):
        prebiopsy.develop(path, outcome="ISUP", predictors=["Age", "PSA"])
    with pytest.raises(prebiopsy.InputError, match="swapped"):
        prebiopsy.score(path, MODEL)


@pytest.mark.parametrize("pair", [("Age", "PSA"), ("PSA", "Volume"), ("Age", "Volume")])
def test_any_two_measurements_are_swapped_back_with_their_units(pair):
    swapped = MEN.rename(columns=dict(zip(pair, reversed(pair), strict=True)))
    assert figures(swapped, **offered(refusal_of(swapped), "column")) == figures(MEN)
    swapped = swapped.rename(columns={"Age": "Age (years)", "PSA": "PSA (ng/mL)", "Volume": "Volume (mL)"})
    assert figures(swapped, **offered(refusal_of(swapped), "column", "unit")) == figures(MEN)


def is_questioned(table):
    table = read_table(table)
    by_mri = {"prostate_volume": "prostate_volume_mri", "psa_density": "psa_density_mri"}  # AI4AR has two of each
    chosen = {
        name: key for name, key in [*by_mri.items(), ("prostate_volume", "MRI volume (mL)")] if key in table.columns
    }
    return bool(mislabelled_measurements(Source(table, chosen)))


def sound_table(seed):
    """Of 30 to 5,000 men, from a clinic whose men may be young or old, with small or large glands."""
    draw = np.random.default_rng(seed)
    size = round(np.exp(draw.uniform(np.log(30), np.log(5000))))
    psa = draw.lognormal(np.log(draw.uniform(4, 20)), draw.uniform(0.3, 1.1), size).round(2)
    volume = draw.lognormal(np.log(draw.uniform(32, 70)), draw.uniform(0.3, 0.6), size).round()
    age = draw.normal(draw.uniform(60, 73), draw.uniform(4, 10), size).round()
    return pd.DataFrame({"Age": age, "PSA": psa, "Volume": volume, "PSAD": (psa / volume).round(2)})


def test_sound_tables_raise_no_question():
    assert not [seed for seed in range(100) if is_questioned(sound_table(seed))]
    for youngest, oldest in ((45, 47), (50, 60), (50, 74)):  # screening programmes
        assert not is_questioned(MEN.assign(Age=np.random.default_rng(5).integers(youngest, oldest + 1, len(MEN))))


def test_real_cohorts_raise_no_question(shared):
    folder = shared / "data/cohorts"
    tables = [table for _, table in pd.read_csv(folder / "multicentre/cohorts.csv").groupby("cohort")]
    tables += folder.glob("*/*.csv")
    assert len(tables) > 12 and not any(map(is_questioned, tables))


def test_years_of_birth_are_no_ages(shared):
    young = MEN.assign(Age=(2019 - MEN.Age) % 100)
    assert "years of birth" in str(refusal_of(young))
    assert validated(young, **offered(refusal_of(young), "unit"))["n"] > 0
    # Born later, they have the mean of true ages, but their glands shrink with them.
    men = pd.read_csv(shared / "data/cohorts/picai/marksheet.csv")
    assert is_questioned(men.assign(patient_age=(2030 - men.patient_age) % 100))


@pytest.mark.parametrize(("name", "encoding"), [("polish.csv", "cp1250"), ("german.csv", "cp1252")])
def test_a_misread_header_is_refused_with_its_encoding(cells, tmp_path, name, encoding):
    model = "pbcg_extended_2022"
    (tmp_path / name).write_text((cells / name).read_text(encoding=encoding), encoding="utf-8")
    refusal = refusal_of(cells / name, model)
    assert offered(refusal, "encoding") == {"encoding": encoding} and "Czech" not in str(refusal)
    assert figures(cells / name, model, encoding=encoding) == figures(tmp_path / name, model)


def test_a_misread_header_of_a_joined_table(tmp_path):
    (tmp_path / "more.csv").write_text("ID,Obciążenie rodzinne\n1,tak\n2,nie\n", encoding="cp1250")
    men = pd.DataFrame({"ID": [1, 2], "Age": 60, "PSA": 5})
    with pytest.raises(prebiopsy.InputError, match='join_encoding="cp1250"'):
        prebiopsy.score(men, "pbcg_extended_2022", join=tmp_path / "more.csv")


@pytest.mark.parametrize(
    ("encoding", "headers"),
    [("cp1252", ["Âge", "PSA (µg/L)", "Volume (cm³)"]), ("gb18030", ["年龄", "PSA", "前列腺体积"])],
)
def test_letters_that_are_guessed_rightly_raise_no_question(tmp_path, encoding, headers):
    MEN.set_axis([*headers, "PI-RADS", "ISUP"], axis=1).to_csv(tmp_path / "men.csv", index=False, encoding=encoding)
    assert figures(tmp_path / "men.csv", "pbcg_extended_2022") == figures(MEN, "pbcg_extended_2022")


@pytest.mark.parametrize("text", ["0", "PI-RADS 0", "none"])
def test_a_zero_for_pirads_is_first_offered_as_no_lesion(text):
    table = MEN.assign(**{"PI-RADS": MEN["PI-RADS"].astype(str).replace("2", text)})
    assert figures(table, **offered(refusal_of(table), "recode")) == figures(MEN)


def test_a_zero_for_one_mans_pirads(run):
    assert 'write "no lesion"' in run("predict", "--age", 60, "--psa", 5, "--pirads", 0).err


@pytest.mark.parametrize("code", ["NI", "NASK", "ASKU"])
def test_redcaps_missing_codes_are_unknown(code):
    table = MEN.astype(str)
    table.loc[:9, "PSA"], table.loc[10:19, "PI-RADS"], table.loc[20:29, "ISUP"] = code, code, code
    assert figures(table) == figures(MEN[30:])


@pytest.mark.parametrize(
    ("policy", "query"),
    [
        ("PI-RADS 4-5", "pirads >= 4"),
        ("PI-RADS 4–5 or PI-RADS 3 and PSAD>=0.2", "pirads >= 4 or (pirads == 3 and density >= 0.2)"),
        ("pirads=3-4 and age 55 to 69", "3 <= pirads <= 4 and 55 <= Age <= 69"),
        ("PSA 4-10 or PSAD>=20 ng/mL²", "4 <= PSA <= 10"),
    ],
)
def test_ranges_in_a_policy(policy, query):
    biopsied = MEN.assign(pirads=MEN["PI-RADS"], density=(MEN.PSA / MEN.Volume).round(10)).eval(query)
    (found,) = (each for each in validated(MEN, policy=[policy])["policies"] if each["policy"] == policy)
    assert found["true_positive"] == (biopsied & (MEN.ISUP >= 2)).sum()
    assert found["false_positive"] == (biopsied & (MEN.ISUP < 2)).sum()


def test_a_range_of_a_category_is_its_name():
    table = MEN.assign(Band=np.where(MEN.Age < 65, "50-64", "65-79"))
    assert validated(table, include=["Band=50-64"])["n"] == (MEN.Age < 65).sum()


@pytest.mark.parametrize(
    ("option", "text", "remedy"),
    [
        ("policy", "pirads>=4 or PSAD>=20", 'Did you mean "PSAD>=0.2"'),
        ("policy", "psa/volume>15", 'Did you mean "psa/volume>0.15"'),
        ("include", "psa_density<10", 'Did you mean "psa_density<0.1"'),
        ("by", "percent_free_psa<0.15", 'Did you mean "percent_free_psa<15"'),
        ("include", "age>=650", '"age>=650 years"'),
    ],
)
def test_a_limit_far_from_the_usual_values_is_doubted(option, text, remedy):
    refusal = refusal_of(MEN, **{option: [text]})
    assert refusal.option == option and remedy in str(refusal)


def test_a_bound_that_keeps_every_man_is_not_doubted():
    assert figures(MEN, include=["age>1", "age<999", "psa>0.01", "psa<1000", "psa_density<5"]) == figures(MEN)


@pytest.mark.parametrize("place", range(1, 6))
@pytest.mark.parametrize("first", [[], ["Patient"]])
def test_a_title_of_two_cells_is_no_row_of_groups(tmp_path, first, place):
    table = MEN.assign(Patient=range(len(MEN)))[[*first, *MEN]]
    title = ["Prostate follow-up", *[""] * (table.shape[1] - 1)]
    title[min(place, table.shape[1] - 1)] = "Ward 4"
    (tmp_path / "men.csv").write_text(",".join(title) + "\n" + table.to_csv(index=False), encoding="utf-8")
    assert list(read_table(tmp_path / "men.csv").columns) == list(table.columns)


def test_a_follow_up_group_still_keeps_its_psa_apart(tmp_path):
    (tmp_path / "men.csv").write_text("Baseline,,Follow-up\nAge,PSA,PSA\n60,5,9\n61,6,8\n", encoding="utf-8")
    assert list(read_table(tmp_path / "men.csv").columns) == ["Age", "PSA", "Follow-up PSA"]


def test_sixty_one_centres():
    table = simulated_men(61 * 20).assign(Centre=np.arange(61 * 20) % 61)
    assert len(validated(table, by=["Centre"])["subgroups"]) == 61
    result = prebiopsy.validate(table, MODEL, outcome="ISUP", centre="Centre")
    assert len(result.to_dict()["models"][MODEL]["centres"]) == 61
