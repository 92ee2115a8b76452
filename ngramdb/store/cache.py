"""Keep what is slow to work out from the counts, for as long as they stay the same."""

import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar

from cachetools import LRUCache

from ngramdb.settings import MEGABYTE

T = TypeVar("T")

_MOST_BYTES = 128 * MEGABYTE
_MOST_FOR_ONE = _MOST_BYTES // 4  # A larger value counts as this much, since it is the slowest to make again.
_BYTES_FOR_A_KEY = 400

_lock = threading.Lock()  # cachetools is not safe for threads
if hasattr(os, "register_at_fork"):  # A thread that holds the lock during a fork does not exist in the child.
    os.register_at_fork(after_in_child=lambda: _lock.release() if _lock.locked() else None)


class Cache:
    """Values that were made from one state of a store or a model. Its owner hands out a new one when that passes."""

    def __init__(self, stamp: object = None, generation: int = -1) -> None:
        self.stamp, self.generation = stamp, generation  # of the file, and of its commit
        self._values_and_sizes: LRUCache[Hashable, tuple[Any, int]] = LRUCache(_MOST_BYTES, itemgetter(1))

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with _lock:
            found = self._values_and_sizes.get(key)
        if found is None:
            value = make()
            found = value, min(_BYTES_FOR_A_KEY + _size_of(value), _MOST_FOR_ONE)
            with _lock:
                self._values_and_sizes[key] = found
        return found[0]


def _size_of(value: Any, depth: int = 4) -> int:
    """About how many bytes a value takes. The first item of a list or a dictionary stands for all of them."""
    if hasattr(value, "nbytes"):
        return value.nbytes
    if not depth:
        return sys.getsizeof(value)
    parts: Iterable[Any]
    if isinstance(value, list | dict):
        parts, times = islice(value.items() if isinstance(value, dict) else value, 1), len(value)
    else:
        parts, times = value if isinstance(value, tuple) else getattr(value, "__dict__", {}).values(), 1
    return sys.getsizeof(value) + times * sum(_size_of(part, depth - 1) for part in parts)
