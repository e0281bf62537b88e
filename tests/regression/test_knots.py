import numpy as np
import pytest

from prebiopsy.regression.knots import spline_knots


@pytest.mark.parametrize(("men", "tails_are_fifth_values"), [(99, True), (100, False)])
def test_knots_are_quantiles_of_the_weighted_sample(men, tails_are_fifth_values):
    random = np.random.default_rng(0)
    x, drawn = random.normal(size=150), random.integers(0, 150, men)
    expected = np.quantile(x[drawn], [0.1, 0.5, 0.9])
    if tails_are_fifth_values:
        expected[[0, -1]] = np.sort(x[drawn])[[4, -5]]
    assert spline_knots(x, np.bincount(drawn, minlength=150)[None] * 1.0, 3)[:, 0] == pytest.approx(expected)


def test_tied_knots_move_among_the_samples_distinct_values():
    x = np.array([0.0] * 200 + [1, 2, 3])
    knots = spline_knots(x, np.array([x < 3, x < 2], float), 3)
    assert knots[:, 0] == pytest.approx([0.2, 1, 1.8]) and np.isnan(knots[:, 1]).all()
