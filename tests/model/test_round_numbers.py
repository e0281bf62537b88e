import numpy as np
import pytest

from prebiopsy.model.round_numbers import round_range, round_step, round_values


@pytest.mark.parametrize(("span", "step"), [(10, 1), (10.1, 2), (20, 2), (21, 5), (51, 10), (0.3, 0.05)])
def test_a_step_is_the_least_round_one_that_gives_ten_parts_at_most(span, step):
    assert round_step(span, 10) == pytest.approx(step)


def test_a_range_ignores_the_outer_hundredth_and_stays_above_zero():
    assert round_range(np.array([*np.linspace(41, 79, 200), 900])) == (40, 80)
    assert round_range(np.array([0.34, 12, 57])) == (0.3, 60)


def test_the_roundest_ticks_come_first():
    assert round_values(1, 100, logarithmic=True, whole=False)[:6] == [1, 10, 100, 5, 50, 500]
    assert round_values(0, 3, logarithmic=False, whole=True) == [0, 1, 2, 3]
