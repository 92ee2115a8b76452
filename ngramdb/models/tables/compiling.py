"""Have Numba compile a function to machine code. Such a function is called a kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    kernel: Any = numba.njit(nogil=True)(function)
    with suppress(RuntimeError):  # Numba raises this if it has no folder to write to. Each process then compiles.
        kernel.enable_caching()
    return kernel


inlined: Callable[[F], F] = cast(Any, numba.njit(inline="always"))
"""For a kernel's helpers. A real call would update the reference count of each array that it is given."""


def specialized(kernel: F, *examples: object) -> F:
    """The kernel for just the types of these arguments. It skips finding a call's types, which takes a microsecond."""
    return cast(Any, kernel).compile(tuple(map(cast(Any, numba).typeof, examples)))


def _prefetch(typing_context: Any, array_type: Any, place_type: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, place = arguments
        address = builder.gep(context.make_array(array_type)(context, builder, array).data, [place])
        options = [ir.IntType(32)(option) for option in (0, 3, 1)]  # to read, into every level of the cache, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(option.type for option in options)])
        builder.call(cast(Any, get_or_insert_function)(builder.module, kind, "llvm.prefetch.p0"), [address, *options])

    return numba.void(array_type, numba.int64), generate


prefetch: Callable[[Any, int], None] = cast(Any, intrinsic(_prefetch))
"""In a kernel, `prefetch(array, place)` has the processor fetch that item into its cache, and does not wait for it."""
