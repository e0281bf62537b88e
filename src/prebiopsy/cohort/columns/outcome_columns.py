"""Each man's possible grades, from one column of biopsy results or a pair of Gleason patterns."""

import re
from dataclasses import dataclass
from itertools import product

import numpy as np

from prebiopsy.arrays import Bools, Floats, Ints
from prebiopsy.clinical import grades
from prebiopsy.clinical.cells import Reading, completed_legend
from prebiopsy.clinical.grades import LOWEST_GRADE, OUTCOME_NAMES, Outcome
from prebiopsy.clinical.pathology import UNFAMILIAR, Bounds, grade_bounds, is_code, says_cancer
from prebiopsy.clinical.pirads import meaning_of_slash
from prebiopsy.clinical.text import UNKNOWN_WORDS, Unreadable, as_code, known_words
from prebiopsy.cohort.columns.checks import refuse_shifted_codes
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.columns.draft import LedgerDraft
from prebiopsy.cohort.columns.outcome_notation import SIGNIFICANT, Recorded, answer, infer_result_kind
from prebiopsy.cohort.source import Source, recoding
from prebiopsy.errors import Advice, InputError


@dataclass(frozen=True)
class Results:
    """Each man's lowest and highest possible grade group; 0 is benign."""

    recorded: Recorded
    lowest: Floats
    highest: Floats
    fault: Ints
    blank: Bools  # empty or "not applicable", which "not done" and a declared missing value are not


def result_words(source: Source, key: str) -> tuple[Ints, list[str]]:
    """A column's distinct results as tidy text, with labels in place of codes."""
    legend = source.legend(key)
    if len(legend) == 1:
        written = [as_code(text) for text in source.table.distinct(key)[1]]
        if set(written) - UNKNOWN_WORDS <= {"0", "1"}:
            (label,) = map(as_code, legend.values())
            said = {} if (value := answer(label)) is None else {label: value}
            legend = completed_legend(legend, written, {"cancer": 1, "benign": 0, **said})
    codes, texts = source.meanings(key, legend)
    without_tissue = known_words("no_biopsy", "declined")
    return codes, ["not done" if word in without_tissue else word for word in map(as_code, texts)]


def read_column(
    source: Source, draft: LedgerDraft, key: str, recorded: Recorded | None, presumed: Outcome | None
) -> Results:
    codes, words = result_words(source, key)
    recorded = recorded or infer_result_kind(source, draft, key, codes, words, presumed)
    if recorded == "grade_group":
        refuse_shifted_codes(source, key, source.legend(key), _group_named, "ISUP")
        _refuse_six_steps(source, key, words)
    bounds, refusals = _read(words, recorded)
    column = draft.column_from(key, *source.distinct(key), Reading(bounds[:, 0], refusals))
    highest = np.where(column.refused, np.nan, bounds[codes, 1])
    return Results(recorded, column.values, highest, column.fault, _blank(codes, words) & column.unknown)


def _refuse_six_steps(source: Source, key: str, words: list[str]) -> None:
    """Raise if grade groups are coded 1 to 6.

    A form that numbers its choices from 1 has benign at one end or the other.
    """
    if {"1", "6"} <= set(words) - UNKNOWN_WORDS <= set("123456"):
        last, first, second = recoding(key, "6", "benign"), recoding(key, "1", "benign"), recoding(key, "2", "ISUP 1")
        raise InputError(
            "its codes run from 1 to 6, where grade groups run from 0 to 5, so either 1 or 6 may mean benign.",
            place=source.place(key),
            remedy=Advice("Use ", last, ", or give each code, as in ", first, " and ", second, "."),
        )


def _group_named(label: str) -> float:
    try:
        bounds = grade_bounds(label, "grade_group")
    except Unreadable:
        return np.nan
    return bounds[0] if bounds else np.nan


def read_patterns(source: Source, draft: LedgerDraft, primary_key: str, secondary_key: str) -> Results:
    """Read the two Gleason patterns from columns of their own."""
    (primary, no_primary), (secondary, no_secondary) = (
        _patterns(source, draft, key) for key in (primary_key, secondary_key)
    )
    first, second = primary.values, secondary.values
    reason = "lacks the other Gleason pattern"
    remedy = Advice("Give both patterns in the table.")
    primary = draft.refusing(primary, (first > 0) & ~(second > 0) & ~secondary.refused, primary_key, reason, remedy)
    secondary = draft.refusing(secondary, (second > 0) & ~(first > 0) & ~primary.refused, secondary_key, reason, remedy)
    fault = np.maximum(primary.fault, secondary.fault)
    group = np.where(np.fmax(first, second) == 0, 0.0, np.nan)
    for patterns in product((3, 4, 5), repeat=2):
        group[(first == patterns[0]) & (second == patterns[1])] = grades.grade_group(*patterns)
    group[fault > 0] = np.nan
    return Results("gleason", group, group, fault, no_primary & no_secondary)


def _patterns(source: Source, draft: LedgerDraft, key: str) -> tuple[Column, Bools]:
    codes, words = result_words(source, key)
    values, refusals = np.full(len(words), np.nan), {}
    for index, word in enumerate(words):
        if pattern := re.fullmatch(r"(?:gleason )?(?:pattern |grade )?([345])", word):
            values[index] = float(pattern[1])
        elif word not in UNKNOWN_WORDS and answer(word) == 0 and word not in SIGNIFICANT:
            values[index] = 0
        elif word not in UNKNOWN_WORDS:
            refusals[index] = "is not one Gleason pattern (3, 4 or 5)"
    column = draft.column_from(key, *source.distinct(key), Reading(values, refusals))
    return column, _blank(codes, words) & column.unknown


def _blank(codes: Ints, words: list[str]) -> Bools:
    return np.array([word in known_words("not_graded") for word in words])[codes]


def _read(words: list[str], recorded: Recorded) -> tuple[Floats, dict[int, str]]:
    bounds, refusals = np.full((len(words), 2), np.nan), {}
    slash, tells_significance = meaning_of_slash(words), not SIGNIFICANT.keys().isdisjoint(words)
    for index, word in enumerate(words):
        if word in UNKNOWN_WORDS:
            continue
        try:
            if recorded == "grade_group" or recorded == "gleason":
                bounds[index] = grade_bounds(word, recorded, slash) or np.nan
            else:
                bounds[index] = _bounds_of_answer(word, recorded, tells_significance)
        except Unreadable as reason:
            refusals[index] = str(reason)
    return bounds, refusals


def _bounds_of_answer(word: str, outcome: Outcome, tells_significance: bool) -> Bounds:
    if (said := answer(word)) is None:
        raise Unreadable(UNFAMILIAR["yes_no"] if is_code(word) else "does not plainly say yes or no")
    if word in SIGNIFICANT and outcome != "gg2_plus":
        raise Unreadable(f"does not say whether there is {OUTCOME_NAMES[outcome]}")
    if tells_significance and outcome != "any_cancer" and says_cancer(word):
        raise Unreadable("does not say whether the cancer is significant")
    return (LOWEST_GRADE[outcome], 5) if said else (0, LOWEST_GRADE[outcome] - 1)
