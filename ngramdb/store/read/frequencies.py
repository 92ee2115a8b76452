"""Read an order by its counts: the rows whose counts lie in a band, and how many rows have each count."""

from collections import Counter
from collections.abc import Iterator

from sqlalchemy import Connection, Integer, cast, false, func, select

from ngramdb.settings import END, START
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


def spectrum(connection: Connection, n: int, markers: bool) -> Counter[int]:
    """For each count at order n, how many n-grams have it. `markers` says whether to count those with one."""
    # Nearly all rows have one of the smallest counts. Their numbers are stored, so they need no sorting.
    rows = Counter(dict(enumerate(read_orders(connection, n)[-1].counts_of_counts, 1)))
    is_larger, context = ngrams.c.count > len(rows), unindexed(ngrams.c.context)
    starts = (context < f"{START}!") & (context >= START)  # only a space sorts before `!`
    is_left_out = false() if markers else (unindexed(ngrams.c.word) == END) | starts
    # A larger count adds its rows that are wanted, and a smaller one takes away those that are not.
    change = func.sum(cast(is_larger, Integer) - cast(is_left_out, Integer))
    changes = select(ngrams.c.count, change).where(ngrams.c.order == n, is_larger | is_left_out, ONE_START)
    rows.update({count: by for count, by in connection.execute(changes.group_by(ngrams.c.count))})  # noqa: C416
    return +rows
