"""Have Numba compile a function to machine code. Such a function is called a kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from ngramdb.support.arrays import Ints

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    kernel: Any = cast(Any, numba.njit)(nogil=True, _nrt=True)(function)  # or it would take after an inlined caller
    with suppress(RuntimeError):  # Numba raises this if it has no folder to write to. Each process then compiles.
        kernel.enable_caching()
    return kernel


inlined: Callable[[F], F] = cast(Any, numba.njit)(forceinline=True, _nrt=False)
"""For a kernel's helpers. They cannot make arrays, and are spared counting the references to those that they get."""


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


prefetch: Callable[[Any, Any], None] = cast(Any, intrinsic(_prefetch))
"""In a kernel, `prefetch(array, place)` has the processor fetch that item into its cache, and does not wait for it."""


@inlined
def four_bytes(data: Ints, place: int) -> Any:
    """The compiler makes one read of this. Unsigned indices spare it the test for negative ones."""
    first, second = np.int64(data[np.uint64(place)]), np.int64(data[np.uint64(place + 1)])
    third, fourth = np.int64(data[np.uint64(place + 2)]), np.int64(data[np.uint64(place + 3)])
    return first | second << 8 | third << 16 | fourth << 24


@inlined
def eight_bytes(data: Ints, place: int) -> Any:
    return four_bytes(data, place) | four_bytes(data, place + 4) << 32


@inlined
def float_at(data: Ints, place: int) -> Any:
    return np.uint32(four_bytes(data, place)).view(np.float32)
