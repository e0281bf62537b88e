"""A column that divides the men into centres or subgroups."""

from dataclasses import dataclass

import numpy as np

from prebiopsy.arrays import Bools, Ints
from prebiopsy.clinical.variables import PATIENT_ID
from prebiopsy.cohort.columns.draft import LedgerDraft
from prebiopsy.cohort.ledger import Assumption
from prebiopsy.cohort.source import Source, recoding
from prebiopsy.errors import Advice, InputError
from prebiopsy.wording import quoted

MAX_GROUPS, LEAST_GROUP = 200, 5
SMALL_GROUPS, NOT_RECORDED = f"Groups under {LEAST_GROUP} men", "Not recorded"
NO_CENTRES = (SMALL_GROUPS, NOT_RECORDED)


def are_enough_to_show(man: Ints) -> bool:
    """Whether these rows are of so many men that a summary gives none of them away."""
    return int(np.count_nonzero(np.bincount(man))) >= LEAST_GROUP


@dataclass(frozen=True)
class Grouping:
    header: str
    codes: Ints
    names: list[str]

    def members(self, rows: Bools, man: Ints) -> dict[str, Bools]:
        """Which of the analysed `rows` are each group's, by its name. `man` numbers their men.

        A group of under five analysed men would give away their results. Such groups are merged and, if they are
        still too few, left out.
        """
        codes = self.codes[rows]
        groups = {name: codes == code for code, name in enumerate(self.names)}
        shown = {
            name: members
            for name, members in groups.items()
            if name != SMALL_GROUPS and are_enough_to_show(man[members])
        }
        rest = ~np.any([np.zeros(len(codes), bool), *shown.values()], axis=0)
        return shown | {SMALL_GROUPS: rest} if are_enough_to_show(man[rest]) else shown


def most_groups(rows: int) -> int:
    return min(MAX_GROUPS, max(2, rows // 4))


def read_grouping(
    source: Source, draft: LedgerDraft, header: str, name: str = "group", label: str = "Groups"
) -> Grouping:
    key = source.table.key(header)
    codes, names = source.groups(key)
    # Names of groups are printed, so a column that tells men apart must not be one.
    if len(names) > most_groups(len(source.table)) or key == source.chosen.get(PATIENT_ID.name):
        raise InputError(
            f"{len(names):,} different values are too many for groups of men.",
            place=source.place(key),
            remedy=f"This table allows {most_groups(len(source.table))}. Merge some, or choose another column.",
        )
    draft.match_groups(name, label, key, codes)
    for code in source.codes_like_unknown(key, names):
        remedy = Advice("If it means unknown, use ", recoding(key, code, "unknown"), ".")
        draft.note(Assumption(f"In {quoted(key)}, {quoted(code)} is taken as a code like the others.", remedy=remedy))
    # A stray text, such as a name in the wrong cell, must not appear with one man's result.
    small = np.bincount(codes[codes >= 0], minlength=len(names)) < LEAST_GROUP
    pooled = np.append(np.where(small, len(names), np.arange(len(names))), len(names) + 1)
    return Grouping(key, pooled[codes], [*names, SMALL_GROUPS, NOT_RECORDED])
