import pandas as pd

from prebiopsy.cohort.columns.ages import age_from_dates
from prebiopsy.cohort.columns.draft import LedgerDraft
from prebiopsy.cohort.source import Source
from prebiopsy.tables.reading import read_table


def test_a_year_is_complete_on_the_birthday():
    births = ["1950-03-01"] * 3 + ["1952-02-29"] * 2
    biopsies = ["2020-02-29", "2020-03-01", "2021-02-28", "2021-02-28", "2021-03-01"]
    source = Source(read_table(pd.DataFrame({"DOB": births, "Biopsy date": biopsies})))
    assert age_from_dates(source, LedgerDraft(source)).values.tolist() == [69, 70, 70, 68, 69]
