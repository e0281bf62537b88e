"""Choosing predictors, for a batch of samples at once. A predictor's terms enter and leave together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.model.equations import risk_from
from prebiopsy.regression.design import Design
from prebiopsy.regression.logistic import Likelihood, LogisticFits, fit_logistic, row_deviance
from prebiopsy.regression.sandwich import clustered_covariance, design_effect, row_scores

Direction = Literal["backward", "forward", "both"]
# Wald and score statistics only shortlist moves. One is refitted unless it would lose even if they were
# wrong by this factor.
_SHORTLIST_SLACK = 2.0
_STALENESS = 1.05  # of a Wald statistic that was updated without a refit
_SEARCH_TOLERANCE = 2e-2
_NEGLIGIBLE_DEVIANCE = 5e-3


@dataclass(frozen=True)
class SubsetSearch:
    """Fits and tests subsets of the predictors."""

    likelihood: Likelihood
    predictor_of: Ints  # for each term; the intercept's is -1
    alpha: float | None  # None selects by AIC
    contains: Bools  # (predictors, predictors): a product and its main effects
    man: Ints | None = None  # of each row, if some man has several

    def required_main_effects(self, chosen: Bools) -> Bools:
        """Mark the main effects of the chosen products, which must stay, as in R's `step`."""
        return chosen @ self.contains

    def lacks_main_effect(self, chosen: Bools) -> Bools:
        return ~chosen @ self.contains.T

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(self.predictor_of[1:])

    @cached_property
    def first_terms(self) -> Ints:
        return np.searchsorted(self.predictor_of, np.arange(len(self.degrees)))

    def terms(self, chosen: Bools) -> Bools:
        return np.concatenate([chosen, np.ones((len(chosen), 1), bool)], axis=1)[:, self.predictor_of]

    def fit(
        self, samples: Ints, chosen: Bools, start: Floats | None, tolerance: float = _SEARCH_TOLERANCE
    ) -> tuple[Likelihood, LogisticFits]:
        likelihood = self.likelihood if len(samples) == len(self.likelihood.weights) else self.likelihood.take(samples)
        likelihood = replace(likelihood, active=None if chosen.all() else self.terms(chosen))
        return likelihood, fit_logistic(likelihood, start, tolerance=tolerance)

    def inclusion_score(self, chi_square: Floats, degrees: Ints) -> Floats:
        """Score a chi-square by AIC or by its p-value: above 0 if the predictor belongs in the model."""
        if self.alpha is None:
            return chi_square - 2 * degrees
        from scipy.special import chdtrc

        p = chdtrc(degrees, np.maximum(chi_square, 0))
        scores: Floats = np.log(self.alpha) - np.log(np.maximum(p, 1e-300))
        return scores

    def chi_squares(self, vector: Floats, matrix: Floats) -> Floats:
        """Compute vᵀ M⁻¹ v within each predictor's terms, (samples, predictors)."""
        diagonal = np.maximum(np.diagonal(matrix, axis1=1, axis2=2), 1e-300)
        statistics = vector[:, self.first_terms] ** 2 / diagonal[:, self.first_terms]
        for predictor in np.flatnonzero(self.degrees > 1):
            own = self.predictor_of == predictor
            block = matrix[:, own][:, :, own] + 1e-12 * np.eye(own.sum())
            statistics[:, predictor] = np.vecdot(vector[:, own], np.linalg.solve(block, vector[:, own, None])[:, :, 0])
        return statistics

    def wald_scores(self, samples: Ints, fits: LogisticFits) -> Floats:
        """Score each predictor in these samples' converged fits, by the Wald test that a report prints."""
        covariance = fits.covariance
        if self.man is not None:
            covariance = clustered_covariance(
                covariance @ _row_gradients(self.likelihood.take(samples), fits), self.man
            )
        return self.inclusion_score(self.chi_squares(fits.coefficients, covariance), self.degrees)

    def design_effects(self, samples: Ints, fits: LogisticFits) -> Floats:
        """Find by how much a man's several rows inflate each predictor's likelihood ratio, (samples, predictors)."""
        if self.man is None:
            return np.ones((len(samples), len(self.degrees)))
        likelihood = self.likelihood.take(samples)
        information = likelihood.derivatives(fits.coefficients)[2]
        # A term of the model is judged by its estimate, and any other by the part of its score that the model leaves.
        contrasts = fits.covariance + np.eye(len(self.predictor_of)) - information @ fits.covariance
        effects = design_effect(contrasts @ _row_gradients(likelihood, fits), self.man)
        return np.add.reduceat(effects, self.first_terms, axis=1) / self.degrees

    def wald_error(self, coefficients: Floats) -> Floats:
        """Bound the factor by which each predictor's Wald statistic may differ from its likelihood ratio.

        The two differ because a row's weight p(1 − p) changes as the predictor leaves, and its logarithm changes no
        faster than the row's log odds.
        """
        shift = np.add.reduceat(np.abs(coefficients) * self._widest_span, self.first_terms, axis=1)
        return np.exp(np.minimum(shift / 3, np.log(_SHORTLIST_SLACK)))

    @cached_property
    def _widest_span(self) -> Floats:
        span: Floats = np.atleast_2d(self.likelihood.design.spans).max(axis=0)
        return span

    def only(self, predictor: int) -> "SubsetSearch":
        """Restrict the search to the intercept and this predictor's terms."""
        own = np.isin(self.predictor_of, (-1, predictor))
        return replace(
            self,
            likelihood=replace(self.likelihood, design=Design(self.likelihood.design.columns[..., own, :])),
            predictor_of=np.minimum(self.predictor_of[own], 0),
            contains=np.zeros((1, 1), bool),
        )


