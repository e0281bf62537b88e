"""Bytes as text."""

from collections.abc import Iterator
from contextlib import contextmanager

from prebiopsy.errors import Advice, InputError, Setting

# Statistics cannot tell one-byte code pages apart in a file of numbers ("cm³" is Polish "cmł"), so only one is guessed.
_GUESSED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030")


def decoded(name: str, content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """Decode bytes. Return the text, and its encoding if that is a guess."""
    import chardet

    used = encoding or chardet.detect(content, include_encodings=_GUESSED, max_bytes=len(content) + 1)["encoding"]
    if used is None:
        raise InputError(f"{name} is not text.", remedy="If it is a spreadsheet, save it as xlsx.")
    try:
        text = content.decode(used, errors="strict" if encoding else "replace").removeprefix("\ufeff")
    except LookupError:
        raise InputError(f'"{used}" is not an encoding.', place=Setting("encoding"), remedy="Try cp1252.") from None
    except UnicodeError:
        remedy = "Name the right one, or save the file as CSV UTF-8 or xlsx."
        raise InputError(f"{name} is not in the encoding {used}.", place=Setting("encoding"), remedy=remedy) from None
    return text, None if encoding or used.lower().startswith(("utf", "ascii")) else used


def encoding_caveat(guess: str) -> str:
    return f"The text was read as {guess}. If letters look wrong, name its encoding or save it as CSV UTF-8."


@contextmanager
def mention_guessed_encoding(guess: str | None, option: str = "encoding") -> Iterator[None]:
    """Add to any InputError that the encoding was guessed, since wrong letters can cause almost any refusal."""
    try:
        yield
    except InputError as error:
        if guess and not error.place.settings and not _offers(error, option):
            remedy = Advice("For Polish or Czech, use ", Setting(option, "cp1250"), ".")
            if guess.lower() == "gb18030":
                remedy = Advice("For a Western language, use ", Setting(option, "cp1252"), ". ", *remedy.parts)
            error.details += (InputError(encoding_caveat(guess), remedy=remedy),)
        raise


def _offers(error: InputError, option: str) -> bool:
    return error.option == option or any(_offers(detail, option) for detail in error.details)
