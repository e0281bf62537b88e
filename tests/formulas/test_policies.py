import pytest

import prebiopsy


def test_square_brackets_are_not_silently_dropped():
    men, policy = prebiopsy.simulated_cohort(60), "[pirads>=4 or dre=abnormal] and psa>4"
    with pytest.raises(prebiopsy.InputError, match="only round brackets"):
        prebiopsy.validate(men, "pooled_mri", outcome="ISUP grade group", policy=[policy])
