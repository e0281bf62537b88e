"""A column that is no clinical variable, as an input of a model."""

from dataclasses import replace

import numpy as np

from prebiopsy.clinical.cells import numeric_labels
from prebiopsy.clinical.text import NO_WORDS, UNKNOWN_WORDS, YES_WORDS, as_code, is_number, split_number
from prebiopsy.clinical.variables import VARIABLES, Variable
from prebiopsy.cohort.columns.dates import holds_dates
from prebiopsy.cohort.source import Source
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.model.inputs import Input
from prebiopsy.wording import quoted

MAX_LEVELS = 30
_TEXTS_SAMPLED = 300


class DateInput(Input):
    """A column of dates. It may select or divide the men of a study, and a model file has no such kind."""

    @property
    def variable(self) -> Variable:
        return replace(super().variable, kind="date")


def own_input(source: Source, key: str, *, as_category: bool) -> Input:
    """Describe a non-clinical column as dates, numbers, yes/no or categories, by what most of its cells are."""
    name, label = (f"{key} (column)", key) if key in VARIABLES else (key, None)
    if holds_dates(source, key):
        return DateInput(name=name, label=label, role=source.roles[key], kind="number")
    codes, texts = source.meanings(key, numeric_labels(source.legend(key)))
    counts = np.bincount(codes, minlength=len(texts))
    # A sample of the distinct cells settles the kind of a long column of measurements.
    known = [
        (code, count)
        for text, count in zip(texts[:_TEXTS_SAMPLED], counts, strict=False)
        if (code := as_code(text)) not in UNKNOWN_WORDS
    ]
    if not known:
        raise InputError("the column is empty.", place=source.place(key), remedy="Leave it out.")
    labels = source.table.legends.get(key, {})
    labelled = len(labels) - len(numeric_labels(labels)) >= len(known)
    if not as_category and not labelled:
        total = sum(count for _, count in known)
        answers = sum(count for code, count in known if code in YES_WORDS | NO_WORDS)
        other_numbers = any(is_number(code) for code, _ in known if code not in ("0", "1"))
        if answers > 0.8 * total and not other_numbers:
            return Input(name=name, label=label, role=source.roles[key], kind="yes_no")
        numbers = sum(count for code, count in known if split_number(code.lstrip("<>≤≥ ")))
        if numbers > total / 2 and any(is_number(code) for code, _ in known):
            return Input(name=name, label=label, role=source.roles[key], kind="number")
    return Input(name=name, label=label, role=source.roles[key], kind="category", levels=_levels(source, key))


def _levels(source: Source, key: str) -> tuple[str, ...]:
    groups, levels = source.groups(key)
    if len(levels) > min(MAX_LEVELS, max(2, len(source.table) // 4)):
        raise InputError(
            f"{source.place(key)} has {len(levels):,} categories, too many to estimate; they may also identify men.",
            remedy="If it holds measurements, remove their units and words; otherwise merge the categories.",
        )
    if (alone := (groups >= 0) & (np.bincount(groups + 1)[groups + 1] == 1)).any():
        raise InputError(
            f"only this man has {quoted(levels[groups[alone][0]])}. One man cannot be estimated, and the model file"
            " would name his category.",
            place=f"{source.table.name}, row {source.table.row_numbers[alone][0]}, {quoted(key)}",
            remedy=Advice("Correct the cell, or merge it into another category with ", Setting("recode"), "."),
        )
    return tuple(level[:300] for level in levels)
