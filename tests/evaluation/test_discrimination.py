import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prebiopsy.evaluation.discrimination import Ranking, auc, paired_aucs


def test_delong_equals_proc(scored, simulated, r):
    event, score = scored
    pirads = simulated.pirads.to_numpy(float)
    for values, key in ((score, "auc"), (pirads, "pirads_auc")):
        area = auc(event, values)
        assert [area.low, area.value, area.high] == pytest.approx(r["external"][key], abs=1e-9)
    assert paired_aucs(event, score, pirads).first_minus_second.p == pytest.approx(
        r["external"]["p_against_pirads"], rel=1e-8
    )
    assert paired_aucs(event, score, 2 * score).first_minus_second.p == 1
    assert auc(event, -score).value == pytest.approx(1 - r["external"]["auc"][1])


@given(st.integers(0, 10**6), st.integers(2, 25))
def test_a_batch_of_weighted_rankings_equals_counting_pairs(seed, rows):
    random = np.random.default_rng(seed)
    scores, weights = random.integers(0, 6, (3, rows)).astype(float), random.integers(0, 3, (3, rows)).astype(float)
    event = np.append([True, False], random.random(rows - 2) < 0.4)
    weights[:, :2] = 1
    ranking = Ranking(scores, event)
    for fit in range(3):
        score, outcome = (np.repeat(values, weights[fit].astype(int)) for values in (scores[fit], event))
        cases, others = score[outcome], score[~outcome]
        assert ranking.auc(weights)[fit] == pytest.approx((np.sign(cases[:, None] - others).mean() + 1) / 2)
        assert ranking.cut_for_sensitivity(0.8, weights)[fit] == max(
            cut for cut in score if (cases >= cut).mean() >= 0.8
        )
        youden = {cut: round((cases >= cut).mean() + (others < cut).mean(), 12) for cut in sorted(score)}
        assert ranking.youden_cut(weights)[fit] == max(youden, key=youden.get)
