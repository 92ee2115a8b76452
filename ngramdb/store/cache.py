"""Keep what is slow to work out from the counts, for as long as they stay the same."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_ENTRIES = 4096


class Cache:
    """Values that were made from one state of a store or a model. Its owner hands out a new one when that passes."""

    def __init__(self, stamp: object = None, generation: int = -1) -> None:
        self.stamp, self.generation = stamp, generation  # of the file, and of its commit
        # `lru_cache` decides which keys to keep. Each key has a list, which is empty until its value is made.
        self._place_of: Callable[[Hashable], list[Any]] = lru_cache(_MOST_ENTRIES)(lambda key: [])

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        place = self._place_of(key)
        if not place:
            place.append(make())
        return place[0]

    def peek(self, key: Hashable) -> Any:
        """The value if it has been made, or else None."""
        place = self._place_of(key)
        return place[0] if place else None
