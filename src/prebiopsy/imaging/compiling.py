"""Numba compilation of the kernels: on first use, cached per installation, and announced to the user."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba. Arithmetic keeps its written order, because bin edges depend on the last digit."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the installation nor the user's cache folder can be written to
        return cast(Function, numba.njit(**options)(function))


class _CompilationNotice(event.Listener):  # type: ignore[misc]
    """Logs one warning when the first of our kernels starts to compile."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and compilation.data["dispatcher"].__module__.startswith("prebiopsy."):
            self.announced = True
            logging.getLogger(__package__).warning(
                "Compiling the imaging kernels for this computer. This takes up to half a minute, on first use."
            )

    def on_end(self, compilation: Any) -> None:
        """Numba requires this method; only the start is worth a message."""


event.register("numba:compile", _CompilationNotice())
