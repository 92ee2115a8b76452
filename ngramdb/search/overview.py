"""The figures behind the charts and the page."""

from collections.abc import Sequence
from typing import NamedTuple

from ngramdb.store import queries
from ngramdb.store.frequencies import likeliest, spectrum
from ngramdb.store.store import Store


class Follower(NamedTuple):
    word: str
    count: int  # type: ignore[assignment]
    probability: float


class Followers(NamedTuple):
    context: str  # as much of it as the store's order has room for
    context_count: int
    followers: list[Follower]


def zipf_curve(store: Store, n: int) -> list[tuple[int, int]]:
    """(rank, count) at both ends of each run of equal counts. Joined up, they pass through every n-gram."""
    points, rank = [], 0
    with store.snapshot() as connection:
        for count, ngrams in spectrum(connection, n):
            points += [(end, count) for end in sorted({rank + 1, rank + ngrams})]
            rank += ngrams
    return points


def followers(store: Store, context: Sequence[str], k: int, order: int | None = None) -> Followers:
    """The commonest words after a context, with their maximum-likelihood probabilities."""
    context = queries.last(context, queries.order_or_default(store, order) - 1)
    with store.snapshot() as connection:
        rows = likeliest(connection, context, k)
    return Followers(" ".join(context), rows[0][3] if rows else 0, [Follower(*row[:3]) for row in rows])
