"""What every part of a model file is made of."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from prebiopsy.arrays import Floats
from prebiopsy.clinical.variables import Variable

MAX_TERMS = 2000

Name = Annotated[str, StringConstraints(min_length=1, max_length=300)]
Prose = Annotated[str, StringConstraints(max_length=5000)]
Values = Mapping[str, Floats]
Variables = Mapping[str, Variable]


class Data(BaseModel):
    """Frozen data in which a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def printed_number(value: float) -> str:
    """A number of a printed equation, with digits enough to reproduce a risk.

    >>> printed_number(-1 / 3)
    '−0.33333333'
    """
    return f"{value:.8g}".replace("-", "−")
