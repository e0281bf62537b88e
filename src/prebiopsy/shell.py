"""Quoting commands for Unix shells and PowerShell 5.1, and knowing whether their output can hold Unicode."""

import os
import re
import shlex
import sys
from typing import TextIO

_NEEDS_NO_QUOTES = re.compile(r"[\w.=/-]+")
# What one of those shells acts on between double quotes. PowerShell takes typographic quotes for plain ones.
_SPECIAL_IN_QUOTES = re.compile(r'[$`"“”„]|!(?!=)|\\(?=\\|$)')


def flag_name(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def flag_with(option: str, value: str) -> str:
    """Write an option's flag with its quoted value.

    >>> flag_with("include", "psa<10"), flag_with("title", "-"), flag_with("key", "")
    ('--include "psa<10"', '--title=-', '--key=')
    """
    flag = flag_name(option)
    # As a word of its own, "-x" would pass for a flag, and PowerShell would drop an empty value.
    return shell_word(f"{flag}={value}") if value.startswith("-") or not value else f"{flag} {shell_word(value)}"


def shell_word(text: str, *, windows: bool = os.name == "nt") -> str:
    """Quote text so that a program gets it unchanged. Double quotes serve in every shell, so they come first.

    >>> print(shell_word("PSA (ng/mL)"), shell_word("men's $PSA", windows=True))
    "PSA (ng/mL)" 'men''s $PSA'
    """
    if _NEEDS_NO_QUOTES.fullmatch(text):
        return text
    if not _SPECIAL_IN_QUOTES.search(text):
        return f'"{text}"'
    if not windows:
        return shlex.quote(text)
    # PowerShell 5.1 passes the text on unescaped, between double quotes if it has a space.
    before_a_quote = r'(\\*)("|\Z)' if " " in text else r'(\\*)(")'
    escaped = re.sub(before_a_quote, lambda found: found[1] * 2 + ('\\"' if found[2] else ""), text)
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", escaped) + "'"


def carries_unicode(stream: TextIO | None) -> bool:
    """Tell whether Unicode written to a stream arrives intact.

    On Windows it does only in the console: PowerShell reads what is redirected by a code page that we cannot know.
    """
    if stream is None:
        return True
    is_unicode = (stream.encoding or "utf-8").lower().startswith("utf")
    return is_unicode and (sys.platform != "win32" or stream.isatty())
