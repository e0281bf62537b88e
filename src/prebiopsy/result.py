"""What every result shares: plain data for JSON, and a display in notebooks."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pydantic_core

from prebiopsy.display import Displayable
from prebiopsy.errors import Advice, InputError
from prebiopsy.wording import suggestion

if TYPE_CHECKING:
    import pandas as pd

RESULTS_VERSION = 1


class Result(Displayable, ABC):
    """The base class of results. `prebiopsy.summary` describes one and `prebiopsy.save` writes it."""

    @abstractmethod
    def _content(self) -> Mapping[str, object]: ...

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json. A value that the data cannot give is None."""
        content: dict[str, Any] = plain(self._content())
        return content

    @property
    def advice(self) -> list[Advice]:
        """What the user might do next, in terms of options. Reports leave it out; each front end words it."""
        return []

    @staticmethod
    def _frame(table: str, **makers: Callable[[], "pd.DataFrame"]) -> "pd.DataFrame":
        if table not in makers:
            raise InputError(f'There is no table "{table}".', remedy=suggestion(table, makers))
        return makers[table]()

    def to_json(self) -> str:
        """The content of `to_dict` as JSON text."""
        return indented_json(self.to_dict()).decode()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: see prebiopsy.summary(), prebiopsy.save(), .to_frame() and .to_dict()>"


def indented_json(content: Mapping[str, object]) -> bytes:
    """Encode as indented JSON.

    The standard library indents in pure Python, which for a large validation takes longer than the study.
    """
    return pydantic_core.to_json(content, indent=2, ensure_ascii=True) + b"\n"


def plain(value: Any) -> Any:
    """Convert a value to JSON's types, recursively. NaN and infinity become None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, InputError):
        return value.without_options()
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return value
