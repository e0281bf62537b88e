"""What a user can say about a table."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from prebiopsy.errors import InputError, invalid_fields, suggestion


def option(default: Any, metavar: str, description: str, **limits: Any) -> Any:
    """One definition serves as Python keyword, command-line flag and key of a study file."""
    return Field(default, title=metavar, description=description, **limits)


class Options(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any], where: object = "Options") -> Self:
        for name in given:
            if name not in cls.model_fields:
                raise InputError(
                    f'{where}: "{name}" is not an option. {suggestion(str(name), cls.model_fields)}'
                )
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise invalid_fields(where, error) from None


class TableOptions(Options):
    sheet: str | None = option(None, "NAME", "The sheet of a workbook.")
    column: dict[str, str] = option(
        {}, "VARIABLE=HEADER", "The column of a variable; an empty HEADER means none."
    )
    assume: dict[str, bool | str] = option(
        {}, "VARIABLE=VALUE", "A value for every man for whom it is unknown."
    )
    unit: dict[str, str] = option({}, "VARIABLE=UNIT", "The unit of a variable's column, such as mm or %.")
    recode: dict[str, str] = option(
        {}, "HEADER:OLD=NEW", 'Read one text of a column as another: "DRE:2=abnormal".'
    )
