"""The curve of count against rank, which Zipf's law says is a straight line on logarithmic axes."""

from collections import Counter
from functools import partial

import numpy as np
from sqlalchemy import Connection

from ngramdb.search.ranking import filtered_rows
from ngramdb.store.read.scan import ONE_START, rows_by_count, scan
from ngramdb.store.store import Store
from ngramdb.tokens.word_filter import WordFilter


def zipf_curve(store: Store, n: int, markers: bool, wanted: WordFilter) -> list[tuple[int, int]]:
    """(rank, count) at both ends of each run of equal counts. Joined up, they pass through every n-gram."""
    with store.snapshot() as connection:
        read = partial(_wanted_rows_by_count, wanted=wanted) if wanted else rows_by_count
        key = zipf_curve, n, markers, wanted
        return _points(store.cache(connection).get(key, partial(read, connection, n, markers)))


def _wanted_rows_by_count(connection: Connection, n: int, markers: bool, wanted: WordFilter) -> Counter[int]:
    rows: Counter[int] = Counter()
    for _, _, counts in filtered_rows(scan(connection, n, ONE_START), wanted, markers):
        rows.update(dict(zip(*(column.tolist() for column in np.unique(counts, return_counts=True)))))
    return rows


def _points(rows: Counter[int]) -> list[tuple[int, int]]:
    points, rank = [], 0
    for count, ngrams in sorted(rows.items(), reverse=True):
        points += [(end, count) for end in sorted({rank + 1, rank + ngrams})]
        rank += ngrams
    return points
