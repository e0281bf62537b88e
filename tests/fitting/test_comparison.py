"""Paired AUCs of procedures on the same folds, against scikit-learn fold by fold."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from prebiopsy.development.model_comparator import FixedPredictions
from prebiopsy.fitting.comparison import Comparator, compare
from prebiopsy.progress import silent
from prebiopsy.resampling.cross_validation import cross_validate
from prebiopsy.resampling.procedure import Resampler, ThresholdRule


@pytest.fixture(scope="module")
def study():
    """Eighty men with two lesions each, in no order. The second procedure cannot judge a third of the lesions."""
    random = np.random.default_rng(3)
    man, event = random.permutation(np.arange(160) // 2), random.random(160) < 0.3
    first, second, known = event + random.normal(size=160), random.normal(size=160), random.random(160) < 0.67
    comparators = [
        Comparator(name="first", label="First", procedure=FixedPredictions(first)),
        Comparator(name="second", label="Second", procedure=FixedPredictions(second), known=known),
    ]
    resampler = Resampler(comparators[0].procedure, event, man, ThresholdRule("fixed", 0.5), seed=1, jobs=1)
    own = cross_validate(resampler, 3, 2, keep_repeats=True)
    return compare(comparators, resampler, own, 0.5, silent), own.fold, man, event, first, second, known


def mean_auc(event, score, fold, judged=True):
    parts = [(repeat == number) & judged for repeat in fold for number in range(3)]
    return np.mean([roc_auc_score(event[rows], score[rows]) for rows in parts])


def test_a_difference_is_taken_on_the_lesions_that_both_can_judge(study):
    found, fold, _, event, first, second, known = study
    assert (found["first"].n, found["second"].n) == (160, known.sum())
    assert found["first"].auc.value == pytest.approx(mean_auc(event, first, fold))
    expected = mean_auc(event, second, fold, known) - mean_auc(event, first, fold, known)
    assert found["second"].minus_method.difference.value == pytest.approx(expected)


def test_a_man_has_his_highest_known_score_and_any_lesions_outcome(study):
    found, fold, man, event, _, second, known = study
    lesions = np.argsort(man).reshape(80, 2)
    highest, judged = np.where(known, second, -99)[lesions].max(axis=1), known[lesions].any(axis=1)
    expected = mean_auc(event[lesions].any(axis=1), highest, fold[:, lesions[:, 0]], judged)
    assert (found["second"].per_man.n, found["second"].per_man.auc.value) == (judged.sum(), pytest.approx(expected))
