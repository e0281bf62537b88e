"""Multiple imputation by chained equations with predictive mean matching, learnt on each training sample."""

from collections.abc import Mapping

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.model.terms import Values, Variables
from prebiopsy.regression.design import Design

DONORS, CYCLES = 5, 5
LEAST_KNOWN_TO_IMPUTE, LEAST_DONORS = 0.25, 15  # with fewer, the imputed values would be the few known ones over again
ENOUGH_TO_IMPUTE = f"Imputing it takes at least {LEAST_KNOWN_TO_IMPUTE:.0%} of them, and {LEAST_DONORS} men."
_COMPLETE_DONORS_IN_RESAMPLE, _NEGLIGIBLE_TRACE = 500, 0.025
_MOST_FIRST_DONORS = 200
_RIDGE = 1e-5
_REACH, _EQUAL = 100.0, 1e-8  # for predictions, which are in standard deviations


def can_be_imputed(known: int, count: int) -> bool:
    return known >= max(LEAST_KNOWN_TO_IMPUTE * count, LEAST_DONORS)


def impute(
    values: Values,
    variables: Variables,
    weights: Floats,
    event: Bools | None,
    random: np.random.Generator,
    *,
    in_resample: bool = False,
) -> dict[str, Floats]:
    """Impute the gaps of each variable that has any: (copies, gaps), with a copy per row of `weights`.

    Only rows of positive weight enter the imputation models or donate a value. Copies for fitting use the
    outcome, as they must for unbiased coefficients; copies for predicting take `event=None`.
    """
    # A number is modelled as its logarithm if it is positive in the sample. Samples that agree on that share a batch.
    is_positive = np.array([weights @ (column <= 0) == 0 for column in values.values()]).T
    is_number = [not variables[name].levels for name in values]
    patterns, batch = np.unique(is_positive & is_number, axis=0, return_inverse=True)
    filled: dict[str, Floats] = {name: np.empty((len(weights), gaps)) for name, gaps in missing_counts(values).items()}
    for number, pattern in enumerate(patterns):
        blocks = {
            name: _encoded(column, len(variables[name].levels), as_logarithm=as_logarithm)
            for (name, column), as_logarithm in zip(values.items(), pattern, strict=True)
        }
        for name, gaps in _run_chains(values, blocks, weights[batch == number], event, random, in_resample).items():
            filled[name][batch == number] = gaps
    return filled


def _run_chains(
    values: Values,
    blocks: Mapping[str, Floats],
    weights: Floats,
    event: Bools | None,
    random: np.random.Generator,
    in_resample: bool,
) -> dict[str, Floats]:
    """Impute a batch of copies. `blocks` has each variable's regression columns."""
    missing = {name: np.isnan(column) for name, column in values.items() if np.isnan(column).any()}
    fixed = [np.ones(weights.shape[1]), *([] if event is None else [event - 0.5])]
    edges = np.cumsum([len(fixed), *map(len, blocks.values())])
    place = {name: slice(start, stop) for name, start, stop in zip(blocks, edges, edges[1:], strict=False)}
    columns = np.vstack([*fixed, *blocks.values()])

    # Complete rows never change, so their part of the regressions is summed once.
    incomplete = np.any(list(missing.values()), axis=0)
    complete_gram = Design(columns).gram(weights * ~incomplete)
    rows, changing = _incomplete_rows_and_donors(incomplete, random, in_resample=in_resample), int(incomplete.sum())
    columns, weights = columns[:, rows], weights.take(rows, axis=1)
    design = Design(np.tile(columns, (len(weights), 1, 1)))
    gaps = {name: np.flatnonzero(is_gap[rows]) for name, is_gap in missing.items()}
    known = {name: np.flatnonzero(~is_gap[rows]) for name, is_gap in missing.items()}
    # The incomplete rows that may donate are thinned as the complete ones were, so that neither kind is favoured.
    kept_share = (len(rows) - changing) / (len(incomplete) - changing) if len(rows) < len(incomplete) else 1
    may_donate = (np.arange(len(rows)) >= changing) | (random.random(len(rows)) < kept_share)
    donor_pool = {name: known[name][may_donate[known[name]]] for name in missing}
    donors: dict[str, Ints] = {}

    def donate(name: str, chosen: Ints) -> None:
        donors[name] = donor_pool[name][chosen]
        donated = columns[place[name]].take(donors[name], axis=1)
        design.columns[:, place[name], gaps[name]] = donated.transpose(1, 0, 2)

    pool_weights = {name: weights.take(donor_pool[name], axis=1) for name in missing}
    for name in missing:
        donate(name, _random_donors(pool_weights[name], len(gaps[name]), random))
    for _ in range(_cycle_count(missing, in_resample=in_resample)):
        for name in missing:
            observed = known[name][known[name] < changing]
            gram = Design(design.columns.take(observed, axis=2)).gram(weights.take(observed, axis=1))
            estimate, drawn = _regression(complete_gram + gram, place[name], random)
            of_donors = np.where(pool_weights[name] > 0, design.times(estimate).take(donor_pool[name], axis=1), np.inf)
            donate(name, _matched_donors(of_donors, design.times(drawn).take(gaps[name], axis=1), random))
    return {name: values[name][rows][donors[name]] for name in missing}


def _incomplete_rows_and_donors(incomplete: Bools, random: np.random.Generator, *, in_resample: bool) -> Ints:
    """List the incomplete rows, then the complete ones that may be donors.

    Finding donors is most of the work, so a resample of a large cohort looks among a random part of the men.
    """
    complete = np.flatnonzero(~incomplete)
    if in_resample and len(complete) > _COMPLETE_DONORS_IN_RESAMPLE:
        complete = random.choice(complete, _COMPLETE_DONORS_IN_RESAMPLE, replace=False)
    return np.append(np.flatnonzero(incomplete), complete)


