"""Known phrases within a text, and what a short report affirms and denies."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from prebiopsy.clinical.text import known_words, spaced

_TOKEN = re.compile(r"[^\W_]+|[.,;?。、]|\(-\)|-$|\+(?= ?(?:[).,;。]|$))")
_CLAUSE_ENDS = ".,;。"
_SIGNS = {("?",): "doubt", ("、",): "or", ("(-)",): "negation_after", ("-",): "negation_after", ("+",): "plus"}
_PROSE = {
    "neutral": ("prose.neutral", "prose.side"),
    "or": ("prose.or",),
    "doubt": ("prose.doubt", "awaited"),
    "negation": ("prose.negation",),
    "negation_after": ("prose.negation_after",),
}


class Glossary:
    """Phrases, each with a role. The longest that fits counts, so "not suspicious" is never "suspicious"."""

    def __init__(self, roles: Mapping[tuple[str, ...], str]) -> None:
        self._roles = roles
        self._longest = max(map(len, roles), default=1)
        self._first_words = {phrase[0] for phrase in roles if phrase}

    def unfamiliar(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """The words that belong to no phrase."""
        if self._first_words.isdisjoint(words):
            return words
        return tuple(phrase[0] for role, phrase in self.scan(words) if role is None)

    def scan(self, words: Sequence[str]) -> Iterator[tuple[str | None, tuple[str, ...]]]:
        """Each phrase's role and words. An unfamiliar word has no role."""
        start = 0
        while start < len(words):
            phrases = (tuple(words[start : start + length]) for length in range(self._longest, 0, -1))
            phrase = next((each for each in phrases if each in self._roles), (words[start],))
            yield self._roles.get(phrase), phrase
            start += len(phrase)


def report_glossary(findings: Mapping[str, Iterable[str]]) -> Glossary:
    """The tidy phrases of each finding, among the words that any report has."""
    groups = {role: known_words(*keys) for role, keys in _PROSE.items()}
    groups |= {role: frozenset(phrases) for role, phrases in findings.items()}
    roles = {tuple(_TOKEN.findall(spaced(phrase))): role for role, phrases in groups.items() for phrase in phrases}
    return Glossary(roles | _SIGNS)


@dataclass
class Clause:
    affirmed: set[str] = field(default_factory=set)
    denied: set[str] = field(default_factory=set)
    doubtful: bool = False  # it hedges, or it is unclear what it negates
    unfamiliar: bool = False


def clauses_of(text: str, glossary: Glossary) -> list[Clause]:
    """What each clause of tidy text says.

    >>> glossary = report_glossary({"lump": ["nodule"], "soft": ["smooth"]})
    >>> [(clause.affirmed, clause.denied) for clause in clauses_of("smooth, no nodule", glossary)]
    [({'soft'}, set()), (set(), {'lump'})]
    """
    clauses: list[list[str | None]] = [[]]
    for role, words in glossary.scan(_TOKEN.findall(spaced(text))):
        if role is None and words[0] in _CLAUSE_ENDS:
            clauses.append([])
        else:
            clauses[-1].append(role)
    return [_clause(roles) for roles in clauses if roles]


def _clause(roles: list[str | None]) -> Clause:
    """A negation reaches the next finding, and those that "or" joins to it."""
    clause = Clause(doubtful="doubt" in roles, unfamiliar=None in roles)
    negating = False
    for previous, role in pairwise(["neutral", *roles]):
        if role == "plus":  # it must follow a finding: "right +" does not say what is there
            clause.doubtful |= previous == "neutral" and not clause.unfamiliar
        elif role == "negation":
            clause.doubtful |= negating
            negating = True
        elif role == "or":
            negating = negating or bool(clause.denied)
        elif role == "negation_after":
            clause.doubtful |= len(clause.affirmed) != 1
            clause.denied |= clause.affirmed
            clause.affirmed = set()
        elif role is not None and role not in ("doubt", "neutral"):
            (clause.denied if negating else clause.affirmed).add(role)
            negating = False
    clause.doubtful |= negating and (bool(clause.affirmed) or not clause.unfamiliar)
    return clause
