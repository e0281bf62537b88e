"""A biopsy result in one cell: a grade, a list of them, or a pathologist's sentence."""

import re
from functools import cache

from prebiopsy.clinical.grades import Scale, grade_group
from prebiopsy.clinical.phrases import Glossary, outline_of, report_glossary
from prebiopsy.clinical.pirads import ROMAN, Slash, lesion_entries, without_out_of_five
from prebiopsy.clinical.text import NO_WORDS, Unreadable, any_of, known_words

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
# In a sentence's outline G is a grade, # a measurement and + "positive". H is harmless; W may be worse than group 1.
_FINDINGS = {"B": "benign", "H": "incidental", "C": "cancer", "P": "perineural", "W": "other"}
_PLACES = re.compile(r"(?:^[<>])?[<>@](?:&[<>@]|@|(?<=@)[<>]|,[<>@]+(?=[,;]|$))*")  # as in "left apex and base"


def grade_bounds(text: str, scale: Scale, slash: Slash = "list") -> Bounds | None:
    """Parse tidy text into the lowest and highest grade group that it allows; of several lesions, the worst.

    >>> grade_bounds("3+3,3+4=7", "gleason"), grade_bounds("7", "gleason"), grade_bounds("n/a", "gleason")
    ((2, 2), (2, 3), None)
    >>> grade_bounds("left benign; right adenocarcinoma, gleason 4+3, no pni", "gleason")
    (3, 3)
    """
    if "+" in text and _has_non_gleason_sum(text, scale):
        raise Unreadable("has a sum that may not be a Gleason score")
    text = _GROUP_THEN_PATTERNS.sub(r"isup \g<0>", text)
    if scale == "grade_group":
        text = without_out_of_five(text, slash)
    elif not re.search(r"[+a-z]", text):
        text = re.sub(rf"(?<!\d){_OTHER_SEPARATOR}", r"\1+\2", re.sub(r"^0[-/]0$", "0", text))
    entries = [_plain_entry(entry, scale) for entry in lesion_entries(re.sub(r"^([6-9])/10$", r"\1", text))]
    if all(entries):
        return _worst([bounds for bounds in entries if bounds])
    if _DATE.fullmatch(text):
        raise Unreadable("is a date; a spreadsheet may have made it from a score such as 3/4")
    if is_code(text):
        raise Unreadable(UNFAMILIAR[scale])
    return _grade_in_sentence(text)


def is_code(text: str) -> bool:
    """Whether tidy text is like "B2", with no word that could name a cancer. Only then is "benign" suggested."""
    return not re.search(r"[^\W\d]{5}|[\u4e00-\u9fff]", text) and not re.search(r"[A-Za-z<>]", _parse_sentence(text)[0])


def says_cancer(text: str) -> bool | None:
    """Whether tidy text without a grade reports a cancer. None unless every word is accounted for."""
    outline = _outline(text)
    if re.fullmatch(r"[^?BHa-z-]*C[^?BHbc-]*", outline) and not re.search(r"\b0", text):  # as in "cancer 0/12"
        return True
    return False if _is_benign(outline) else None


def _has_non_gleason_sum(text: str, scale: Scale) -> bool:
    """Whether a sum may be no Gleason score, as in "4+4 cores", "4+5 mm", or "ISUP 1+2" for two lesions."""
    gleason = _grade_prefix("gleason")
    unnamed = re.sub(rf"{gleason}\d ?\+ ?\d", " ", text)
    if re.search(rf"\d ?\+ ?\d ?(?:{any_of('pathology.cores')}|mm|cm)", unnamed):
        return True
    among_groups = scale == "grade_group" or re.search(_grade_prefix("grade_group"), text)
    return bool(among_groups and _LOW_PATTERN.search(text)) and not re.search(gleason, text)


def _worst(bounds: list[Bounds]) -> Bounds | None:
    return (max(low for low, _ in bounds), max(high for _, high in bounds)) if bounds else None


