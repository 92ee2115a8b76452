"""Have Numba compile a function to machine code. Such a function is called a kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    kernel: Any = numba.njit(nogil=True)(function)
    with suppress(RuntimeError):  # Numba raises this if it has no folder to write to. Each process then compiles.
        kernel.enable_caching()
    return kernel


inlined: Callable[[F], F] = cast(Any, numba.njit(inline="always"))
"""For a kernel's helpers. A real call would update the reference count of each array that it is given."""


def uncompiled(helper: F) -> F:
    """The helper as plain Python, which then works on whole arrays too."""
    return cast(Any, helper).py_func
