import datetime

import numpy as np
import pandas as pd
import pytest

from prebiopsy.tables.table import as_text, factorised

MIXED = ["a", "", "1", 1, 2.5, float("nan"), float("nan"), datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, 3)]
POOLS = [np.array(MIXED, object), np.array([0.0, 1.5, np.nan]), np.arange(4), np.array(["a", pd.NA], object)]


@pytest.mark.parametrize("pool", POOLS)
def test_cells_are_grouped_as_pandas_groups_them(pool):
    for seed in range(20):
        cells = np.random.default_rng(seed).choice(pool, 30)
        codes, distinct = factorised(cells)
        assert pd.factorize(codes)[0].tolist() == pd.factorize(cells, use_na_sentinel=False)[0].tolist()
        assert list(map(as_text, distinct[codes])) == list(map(as_text, cells))
        assert len(distinct) == len(set(codes))
