"""A biopsy result in one cell: a grade, a list of them, or a pathologist's sentence."""

import re
from functools import cache

from prebiopsy.clinical.grades import Scale, grade_group
from prebiopsy.clinical.phrases import Clause, Glossary, clauses_of, report_glossary
from prebiopsy.clinical.pirads import ROMAN, Slash, lesion_entries, without_out_of_five
from prebiopsy.clinical.text import NO_WORDS, Unreadable, any_of, known_words, spaced

Bounds = tuple[int, int]
"""The lowest and highest grade group that a result allows; 0 is benign."""

BENIGN = (0, 0)
UNFAMILIAR = {
    "gleason": "is not a Gleason score (such as 3+4)",
    "grade_group": "is not a grade group (0 to 5)",
    "yes_no": "is not yes, no or unknown",
}
_MOST_CHARACTERS = 2000
_SUMS = {"0": BENIGN, "6": (1, 1), "7": (2, 3), "7a": (2, 2), "7b": (3, 3), "8": (4, 4), "9": (5, 5), "10": (5, 5)}
_PATTERNS = re.compile(
    r"(?<![\d+])(?:(?P<before>(?:10|[6-9])[ab]?) ?[(=]? ?)?"
    r"(?P<primary>[1-5]) ?\+ ?(?P<secondary>[1-5])(?!\d| ?\+ ?\d)\)?"
    r"(?: ?= ?(?P<after>\d{1,2}[ab]?)(?:/10)?\)?| ?\((?P<bracketed>(?:10|[6-9])[ab]?)\))?"
)
# No Gleason score is 3, 4 or 5, so among Gleason scores two such digits are patterns, whatever stands between them.
_OTHER_SEPARATOR = r"([3-5]) ?[-/,._:;|&]? ?([3-5])(?![\d+%])"
_GROUP_THEN_PATTERNS = re.compile(r"^[1-5] ?\(\D*[3-5] ?\+")  # as in "2 (3+4)"
_LOW_PATTERN = re.compile(r"(?<!\d)[12] ?\+ ?\d|\d ?\+ ?[12](?!\d)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d\d?[-./ ]+[a-z]{3,4}|[a-z]{3}-\d\d|\d\d?[./]\d\d?[./]\d{2,4}|4\d{4}")
_GRADE = "gradefound"  # stands in a sentence for a grade that has been taken out


def grade_bounds(text: str, scale: Scale, slash: Slash = "list") -> Bounds | None:
    """What tidy text allows; of several lesions, the worst.

    >>> grade_bounds("3+3,3+4=7", "gleason"), grade_bounds("7", "gleason"), grade_bounds("n/a", "gleason")
    ((2, 2), (2, 3), None)
    >>> grade_bounds("left benign; right adenocarcinoma, gleason 4+3, no pni", "gleason")
    (3, 3)
    """
    if "+" in text and _adds_other_things(text, scale):
        raise Unreadable("has a sum that may not be a Gleason score")
    text = _GROUP_THEN_PATTERNS.sub(r"isup \g<0>", text)
    if scale == "grade_group":
        text = without_out_of_five(text, slash)
    elif not re.search(r"[+a-z]", text):
        text = re.sub(rf"(?<!\d){_OTHER_SEPARATOR}", r"\1+\2", re.sub(r"^0[-/]0$", "0", text))
    entries = [_plain_entry(entry, scale) for entry in lesion_entries(re.sub(r"^([6-9])/10$", r"\1", text))]
    if all(entries):
        return _worst([bounds for bounds in entries if bounds])
    if bounds := _in_sentence(text[:_MOST_CHARACTERS] + "?" * (len(text) > _MOST_CHARACTERS)):
        return bounds
    if _DATE.fullmatch(text):
        raise Unreadable("is a date; a spreadsheet may have made it from a score such as 3/4")
    if says_cancer(text):
        raise Unreadable("names a cancer without its grade")
    raise Unreadable(UNFAMILIAR[scale])


def says_cancer(text: str) -> bool | None:
    """Whether tidy text without a grade reports a cancer. None unless every word is understood."""
    clauses = clauses_of(re.sub(rf"[1-9]\d* ?(?:{any_of('pathology.cores')})", " ", text), _glossary())
    if any(clause.doubtful or clause.unfamiliar for clause in clauses):
        return None
    affirmed = {finding for clause in clauses for finding in clause.affirmed}
    denied = {finding for clause in clauses for finding in clause.denied}
    if affirmed & {"cancer", "other"}:
        return True if "benign" not in affirmed and "cancer" in affirmed - denied else None
    return False if "benign" in affirmed or "cancer" in denied else None


def _adds_other_things(text: str, scale: Scale) -> bool:
    """As in "4+4 cores" or "4+5 mm", or in "ISUP 1+2" for two lesions."""
    gleason = _introduction("gleason")
    unnamed = re.sub(rf"{gleason}\d ?\+ ?\d", " ", text)
    if re.search(rf"\d ?\+ ?\d ?(?:{any_of('pathology.cores')}|mm|cm)", unnamed):
        return True
    among_groups = scale == "grade_group" or re.search(_introduction("grade_group"), text)
    return bool(among_groups and _LOW_PATTERN.search(text)) and not re.search(gleason, text)


def _worst(bounds: list[Bounds]) -> Bounds | None:
    return (max(low for low, _ in bounds), max(high for _, high in bounds)) if bounds else None


def _plain_entry(entry: str, scale: Scale) -> Bounds | None:
    if entry in NO_WORDS or entry == "0+0" or entry in known_words("pathology.benign"):
        return BENIGN
    if patterns := _PATTERNS.fullmatch(entry):
        return _of_patterns(patterns)
    if group := re.fullmatch(r"grade ?([1-5])" if scale == "gleason" else r"(?:grade ?)?([1-5])", entry):
        return int(group[1]), int(group[1])
    return _SUMS.get(entry) if scale == "gleason" else None


