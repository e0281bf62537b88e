"""The bootstrap: optimism, the bias-corrected calibration curve, out-of-bag performance and instability."""

from dataclasses import dataclass, replace

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.evaluation.calibration import Smoother
from prebiopsy.evaluation.estimate import Estimate
from prebiopsy.evaluation.measures import MEASURES, Batch
from prebiopsy.evaluation.performance import Performance
from prebiopsy.evaluation.thresholds import RATES
from prebiopsy.model.equations import risk_from
from prebiopsy.resampling import scoring
from prebiopsy.resampling.procedure import Resampler, bootstrap_weights
from prebiopsy.resampling.scoring import Resampled, Scores

_TRACKED_MEN = 400


@dataclass(frozen=True)
class Instability:
    """How a man's risk would differ had the model been developed on another sample."""

    risk: Floats  # of men spread evenly over the cohort's risks, rising
    low: Floats  # the middle 95% of their risks in the bootstrap models
    high: Floats
    mean_absolute_difference: float
    decisions_changed: float  # mean share of bootstrap models that put a man on the other side of the threshold

    def to_dict(self) -> dict[str, object]:
        return {
            "men": len(self.risk),
            "mean_absolute_difference": self.mean_absolute_difference,
            "decisions_changed": self.decisions_changed,
        }


@dataclass(frozen=True)
class Bootstrap:
    corrected: Resampled
    out_of_bag: Resampled | None
    corrected_curve: Floats | None  # at the apparent curve's predicted risks
    instability: Instability | None

    def to_dict(self) -> dict[str, object]:
        return self.corrected.to_dict() | {
            "corrected_calibration_curve": self.corrected_curve,
            "instability": self.instability,
        }


def bootstrap(
    resampler: Resampler, count: int, log_odds: Floats, apparent: Performance, *, out_of_bag: bool
) -> Bootstrap:
    """Correct the apparent performance for optimism.

    Optimism is a refitted model's performance in its own sample less that in the whole cohort.
    """
    event, smoother = resampler.event, Smoother(resampler.event, log_odds)
    tracked = np.argsort(log_odds)[np.linspace(0, len(event) - 1, min(len(event), _TRACKED_MEN)).round().astype(int)]
    biopsied = risk_from(log_odds[tracked]) >= apparent.at_threshold.threshold

    def work(
        items: range, sampling: np.random.Generator, fitting: np.random.Generator
    ) -> tuple[Scores, Scores, Scores]:
        weights = bootstrap_weights(resampler.patient, len(items), sampling)
        fitted = resampler.fit(weights, fitting)
        batch = Batch(event, fitted.log_odds)
        positive = fitted.log_odds >= fitted.cuts(resampler.threshold, event, weights)[:, None]

        def scored(rows: Floats) -> Scores:
            scores = scoring.measure_scores(batch, rows) | scoring.rate_scores(event, positive, rows)
            return scoring.keep_succeeded(fitted.succeeded, scores)

        own, whole = scored(weights), scored(np.ones_like(weights))
        own_curve, whole_curve = smoother.resampled(event, fitted.log_odds, weights, None)
        extras = {
            "curve": own_curve - whole_curve,
            "risk": batch.risk[:, tracked].astype(np.float32),
            "changed": (positive[:, tracked] != biopsied).mean(axis=1),
            "chosen": fitted.chosen.astype(float),
        }
        unseen = scored((weights == 0).astype(float)) if out_of_bag else {}
        return {name: own[name] - whole[name] for name in own}, unseen, scoring.keep_succeeded(fitted.succeeded, extras)

    optimism, unseen, extras = map(scoring.concatenate, zip(*resampler.batches("Bootstrap", count, work), strict=True))
    choices, method = resampler.procedure.choices, f"optimism-corrected bootstrap, {count:,} resamples"
    estimates = {**apparent.measures, **{name: apparent.rows_at_threshold.rate(name) for name in RATES}}
    corrected = {
        name: _corrected(name, estimate, float(scoring.finite_mean(optimism[name])), method)
        for name, estimate in estimates.items()
    }
    instability = None
    if len(extras["risk"]):
        risk = risk_from(log_odds[tracked])
        low, high = np.quantile(extras["risk"], [0.025, 0.975], axis=0)
        instability = Instability(
            risk, low, high, float(np.abs(extras["risk"] - risk).mean()), float(extras["changed"].mean())
        )
    return Bootstrap(
        scoring.summarise(method, corrected, {}, choices, extras["chosen"], count),
        scoring.average(f"out-of-bag bootstrap, {count:,} resamples", unseen, choices, extras["chosen"], count)
        if out_of_bag
        else None,
        np.clip(apparent.curve.observed - scoring.finite_mean(extras["curve"]), 0, 1) if apparent.curve else None,
        instability,
    )


def _corrected(name: str, apparent: Estimate, optimism: float, method: str) -> Estimate:
    """Shift an estimate and its interval by the optimism, within the measure's range."""
    limits = MEASURES[name].limits if name in MEASURES else (0, 1)
    value, low, high = np.clip(np.array([apparent.value, apparent.low, apparent.high]) - optimism, *limits).tolist()
    return replace(
        apparent, value=value, low=low, high=high, method=f"{method}; the apparent interval shifted by the optimism"
    )