def _row_gradients(likelihood: Likelihood, fits: LogisticFits) -> Floats:
    """Compute each row's part in the gradient, for a sandwich covariance.

    A man who was drawn twice is two men, so the squares of his parts count twice, and not four times.
    """
    return row_scores(likelihood, fits.coefficients, np.sqrt(likelihood.weights))


def univariable_scores(search: SubsetSearch, tolerance: float) -> Floats:
    """Score each predictor in its univariable fit, (samples, predictors). NaN where that fit fails."""
    scores = np.full((len(search.likelihood.weights), len(search.degrees)), np.nan)
    for predictor in range(len(search.degrees)):
        single = search.only(predictor)
        # The samples are much alike, so the first one's fit spares the others half their steps.
        first = fit_logistic(single.likelihood.take(np.array([0])), tolerance=_SEARCH_TOLERANCE)
        fits = fit_logistic(single.likelihood, first.coefficients if first.converged[0] else None, tolerance=tolerance)
        if (fitted := np.flatnonzero(fits.converged)).size:
            scores[fitted, predictor] = single.wald_scores(fitted, fits.take(fitted))[:, 0]
    return scores


def screen_and_eliminate(
    search: SubsetSearch, alone: Floats, allowed: Bools, start: Floats | None, tolerance: float
) -> tuple[Bools, LogisticFits]:
    """Keep what scores above 0 `alone`, then drop the least significant until all are significant. Wald tests."""
    chosen, screened = allowed & (alone > 0), ~np.isnan(alone[:, allowed]).any(axis=1)
    chosen |= search.required_main_effects(chosen) & allowed
    fits = search.fit(np.arange(len(chosen)), chosen, start, tolerance)[1]
    fits.converged[~screened] = False
    live = np.flatnonzero(fits.converged)
    while live.size:
        scores = search.wald_scores(live, fits.take(live))
        scores[~chosen[live] | search.required_main_effects(chosen[live])] = np.inf
        live, weakest = live[scores.min(axis=1) <= 0], scores.argmin(axis=1)[scores.min(axis=1) <= 0]
        if live.size:
            chosen[live, weakest] = False
            fits.put(live, search.fit(live, chosen[live], fits.coefficients[live], tolerance)[1])
            live = live[fits.converged[live]]
    return chosen, fits


def stepwise(
    search: SubsetSearch, allowed: Bools, direction: Direction, start: Floats | None, tolerance: float
) -> tuple[Bools, LogisticFits]:
    """Make the best single move by likelihood ratio until none helps, as R's `step` does.

    Where men have several rows, each likelihood ratio is divided by its design effect.
    """
    everyone = np.arange(len(search.likelihood.weights))
    chosen = np.tile(allowed & (direction != "forward"), (len(everyone), 1))
    likelihood, fits = search.fit(everyone, chosen, start)
    shortcut = tolerance > _SEARCH_TOLERANCE**2 and not likelihood.firth  # never for the final model
    may_thin = shortcut and direction != "forward" and search.man is None
    if may_thin and (thinned := _drop_by_wald_test(search, chosen, fits)).size:
        fits.put(thinned, search.fit(thinned, chosen[thinned], fits.coefficients[thinned])[1])
    deviance, live = likelihood.deviance(fits.coefficients), np.flatnonzero(fits.converged)
    for _ in range(4 * len(allowed)):  # by p-value, moves in both directions could cycle
        if not live.size:
            break
        before, members, current = fits.take(live), chosen[live], deviance[live]
        slack = search.wald_error(before.coefficients) if shortcut else _SHORTLIST_SLACK
        effects = search.design_effects(live, before)
        possible_gain = np.maximum(
            _removal_gains(search, before, members, slack * effects) if direction != "forward" else -np.inf,
            _addition_gains(search, live, before, members, allowed, effects) if direction != "backward" else -np.inf,
        )
        best = np.zeros(len(live))
        while (trying := np.flatnonzero(possible_gain.max(axis=1) > best)).size:
            predictor = possible_gain[trying].argmax(axis=1)
            possible_gain[trying, predictor] = -np.inf
            moved, sign = members[trying], np.where(members[trying, predictor], -1, 1)
            moved[np.arange(len(trying)), predictor] ^= True
            trial, new_deviance = _refit_after_move(
                search, live[trying], before.take(trying), members[trying], moved, shortcut
            )
            chi_square = sign * (current[trying] - new_deviance) / effects[trying, predictor]
            gain = sign * search.inclusion_score(chi_square, search.degrees[predictor])
            better = np.flatnonzero(gain > best[trying])
            winners = live[trying[better]]
            best[trying[better]] = gain[better]
            chosen[winners], deviance[winners] = moved[better], new_deviance[better]
            fits.put(winners, trial.take(better))
        live = live[(best > 0) & fits.converged[live]]
    settled = np.flatnonzero(fits.converged)
    if settled.size:
        fits.put(settled, search.fit(settled, chosen[settled], fits.coefficients[settled], tolerance)[1])
    return chosen, fits


