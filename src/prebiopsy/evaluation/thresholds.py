"""Confusion matrices, rates and net benefit of biopsy at or above a threshold."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.evaluation.estimate import Estimate, proportion
from prebiopsy.model.conditions import BOUNDARY_SLACK
from prebiopsy.regression.sandwich import PerRow, has_several_rows, per_man

if TYPE_CHECKING:
    import pandas as pd

TABLE_THRESHOLDS = tuple(percent / 100 for percent in (*range(1, 16), 20, 25, 30, 40, 50))
CURVE_THRESHOLDS = tuple(step / 200 for step in range(2, 101))
RATES = ("sensitivity", "specificity", "ppv", "npv", "accuracy")


@dataclass(frozen=True)
class ConfusionMatrix:
    """What biopsy at or above one threshold would have done.

    Attributes
    ----------
    threshold : float
    true_positive, false_positive : int
        Men biopsied, with and without the outcome.
    true_negative, false_negative : int
        Men spared, without and with it. A false negative is a missed cancer.
    """

    threshold: float
    true_positive: int
    false_positive: int
    true_negative: int
    false_negative: int

    @property
    def men(self) -> int:
        return self.true_positive + self.false_positive + self.spared

    @property
    def spared(self) -> int:
        return self.true_negative + self.false_negative

    @property
    def cancers(self) -> int:
        return self.true_positive + self.false_negative

    def rate(self, name: str) -> Estimate:
        """One of "sensitivity", "specificity", "ppv", "npv" and "accuracy", with Wilson's interval."""
        counts = np.array([self.true_positive, self.false_positive, self.true_negative, self.false_negative])
        numerator, denominator = rate_fractions(*counts)[name]
        return proportion(int(numerator), int(denominator))

    @property
    def biopsies_avoided(self) -> Estimate:
        return proportion(self.spared, self.men)

    @property
    def cancers_missed(self) -> Estimate:
        return proportion(self.false_negative, self.cancers)

    @property
    def net_benefit(self) -> float:
        """Net true positives per man.

        >>> ConfusionMatrix(0.5, true_positive=2, false_positive=1, true_negative=1, false_negative=0).net_benefit
        0.25
        """
        return (self.true_positive - self.false_positive * self.threshold / (1 - self.threshold)) / self.men

    @property
    def net_benefit_of_all(self) -> float:
        """The net benefit of biopsy for every man."""
        all_biopsied = ConfusionMatrix(
            self.threshold,
            true_positive=self.cancers,
            false_positive=self.men - self.cancers,
            true_negative=0,
            false_negative=0,
        )
        return all_biopsied.net_benefit

    @property
    def net_biopsies_avoided(self) -> float:
        """Biopsies avoided per man against biopsy for all, net of the missed cancers."""
        return (self.net_benefit - self.net_benefit_of_all) * (1 - self.threshold) / self.threshold

    def to_dict(self) -> dict[str, object]:
        return asdict(self) | {
            **{name: self.rate(name) for name in RATES},
            "biopsies_avoided": self.biopsies_avoided,
            "cancers_missed": self.cancers_missed,
        }


@dataclass(frozen=True, repr=False)
class DecisionCurve:
    """The result of `decision_curve`.

    Attributes
    ----------
    confusion_matrices : tuple of ConfusionMatrix
        One for each threshold.
    """

    confusion_matrices: tuple[ConfusionMatrix, ...]

    def to_frame(self) -> "pd.DataFrame":
        """One row for each threshold: the four counts, the net benefits, and net biopsies avoided per man."""
        import pandas as pd

        rows = [
            asdict(matrix)
            | {
                "net_benefit": matrix.net_benefit,
                "net_benefit_of_all": matrix.net_benefit_of_all,
                "net_biopsies_avoided": matrix.net_biopsies_avoided,
            }
            for matrix in self.confusion_matrices
        ]
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        thresholds = [matrix.threshold for matrix in self.confusion_matrices]
        return f"<DecisionCurve at thresholds from {min(thresholds):g} to {max(thresholds):g}: see .to_frame()>"


def rate_fractions(
    true_positive: Floats, false_positive: Floats, true_negative: Floats, false_negative: Floats
) -> dict[str, tuple[Floats, Floats]]:
    """Give the numerator and denominator of each rate."""
    right = true_positive + true_negative
    return {
        "sensitivity": (true_positive, true_positive + false_negative),
        "specificity": (true_negative, true_negative + false_positive),
        "ppv": (true_positive, true_positive + false_positive),
        "npv": (true_negative, true_negative + false_negative),
        "accuracy": (right, right + false_positive + false_negative),
    }


def confusion_matrices(event: Bools, score: Floats, thresholds: Iterable[float]) -> tuple[ConfusionMatrix, ...]:
    """Count decisions at each threshold. Several copies of the scores, (copies, rows), give rounded mean counts."""
    cuts, copies = list(thresholds), np.atleast_2d(score)

    def below_each_cut(group: Bools) -> list[int]:
        ranked = copies.compress(group, axis=1).ravel()
        ranked.sort()
        return [round(count / len(copies)) for count in ranked.searchsorted(cuts).tolist()]

    missed, spared = below_each_cut(event), below_each_cut(~event)
    cancers = int(np.count_nonzero(event))
    others = len(event) - cancers
    return tuple(
        ConfusionMatrix(
            cut,
            true_positive=cancers - false_negative,
            false_positive=others - true_negative,
            true_negative=true_negative,
            false_negative=false_negative,
        )
        for cut, false_negative, true_negative in zip(cuts, missed, spared, strict=True)
    )


def highest_per_man(values: PerRow, man: Ints | None) -> PerRow:
    """Take each man's highest value along the last axis.

    >>> highest_per_man(np.array([0.2, 0.7, 0.4]), np.array([0, 1, 0])).tolist()
    [0.4, 0.7]
    """
    return per_man(np.maximum, values, man) if has_several_rows(man) else values


def _with_slack(risk: Floats) -> Floats:
    """Allow for rounding, so that a risk of 10% still reaches a threshold of 10% after a trip through the log odds."""
    return risk * (1 + BOUNDARY_SLACK)


def reaches(risk: Floats, threshold: float) -> Bools:
    return _with_slack(risk) >= threshold


def biopsy_counts(
    event: Bools, risk: Floats, thresholds: Iterable[float], man: Ints | None = None
) -> tuple[ConfusionMatrix, ...]:
    """Count decisions in men: one is spared if all his rows are, and has the outcome if any of them has."""
    return confusion_matrices(highest_per_man(event, man), _with_slack(highest_per_man(risk, man)), thresholds)
