"""The tokenizer for typed lists, terms, criteria and policies. It only cuts text, and evaluates nothing.

Headers and values may hold any character, so the only syntax at this level is brackets and double quotation marks.
"""

import re
from dataclasses import dataclass

_TOKEN = re.compile(r'"[^"]*"|[()\[\]"]|[^()\[\]"]+')


@dataclass(frozen=True)
class Token:
    """A quoted string, a bracket, a quotation mark without a partner, or the text between them."""

    text: str
    depth: int  # brackets opened less brackets closed, up to and including this token

    @property
    def is_quoted(self) -> bool:
        return len(self.text) > 1 and self.text.startswith('"')


def tokenize(text: str, brackets: str = "()") -> list[Token]:
    """Cut a text into tokens that join up to it again. `brackets` lists the pairs that nest, such as "()[]".

    >>> [(token.text, token.depth) for token in tokenize('log("a)")>1')]
    [('log', 0), ('(', 1), ('"a)"', 1), (')', 0), ('>1', 0)]
    """
    steps = dict.fromkeys(brackets[::2], 1) | dict.fromkeys(brackets[1::2], -1)
    tokens, depth = [], 0
    for piece in _TOKEN.findall(text):
        depth += steps.get(piece, 0)
        tokens.append(Token(piece, depth))
    return tokens


def split_at(text: str, separator: re.Pattern[str], brackets: str = "()") -> list[str]:
    """Split at each separator outside brackets and quotation marks. The parts are stripped, and may be empty.

    >>> split_at('mri: "a;b">1; biopsy: (c;d);', re.compile(";"))
    ['mri: "a;b">1', 'biopsy: (c;d)', '']
    """
    parts = [""]
    for token in tokenize(text, brackets):
        first, *others = [token.text] if token.depth or token.is_quoted else separator.split(token.text)
        parts[-1] += first
        parts += others
    return [part.strip() for part in parts]


def is_balanced(text: str) -> bool:
    """Whether every round bracket and quotation mark has its partner."""
    tokens = tokenize(text)
    return all(token.depth >= 0 and token.text != '"' for token in tokens) and not (tokens and tokens[-1].depth)


def is_bracketed(text: str) -> bool:
    """Whether one pair of round brackets encloses the whole of a balanced text.

    >>> is_bracketed("(a or (b))"), is_bracketed("(a) or (b)")
    (True, False)
    """
    return text.startswith("(") and all(token.depth for token in tokenize(text)[:-1])


def outside_quotes(text: str) -> str:
    """Remove the quoted strings from a text."""
    return "".join(token.text for token in tokenize(text) if not token.is_quoted)
