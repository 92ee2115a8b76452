"""The curve of count against rank, which Zipf's law says is a straight line on logarithmic axes."""

from functools import partial

from sqlalchemy import Connection

from ngramdb.store.read.frequencies import spectrum
from ngramdb.store.store import Store


def zipf_curve(store: Store, n: int) -> list[tuple[int, int]]:
    """(rank, count) at both ends of each run of equal counts. Joined up, they pass through every n-gram."""
    with store.snapshot() as connection:
        return list(store.cache(connection).get((zipf_curve, n), partial(_points, connection, n)))


def _points(connection: Connection, n: int) -> list[tuple[int, int]]:
    points, rank = [], 0
    for count, ngrams in spectrum(connection, n):
        points += [(end, count) for end in sorted({rank + 1, rank + ngrams})]
        rank += ngrams
    return points
