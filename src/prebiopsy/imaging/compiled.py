"""How loops are compiled."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def kernel(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Compile on first use, release the GIL, and keep the machine code if there is a place for it."""
    try:
        compiled = numba.njit(function, nogil=True, cache=True, error_model="numpy")
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        compiled = numba.njit(function, nogil=True, error_model="numpy")
    return cast("Callable[Arguments, Returned]", compiled)