def _of_patterns(match: re.Match[str]) -> Bounds:
    primary, secondary = int(match["primary"]), int(match["secondary"])
    group = grade_group(primary, secondary)
    for total in filter(None, match.group("before", "after", "bracketed")):
        lowest, highest = _SUMS.get(total, (group, group))  # 7a is 3+4, and 7b is 4+3
        if int(total.rstrip("ab")) != primary + secondary or not lowest <= group <= highest:
            raise Unreadable("has Gleason patterns that do not add up to its score")
    return group, group


@cache
def _glossary() -> Glossary:
    findings = {finding: known_words(f"pathology.{finding}") for finding in ("benign", "cancer", "other")}
    return report_glossary(findings | {"grade": frozenset([_GRADE])})


@cache
def _worse_than_group_1() -> Glossary:
    return report_glossary({"worse": known_words("pathology.worse_than_group_1")})


@cache
def _introduction(scale: Scale) -> str:
    """A regular expression for the words before a grade, such as "gleason score: "."""
    name, score = any_of(f"pathology.{scale}"), any_of("pathology.score")
    return rf"(?<![a-z])(?:{name})(?:[ /-]?(?:{score})){{0,3}}[ :=(-]{{0,3}}"


@cache
def _other_numbers() -> re.Pattern[str]:
    cores = any_of("pathology.cores")
    counts = rf"\d+ ?(?:/|{any_of('out_of')}) ?(?:\d\d|\d ?(?={cores}))|\d+ ?(?:{cores})"
    sizes = r"(?:\d+ ?- ?)?\d+(?:[.,]\d+)? ?(?:%|mm|cm)"
    named = rf"(?<![a-z])(?:{any_of('pathology.numbered')}|[cp]?t|pn) ?\d(?![\d/+-])"
    return re.compile(rf"\b(?:19|20)\d\d\b|{sizes}|{counts}|{named}")


def _in_sentence(text: str) -> Bounds | None:
    rest, scores, groups = _without_grades(text)
    if not scores and not groups:
        return BENIGN if says_cancer(text) is False else None
    # A limit, or a number that is no count or size, could be a worse grade.
    if re.search(rf"[<>≤≥]=? ?(?:\w+ )? ?{_GRADE}|\d", _other_numbers().sub(" ", rest)):
        return None
    clauses = clauses_of(rest, _glossary())
    if any(map(_undoes_a_grade, clauses)) or _dates_another_biopsy(rest, clauses):
        raise Unreadable("has a grade beside a negation or a doubt")
    if _leaves_a_side_ungraded(rest):
        raise Unreadable("grades one side and names a cancer of another without its grade")
    by_score, by_group = _worst(scores) or (0, 5), _worst(groups) or (0, 5)
    lowest, highest = max(by_score[0], by_group[0]), min(by_score[1], by_group[1])
    if lowest > highest:
        raise Unreadable("has a Gleason score and a grade group that disagree")
    if highest == 1 and any("worse" in clause.affirmed for clause in clauses_of(rest, _worse_than_group_1())):
        raise Unreadable("has grade group 1 beside a finding of a higher grade")
    return lowest, highest


def _without_grades(text: str) -> tuple[str, list[Bounds], list[Bounds]]:
    """The text with a mark for each grade, its Gleason scores and its grade groups."""
    gleason, alone = _introduction("gleason"), r"(?![\da-z]|[-/.,]\d| ?\+)"
    out_of = rf" ?(?:/|{any_of('out_of')}) ?"
    group = re.compile(rf"{_introduction('grade_group')}([0-5]|iv|v|i{{1,3}})(?:{out_of}5)?{alone}")
    numbers = [int(ROMAN.get(number, number)) for number in group.findall(text)]
    text = group.sub(f" {_GRADE} ", text)

    text = re.sub(rf"({gleason}){_OTHER_SEPARATOR}", r"\1\2+\3", text)
    scores = [_of_patterns(match) for match in _PATTERNS.finditer(text)]
    text = _PATTERNS.sub(f" {_GRADE} ", text)

    total = re.compile(rf"{gleason}(10|7[ab]|[06-9])(?:{out_of}10)?{alone}")
    seven_is_spelt_out = bool({(2, 2), (3, 3)} & set(scores)) and text.count("7") == 1 == len(scores)
    scores += [_SUMS[score] for score in total.findall(text) if score != "7" or not seven_is_spelt_out]
    return total.sub(f" {_GRADE} ", text), scores, [(number, number) for number in numbers]


def _undoes_a_grade(clause: Clause) -> bool:
    return clause.doubtful or "grade" in clause.denied or ("grade" in clause.affirmed and "cancer" in clause.denied)


def _leaves_a_side_ungraded(text: str) -> bool:
    """As in "left Gleason 3+3; right adenocarcinoma"."""
    sides = [part for part in re.split(r"[;.。]", text) if re.search(rf"\b(?:{any_of('prose.side')})\b", spaced(part))]
    findings = [set().union(*(clause.affirmed for clause in clauses_of(side, _glossary()))) for side in sides]
    return any("grade" in found for found in findings) and any(
        "cancer" in found and "grade" not in found for found in findings
    )


def _dates_another_biopsy(text: str, clauses: list[Clause]) -> bool:
    """As in "benign; Gleason 3+3 in 2019"."""
    free_of_cancer = any("benign" in clause.affirmed or "cancer" in clause.denied for clause in clauses)
    return free_of_cancer and bool(re.search(r"\b(?:19|20)\d\d\b", text))
