"""A failed check. It fails the lesion's row, unless the manifest overrules that check."""

from dataclasses import dataclass
from typing import Literal

from prebiopsy.errors import InputError

OVERRULE, SAME_EXAMINATION = "overrule", "same_examination"  # the manifest's columns that overrule a check
Check = Literal["contrast", "adc", "b_value", "reference", "examination"]
_REMEDIES: dict[Check, str] = {
    "contrast": "Check which series each column names.",
    "adc": "Check the series, that it is not swapped with T2, and its unit (adc_unit).",
    "b_value": "Give a series with a nearer b-value.",
    "reference": "Outline healthy peripheral zone as the reference.",
    "examination": "Check that the files are of one examination.",
}


@dataclass(frozen=True)
class Objection:
    check: Check
    cause: str  # with the value that was measured

    def to_error(self) -> InputError:
        if self.check == "examination":
            how = f"If they are, and the outlines fit, give {SAME_EXAMINATION} as yes."
        else:
            how = f'If it is right as it is, give {OVERRULE} as "{self.check}".'
        return InputError(self.cause, remedy=f"{_REMEDIES[self.check]} {how}")
