"""PI-RADS scores as radiologists and clerks write them."""

import math
import re
from collections.abc import Sequence
from typing import Literal

from prebiopsy.clinical.text import NO_WORDS, UNKNOWN_WORDS, Unreadable, any_of, as_code, known_words

Slash = Literal["out of five", "list", "either"]

UNSUSPICIOUS = 2.0
ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5"}
_OVER_FIVE = re.compile(r"(?<![\d/])([0-5]) ?/ ?5(?![\d/])")
_BELOW_THREE = ("<3", "≤2", "<=2", "1-2")


def lesion_entries(text: str) -> list[str]:
    """Split a per-lesion list in tidy text into its known entries. A comma always separates lesions.

    An awaited entry stays among them, to be refused, since it could be the worst.
    """
    entries = re.split(r"\s*(?:[,;/|&]|\band\b)\s*", re.sub(r"\bn/[ad]\b", "na", text))
    known = [ROMAN.get(entry, as_code(entry)) for entry in entries if entry not in UNKNOWN_WORDS]
    awaited = [entry for entry in entries if entry in known_words("awaited")]
    return known + awaited if known else []


def meaning_of_slash(texts: Sequence[str]) -> Slash:
    """Whether "3/5" in a column of these distinct tidy texts is three out of five, or two lesions.

    >>> meaning_of_slash(["2/5", "4/5"]), meaning_of_slash(["3/4", "3/5", "4"]), meaning_of_slash(["3/5", "4"])
    ('out of five', 'list', 'either')
    """
    over_five = {score for text in texts for score in _OVER_FIVE.findall(text)}
    rest = [_OVER_FIVE.sub("", text) for text in texts]
    lists = sum(bool(re.search(r"\d ?/ ?\d", text)) for text in rest)
    if lists:
        return "list" if lists >= len(over_five - {"5"}) else "either"
    has_bare_scores = any(re.search("[1-5]", text) and not is_unsuspicious(text) for text in rest)
    return "either" if has_bare_scores and len(over_five) < 4 else "out of five"


def without_out_of_five(text: str, slash: Slash) -> str:
    if slash == "either" and set(_OVER_FIVE.findall(text)) - {"5"}:
        raise Unreadable("could be one score out of five, or two lesions")
    if slash == "out of five":
        text = _OVER_FIVE.sub(r"\1", text)
    return text if text.isdigit() else re.sub(rf"(?<=\d) (?:{any_of('out_of')}) 5\b", "", text)


def _without_name(text: str) -> str:
    name = r"(?:pi[- ]?rads|likert)(?: ?v2(?:\.1)?)?(?: score| category)?[:-]? ?|\b(?:pr?|score) ?(?=[1-5])"
    return text if text.isdigit() else re.sub(rf"{name}|(?<=\d) ?(?:{any_of('pirads.units')})", "", text)


def is_unsuspicious(text: str) -> bool:
    """Whether tidy text says that the score is 1 or 2, and not which."""
    text = _without_name(text)
    return text.replace(" ", "") in _BELOW_THREE or text in known_words("pirads.unsuspicious", "negative")


def may_mean_no_lesion(text: str) -> bool:
    """Whether tidy text that is no score is a zero or a no, as many clinics write for a negative MRI."""
    return _without_name(text).removesuffix("/5") in NO_WORDS | {"0"}


def highest_pirads(text: str, slash: Slash = "list") -> float:
    """Parse tidy text into its highest PI-RADS score.

    >>> highest_pirads("2,4"), highest_pirads("5,n/a"), highest_pirads("pi-rads iv"), highest_pirads("3 - equivocal")
    (4.0, 5.0, 4.0, 3.0)
    """
    if is_unsuspicious(text):
        return UNSUSPICIOUS
    text = without_out_of_five(_without_name(text), slash)
    described = re.fullmatch(r"([1-5])[ ,:=(-]+(\D+?)\)?", text)
    if described and described[2] in known_words(f"pirads.{described[1]}"):
        return float(described[1])
    scores = [_whole_number(part) for entry in lesion_entries(text) for part in entry.split()]
    if not set(scores) <= {1, 2, 3, 4, 5}:
        raise Unreadable("is not a PI-RADS score (1 to 5, or a list such as 2,4)")
    return max(scores, default=math.nan)


def score_named(text: str) -> float:
    """The one score that tidy text names, or NaN."""
    return _whole_number(_without_name(text))


def _whole_number(text: str) -> float:
    return float(text) if re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,20})?(e\+?0+)?", text) else math.nan
