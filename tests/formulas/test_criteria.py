import pandas as pd
import pytest

import prebiopsy

MEN = pd.DataFrame(
    {
        "Age": [55, 65, 56, 66],
        "PSA": [3.1, 4.2, 7.3, 8.4],
        "MRI and biopsy": ["yes", "yes", "no", "no"],
        "1) Course": ["came and went", "stayed", "stayed", "came and went"],
    }
)


@pytest.mark.parametrize(
    ("criterion", "rows"),
    [
        ("age>60 AND psa>5,5", [3]),
        ('"age>60 and psa>5"', [3]),
        ("MRI and biopsy=yes", [0, 1]),
        ('"MRI and biopsy"=yes and age>60', [1]),
        ("1) Course=came and went", [0, 3]),
        ("1) Course=came* and age>60", [3]),
        ("1) Course=*never and ever*", []),
        ("1) Course=stayed and age>60", [1]),
        ('age<60 and 1) Course="came and went"', [0]),
    ],
)
def test_and_joins_tests_unless_it_is_in_a_header_or_value(criterion, rows):
    status = prebiopsy.score(MEN, "pbcg_extended_2022", exclude=[criterion]).table["pbcg_extended_2022.status"]
    assert status.index[status == "skipped"].tolist() == rows
