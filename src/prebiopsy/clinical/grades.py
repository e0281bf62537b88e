"""Biopsy results: ISUP grade groups, Gleason scores and the outcomes that they decide."""

import re
from functools import cache
from typing import Literal

from prebiopsy.clinical.headers import known_variable, mentions, parse_header, squashed, without, words_of
from prebiopsy.clinical.text import any_of, tidy
from prebiopsy.clinical.vocabulary import spellings

Outcome = Literal["gg2_plus", "any_cancer", "gg3_plus"]
Scale = Literal["grade_group", "gleason"]

LOWEST_GRADE: dict[Outcome, int] = {"any_cancer": 1, "gg2_plus": 2, "gg3_plus": 3}
OUTCOME_NAMES: dict[Outcome, str] = {
    "gg2_plus": "significant cancer (grade group ≥2)",
    "any_cancer": "any prostate cancer",
    "gg3_plus": "cancer of grade group ≥3",
}
_GLEASON, _GROUP = "gleason(?:score)?|gs", "isup|gg|grade|group"
_LIMIT = re.compile(
    rf"(?:(?P<gleason>{_GLEASON})|{_GROUP})(?P<sign>[>≥]|ge)?(?P<value>[1-9](?:\+[3-5])?)"
    r"(?(sign)|(?:\+(?!\d)|plus|(?:or|and)(?:higher|more|above|greater|over)|(?<=[234])-5|(?<=[789])-10))"
)
# An upper limit, as in "ISUP <2", or the cancers of one grade, as in "GG1 cancer". Neither is any model's outcome.
_OTHER_LIMIT = re.compile(
    rf"(?:cancer|pca)(?:{_GLEASON}|{_GROUP})[1-9]$|(?:{_GLEASON}|{_GROUP})(?:[<≤][1-9]|[1-9](?:cancer|pca))"
)
# (scale, strictly above, value) -> outcome
_LIMITS: dict[tuple[str, bool, str], Outcome] = {
    **{("grade", False, str(grade)): outcome for outcome, grade in LOWEST_GRADE.items()},
    **{("grade", True, str(grade - 1)): outcome for outcome, grade in LOWEST_GRADE.items()},
    **{("gleason", False, score): "any_cancer" for score in ("6", "3+3")},
    **{("gleason", False, score): "gg2_plus" for score in ("7", "3+4")},
    **{("gleason", True, score): "gg2_plus" for score in ("6", "3+3")},
    ("gleason", False, "4+3"): "gg3_plus",
    ("gleason", True, "3+4"): "gg3_plus",
}


def grade_group(primary: int, secondary: int) -> int:
    """Convert two Gleason patterns to their ISUP grade group.

    >>> [grade_group(*patterns) for patterns in [(3, 3), (3, 4), (4, 3), (3, 5), (4, 5)]]
    [1, 2, 3, 4, 5]
    """
    total = primary + secondary
    if total <= 6:
        return 1
    if total == 7:
        return 2 if primary <= 3 else 3
    return 4 if total == 8 else 5


def scale_named_by(header: str) -> Scale | None:
    """Find the grading scale that a header names, if any.

    >>> [scale_named_by(header) for header in ("Gleason grade", "Gleason grade group", "Histology")]
    ['gleason', 'grade_group', None]
    """
    name = " ".join(words_of(header))
    if re.search(r"isup|grade ?group|\bggg?\b", name):
        return "grade_group"
    if re.search(r"gleason|\bgs\b", name):
        return "grade_group" if mentions(header, "pathology.grade_group") else "gleason"
    return "grade_group" if "grade" in name or mentions(header, "header.grade_group") else None


def pattern_named_by(header: str) -> tuple[int, tuple[str, ...]] | None:
    """Return 0 for the header of a primary Gleason pattern and 1 for a secondary one, with its other words.

    >>> pattern_named_by("Secondary Gleason (left)"), pattern_named_by("gs1"), pattern_named_by("Primary outcome")
    ((1, ('left',)), (0, ()), None)
    """
    words = words_of(re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|\d)|(?<=[A-Z])(?=\d)", " ", header))
    scale_words = spellings("pathology.gleason", "header.pattern")
    for rank, key in enumerate(("header.primary", "header.secondary")):
        rest = without(words, spellings(key))
        if rest == words:
            rest = without(words, [str(rank + 1)])
        if rest != words and (not rest or without(rest, scale_words) != rest):
            return rank, without(rest, (*scale_words, *spellings("pathology.score")))
    return None


def is_history(header: str) -> bool:
    """Whether a header is of something known before the biopsy, such as "Family history of prostate cancer"."""
    return known_variable(header) is not None or mentions(header, "header.history")


def may_hold_results(header: str) -> bool:
    named = scale_named_by(header) or outcome_named_by(header) or mentions(header, "header.result")
    return bool(named) and not is_history(header)


def outcome_named_by(header: str) -> Outcome | None:
    """The outcome that the header of a yes/no column names, if it leaves no doubt.

    >>> [outcome_named_by(header) for header in ("case_csPCa", "ISUP ≥ 3", "is_cancer", "result")]
    ['gg2_plus', 'gg3_plus', 'any_cancer', None]
    """
    name = _compact(header)
    if is_history(header):
        return None
    if limit := _LIMIT.search(name):
        return _LIMITS.get(("gleason" if limit["gleason"] else "grade", limit["sign"] == ">", limit["value"]))
    if names_absence(header) or _OTHER_LIMIT.search(name):
        return None
    if re.search(r"cspc|significant|sig(?:cancer|pca)|clinsig|highgrade(?:$|cancer|pca?|prostate|disease)", name):
        return "gg2_plus"
    if mentions(header, "header.significant"):
        return "gg2_plus"
    words = " ".join(words_of(header))
    says_cancer = re.search(r"cancer|\bpca?\b|malignan|carcinoma|positive (?:biopsy|bx)|(?:biopsy|bx) positive", words)
    if re.search(r"grade|risk|aggress|relevant", words):
        return None
    # In other languages the word must stand alone, as those around it are not understood.
    return "any_cancer" if says_cancer or "".join(parse_header(header).words) in _cancer_names() else None


@cache
def _cancer_names() -> frozenset[str]:
    return frozenset(map(squashed, spellings("pathology.cancer")))


def states_limit(header: str) -> bool:
    """Whether a header draws a line through the grades, as "ISUP ≥ 4" does, so that its column is yes/no."""
    name = _compact(header)
    return bool(_LIMIT.search(name) or _OTHER_LIMIT.search(name))


def _compact(header: str) -> str:
    return re.sub(r"[ _()\[\]]", "", tidy(header)).replace(">=", "≥").replace("=>", "≥").replace("<=", "≤")


def names_absence(header: str) -> bool:
    """Whether yes under this header means that the cancer is absent or unimportant."""
    name = " ".join(words_of(header))
    name = re.sub(r"\b(?:yes|y|1) (?:or )?(?:no|n|0)\b|\bno yes\b|\d = \w+|\w+ = \d", "", name)
    name = re.sub(rf"\b(?:{any_of('yes')}) (?:{any_of('no')})\b", "", name)
    absent = mentions(name, "prose.negation", "prose.negation_after", "negative", "header.benign")
    return absent or bool(re.search(r"insignifi|indolent|\b(?:n|non|in|no)cspc|\bcispc", name))
