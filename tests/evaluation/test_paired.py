"""Which strategies and rows take part in a comparison of 100 men."""

import numpy as np
import pytest

from prebiopsy.errors import InputError
from prebiopsy.evaluation.paired import PolicyAdvice, paired_comparison
from prebiopsy.evaluation.policies import BiopsiedRows, Strategy

MAN = np.arange(100)


def strategy(name, kind, known):
    return Strategy(name, name, kind, np.where(known > MAN, 1.0, np.nan)[None])


def compared(*models, typed=(), usual=()):
    unknown = np.full(100, np.nan)
    advice = PolicyAdvice(typed, usual, pirads=unknown, density=unknown)
    models = [*models, strategy("widest", "model", 100)]
    return paired_comparison(models, advice, BiopsiedRows(MAN % 3 == 0, MAN), threshold=0.1, seed=1)


@pytest.mark.parametrize(("known", "men", "left_out"), [(50, 50, []), (49, 100, ["narrow"])])
def test_a_model_joins_if_it_keeps_half_of_the_men(known, men, left_out):
    found = compared(strategy("narrow", "model", known))
    assert (len(found.comparison.event), [each.name for each in found.left_out]) == (men, left_out)


@pytest.mark.parametrize(("known", "undecided"), [(95, 5), (94, 0)])
def test_a_usual_policy_joins_if_it_decides_95_percent_of_the_men(known, undecided):
    found = compared(usual=(strategy("pirads", "policy", 100), strategy("density", "policy", known)))
    assert (found.undecided, len(found.left_out)) == (undecided, 0 if undecided else 1)


def test_a_typed_policy_joins_unless_it_leaves_one_outcome():
    assert compared(typed=(strategy("own", "policy", 10),)).undecided == 90
    with pytest.raises(InputError, match="too few of the men"):
        compared(typed=(strategy("own", "policy", 1),))
