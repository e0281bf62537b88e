"""One model from several centres: common slopes, an intercept for each centre, and those intercepts pooled."""

from dataclasses import dataclass, replace

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.cohort.grouping import LEAST_GROUP, NO_CENTRES, Grouping
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.evaluation.pooling import LEAST_FOR_PREDICTION, between_variance
from prebiopsy.model.equations import risk_from
from prebiopsy.regression.design import Design
from prebiopsy.regression.logistic import Likelihood, LogisticFits, fit_logistic
from prebiopsy.regression.sandwich import clustered
from prebiopsy.wording import counted, listed, men, quoted


@dataclass(frozen=True)
class CentreFits:
    pooled: LogisticFits  # the mean of the centres' intercepts, then the common slopes
    between_variance: Floats  # (fits,): of the intercepts
    departures: Floats  # (fits, centres): each centre's intercept less the mean


def fit_centre_intercepts(
    likelihood: Likelihood, centre: Ints, start: Floats, tolerance: float, man: Ints | None = None
) -> CentreFits:
    """Refit with an intercept for each centre in place of the first term, and pool those intercepts by REML.

    A centre that a sample lacks, or has with one outcome only, has no finite intercept and takes no part in that fit.
    With `man`, the covariance allows for a man's several rows.
    """
    members = (centre == np.arange(centre.max() + 1)[:, None]).astype(float)
    count, weights, event = len(members), likelihood.weights, likelihood.event
    present = ((weights * event) @ members.T > 0) & ((weights * (1 - event)) @ members.T > 0)
    slopes = likelihood.design.columns[..., 1:, :]
    indicators = np.broadcast_to(members, (*slopes.shape[:-2], *members.shape))
    active = np.ones(start.shape, bool) if likelihood.active is None else likelihood.active
    separate = replace(
        likelihood,
        design=Design(np.concatenate([indicators, slopes], axis=-2)),
        weights=weights * present[:, centre],
        active=np.hstack([present, active[:, 1:]]),
    )
    fits = fit_logistic(separate, np.hstack([np.tile(start[:, :1], count), start[:, 1:]]), tolerance=tolerance)
    converged = fits.converged & present.any(axis=1)

    # With the slopes as an offset, each centre's intercept stays where it is, and only its own men inform it.
    risk = risk_from(separate.log_odds(fits.coefficients))
    information = (separate.weights * risk * (1 - risk)) @ members.T
    information[~converged] = 1  # any finite value: these fits are discarded
    with np.errstate(divide="ignore"):
        variances = 1 / information
    intercepts = fits.coefficients[:, :count]
    between = between_variance(intercepts, variances)
    shares = 1 / (variances + between[:, None])
    shares /= shares.sum(axis=1, keepdims=True)

    terms = start.shape[1]
    to_pooled = np.zeros((len(start), terms, count + terms - 1))
    to_pooled[:, 0, :count], to_pooled[:, 1:, count:] = shares, np.eye(terms - 1)
    coefficients = (to_pooled @ fits.coefficients[:, :, None])[:, :, 0]
    fits = clustered(fits, separate, man)
    covariance = to_pooled @ fits.covariance @ to_pooled.transpose(0, 2, 1)
    covariance[:, 0, 0] += between * np.vecdot(shares, shares)
    pooled = LogisticFits(coefficients, covariance, converged, clustered=fits.clustered)
    return CentreFits(pooled, between, intercepts - coefficients[:, :1])


def numbered_centres(centres: Grouping, event: Bools, man: Ints) -> tuple[Ints, tuple[str, ...]]:
    """Number each row's centre from 0, and list their names. Refuses centres whose intercepts cannot be pooled."""
    members = centres.members(np.ones(len(event), bool), man)
    names = tuple(name for name in members if name not in NO_CENTRES)
    centre = np.full(len(event), -1)
    for number, name in enumerate(names):
        centre[members[name]] = number
    if unplaced := len(set(man[centre < 0].tolist())):
        raise InputError(
            f"In {quoted(centres.header)}, the centre of {men(unplaced)} is not recorded or has under {LEAST_GROUP} men"
            " analysed, so it can have no intercept.",
            remedy="Give those men a centre, or remove them.",
            about=Setting("centre_intercepts"),
        )
    if len(names) < LEAST_FOR_PREDICTION:
        raise InputError(
            f"The men analysed come from {counted(len(names), 'centre')} of {quoted(centres.header)}, and a spread"
            f" between centres needs at least {LEAST_FOR_PREDICTION}.",
            remedy=Advice("Leave out ", Setting("centre_intercepts"), ", or add centres."),
        )
    shares = np.bincount(centre, event) / np.bincount(centre)
    if uniform := [name for name, share in zip(names, shares, strict=True) if share in (0, 1)]:
        raise InputError(
            f"All men or none have the outcome in {listed(map(quoted, uniform))} of {quoted(centres.header)}, so no"
            " intercept can be estimated there.",
            remedy="Check how the outcome was recorded there. Then join those men to another centre, or remove them.",
            about=Setting("centre_intercepts"),
        )
    return centre, names
