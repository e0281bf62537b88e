"""What a column of biopsy results records, decided once from its header and all its cells."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from prebiopsy.arrays import Ints
from prebiopsy.clinical import grades
from prebiopsy.clinical.grades import OUTCOME_NAMES, Outcome, Scale
from prebiopsy.clinical.pathology import BENIGN, Bounds, grade_bounds, says_cancer
from prebiopsy.clinical.text import NO_WORDS, UNKNOWN_WORDS, YES_WORDS, Unreadable, known_words
from prebiopsy.cohort.columns.draft import LedgerDraft
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.source import Source, recoding
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.wording import listed, men, quoted

Recorded = Outcome | Scale
SCALE_NAMES = {"grade_group": "ISUP grade groups", "gleason": "Gleason scores"}
MEANINGS = {str(outcome): name for outcome, name in OUTCOME_NAMES.items()} | SCALE_NAMES
_NEARLY_ALL = 0.9  # of the men; the rest may be slips


def _answers(no: frozenset[str], yes: frozenset[str]) -> dict[str, float]:
    return dict.fromkeys(sorted(no), 0.0) | dict.fromkeys(sorted(yes), 1.0)


_PLAIN = _answers(NO_WORDS | known_words("negative") | {"normal"}, YES_WORDS | known_words("positive"))
SIGNIFICANT = _answers(known_words("pathology.insignificant"), known_words("pathology.significant"))


def answer(word: str) -> float | None:
    """Read tidy text as yes (1) or no (0) to the outcome, or None."""
    if (plain := _PLAIN.get(word, SIGNIFICANT.get(word))) is not None:
        return plain
    cancer = says_cancer(word)
    return None if cancer is None else float(cancer)


def infer_result_kind(
    source: Source, draft: LedgerDraft, key: str, codes: Ints, words: list[str], presumed: Outcome | None
) -> Recorded:
    """Infer a column's grading scale, or its yes/no outcome.

    `words` are the column's distinct results, and `codes` each row's place among them.
    """
    known: Counter[str] = Counter()
    for word, count in zip(words, np.bincount(codes, minlength=len(words)).tolist(), strict=True):
        if word not in UNKNOWN_WORDS:
            known[word] += count
    return _scale_of(source, key, known) or _outcome_of(source, draft, key, known, presumed)


def _share(known: Mapping[str, int], words: Iterable[str]) -> float:
    return sum(known[word] for word in words) / sum(known.values())


def _as_grades(known: Mapping[str, int], scale: Scale) -> dict[str, Bounds | None]:
    read = {}
    for word in known:
        with suppress(Unreadable):
            read[word] = grade_bounds(word, scale)
    return read


def _scale_of(source: Source, key: str, known: Mapping[str, int]) -> Scale | None:
    """The scale of a column of grades, from its header and all its cells. None if it is no such column."""
    place, header = source.place(key), source.table.headers[key]
    if not known:
        raise InputError("holds no result.", place=place, remedy=Advice("Choose another ", Setting("outcome"), "."))
    outcome, named = grades.outcome_named_by(header), grades.scale_named_by(header)
    if grades.states_limit(header) and not outcome:
        remedy = Advice("Use a column of grades, or give ", Setting("outcome_is"), ".")
        raise InputError("no model here predicts that grade.", place=place, remedy=remedy)
    groups, scores = _as_grades(known, "grade_group"), _as_grades(known, "gleason")
    as_groups, as_scores = _share(known, groups), _share(known, scores)
    spelt_out = any(bounds not in (BENIGN, None) and groups.get(word) == bounds for word, bounds in scores.items())
    has_yes = any(answer(word) for word in known if word != "1")
    has_named_grades = named and len(scores | groups) > 2
    is_mostly_answers = _share(known, filter(_is_answer, known)) >= _NEARLY_ALL
    if outcome not in (None, "any_cancer"):
        return None
    if not spelt_out and has_yes and not has_named_grades:
        return None
    if not spelt_out and is_mostly_answers and (outcome or not named):
        return None
    if as_scores == as_groups and scores != groups and named != "gleason":
        as_groups_setting, as_scores_setting = Setting("outcome_is", "grade_group"), Setting("outcome_is", "gleason")
        raise InputError(
            "a cell such as 3/4 could be two Gleason patterns, or the grade groups of two lesions.",
            place=place,
            remedy=Advice("Use ", as_scores_setting, " or ", as_groups_setting, "."),
        )
    if as_scores >= as_groups and (spelt_out or as_scores > (0 if named else 0.5)):
        return "grade_group" if as_scores == as_groups and named == "grade_group" else "gleason"
    # 1/2 could be no/yes, 0/1/2 none/low/high, and 1 to 5 PI-RADS.
    is_group = named == "grade_group" or ("grade" in header.lower() and {"1", "2"} <= known.keys())
    spans_groups = not named and BENIGN in groups.values() and bool({"3", "4", "5"} & known.keys()) and as_groups > 0.5
    return "grade_group" if as_groups > 0 and (is_group or spans_groups) else None


def _is_answer(word: str) -> bool:
    return answer(word) is not None


def _outcome_of(source: Source, draft: LedgerDraft, key: str, known: Counter[str], presumed: Outcome | None) -> Outcome:
    """What yes means in a column that holds no grades."""
    place, header = source.place(key), source.table.headers[key]
    named, answers = grades.outcome_named_by(header), list(filter(_is_answer, known))
    if _share(known, answers) < _NEARLY_ALL and not (named and answers and "2" not in known):
        texts = (f"{quoted(word)} ({men(count)})" for word, count in known.most_common())
        example = recoding(key, next(word for word, _ in known.most_common() if word not in answers), "RESULT")
        raise InputError(
            f"its values are not yes/no, grade groups or Gleason scores beyond doubt: {listed(texts)}.",
            place=place,
            remedy=Advice(
                "Say what they are with ", Setting("outcome_is"), ", or what each means, as in ", example, "."
            ),
        )
    if grades.names_absence(header) and not source.legend(key):
        raise InputError(
            "the header suggests that yes means no cancer.",
            place=place,
            remedy=Advice(
                "If so, reverse the column with ",
                Setting("recode"),
                ". Name its outcome with ",
                Setting("outcome_is"),
                ".",
            ),
        )
    if known.keys() & SIGNIFICANT.keys():
        named = "gg2_plus"
    elif not _PLAIN.keys() >= set(answers):
        named = named or "any_cancer"
    if not (outcome := named or presumed):
        significant, any_cancer = Setting("outcome_is", "gg2_plus"), Setting("outcome_is", "any_cancer")
        raise InputError(
            "it is yes/no, and its header does not say of what.",
            place=place,
            remedy=Advice("Use ", significant, " for significant cancer, or ", any_cancer, "."),
        )
    basis = "going by its wording" if named else "although its header does not say so"
    text = f"Yes in {quoted(key)} is taken to mean {OUTCOME_NAMES[outcome]}, {basis}."
    draft.note(Assumption(text, option="outcome_is"))
    return outcome