def _drop_by_wald_test(search: SubsetSearch, chosen: Bools, fits: LogisticFits) -> Ints:
    """Drop the weakest term without a refit while its Wald test leaves no doubt. Returns the samples changed."""
    count, live = chosen.sum(axis=1), np.flatnonzero(fits.converged)
    while live.size:
        now = fits.take(live)
        wald, error = search.chi_squares(now.coefficients, now.covariance), search.wald_error(now.coefficients)
        may_leave = chosen[live] & ~search.required_main_effects(chosen[live])
        weakest = np.where(may_leave, search.inclusion_score(wald, search.degrees), np.inf).argmin(axis=1)
        own = np.arange(len(live)), weakest
        is_weak = search.inclusion_score(wald[own] * error[own] * _STALENESS, search.degrees[weakest]) < 0
        clear = np.flatnonzero(
            may_leave[own] & is_weak & (error[own] < _SHORTLIST_SLACK) & (search.degrees[weakest] == 1)
        )
        live, weakest = live[clear], weakest[clear]
        chosen[live, weakest] = False
        fits.put(live, _without_term(now.take(clear), search.first_terms[weakest]))
    return np.flatnonzero(chosen.sum(axis=1) < count)


def _without_term(fits: LogisticFits, term: Ints) -> LogisticFits:
    """Set one coefficient to 0, and move the others as a quadratic log-likelihood would."""
    index = np.arange(len(term))
    column = fits.covariance[index, term]
    pull = column / column[index, term, None]
    coefficients = fits.coefficients - pull * fits.coefficients[index, term, None]
    return LogisticFits(coefficients, fits.covariance - pull[:, :, None] * column[:, None, :], fits.converged)


def _removal_gains(search: SubsetSearch, fits: LogisticFits, chosen: Bools, slack: Floats) -> Floats:
    """Estimate optimistically what removing each predictor would gain; minus infinity if it cannot leave."""
    wald = search.chi_squares(fits.coefficients, fits.covariance)
    return np.where(
        chosen & ~search.required_main_effects(chosen), -search.inclusion_score(wald / slack, search.degrees), -np.inf
    )


def _addition_gains(
    search: SubsetSearch, samples: Ints, fits: LogisticFits, chosen: Bools, allowed: Bools, effects: Floats
) -> Floats:
    """Estimate optimistically what adding each predictor would gain; minus infinity if it cannot enter."""
    _, gradient, information = search.likelihood.take(samples).derivatives(fits.coefficients)
    unexplained = information - information @ fits.covariance @ information
    chi_square = search.chi_squares(gradient * ~search.terms(chosen), unexplained + 1e-9 * np.eye(gradient.shape[1]))
    may_enter = ~chosen & allowed & ~search.lacks_main_effect(chosen | ~allowed)
    return np.where(may_enter, search.inclusion_score(chi_square * _SHORTLIST_SLACK / effects, search.degrees), -np.inf)


def _refit_after_move(
    search: SubsetSearch, samples: Ints, before: LogisticFits, chosen: Bools, moved: Bools, shortcut: bool
) -> tuple[LogisticFits, Floats]:
    """Refit after one predictor enters or leaves. Returns the fits and their deviances.

    When one term leaves, the old covariance tells where the others go. If a step from there would gain
    next to nothing, that step is the fit, and the costly Hessian is spared.
    """
    active = search.terms(moved)
    dropped = search.terms(chosen) & ~active
    single, fits = dropped.sum(axis=1) == 1, before.take(np.arange(len(samples)))  # a copy
    fits.put(np.flatnonzero(single), _without_term(before.take(np.flatnonzero(single)), dropped[single].argmax(axis=1)))
    fits.coefficients[dropped] = 0
    start, deviance, rest = fits.coefficients, np.empty(len(samples)), np.arange(len(samples))
    if shortcut and single.any():
        likelihood = search.likelihood.take(samples)
        log_odds = likelihood.log_odds(start)
        gradient = likelihood.design.sums(likelihood.weights * (likelihood.event - risk_from(log_odds))) * active
        step = (fits.covariance @ gradient[:, :, None])[:, :, 0] * active
        gain = np.vecdot(step, gradient)
        deviance = np.vecdot(likelihood.weights, row_deviance(log_odds, likelihood.event)) - gain
        rest = np.flatnonzero(~single | ~(np.abs(gain) < _NEGLIGIBLE_DEVIANCE))
        start += step * (gain < 1)[:, None]
    if rest.size:
        likelihood, refitted = search.fit(samples[rest], moved[rest], start[rest])
        fits.put(rest, refitted)
        deviance[rest] = likelihood.deviance(refitted.coefficients)
    return fits, deviance
