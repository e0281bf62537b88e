import numpy as np
import pytest

import prebiopsy
from prebiopsy.fitting.logistic.imputed_copies import ImputedCopies


def test_a_stack_holds_complete_rows_once_and_averages_the_others():
    x = np.array([1.0, np.nan, 3.0, np.nan])
    copies = ImputedCopies.of(np.isnan(x), count=2)
    stack = copies.stacked({"x": x}, {"x": np.array([[10.0, 20.0], [30.0, 60.0]])})["x"]
    assert stack.tolist() == [[1, 10, 3, 20, 30, 60]]
    assert copies.shared_by.tolist() == [2, 1, 2, 1, 1, 1]
    assert copies.mean(stack).tolist() == [[1, 20, 3, 40]]


def test_a_man_weighs_the_same_whether_or_not_he_is_imputed(simulated):
    simulated.loc[::4, "x1"] = np.nan
    result = prebiopsy.develop(
        simulated, outcome="cspca", predictors="age,x1", missing="impute", repeats=0, bootstrap=0
    )
    random = np.random.default_rng(0)
    weights = random.poisson(1, (1, len(simulated))).astype(float)
    prepared = result.fit.regression.procedure.prepare(weights, random, imputations=3)
    assert np.bincount(prepared.copies.source, prepared.likelihood.weights[0]) == pytest.approx(weights[0])
