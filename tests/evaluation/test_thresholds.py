import json
from pathlib import Path

import numpy as np
import pytest

from prebiopsy.evaluation.performance import evaluate
from prebiopsy.evaluation.thresholds import ConfusionMatrix, confusion_matrices
from prebiopsy.model.equations import risk_from


def test_net_benefit_equals_dcurves(scored):
    recorded = json.loads((Path(__file__).parents[1] / "reference/dcurves.json").read_text())
    rows = confusion_matrices(scored[0], risk_from(scored[1]), np.arange(1, 51) / 100)
    found = [[row.threshold, row.net_benefit, row.net_biopsies_avoided] for row in rows]
    assert np.array(found) == pytest.approx(np.array(recorded["risk"]), abs=1e-12)
    assert [row.net_benefit_of_all for row in rows] == pytest.approx([row[1] for row in recorded["all"]], abs=1e-12)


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
