import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.evaluation.baseline import characteristic
from prebiopsy.evaluation.discrimination import Ranking, auc, paired_aucs
from prebiopsy.evaluation.estimate import proportion
from prebiopsy.evaluation.markers import Marker, compare_with_marker
from prebiopsy.evaluation.performance import evaluate
from prebiopsy.evaluation.sample_size import riley_minimum
from prebiopsy.evaluation.thresholds import ConfusionMatrix, confusion_matrices
from prebiopsy.model.equations import risk_from


@pytest.fixture
def scored(simulated):
    d = simulated
    return (
        d.cspca.to_numpy() == 1,
        (-6 + 0.06 * d.age + 0.2 * d.psa - 0.02 * d.volume + 1.5 * (d.pirads > 3)).to_numpy(),
    )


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


def test_calibration_equals_glm(scored, r):
    performance, expected = evaluate(*scored, 0.1), r["external"]
    for found, (value, error) in (
        (performance.measures.calibration_intercept, expected["intercept"][0]),
        (performance.measures.calibration_slope, expected["line"][1]),
    ):
        assert [found.value, found.high] == pytest.approx([value, value + 1.959963984540054 * error], abs=1e-7)
    curve = performance.curve
    assert np.array([curve.observed, curve.low, curve.high]).T[[0, -1]] == pytest.approx(
        np.array(expected["curve_ends"]), abs=1e-6
    )


@pytest.mark.parametrize(("shift", "stretch"), [(12, 1), (-15, 1), (0, 20), (3, 0.01), (0, -6)])
def test_calibration_of_a_far_off_model(scored, r, shift, stretch):
    event, score = scored
    measures = evaluate(event, shift + stretch * score, 0.1).measures
    assert measures.calibration_slope.value == pytest.approx(r["external"]["line"][1][0] / stretch, rel=1e-7)
    assert risk_from(measures.calibration_intercept.value + shift + stretch * score).sum() == pytest.approx(event.sum())


def test_net_benefit_equals_dcurves(scored):
    recorded = json.loads((Path(__file__).parents[1] / "reference/dcurves.json").read_text())
    rows = confusion_matrices(scored[0], risk_from(scored[1]), np.arange(1, 51) / 100)
    found = [[row.threshold, row.net_benefit, row.net_biopsies_avoided] for row in rows]
    assert np.array(found) == pytest.approx(np.array(recorded["risk"]), abs=1e-12)
    assert [row.net_benefit_of_all for row in rows] == pytest.approx([row[1] for row in recorded["all"]], abs=1e-12)


def test_table_one_equals_r(simulated, r):
    def test_of(name, kind="number", rows=None):
        men = simulated[:rows]
        values, event = men[name].to_numpy(float), men.cspca.to_numpy() == 1
        return characteristic(Variable(name, name, kind), values, event, np.arange(len(men)))

    found = {
        "welch": test_of("x1"),
        "mann_whitney": test_of("psa"),
        "chi_square": test_of("pirads", "pirads"),
        "fisher": test_of("rare", "yes_no"),
        "fisher_four_levels": test_of("pirads", "pirads", 40),
    }
    assert [row.test for row in found.values()] == ["Welch's t", "Mann–Whitney", "chi-square", "Fisher", "Fisher"]
    assert {name: row.p for name, row in found.items()} == pytest.approx(
        {name: r["baseline"][name] for name in found}, rel=1e-7
    )
    assert found["welch"].shapiro_p == pytest.approx(r["baseline"]["shapiro"], rel=1e-5)
    assert [proportion(5, 28).low, proportion(5, 28).high] == pytest.approx(r["baseline"]["wilson"])


# Warsaw 2025, Table 4: threshold in %, men below it, of them with cancer, % of unnecessary biopsies avoided, % missed.
WARSAW_TABLE_4 = [
    (1, 12, 0, 8.5, 0), (2, 16, 0, 11.3, 0), (3, 21, 0, 14.8, 0), (4, 30, 0, 21.1, 0), (5, 42, 1, 28.9, 1.5),
    (6, 51, 2, 34.5, 3.0), (7, 58, 2, 39.4, 3.0), (8, 62, 2, 42.3, 3.0), (9, 68, 2, 46.5, 3.0), (10, 74, 2, 50.7, 3.0),
    (11, 76, 2, 52.1, 3.0), (12, 81, 3, 54.9, 4.5), (13, 83, 5, 54.9, 7.5), (14, 84, 5, 55.6, 7.5),
    (15, 87, 5, 57.7, 7.5),
]  # fmt: skip


def test_warsaw_table_4_from_men_placed_as_it_counts_them():
    thresholds, below, missed, avoided_percent, missed_percent = np.array(WARSAW_TABLE_4).T
    risks = np.append(thresholds - 0.5, 50) / 100
    cancers, others = np.diff([0, *missed, 67]).astype(int), np.diff([0, *(below - missed), 142]).astype(int)
    risk = np.concatenate([np.repeat(risks, cancers), np.repeat(risks, others)])
    rows = evaluate(np.arange(209) < 67, np.log(risk / (1 - risk)), 0.1).thresholds[:15]
    assert [row.spared for row in rows] == below.tolist()
    assert [round(100 * row.rate("specificity").value, 1) for row in rows] == avoided_percent.tolist()
    assert [round(100 * row.cancers_missed.value, 1) for row in rows] == missed_percent.tolist()
    assert round(100 * rows[14].false_positive / 142, 1) == 42.3  # the paper prints 42.7


def test_warsaw_table_3_with_cancer_as_the_event():
    decisions = ConfusionMatrix(0.5, true_positive=42, false_positive=18, true_negative=124, false_negative=25)
    rates = [round(decisions.rate(name).value, 2) for name in ("sensitivity", "specificity", "ppv", "npv", "accuracy")]
    assert rates == [0.63, 0.87, 0.70, 0.83, 0.79]  # the paper swaps each pair


def test_wu_table_4():
    decisions = ConfusionMatrix(0.15, true_positive=195, false_positive=173, true_negative=128, false_negative=9)
    rates = [round(100 * decisions.rate(name).value, 1) for name in ("sensitivity", "specificity", "ppv", "npv")]
    assert rates == [95.6, 42.5, 53.0, 93.4]
    assert round(100 * decisions.biopsies_avoided.value, 1) == 27.1  # its 25.3% counts true negatives only
    assert round(100 * decisions.true_negative / decisions.men, 1) == 25.3


def test_a_low_free_psa_share_is_the_suspicious_one():
    share = np.concatenate([np.arange(1.0, 21), np.arange(11.0, 31)])
    event = np.arange(40) < 20
    found = compare_with_marker(
        event, -share, Marker("percent_free_psa", VARIABLES["percent_free_psa"].label, share, True)
    )
    assert found.at_sensitivity == ConfusionMatrix(
        19, true_positive=19, false_positive=9, true_negative=11, false_negative=1
    )
    assert found.auc.value == 1 - 50 / 400


def test_riley_equals_pmsampsize():
    size = riley_minimum(24, 0.174, 0.288)
    assert (size.for_shrinkage, size.for_optimism, size.for_overall_risk) == (623, 662, 221)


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