def _plain_entry(entry: str, scale: Scale) -> Bounds | None:
    if entry in NO_WORDS or entry == "0+0" or entry in known_words("pathology.benign", "pathology.incidental"):
        return BENIGN
    if patterns := _PATTERNS.fullmatch(entry):
        return _grade_of_patterns(patterns)
    if group := re.fullmatch(r"grade ?([1-5])" if scale == "gleason" else r"(?:grade ?)?([1-5])", entry):
        return int(group[1]), int(group[1])
    return _SUMS.get(entry) if scale == "gleason" else None


def _grade_of_patterns(match: re.Match[str]) -> Bounds:
    primary, secondary = int(match["primary"]), int(match["secondary"])
    group = grade_group(primary, secondary)
    for total in filter(None, match.group("before", "after", "bracketed")):
        lowest, highest = _SUMS.get(total, (group, group))  # 7a is 3+4, and 7b is 4+3
        if int(total.rstrip("ab")) != primary + secondary or not lowest <= group <= highest:
            raise Unreadable("has Gleason patterns that do not add up to its score")
    return group, group


@cache
def _glossary() -> Glossary:
    qualifiers = known_words("pathology.gleason", "pathology.grade_group", "pathology.score", "header.highest")
    places = known_words("pathology.numbered", "peripheral_zone.no", "peripheral_zone.yes")
    borrowed = {"~": qualifiers, "@": places, "_": known_words("pathology.cores", "pathology.pattern")}
    roles = {role: words - known_words("prose.neutral", "prose.presence") for role, words in borrowed.items()}
    roles |= {role: known_words(f"pathology.{key}") for role, key in _FINDINGS.items()} | {"+": known_words("positive")}
    return report_glossary({role: {role, *roles.get(role, ())} for role in (*roles, *"G#!")})  # a mark is its own role


@cache
def _grade_prefix(scale: Scale) -> str:
    """A regular expression for the words before a grade, such as "gleason score: "."""
    name, score = any_of(f"pathology.{scale}"), any_of("pathology.score")
    return rf"(?<![a-z])(?:{name})(?:[ /-]?(?:{score}|{name}|20\d\d)){{0,3}}[ :=(-]{{0,3}}"


@cache
def _numbers() -> dict[str, str]:
    """Regular expressions for the numbers that are no grade, each with its role."""
    cores, positive = any_of("pathology.cores"), rf"(?: ?(?:{any_of('positive')})\b)?"
    pattern = rf"(?:(?:{any_of('pathology.gleason')}) )?(?:{any_of('pathology.pattern')}) ?"
    return {
        r"[<>≤≥~]? ?(?:\d+ ?- ?)?\d+(?:[.,]\d+)? ?(?:%|mm|cm)|\b(?:(?:c?t[1-4]|pt2)[a-c]?|pn[01])\b": "#",
        rf"\d+ ?(?:/|{any_of('out_of')}) ?(?:\d\d?{positive} ?(?:{cores})|\d\d){positive}": "#",
        rf"(?<!\d)[1-9]\d ?(?:{cores})": "!",  # fewer may be only some of them
        rf"(?<!\d)[1-9] ?(?:{cores})|{pattern}3(?!\d)": "#",
        rf"{_grade_prefix('gleason')}(?= G)": "_",
        rf"(?:(?:{any_of('pathology.other')}) ?|{pattern})+[45](?!\d)": "W",
        rf"\b(?:{any_of('pathology.numbered')}) ?\d(?![\d/+-])": "@",
    }


def _outline(text: str) -> str:
    """Reduce text whose grades are marked to its outline. What is too long to read is not accounted for."""
    text = text[:_MOST_CHARACTERS] + "?" * (len(text) > _MOST_CHARACTERS)
    for number, role in _numbers().items():
        text = re.sub(number, f" {role} ", text)
    outline = re.sub(r"(?<=[<>@H])\|(?=[<>@]|~*H)", "&", outline_of(text, _glossary()))  # elsewhere "or" is a hedge
    return re.sub(r"P[+-]", "P", outline).replace("~&~", "~").replace("|", "?")


