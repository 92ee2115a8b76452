"""Read an order by its counts: the rows whose counts lie in a band, and how many rows have each count."""

from collections.abc import Iterator

from sqlalchemy import Connection, func, select

from ngramdb.store.read.orders import read_orders
from ngramdb.store.read.scan import ONE_START, Page, scan
from ngramdb.store.sql import unindexed
from ngramdb.store.tables import ngrams


def scan_counts(connection: Connection, n: int, least: int, most: int, word: str | None) -> Iterator[Page]:
    """The rows whose counts are from `least` to `most`. With `word`, only the bigrams that hold it."""
    where = ngrams.c.count.between(least, most)
    if word is None:
        return scan(connection, n, where)
    return scan(connection, n, ((unindexed(ngrams.c.word) == word) | (unindexed(ngrams.c.context) == word)) & where)


def spectrum(connection: Connection, n: int) -> list[tuple[int, int]]:
    """Each count at order n, highest first, with the number of n-grams that have it."""
    # Nearly all rows have one of the smallest counts. Their numbers are stored, so they need no sorting.
    smallest = list(enumerate(read_orders(connection, n)[-1].counts_of_counts, 1))
    larger = (
        select(ngrams.c.count, func.count())
        .where(ngrams.c.order == n, ngrams.c.count > len(smallest), ONE_START)
        .group_by(ngrams.c.count)
        .order_by(ngrams.c.count.desc())
    )
    return [(count, rows) for count, rows in (*connection.execute(larger), *reversed(smallest)) if rows]
