"""Known phrases within a text, and the outline of a short report: one character for the role of each phrase."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from prebiopsy.clinical.text import known_words, spaced

_TOKEN = re.compile(r"[^\W_]+|\([+-]\)|(?<![a-z])[-']|[-'](?![a-z])|[^\s'-]")  # "tumour-free" is two words
_PUNCTUATION = {";": ".;。", ",": ",/[]", ":": ":=", "+": ("+", "(+)"), "^": ("(-)",)} | {
    mark: mark for mark in "&-()、"
}
_PROSE = {  # of two roles, a word has the later
    "_": "prose.neutral",
    "!": "prose.presence",  # seen, both: they restrict nothing, but a negation may be about them
    "~": "prose.qualifier",
    "@": "prose.place",  # any part of the gland or of the biopsy, as in "a core"
    ">": "prose.side",  # the right, once the left is taken out
    "<": "prose.left",
    "&": "prose.and",
    "|": "prose.or",
    "¬": "prose.negation",
    "%": "prose.prefix",
    "^": "prose.negation_after",
}
# "No A", "no A, B or C" or "A: absent", with no word beside them that could narrow what is denied.
_DENIAL = re.compile(r"(?:¬[A-Z](?:(?:,[A-Z])*,?[|、][A-Z])*|(?<![~A-Z¬])[A-Z]:?\^)(?=!*(?:[,;:&<>@¬]|$))")


class Glossary:
    """Phrases, each with a role. The longest that fits counts, so "not suspicious" is never "suspicious"."""

    def __init__(self, roles: Mapping[tuple[str, ...], str]) -> None:
        self._roles = roles
        self._longest = max(map(len, roles), default=1)
        self._first_words = {phrase[0] for phrase in roles if phrase}

    def unfamiliar(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """Return the words that belong to no phrase."""
        if self._first_words.isdisjoint(words):
            return words
        return tuple(phrase[0] for role, phrase in self.scan(words) if role is None)

    def scan(self, words: Sequence[str]) -> Iterator[tuple[str | None, tuple[str, ...]]]:
        """Yield each phrase's role and words. An unfamiliar word has no role."""
        start = 0
        while start < len(words):
            phrases = (tuple(words[start : start + length]) for length in range(self._longest, 0, -1))
            phrase = next((each for each in phrases if each in self._roles), (words[start],))
            yield self._roles.get(phrase), phrase
            start += len(phrase)


def report_glossary(findings: Mapping[str, Iterable[str]]) -> Glossary:
    """Build a glossary of the words that any report has, and of each finding's tidy phrases under a capital letter."""
    groups = [*((role, known_words(key)) for role, key in _PROSE.items()), *findings.items(), *_PUNCTUATION.items()]
    return Glossary({tuple(_TOKEN.findall(spaced(phrase))): role for role, phrases in groups for phrase in phrases})


def outline_of(text: str, glossary: Glossary) -> str:
    """Reduce tidy text to its roles, with denied findings in lower case and "?" for whatever is not accounted for.

    >>> glossary = report_glossary({"L": ["lump"], "S": ["smooth"]})
    >>> [outline_of(text, glossary) for text in ("smooth, no sign of lump", "no large lump", "odd lump on the left")]
    ['S,l', '?~L', '?L<']
    """
    outline = "".join(role or "?" for role, _ in glossary.scan(_TOKEN.findall(spaced(text))))
    outline = re.sub(r"%(?=[A-Z])", "¬", outline.replace("_^", "?")).replace("_", "")  # "non" and "free" skip no word
    outline = re.sub(r"[()]", ",", re.sub(r"\(([<>@]+)\)", r"\1", outline))  # "(left)" belongs to its clause
    outline = re.sub(r"\+(?=[^,;])", "&", re.sub(r"-(?=[^,;])", ":", outline))  # between words they are no signs
    outline = _DENIAL.sub(lambda denial: re.sub(r"[^A-Z]", "", denial[0]).lower(), outline)
    return re.sub(r"[¬%^]", "?", outline).replace("、", ",")
