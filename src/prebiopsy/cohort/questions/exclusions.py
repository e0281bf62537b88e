"""Questions about rows that are marked to be left out, or that repeat a lesion."""

from collections.abc import Iterator

import numpy as np

from prebiopsy.clinical.headers import selection_mark
from prebiopsy.cohort.columns.roles import Content
from prebiopsy.cohort.criteria import TextTest
from prebiopsy.cohort.inclusion import rows_passing
from prebiopsy.cohort.questions.blanks import about_blanks
from prebiopsy.cohort.questions.study import Study
from prebiopsy.errors import Answer, InputError, Setting
from prebiopsy.wording import counted, listed, quoted


def about_marks(study: Study) -> Iterator[InputError]:
    """Ask about each column such as "Excluded" that marks some of the men who would be analysed."""
    source, view = study.source, study.view
    for key in study.unsettled(source.roles.holding(Content.EXCLUSION)):
        marked = rows_passing(TextTest(key), view.structure, view.unit) & view.counts & (view.record >= 0)
        marked &= study.has_result[view.record]
        if 0 < len(np.unique(view.record[marked])) < study.has_result.sum():
            rows = counted(int(marked.sum()), "row")
            yield InputError(
                f"{quoted(key)} marks {rows} to be left out ({source.table.rows_named(np.flatnonzero(marked))}).",
                answers=[
                    Answer(f"Leave out the {rows} marked in {key}", Setting("exclude", key)),
                    Answer("Keep them", Setting("ignore", key)),
                ],
            )
        is_required = any(test.key == key for rule in study.criteria.kept_rows for test in rule.texts)
        if is_required and selection_mark(source.table.headers[key]) == "excluded":
            yield from about_blanks(study, key, study.blank_in(key, np.ones(len(view), bool)), "no", least=1)


def about_remarks(study: Study) -> Iterator[InputError]:
    """Ask about a column such as "Status" whose texts begin with "Withdrew" or "Excluded"."""
    tests = study.remarks_saying("header.excluded", at_start=True)
    marked = {test: study.has_result & study.in_all_rows(test) for test in tests}
    if tests := [test for test in tests if marked[test].any()]:
        records, keys = np.any(list(marked.values()), axis=0), tuple(dict.fromkeys(test.key for test in tests))
        rows = counted(int(records.sum()), "row")
        yield InputError(
            f"A remark in {listed(map(quoted, keys))} marks {rows} to be left out ({study.rows_named(records)}).",
            answers=[
                Answer(f"Leave out those {rows}", Setting("exclude", tuple(map(str, tests)))),
                Answer("Keep them", Setting("ignore", keys)),
            ],
        )


def about_identical_lesions(study: Study) -> Iterator[InputError]:
    """Ask whether a man's identical rows are lesions, if they are most of the further rows and nothing tells."""
    structure = study.view.structure
    identical = np.flatnonzero(structure.first_identical != np.arange(len(structure.man)))
    further = len(structure.man) - 1 - structure.examination.max()
    if study.view.unit == "lesion" and structure.identical_are_copies is None and len(identical) > further / 2:
        yield InputError(
            f"Another row of the same man is repeated in {counted(len(identical), 'row')}"
            f" ({study.source.table.rows_named(identical)}). They may be further lesions, or pasted twice.",
            answers=[
                Answer("Count each repeated row once", Setting("matching_rows", "copies")),
                Answer("Count each as a lesion", Setting("matching_rows", "lesions")),
            ],
        )
