"""Columns such as "Excluded". They may be another study's, so they remove nobody until the user says so."""

from collections.abc import Iterator

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical.headers import selects_men
from prebiopsy.clinical.text import NO_WORDS, UNKNOWN_WORDS, YES_WORDS, as_code
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.source import Source, recoding
from prebiopsy.errors import Advice, Setting, joined
from prebiopsy.wording import counted, quoted

_TICKS = YES_WORDS | {"x"}


def unapplied_marks(source: Source, has_result: Bools, *, can_include: bool) -> Iterator[Assumption]:
    """`can_include` is whether the study takes inclusion criteria."""
    for key, header in source.table.headers.items():
        if not (kind := selects_men(header)) or key in source.chosen.values():
            continue
        codes, texts = source.meanings(key, source.legend(key))
        words = list(map(as_code, texts))
        is_marked = _marks_out(words, of_excluded=kind == "excluded")
        rows = np.flatnonzero(is_marked[codes] & has_result)
        if not 0 < len(rows) < has_result.sum():
            continue
        text = (
            f"{quoted(key)} marks {counted(len(rows), 'row')} to be left out ({source.table.rows_named(rows)})."
            " The study does not apply that column."
        )
        remedy = Advice(f"To apply {quoted(key)}, delete those rows.")
        if can_include and set(words) <= _TICKS | NO_WORDS | UNKNOWN_WORDS:
            remedy = _criterion(key, dict(zip(words, is_marked, strict=True)), of_excluded=kind == "excluded")
        yield Assumption(text, remedy=remedy)


def _marks_out(words: list[str], *, of_excluded: bool) -> Bools:
    """Which of a column's distinct tidy texts leave a man out. Under "Excluded" any reason does."""
    if of_excluded:
        kept = NO_WORDS | UNKNOWN_WORDS
        return np.array([word not in kept and selects_men(word) != "included" for word in words])
    if set(words) <= _TICKS | {""}:
        return np.array([not word for word in words])
    return np.array([word in NO_WORDS or selects_men(word) == "excluded" for word in words])


def _criterion(key: str, is_marked: dict[str, bool], *, of_excluded: bool) -> Advice:
    """A criterion drops the men for whom it is unknown, so an empty cell needs its answer too."""
    kept, marked = ("no", "yes") if of_excluded else ("yes", "no")
    recodings = [
        recoding(key, word, marked if is_out else kept)
        for word, is_out in is_marked.items()
        if word not in YES_WORDS | NO_WORDS
    ]
    return Advice("To leave those rows out, use ", *joined([Setting("include", f"{key}={kept}"), *recodings]), ".")
