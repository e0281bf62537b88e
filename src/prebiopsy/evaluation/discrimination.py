"""The ROC curve and its area. A higher score always means the event; the direction is never guessed."""

import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.evaluation.estimate import Estimate, two_sided_p


class Ranking:
    """Scores of a batch, (fits, rows), sorted once and then tallied under any weights."""

    def __init__(self, scores: Floats, event: Bools) -> None:
        fits, rows = self.shape = scores.shape
        self._order = (np.argsort(scores, axis=1) + rows * np.arange(fits)[:, None]).ravel()
        self._sorted = scores.ravel()[self._order]
        # Tied scores share the slot of the first of them.
        slot = np.arange(fits * rows)
        tied = self._sorted[1:] == self._sorted[:-1]
        tied[rows - 1 :: rows] = False
        if tied.any():
            slot[1:][tied] = 0
            slot = np.maximum.accumulate(slot)
        self._cell = slot + fits * rows * np.broadcast_to(event, scores.shape).ravel()[self._order]

    @property
    def cuts(self) -> Floats:
        """The score of each slot, rising."""
        return cast(Floats, self._sorted.reshape(self.shape))

    def tally(self, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """The weight of non-events and of events in each slot."""
        ordered = None if weights is None else weights.ravel()[self._order]
        others, events = (
            np.bincount(self._cell, ordered, 2 * len(self._cell)).astype(float, copy=False).reshape(2, *self.shape)
        )
        return others, events

    def auc(self, weights: Floats | None = None) -> Floats:
        """NaN for a sample with only one outcome."""
        others, events = self.tally(weights)
        reached = np.cumsum(others, axis=1)
        concordant = np.vecdot(events, reached) - np.vecdot(events, others) / 2
        with np.errstate(invalid="ignore"):
            area: Floats = concordant / (events.sum(axis=1) * reached[:, -1])
        return area

    def rates(self, weights: Floats | None = None) -> tuple[Floats, Floats, Bools]:
        """Sensitivity and specificity of `score >= cut` for each slot, and which slots are in the sample."""
        others, events = self.tally(weights)
        missed, spared = np.cumsum(events, axis=1), np.cumsum(others, axis=1)
        with np.errstate(invalid="ignore"):
            return (1 - (missed - events) / missed[:, -1:], (spared - others) / spared[:, -1:], others + events > 0)

    def cut_for_sensitivity(self, sensitivity: float, weights: Floats | None = None) -> Floats:
        """The highest cut that finds at least this share of events."""
        found, _, present = self.rates(weights)
        return cast(Floats, np.where(present & (found >= sensitivity - 1e-12), self.cuts, -np.inf).max(axis=1))

    def youden_cut(self, weights: Floats | None = None) -> Floats:
        """The cut with the highest sensitivity + specificity; of equals, the more sensitive."""
        found, spared, present = self.rates(weights)
        best = np.argmax(np.where(present, np.round(found + spared, 12), -1), axis=1)
        return cast(Floats, self.cuts[np.arange(len(best)), best])


@dataclass(frozen=True)
class RocCurve:
    sensitivity: Floats
    specificity: Floats


def roc_curve(event: Bools, score: Floats) -> RocCurve:
    found, spared, present = Ranking(score[None], event).rates()
    return RocCurve(np.append(found[present], 0), np.append(spared[present], 1))


def _placements(event: Bools, score: Floats) -> tuple[Floats, Floats]:
    """For each man, the share of the other group that he is rightly ordered against."""

    def share_below(values: Floats, others: Floats) -> Floats:
        others = np.sort(others)
        return (np.searchsorted(others, values, "left") + np.searchsorted(others, values, "right")) / (2 * len(others))

    return share_below(score[event], score[~event]), 1 - share_below(score[~event], score[event])


def _standard_error(of_events: Floats, of_others: Floats) -> float:
    if min(len(of_events), len(of_others)) < 2:
        return math.nan
    return math.sqrt(of_events.var(ddof=1) / len(of_events) + of_others.var(ddof=1) / len(of_others))


def auc(event: Bools, score: Floats) -> Estimate:
    """The area under the ROC curve with DeLong's interval.

    >>> auc(np.array([True, False, True, False]), np.array([0.9, 0.6, 0.6, 0.1])).value
    0.875
    """
    if event.all() or not event.any():
        return Estimate(math.nan)
    of_events, of_others = _placements(event, score)
    return Estimate.normal(float(of_events.mean()), _standard_error(of_events, of_others), "DeLong").within(0, 1)


@dataclass(frozen=True)
class AucDifference:
    difference: Estimate
    p: float


def compare_aucs(event: Bools, first: Floats, second: Floats) -> AucDifference:
    """DeLong's paired test of first − second, on the same men. Identical curves give p = 1."""
    if event.all() or not event.any():
        return AucDifference(Estimate(math.nan), math.nan)
    of_events, of_others = (a - b for a, b in zip(_placements(event, first), _placements(event, second), strict=True))
    difference, error = float(of_events.mean()), _standard_error(of_events, of_others)
    p = two_sided_p(difference / error) if error else float(difference == 0)
    return AucDifference(Estimate.normal(difference, error, "paired DeLong"), p)
