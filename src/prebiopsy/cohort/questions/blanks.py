"""Questions about blank cells that may stand for an answer."""

from collections.abc import Iterator

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical.grades import LOWEST_GRADE
from prebiopsy.clinical.pirads import UNSUSPICIOUS
from prebiopsy.clinical.variables import Variable
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.columns.matching import PIRADS
from prebiopsy.cohort.criteria import BLANK, folded
from prebiopsy.cohort.doubts import few_men
from prebiopsy.cohort.questions.study import SELDOM, SLIPS, Study, fewer_than_chance
from prebiopsy.cohort.source import recoding
from prebiopsy.errors import Answer, InputError
from prebiopsy.wording import counted, quoted

_BY_CHANCE = 0.001
_LARGE_GROUP = 0.15  # of the men
_RISK_IF_NEGATIVE = 1 / 3  # of significant cancer, relative to that of men with a suspicious lesion


def about_blank_pirads(study: Study, pirads: Column) -> Iterator[InputError]:
    """Ask if the men without a PI-RADS could be the MRI-negative ones, who have fewer cancers."""
    if not (key := study.source.key_of(PIRADS)):
        return
    blank, scored = (
        study.blank_in(key, study.has_result & pirads.unknown),
        study.has_result & ~np.isnan(pirads.values),
    )
    least = few_men(len(blank)) + 1
    if (disputed := scored & _passed_over_by_a_reader(study, key)).sum() >= least:
        yield from about_blanks(study, key, blank | disputed, "no lesion", least=least)
        return
    if not blank.any() or not scored.any():
        return
    has_cancer, is_significant = study.biopsy.lowest > 0, study.biopsy.lowest >= LOWEST_GRADE["gg2_plus"]
    cancers, count = int(has_cancer[blank].sum()), int(blank.sum())
    have_fewer = fewer_than_chance(cancers, count, has_cancer[scored].mean(), _BY_CHANCE, scored.sum())
    could_be_the_negatives = (pirads.values[scored] <= UNSUSPICIOUS).mean() < SLIPS <= count / scored.sum()
    # Men whose score was merely lost have too many significant cancers to be MRI-negative.
    # A small group goes to the nearer explanation; a large one would cost more, so it needs proof.
    risk = is_significant[scored].mean()
    if count < _LARGE_GROUP * study.has_result.sum():
        have_too_many = is_significant[blank].mean() > risk * (1 + _RISK_IF_NEGATIVE) / 2
    else:
        have_too_many = fewer_than_chance(
            int((~is_significant[blank]).sum()), count, 1 - _RISK_IF_NEGATIVE * risk, SELDOM
        )
    if have_fewer or (could_be_the_negatives and not have_too_many):
        yield from about_blanks(study, key, blank, "no lesion", least=least)


def _passed_over_by_a_reader(study: Study, key: str) -> Bools:
    """The records that one of their readers left blank, if readers score only what they find suspicious."""
    view, structure = study.view, study.view.structure
    if structure.reading.max() == structure.examination.max() or (structure.pirads <= UNSUSPICIOUS).mean() >= SLIPS:
        return np.zeros(len(view), bool)
    codes, texts = study.source.distinct(key)
    is_blank = np.array([not text.strip() for text in texts])[codes] & np.isnan(structure.pirads)
    return np.equal(view.highest(is_blank & (structure.reader >= 0), view.counts), 1)


def about_yes_or_blank(study: Study, variable: Variable, column: Column) -> Iterator[InputError]:
    """Ask if a column only ever says yes, since a blank may then be the no."""
    known = column.values[~np.isnan(column.values)]
    if variable.kind != "yes_no" or not known.size or not (key := study.source.key_of(variable)):
        return
    # Under "Normal DRE" every yes reads as 0.
    if known.all() or set(map(folded, study.source.distinct(key)[1])) == {"yes", BLANK}:
        blank = study.blank_in(key, study.has_result & column.unknown)
        meaning = variable.answers[0] if known.all() else "no"
        yield from about_blanks(study, key, blank, meaning, least=few_men(len(blank)) + 1)


def about_blanks(study: Study, key: str, blank: Bools, meaning: str, *, least: int) -> Iterator[InputError]:
    if blank.sum() >= least:
        yield InputError(
            f"{quoted(key)} is blank in {counted(int(blank.sum()), 'row')} ({study.rows_named(blank)}), which may mean"
            f" {quoted(meaning)}. Taken as unknown, just those men could be lost.",
            answers=[
                Answer(f"Read a blank in {key} as {quoted(meaning)}", recoding(key, "", meaning)),
                Answer("Read it as unknown", recoding(key, "", "unknown")),
            ],
        )
