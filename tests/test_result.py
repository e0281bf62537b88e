import json
from dataclasses import dataclass

import numpy as np

from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.result import indented_json, plain


@dataclass
class Interval:
    low: float
    high: float


def test_results_become_strict_json_without_advice_about_options():
    reason = InputError("No PSA.", place="men.csv", remedy=Advice("Give ", Setting("column"), "."))
    content = {"n": np.int64(3), "risks": np.array([0.1, np.nan]), "by": (Interval(0.5, np.inf),), "Łódź": reason}
    expected = {"n": 3, "risks": [0.1, None], "by": [{"low": 0.5, "high": None}], "Łódź": "men.csv: No PSA."}
    assert json.loads(indented_json(plain(content)).decode("ascii")) == expected
