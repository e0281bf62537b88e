"""What holds for every transform, and each one against an outside truth."""

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from prebiopsy.model.terms import Linear, Logarithm
from prebiopsy.resampling.transforms import Clipping, Columns, Pipeline, RobustScaling, Scaling, linear_equation

VALUES = np.random.default_rng(0).lognormal(size=(3, 90)) * [[1], [100], [0.01]]
WEIGHTS = np.random.default_rng(1).poisson(1, (2, 90)).astype(float)
PIPELINES = [[Scaling], [RobustScaling], [Clipping], [Clipping, Scaling], [Scaling, Clipping, RobustScaling]]
every_pipeline = pytest.mark.parametrize("kinds", PIPELINES, ids=lambda kinds: "-".join(k.__name__ for k in kinds))


@every_pipeline
def test_a_weighted_fit_equals_the_fit_on_those_rows_alone(kinds):
    _, batched = Pipeline.fit_apply(kinds, Columns(VALUES), WEIGHTS)
    for weights, found in zip(WEIGHTS, batched, strict=True):
        sample = np.repeat(VALUES, weights.astype(int), axis=1)
        alone, _ = Pipeline.fit_apply(kinds, Columns(sample), np.ones(sample.shape[1]))
        assert found == pytest.approx(alone.apply(Columns(VALUES)))


@every_pipeline
def test_the_stored_equation_equals_the_line_on_transformed_columns(kinds):
    pipeline, z = Pipeline.fit_apply(kinds, Columns(VALUES), WEIGHTS[0])
    columns = [pipeline.stored(column, Linear(input=name)) for column, name in enumerate("abc")]
    found = linear_equation(0.5, [1, -2, 3], columns).log_odds(dict(zip("abc", VALUES, strict=True)), {}, 90)
    assert found == pytest.approx(0.5 + np.array([1, -2, 3]) @ z)


def test_scaling_equals_scikit_learn():
    values = np.vstack([VALUES, np.full(90, 0.7)])
    expected = StandardScaler().fit(values.T, sample_weight=WEIGHTS[0]).transform(values.T).T
    assert Scaling.fit(Columns(values), WEIGHTS[0]).apply(Columns(values)) == pytest.approx(expected)


def test_robust_scaling_ignores_an_outlier_but_not_a_rare_category():
    values = np.array([[*[1.0, 3.0] * 19, 1.0, 2000.0], [0.0] * 39 + [1.0]])
    scaling = RobustScaling.fit(Columns(values), np.ones(40))
    assert (scaling.centre[0], *scaling.scale) == pytest.approx((2, 1, 39**0.5 / 40))


def test_clipping_rounds_the_outer_centiles_outwards():
    """Of 41 values, the 2.5th and 97.5th centiles are the second from each end."""
    values = np.array([[-500, 11.5, *np.linspace(20, 80, 37), 88.5, 500], [7.0] * 40 + [9.0]])
    clipping = Clipping.fit(Columns(values), np.ones(41))
    assert (clipping.low.tolist(), clipping.high.tolist()) == ([11, 0], [89, 0])


def test_clipping_refuses_to_store_what_a_model_file_cannot_compute():
    pipeline, _ = Pipeline.fit_apply([Clipping], Columns(VALUES), WEIGHTS[0])
    with pytest.raises(ValueError, match="only a plain input"):
        pipeline.stored(0, Logarithm(input="psa", log="ln"))
