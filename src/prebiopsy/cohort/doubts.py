"""Doubt stops a study: one refusal lists all that the user must settle, and smaller losses lead the report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from prebiopsy.arrays import Bools
from prebiopsy.clinical.pathology import UNFAMILIAR
from prebiopsy.clinical.text import as_code, is_number
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.ledger import Assumption, CellFault, Refusal
from prebiopsy.cohort.source import Source, recoding
from prebiopsy.errors import Advice, InputError, Setting
from prebiopsy.wording import counted, listed, men, quoted, rows_named

MOST_DOUBTS = 100


def refusals_within(
    columns: Iterable[Column], is_counted: Bools, refusals: Sequence[Refusal], source: Source
) -> list[Refusal]:
    """The refused cells in the counted rows that these columns lose. A cell that nothing rests on is no doubt."""
    if not refusals:
        return []
    is_lost = is_counted & np.any([np.zeros(len(is_counted), bool), *(column.refused for column in columns)], axis=0)
    lost = set(source.table.row_numbers[is_lost].tolist())
    return [
        replace(refusal, rows=rows) for refusal in refusals if (rows := tuple(filter(lost.__contains__, refusal.rows)))
    ]


def settle(
    source: Source, unclear: Sequence[InputError], refusals: Sequence[Refusal], outcome_keys: Sequence[str]
) -> list[Assumption]:
    """Refuse the table if anything is in doubt; otherwise say what it loses."""
    of_outcome = [each for each in refusals if each.fault.header in outcome_keys]
    others = [each for each in refusals if each.fault.header not in outcome_keys]
    if not (unclear or of_outcome or _lose_too_much(others, len(source.table))):
        return [_loss(others)] if others else []
    if len(unclear) == 1 and not refusals:
        raise unclear[0]
    cells = [
        _cell_error(source, refusal, is_outcome=refusal.fault.header in outcome_keys)
        for group in (of_outcome, others)
        for refusal in sorted(group, key=lambda each: (each.fault.header, -len(each.rows)))[:MOST_DOUBTS]
    ]
    cause = f"{source.table.name} leaves {counted(len(unclear) + len(refusals), 'doubt')} that could change the result."
    if len(cells) < len(refusals):
        cause += f" Of its refused texts, {len(cells)} are listed."
    raise InputError(cause, remedy="Correct the table, or answer each as shown.", details=[*unclear, *cells])


def _rows(refusals: Iterable[Refusal]) -> list[int]:
    return sorted({row for refusal in refusals for row in refusal.rows})


def few_men(rows: int) -> int:
    """The number of men that count as a few: 3, or 2% of the rows up to 10."""
    return min(10, max(3, rows // 50))


def _lose_too_much(refusals: Sequence[Refusal], rows: int) -> bool:
    """Whether refused cells cost more than a few men. Impossible numbers, which any large table has, may cost 1%."""
    few = few_men(rows)
    to_text = _rows(refusal for refusal in refusals if not is_number(refusal.fault.text))
    stops = any(refusal.fault.stops for refusal in refusals)
    return stops or len(to_text) > few or len(_rows(refusals)) > max(few, rows // 100)


def _loss(refusals: Sequence[Refusal]) -> Assumption:
    """State the rows that are lost. It quotes no cell, as reports leave the hospital."""
    lost = _rows(refusals)
    headers = dict.fromkeys(quoted(each.fault.header) if each.fault.header else "the whole row" for each in refusals)
    return Assumption(
        f"A cell was refused in {counted(len(lost), 'row')} ({listed(headers, most=3)}; {rows_named(lost)}). Such a"
        " row is left out, unless the model allows that value to be unknown."
    )


def _cell_error(source: Source, refusal: Refusal, *, is_outcome: bool) -> InputError:
    fault = refusal.fault
    remedy = fault.remedy or _recoding_advice(source, fault, is_outcome=is_outcome)
    return InputError(f"{fault} ({men(len(refusal.rows))}, {refusal.where}).", remedy=remedy)


def _recoding_advice(source: Source, fault: CellFault, *, is_outcome: bool) -> Advice:
    if not fault.header:
        return Advice("Correct it in the table.")
    if as_code(fault.text) in map(as_code, source.recodings.get(fault.header, {}).values()):
        return Advice("Change what ", Setting("recode"), " makes of it.")
    if is_outcome and fault.reason not in UNFAMILIAR.values():
        return Advice(
            "Put its true result in ", recoding(fault.header, fault.text, "RESULT"), ', or "unknown" if he has none.'
        )
    if is_outcome:
        setting = recoding(fault.header, fault.text, "benign")
        return Advice("If it means no cancer, use ", setting, '; otherwise put its result, or "unknown", for "benign".')
    if as_code(fault.text) == "x":
        return Advice("If it is a tick, use ", recoding(fault.header, fault.text, "yes"), '; if not, put "unknown".')
    return Advice("Use ", recoding(fault.header, fault.text, "unknown"), ', or put its value for "unknown".')
