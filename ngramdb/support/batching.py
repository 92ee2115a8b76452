"""Group the items of a stream into lists of a bounded size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    """Yield the items in order. A list ends as soon as its sizes, plus one for each item, reach `limit`."""
    batch, filled = [], 0
    for item in items:
        batch.append(item)
        filled += size(item) + 1
        if filled >= limit:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch
