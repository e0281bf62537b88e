"""The question about men who are recorded as benign and had no biopsy."""

from collections.abc import Iterator

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical import grades
from prebiopsy.clinical.headers import checkbox_of, mentions
from prebiopsy.clinical.text import known_words
from prebiopsy.cohort.columns.outcome import outcome_keys
from prebiopsy.cohort.columns.roles import Content
from prebiopsy.cohort.criteria import BLANK, TextTest, folded
from prebiopsy.cohort.questions.study import SELDOM, SLIPS, Study, fewer_than_chance
from prebiopsy.errors import Answer, InputError, Setting
from prebiopsy.wording import listed, men, quoted

_SECOND_SIGN = 0.1  # the share of its men that a further sign must add


def about_tissue(study: Study) -> Iterator[InputError]:
    """Ask if a column says that some men had no biopsy, or is blank for them, and hardly any has a cancer."""
    found: list[list[TextTest]] = []
    suspects: list[str] = []
    unbiopsied = np.zeros(len(study.view), bool)
    for tests, says_so in _signs_of_no_biopsy(study):
        records = study.has_result & np.all(list(map(study.in_all_rows, tests)), axis=0)
        if records.any() and _seem_unbiopsied(study, records, tests[0].key, says_so=says_so):
            suspects += [test.key for test in tests]
            # A second sign of the same men adds only slips.
            if (records & ~unbiopsied).sum() > _SECOND_SIGN * records.sum():
                found.append(tests)
                unbiopsied |= records
    if found:
        rules = tuple(" and ".join(map(str, tests)) for tests in found)
        columns = listed(dict.fromkeys(quoted(test.key) for tests in found for test in tests))
        are_men = len(study.view) == study.view.man.max() + 1
        whom = men(int(unbiopsied.sum())) if are_men else f"{unbiopsied.sum():,} {study.view.noun}"
        yield InputError(
            f"{whom} count as benign although {columns} records no biopsy ({study.rows_named(unbiopsied)})."
            " Counted, they would flatter any model that uses the MRI.",
            answers=[
                Answer(f"Leave out the {whom} without a biopsy", Setting("no_biopsy", rules)),
                Answer("Keep their results", Setting("ignore", tuple(dict.fromkeys(suspects)))),
            ],
        )


def _signs_of_no_biopsy(study: Study) -> Iterator[tuple[list[TextTest], bool]]:
    """Tests that may pick the men without a biopsy, the plainest first, and whether each says so outright."""
    keys = study.unsettled(_tissue_keys(study))
    for key in keys:
        is_negated = mentions(key, "no_biopsy")
        yield [TextTest(key, "yes" if is_negated else "no")], is_negated or mentions(key, "header.done")
    if len(arms := [key for key in keys if _is_yes_or_no(study, key)]) > 1:
        yield [TextTest(key, "no") for key in arms], False  # neither targeted nor systematic cores
    for test in study.remarks_saying("no_biopsy", at_start=False):
        yield [test], True
    for key in keys:
        for word in (*sorted(known_words("declined")), "incomplete", BLANK):
            yield [TextTest(key, word)], word in known_words("declined")


def _seem_unbiopsied(study: Study, records: Bools, key: str, *, says_so: bool) -> bool:
    has_cancer = study.biopsy.lowest > 0
    count, cancers = int(records.sum()), int(has_cancer[records].sum())
    if cancers > SLIPS * count or says_so:
        return cancers <= SLIPS * count
    others = has_cancer[study.has_result & ~records & ~study.in_all_rows(TextTest(key, BLANK))]
    # If the others all have cancer, the column describes the cancer and not the biopsy.
    are_mixed = 0 < others.sum() < (1 - SLIPS) * len(others)
    return are_mixed and fewer_than_chance(cancers, count, others.mean(), SELDOM)


def _tissue_keys(study: Study) -> list[str]:
    """The columns about this biopsy but not its result. A REDCap form's status speaks for its checkboxes."""
    headers = study.source.table.headers
    keys = [
        key
        for key, header in headers.items()
        if study.source.roles.contents[key] not in (Content.VARIABLE, Content.FEATURE, Content.PRESUMED_FEATURE)
        and mentions(header, "header.tissue")
        and not mentions(header, "header.history", "header.after_biopsy", "header.of_a_cancer", "positive", "negative")
        and not grades.may_hold_results(header)
        and not checkbox_of(header)
    ]
    for result in outcome_keys(study.source, study.options.outcome):
        later = list(headers)[list(headers).index(result) :] if checkbox_of(headers[result]) else []
        keys += [key for key in later if study.source.roles.contents[key] is Content.REDCAP][:1]
    return list(dict.fromkeys(keys))


def _is_yes_or_no(study: Study, key: str) -> bool:
    return set(map(folded, study.source.distinct(key)[1])) - {BLANK} == {"yes", "no"}
