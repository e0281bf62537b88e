"""Age in completed years, from the dates of birth and of biopsy."""

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.clinical.dates import YEAR
from prebiopsy.clinical.variables import DATES, VARIABLES
from prebiopsy.cohort.columns.column import Column
from prebiopsy.cohort.columns.dates import DateColumns
from prebiopsy.cohort.columns.draft import LedgerDraft
from prebiopsy.cohort.ledger import Note
from prebiopsy.cohort.source import Source
from prebiopsy.wording import quoted

AGE = VARIABLES["age"]


def age_from_dates(source: Source, draft: LedgerDraft) -> Column | None:
    """Compute each man's age at biopsy. None unless the table has both dates."""
    birth_key = source.key_of(DATES[0])
    biopsy_key = birth_key and source.key_of(DATES[1])
    if not birth_key or not biopsy_key:
        return None
    dates = DateColumns(source, [birth_key, biopsy_key])
    dates.refuse_if_order_matters(_years, AGE)
    birth, biopsy = dates.column(birth_key, DATES[0], draft), dates.column(biopsy_key, DATES[1], draft)
    draft.note(Note(f"Age is the completed years from {quoted(birth_key)} to {quoted(biopsy_key)}."))
    age = Column(_years(birth.values, biopsy.values), np.maximum(birth.fault, biopsy.fault))
    impossible = (age.values < AGE.possible[0]) | (age.values > AGE.possible[1])
    return draft.refusing(age, impossible, birth_key, f"gives no possible age on the date in {quoted(biopsy_key)}")


def _years(birth: Floats, biopsy: Floats) -> Floats:
    return np.floor((biopsy - birth) / YEAR)
