"""Where each analysis plan calls a cohort too small to decide on a biopsy."""

from types import SimpleNamespace

import pytest

from prebiopsy.fitting.analysis import AnalysisPlan
from prebiopsy.fitting.features.analysis import RadiomicsPlan


@pytest.mark.parametrize(("plan", "fewest"), [(AnalysisPlan(), 150), (RadiomicsPlan(), 300)])
def test_features_need_all_of_rileys_minimum_and_clinical_terms_half(plan, fewest):
    size = SimpleNamespace(minimum=300)
    assert plan.is_too_small(fewest - 1, size) and not plan.is_too_small(fewest, size)
