import numpy as np

from prebiopsy.clinical.variables import Variable
from prebiopsy.imputation.chained_equations import can_be_imputed, impute


def imputed_marker(values, weights):
    return impute(values, {name: Variable(name, name) for name in values}, weights, None, np.random.default_rng(0))[
        "marker"
    ]


def test_imputation_borrows_from_many_men_of_the_sample_only():
    group, marker = np.arange(300) % 2.0, np.arange(300.0) + 1000 * (np.arange(300) % 2)
    values = {"group": group, "marker": np.where(np.arange(300) < 100, np.nan, marker)}
    filled = imputed_marker(values, np.tile(1.0 * (np.arange(300) < 250), (20, 1)))
    assert set(filled.ravel()) == set(marker[100:250])
    assert ((filled > 1000) == (group[:100] == 1)).mean() > 0.95


def test_a_gap_gets_one_of_its_five_nearest_donors_whether_or_not_the_sample_allows_logarithms():
    size = np.arange(40.0)
    values = {"size": size, "marker": np.where(size == 20, np.nan, size)}
    size[20] = 21.2
    weights = np.tile([size >= 0, size > 0], (50, 1)).astype(float)
    filled = imputed_marker(values, weights)
    assert set(filled[::2].ravel()) == set(filled[1::2].ravel()) == {18, 19, 21, 22, 23}


def test_imputing_takes_a_quarter_of_the_men_and_fifteen():
    cases = [(25, 100), (24, 100), (15, 20), (14, 20)]
    assert [can_be_imputed(*case) for case in cases] == [True, False, True, False]