def _sites(outline: str) -> list[str]:
    """Split an outline into what is said before any place is named, and then of each place or list of places."""
    sites = [""]
    for clause in re.split(r"[,;&]", _PLACES.sub("@", outline)):
        for part in re.split(r"(?=@)" if clause.startswith("@") else r"(?<=@)(?=.*@)", clause):
            if "@" in part:
                sites.append("")
            sites[-1] += f",{part}"
    if len(sites) > 1 and not re.search(r"[GCBHc]", sites[1]):  # as in "Gleason 3+4, left apex"
        sites[:2] = "", sites[0] + sites[1]
    return sites


def _is_benign(outline: str) -> bool:
    """Whether every statement is benign, and they cover the whole gland."""
    statements = re.split(r"[,;:&<>@]", outline)  # only denials and benign findings, which alone may be qualified
    if not all(re.fullmatch(r"[!chpw]*(?:[~!]*[BH][~!BHchpw]*)?", statement) for statement in statements):
        return False
    first, *sites = _sites(outline)
    if not sites or (re.search(r"[Bc]", first) and all(re.fullmatch(r"[,~@]*H[,~@H]*", site) for site in sites)):
        return bool(re.search(r"[BHc]", first))  # as in "no cancer; PIN at left apex"
    return {"<", ">"} <= set(outline) and all(re.search(r"[BHc]", site) for site in sites)


def _grade_in_sentence(text: str) -> Bounds:
    """Read the grade in a pathologist's sentence, or raise Unreadable."""
    outline, scores, groups = _parse_sentence(text)
    if _is_benign(outline):
        return BENIGN
    if re.search(r"[?-]", outline):
        raise Unreadable("has a word, number or negation that is not understood")
    first, *sites = _sites(outline)
    if re.search(r"[gb]|G:?[B+]", outline) or any("G" in site and "c" in site for site in (first, *sites)):
        raise Unreadable("has a grade or a benign result beside its negation")
    if "G" not in outline:
        raise Unreadable("names a cancer without its grade" if "C" in outline else "does not clear the whole gland")
    is_ungraded = ("G" not in site and (re.search(r"[CPW+]", site) or not re.search(r"[BHc]", site)) for site in sites)
    if any(is_ungraded) or re.search(r"G.*&~*C[^G]*$", outline):
        raise Unreadable("grades one part and names a cancer of another, or a site, without its grade")
    by_score, by_group = _worst(scores) or (0, 5), _worst(groups) or (0, 5)
    lowest, highest = max(by_score[0], by_group[0]), min(by_score[1], by_group[1])
    if lowest > highest or (highest == 0 and not _is_benign(outline.replace("G", "B"))):
        raise Unreadable("has grades or findings that disagree")
    if highest == 1 and "W" in outline:
        raise Unreadable("has grade group 1 beside a finding that could be worse")
    return lowest, highest


def _parse_sentence(text: str) -> tuple[str, list[Bounds], list[Bounds]]:
    """A sentence's outline, its Gleason scores and its grade groups."""
    gleason, alone = _grade_prefix("gleason"), r"(?![\da-z]|[-/.,]\d| ?\+)"
    out_of = rf" ?(?:/|{any_of('out_of')}) ?"
    group = re.compile(rf"{_grade_prefix('grade_group')}([0-5]|iv|v|i{{1,3}})(?:{out_of}5)?{alone}")
    numbers = [int(ROMAN.get(number, number)) for number in group.findall(text)]
    text = group.sub(" G ", text)

    text = re.sub(rf"({gleason}){_OTHER_SEPARATOR}", r"\1\2+\3", text)
    scores = [_grade_of_patterns(match) for match in _PATTERNS.finditer(text)]
    text = _PATTERNS.sub(" G ", text)

    total = re.compile(rf"{gleason}(10|7[ab]|[06-9])(?:{out_of}10)?{alone}")
    seven_is_spelt_out = bool({(2, 2), (3, 3)} & set(scores)) and text.count("7") == 1 == len(scores)
    scores += [_SUMS[score] for score in total.findall(text) if score != "7" or not seven_is_spelt_out]
    return _outline(total.sub(" G ", text)), scores, [(number, number) for number in numbers]
