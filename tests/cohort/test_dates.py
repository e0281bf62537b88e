"""Dates in criteria, policies and subgroups, against what pandas counts. All but PI-CAI's men are simulated."""

import json

import numpy as np
import pandas as pd
import pytest

import prebiopsy
from prebiopsy.cohort.columns.dates import dates_in, holds_dates
from prebiopsy.cohort.columns.roles import Content, find_roles
from prebiopsy.cohort.source import Source
from prebiopsy.model.inputs import Input
from prebiopsy.tables.reading import read_table

MODEL = "pooled_mri"
SIZE = 240
DRAW = np.random.default_rng(3)
MEN = pd.DataFrame(
    {
        "Age": DRAW.normal(66, 6, SIZE).round().clip(52, 78),
        "PSA": DRAW.lognormal(2, 0.5, SIZE).round(2).clip(2, 25),
        "Volume": DRAW.lognormal(3.9, 0.35, SIZE).round().clip(22, 110),
        "PI-RADS": DRAW.integers(2, 6, SIZE),
        "ISUP": DRAW.choice([0, 0, 1, 2, 3], SIZE),
    }
)


def days_from(first, count):
    return pd.Series(pd.Timestamp(first) + pd.to_timedelta(np.random.default_rng(4).integers(0, count, SIZE), "D"))


DAYS = days_from("2015-01-01", 4 * 365)


def validated(dates, **options):
    result = prebiopsy.validate(MEN.assign(**{"MRI date": dates}), MODEL, outcome="ISUP", **options)
    return result.to_dict()["models"][MODEL]


def group_sizes(model):
    return {name.removeprefix("MRI date: "): group["n"] for name, group in model["subgroups"].items()}


def source_of(cells, header="Seen"):
    return Source(read_table(pd.DataFrame({header: cells, "PSA": 5})))


@pytest.mark.parametrize(
    "dates",
    [
        DAYS,
        (DAYS - pd.Timestamp("1899-12-30")).dt.days,
        *map(DAYS.dt.strftime, ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y r.", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"]),
        *map(DAYS.dt.strftime, ["%d%b%Y", "%Y年%m月%d日", "%Y-%m-%dT09:30:00", "%d/%m/%Y, 09:30"]),
    ],
    ids=lambda dates: str(dates[0]),
)
def test_every_notation_selects_and_divides_the_same_men(dates):
    model = validated(dates, include=["mri_date>=2016-03-04"], by=["mri_date"])
    assert group_sizes(model) == DAYS[DAYS >= "2016-03-04"].dt.strftime("%Y").value_counts().to_dict()


def test_dates_as_excel_stores_them(tmp_path):
    MEN.assign(Seen=DAYS).to_excel(tmp_path / "men.xlsx", index=False)
    result = prebiopsy.validate(tmp_path / "men.xlsx", MODEL, outcome="ISUP", include=["Seen<2017-01-01"])
    assert result.to_dict()["models"][MODEL]["n"] == (DAYS < "2017-01-01").sum()
    assert result.restrictions == ("Seen < 2017-01-01",)


@pytest.mark.parametrize(
    ("criterion", "first", "last"),
    [
        ("mri_date<=2016", "2015-01-01", "2016-12-31"),
        ("mri_date>2016", "2017-01-01", "2018-12-31"),
        ("mri_date=2017", "2017-01-01", "2017-12-31"),
        ("mri_date<=2016-06", "2015-01-01", "2016-06-30"),
        ("mri_date>=25/03/2017", "2017-03-25", "2018-12-31"),
    ],
)
def test_a_limit_may_be_a_year_a_month_or_a_day(criterion, first, last):
    assert validated(DAYS, include=[criterion])["n"] == DAYS.between(first, last).sum()


def test_a_limit_is_read_in_the_order_of_its_column_or_refused():
    criterion = ["mri_date>=01/07/2017"]
    assert validated(DAYS.dt.strftime("%d/%m/%Y"), include=criterion)["n"] == (DAYS >= "2017-07-01").sum()
    with pytest.raises(prebiopsy.InputError, match=r"day or the month first. Write the year first"):
        validated(DAYS, include=criterion)
    with pytest.raises(prebiopsy.InputError, match="is not a date"):
        validated(DAYS, include=["mri_date>=2017-02-30"])