def _cycle_count(missing: Mapping[str, Bools], *, in_resample: bool) -> int:
    """Choose the number of cycles. Each shrinks the trace of the random start by about the share that is missing."""
    if len(missing) == 1:
        return 1
    share = max(float(is_gap.mean()) for is_gap in missing.values())
    enough = (count for count in range(2, CYCLES) if in_resample and share**count < _NEGLIGIBLE_TRACE)
    return next(enough, CYCLES)


def _encoded(column: Floats, levels: int, *, as_logarithm: bool) -> Floats:
    """Encode a variable as regression columns: a category's indicators, or a standardised number or logarithm."""
    if levels:
        return np.array([column == level for level in range(1, max(2, levels))], float)
    # Outside the sample a value may have no logarithm. It then counts as the least that has one.
    number = np.log(np.maximum(column, column[column > 0].min(initial=np.finfo(float).max))) if as_logarithm else column
    known = number[~np.isnan(number)]
    scaled: Floats = (number - known.mean()) / (known.std() or 1.0)  # only for conditioning
    return np.where(np.isnan(scaled), 0, scaled)[None]


def _random_donors(weights: Floats, count: int, random: np.random.Generator) -> Ints:
    """Draw the starting donors by weight. They are only a start, so a few hundred can take turns."""
    totals = weights.sum(axis=1, keepdims=True)
    before = np.cumsum(totals, axis=0) - totals
    draws = before + totals * random.random((len(weights), min(count, _MOST_FIRST_DONORS)))
    donors: Ints = np.searchsorted(np.cumsum(weights), draws, side="right") % weights.shape[1]
    return donors.take(np.arange(count), axis=1, mode="wrap")


def _regression(gram: Floats, place: slice, random: np.random.Generator) -> Floats:
    """Regress one variable on the others. Returns the estimated coefficients, and a draw from their posterior."""
    count, terms = len(gram), np.arange(gram.shape[-1])
    own, others = terms[place], np.delete(terms, place)
    total = np.maximum(gram[:, :1, :1], 1)
    inner, cross = gram[:, others][:, :, others], gram[:, others][:, :, own]
    # The ridge follows the sample's own spread, so the scaling of columns has no say.
    squares = np.diagonal(inner, axis1=1, axis2=2) - inner[:, 0] ** 2 / total[:, 0]
    inner = inner + (_RIDGE * squares.clip(min=0) + 1e-10 * total[:, 0])[:, None] * np.eye(len(others))
    inverse = np.linalg.inv(inner)
    # Several indicators are reduced to the blend of them that the other variables predict best.
    explained = cross.transpose(0, 2, 1) @ inverse @ cross
    means = gram[:, 0, own][:, :, None] * gram[:, 0, own][:, None, :] / total
    blend = np.ones((count, 1, 1)) if len(own) == 1 else np.linalg.eigh(explained - means)[1][:, :, -1:]
    residual = (blend.transpose(0, 2, 1) @ (gram[:, own][:, :, own] - explained) @ blend).clip(min=0)
    spread = np.sqrt(residual / random.chisquare(np.maximum(total - len(others), 1)))
    estimate = inverse @ cross @ blend
    drawn = estimate + spread * (inverse @ np.linalg.cholesky(inner) @ random.standard_normal(estimate.shape))

    coefficients = np.zeros((2, count, len(terms)))
    coefficients[:, :, others] = estimate[:, :, 0], drawn[:, :, 0]
    return coefficients


def _matched_donors(of_donors: Floats, of_gaps: Floats, random: np.random.Generator) -> Ints:
    """Pick for each gap one of the donors with the nearest predictions. A row that may not donate has infinity."""
    order = np.argsort(of_donors, axis=1)
    row_starts = of_donors.shape[1] * np.arange(len(of_donors))[:, None]
    ranked = of_donors.take(order + row_starts)
    last = np.maximum(np.isfinite(of_donors).sum(axis=1, keepdims=True) - 1, 0)
    nearest = _nearest(ranked, of_gaps, random)
    first = np.clip(nearest - DONORS // 2, 0, np.maximum(last + 1 - DONORS, 0))
    donors: Ints = order.take(row_starts + np.minimum(first + random.integers(0, DONORS, nearest.shape), last))
    return donors


def _nearest(ranked: Floats, targets: Floats, random: np.random.Generator) -> Ints:
    """Find in each row the position of the value nearest each target.

    Ties are broken at random, or a few men would donate every value.
    """
    # Rows are laid end to end on one rising line, so that one search serves the batch.
    row = np.arange(len(ranked))[:, None]
    line = (ranked.clip(-_REACH, 3 * _REACH) + 10 * _REACH * row).ravel()
    wanted = (targets.clip(-_REACH, _REACH) + 10 * _REACH * row).ravel()
    rising, above = np.argsort(wanted), np.empty(len(wanted), np.intp)
    above[rising] = np.searchsorted(line, wanted[rising]).clip(1, len(line) - 1)  # far faster in order
    nearest = above - (wanted - line[above - 1] < line[above] - wanted)
    chance, value = random.random(len(wanted)), line[nearest]
    tied = (line[nearest - 1] > value - _EQUAL) | (line.take(nearest + 1, mode="clip") < value + _EQUAL)
    low, high = np.searchsorted(line, value[tied] - _EQUAL), np.searchsorted(line, value[tied] + _EQUAL)
    nearest[tied] = low + (chance[tied] * (high - low)).astype(int)
    positions: Ints = nearest.reshape(targets.shape) - ranked.shape[1] * row
    return positions


def missing_counts(values: Mapping[str, Floats]) -> dict[str, int]:
    return {name: count for name, column in values.items() if (count := int(np.isnan(column).sum()))}
