"""How a notebook shows a result or a model."""

from collections.abc import Callable
from typing import ClassVar


class Displayable:
    """A mixin that gives an object its HTML in notebooks.

    `report` is a higher layer, so the package's `__init__` sets `html_of` to the function that makes the HTML.
    """

    html_of: ClassVar[Callable[[object], str]]

    def _repr_html_(self) -> str:
        return Displayable.html_of(self)
