"""Give a row its frequency per million tokens."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")


def with_rates(rows: Iterable[T], tokens: int) -> Iterator[T]:
    """Set each row's `per_million`. Programs unpack and compare these rows as tuples, so it is only an attribute."""
    row: Any
    for row in rows:
        row.per_million = 1e6 * row.count / tokens if tokens else None
        yield row