@pytest.mark.parametrize(("days", "period"), [(450, "Q"), (120, "M")])
def test_a_short_span_is_divided_into_quarters_or_months(days, period):
    dates = days_from("2019-10-01", days)
    names = dates.dt.to_period(period).astype(str).str.replace("Q", " Q")
    assert group_sizes(validated(dates, by=["MRI date"])) == names.value_counts().to_dict()


def test_the_order_is_asked_only_where_it_matters():
    firsts = DAYS.dt.strftime("01/%m/%Y")
    assert validated(firsts, include=["mri_date>=2017-01-01"])["n"] == (DAYS >= "2017-01-01").sum()
    assert group_sizes(validated(firsts, by=["mri_date"])) == DAYS.dt.strftime("%Y").value_counts().to_dict()
    for options in ({"include": ["mri_date>=2017-07-01"]}, {"include": ["mri_date=2017"], "by": ["mri_date"]}):
        with pytest.raises(prebiopsy.InputError, match='date_order="day_first"'):
            validated(firsts, **options)
    answered = validated(firsts, include=["mri_date>=2017-07-01"], date_order="day_first")
    assert answered["n"] == (DAYS >= "2017-07-01").sum()


def test_a_policy_on_a_date():
    rule = "pirads>=4 or (pirads=3 and mri_date<2017-06)"
    model = validated(DAYS, policy=[rule])
    biopsied = (MEN["PI-RADS"] >= 4) | ((MEN["PI-RADS"] == 3) & (DAYS < "2017-06-01"))
    (policy,) = (each for each in model["policies"] if each["policy"] == rule)
    assert policy["true_positive"] == (biopsied & (MEN.ISUP >= 2)).sum()
    assert policy["false_positive"] == (biopsied & (MEN.ISUP < 2)).sum()


@pytest.mark.parametrize("term", ["Seen", "Seen>=2017", "factor(Seen)", "log(Seen)", "psa:Seen"])
def test_a_date_is_no_predictor(term):
    with pytest.raises(prebiopsy.InputError, match=r"a date is no predictor|holds dates"):
        prebiopsy.develop(MEN.assign(Seen=DAYS), outcome="ISUP", predictors=["age", term])


def test_a_model_file_has_no_dates():
    assert "date" not in json.dumps(Input.model_json_schema()["properties"]["kind"])


def test_the_dates_of_a_column_sort_and_never_ask():
    dates = dates_in(source_of(["04/03/2017", "", "pending", "4.3.17", "01/02/2018", "1900-01-01", "x"]), "Seen")
    assert np.isnan(dates).tolist() == [False, True, True, False, False, True, True]
    assert dates[0] == dates[3] < dates[4]


@pytest.mark.parametrize("cells", [["12x10x11", "10x11x12"], ["12;10;11", "9;10;11"], [43101, 43500], ["3+4", "4+3"]])
def test_sizes_and_numbers_are_no_dates(cells):
    table = read_table(pd.DataFrame({"Seen": cells}))
    assert not holds_dates(source_of(cells), "Seen") and find_roles(table, {}).contents["Seen"] is Content.OTHER


@pytest.mark.parametrize("cells", [["2017-03-04 10:30", "2017-05-06"], ["3/25/17", "n/a"], ["4-Mar-2017", "5 May 17"]])
def test_what_reads_as_dates_has_the_role_of_dates(cells):
    table = read_table(pd.DataFrame({"Seen": cells}))
    assert holds_dates(source_of(cells), "Seen") and find_roles(table, {}).contents["Seen"] is Content.DATE


def test_picai_by_the_date_of_its_mri(shared):
    table = pd.read_csv(shared / "data/cohorts/picai/marksheet.csv")
    table = table.dropna(subset=["histopath_type", "psa", "prostate_volume"]).drop_duplicates("patient_id", keep=False)

    def model(rows, **options):
        return prebiopsy.validate(rows, MODEL, outcome="case_ISUP", **options).to_dict()["models"][MODEL]

    later = model(table[table.mri_date >= "2017-01-01"])
    included = model(table, include=["mri_date>=2017-01-01"])
    groups = model(table, by=["mri_date", "mri_date>=2017-01-01"])["subgroups"]
    assert (included["n"], included["auc"]) == (later["n"], later["auc"])
    assert [group["n"] for name, group in groups.items() if name.endswith(": Mri_date ≥ 2017-01-01")] == [later["n"]]
    assert groups["mri_date: 2018"]["n"] == model(table[table.mri_date.str.startswith("2018")])["n"]
