"""Keeping printed text safe on a terminal, and readable when it is redirected."""

import codecs
import io
import re
import sys

from prebiopsy.shell import carries_unicode
from prebiopsy.wording import ASCII_SIGNS

_SIGNS_AS_ASCII = "prebiopsy.signs"


def prepare_streams() -> None:
    """Set the encoding of standard output and error so that no character makes printing fail."""
    codecs.register_error(_SIGNS_AS_ASCII, _signs_as_ascii)
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if carries_unicode(stream):
            stream.reconfigure(errors="replace")  # a file's name need not be Unicode
        else:
            stream.reconfigure(encoding="ascii", errors=_SIGNS_AS_ASCII)


def without_controls(text: str) -> str:
    """Replace control characters, so that a cell cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def _signs_as_ascii(error: UnicodeError) -> tuple[bytes, int]:
    """Encode signs as ASCII, which every code page shares, and the letters of names as UTF-8."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return error.object[error.start : error.end].translate(ASCII_SIGNS).encode(errors="replace"), error.end
