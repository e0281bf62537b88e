"""The limit of a model's applicability domain, by hand."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from prebiopsy.fitting.features.training_domain import with_domain
from prebiopsy.tables.reading import read_table


def limit_for(values):
    """Of a model whose two features both have these values, with one lesion a man."""
    features, count = [SimpleNamespace(name=name) for name in "ab"], len(values)
    model = SimpleNamespace(features=features, model_copy=lambda update: update["domain"])
    training = SimpleNamespace(
        cohort=SimpleNamespace(table=read_table(pd.DataFrame({"a": values, "b": values}))),
        sample=SimpleNamespace(included=np.ones(count, bool)),
        data=SimpleNamespace(candidates=SimpleNamespace(values=dict.fromkeys("ab", values)), patient=np.arange(count)),
    )
    return with_domain(model, training).distance_limit


def test_each_lesion_is_measured_against_the_range_of_the_other_folds():
    """Men 0 and 5 share a fold, and lie three widths above the others' range of 0 to 1."""
    assert limit_for(np.array([4.0, 0, 1, 0, 1, 4, 0, 1, 0, 1])) == pytest.approx(2 * np.log(1 + 3), abs=0.05)


def test_the_limit_is_at_least_one_over_the_number_of_features():
    assert limit_for(np.arange(10.0) % 2) == 0.5
