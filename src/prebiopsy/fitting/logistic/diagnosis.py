"""Explaining why a logistic regression cannot be fitted, and what to do about it."""

import numpy as np

from prebiopsy.arrays import Bools, Floats
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.fitting.logistic.procedure import LogisticProcedure, PreparedSamples
from prebiopsy.regression.logistic import MAX_VARIANCE, RESAMPLE, fit_logistic
from prebiopsy.wording import listed, quoted

_COLLINEAR = 1e-8  # the share of a column's variance that the others leave unexplained
_PREDICTORS = Setting("predictors")
_FIRTH = (
    " Otherwise use ",
    Setting("penalty", "firth"),
    ", which gives finite estimates, or merge or drop the rare categories.",
)


def independent_columns(columns: Floats) -> tuple[Bools, dict[int, list[int]]]:
    """Mark the columns, (terms, rows), that are independent of those before them, and list the others' sources."""
    gram, kept, sources = columns @ columns.T, np.zeros(len(columns), bool), {}
    for index in range(len(columns)):
        blend = np.linalg.solve(gram[kept][:, kept], gram[kept, index])
        kept_before = np.flatnonzero(kept)
        if gram[index, index] - blend @ gram[kept, index] > _COLLINEAR * columns.shape[1]:
            kept[index] = True
        else:
            sources[index] = kept_before[np.abs(blend) > 1e-4].tolist()
    return kept, sources


def check_design(procedure: LogisticProcedure, prepared: PreparedSamples) -> None:
    """Raise an InputError for a fault that shows before any fit, in the scaled design of the whole cohort."""
    plan, candidates, columns = procedure.plan, procedure.candidates, prepared.likelihood.design.columns
    names, search = ["intercept", *candidates.term_names], procedure.search(prepared.likelihood)
    for index, knots in prepared.knots.items():
        if np.isnan(knots).any():
            raise InputError(
                f"{quoted(candidates.predictors[index].name)} has too few different values for a spline.",
                remedy="Use it as it is, or as factor(...).",
                about=_PREDICTORS,
            )
    if constant := [name for name, column in zip(names[1:], columns[1:], strict=True) if np.ptp(column) < 1e-9]:
        raise InputError(
            f"{listed(map(quoted, constant))} is the same for every man analysed, so it cannot predict.",
            remedy=Advice("Leave it out of ", _PREDICTORS, "."),
        )
    if plan.penalty in ("ridge", "lasso"):
        return
    rarer = int(min(procedure.event.sum(), (~procedure.event).sum()))
    for allowed in procedure.allowed_sets():
        terms = np.flatnonzero(search.terms(allowed[None])[0])
        starts_small = plan.select == "screen" or (plan.select != "none" and plan.direction == "forward")
        if rarer < len(terms) - 1 and not starts_small:
            raise InputError(
                f"Too few events: {len(terms) - 1} terms cannot be estimated from {rarer} cases of the rarer outcome.",
                remedy=Advice("Use fewer predictors or more men, or ", Setting("penalty", "ridge"), " or lasso."),
            )
        if len(terms) < candidates.rows:
            _check_not_collinear(columns[terms], [names[term] for term in terms])


def _check_not_collinear(columns: Floats, names: list[str]) -> None:
    """Raise an InputError if a column follows from others. The first column is the intercept."""
    _, dependent = independent_columns(columns)
    if not dependent:
        return
    index = min(dependent)
    others = listed(quoted(names[source]) for source in dependent[index] if source)
    raise InputError(
        f"{quoted(names[index])} is collinear with {others}: it follows exactly from it, so their effects cannot be "
        "told apart.",
        remedy=Advice("Leave one out of ", _PREDICTORS, ", or compare them with ", Setting("rival"), "."),
    )


def convergence_error(procedure: LogisticProcedure, prepared: PreparedSamples, variance: Floats) -> InputError:
    """Build the error that says why the fit on the whole cohort did not converge."""
    search, predictors = procedure.search(prepared.likelihood), procedure.candidates.predictors
    alone = []
    for index, predictor in enumerate(predictors):
        fits = fit_logistic(search.only(index).likelihood, tolerance=RESAMPLE)
        if not fits.converged[0]:
            undetermined = fits.variance[0, 1:] > MAX_VARIANCE / 100
            # If every category is undetermined, the cause is their reference.
            categories = [name for name, flag in zip(predictor.term_names, undetermined, strict=True) if flag]
            alone += categories if predictor.reference and 0 < len(categories) < len(undetermined) else [predictor.name]
    if alone:
        return InputError(
            f"Separation: {listed(map(quoted, alone))} has a category or range in which all men or none have the"
            " outcome, so its odds ratio would be infinite.",
            remedy=Advice("If it was recorded after the biopsy, leave it out.", *_FIRTH),
            about=_PREDICTORS,
        )
    undetermined = variance[1:] >= min(MAX_VARIANCE / 100, variance[1:].max())
    names = listed(
        quoted(name) for name, flagged in zip(procedure.candidates.term_names, undetermined, strict=True) if flagged
    )
    return InputError(
        f"Separation or near collinearity: together {names} either split the men with and without the outcome "
        "perfectly, or almost duplicate one another.",
        remedy=Advice("Use fewer predictors or knots, or the logarithm of a skewed one.", *_FIRTH),
        about=_PREDICTORS,
    )
