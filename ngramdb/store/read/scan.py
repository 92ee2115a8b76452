"""Read a whole order in key order, as columns, a page at a time.

SQLite joins each column of a page into one string, and Arrow and NumPy split it again. That is many times as fast as
having the driver make Python objects for each row.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection, Integer, LargeBinary, bindparam, cast, false, func, select, true

from ngramdb.counting.segments import CountedNgrams
from ngramdb.settings import END, START
from ngramdb.store.faults import damaged, impossible_values
from ngramdb.store.read.orders import read_orders
from ngramdb.store.sql import AnyConnection, Expression, driver_of, unindexed
from ngramdb.store.tables import ngrams
from ngramdb.support.arrays import TEXT, Ints, Strings, distinct, parse_integers, split_at, strings
from ngramdb.support.budget import Budget

ONE_START = (unindexed(ngrams.c.context) >= "<s> <s>!") | (unindexed(ngrams.c.context) < "<s> <s>")
"""Leaves out the rows with a second <s>, which are copies of shorter rows. Only a space sorts before `!`."""

_FIRST_PAGE_ROWS = 256  # pages start small, since the length of the rows is not known yet
_PAGE_GROWTH = 4
_LEAST_ROW_BYTES = 16


class Page(NamedTuple):
    """Rows of one order. The text stays as SQLite joined it until it is asked for, which another thread may do."""

    path: Path  # of the store
    order: int
    size: int
    context_text: bytes  # with spaces between the contexts, as there are between their words
    word_text: bytes
    number_text: tuple[str, ...]  # for each column of numbers, with commas between them

    def numbers(self, column: int = 0) -> Ints:
        with impossible_values(self.path):
            return parse_integers(self.number_text[column]).reshape(self.size)

    def columns(self) -> tuple[Strings, Strings]:
        """The contexts and the words."""
        words = self._split(self.word_text, 1)
        if self.order == 1:
            return pa.repeat(pa.scalar("", TEXT), self.size), words
        row_starts = np.arange(self.size + 1, dtype=np.int64) * (self.order - 1)
        by_row = pa.LargeListArray.from_arrays(row_starts, self._split(self.context_text, self.order - 1))
        return pc.binary_join(by_row, pa.scalar(" ", TEXT)), words

    def tokens(self) -> Strings:
        """Every row's word, then every context's words."""
        return pa.concat_arrays([self._split(self.word_text, 1), self._split(self.context_text, self.order - 1)])

    def keys(self, ids: Ints) -> Ints:
        """Put the ids of `tokens` in the shape (size, order), with a row for each n-gram."""
        return np.column_stack([ids[self.size :].reshape(self.size, self.order - 1), ids[: self.size]])

    def ngrams(self) -> CountedNgrams:
        """The rows as ids in a vocabulary of this page's own, with the first column of numbers."""
        words, ids = distinct(self.tokens())
        return CountedNgrams(words, self.keys(ids), self.numbers())

    def _split(self, text: bytes, words_a_row: int) -> Strings:
        with impossible_values(self.path):
            words = split_at(text) if words_a_row else strings([])
            if len(words) != self.size * words_a_row:
                raise ValueError(f"a row of order {self.order} has the wrong number of words")
        return words


def words_and_counts(connection: AnyConnection, words: str | None, counts: str) -> tuple[list[str], Ints]:
    """Split the two columns of a few rows, which SQLite has joined with spaces and with commas."""
    if not words:
        return [], np.zeros(0, np.int64)
    with impossible_values(driver_of(connection).path):
        listed = words.split(" ")
        return listed, parse_integers(counts).reshape(len(listed))


# A page starts after the last row of the one before. SQLite would test a bound on (context, word) again at every row,
# so a page is read as up to two ranges that each bound one column.
_OF_ORDER = ngrams.c.order == bindparam("n")
_REST_OF_CONTEXT = _OF_ORDER & (ngrams.c.context == bindparam("context")) & (ngrams.c.word > bindparam("word"))
_LATER_CONTEXTS = _OF_ORDER & (ngrams.c.context > bindparam("context"))


def scan(
    connection: Connection, n: int, where: Expression | None = None, numbers: Sequence[Expression] = (ngrams.c.count,)
) -> Iterator[Page]:
    """Yield the rows of order n that meet the condition, sorted by context and word, with those integer columns.

    The connection is a snapshot, so all the pages show one commit.
    """
    texts = (cast(func.group_concat(column, " "), LargeBinary) for column in (ngrams.c.context, ngrams.c.word))
    joined = select(func.count(), *texts, *map(func.group_concat, numbers))
    after: tuple[str, str] | None = ("", "")
    rows, path = _FIRST_PAGE_ROWS, driver_of(connection).path
    while after:
        parameters = {"n": n, "context": after[0], "word": after[1]}
        start, (ranges, after) = after, _next_ranges(connection, parameters, rows)
        if after and not (all(isinstance(part, str) for part in after) and after > start):
            raise damaged(path, "its rows are out of order")  # and the scan would never end
        statements = (joined.where(bounds, true() if where is None else where) for bounds in ranges)
        results = (connection.execute(statement, parameters).one() for statement in statements)
        row_bytes = _LEAST_ROW_BYTES
        if parts := [part for part in results if part[0]]:
            sizes, contexts, words, *columns = zip(*parts)
            context_text, word_text = b" ".join(filter(None, contexts)), b" ".join(words)
            yield Page(path, n, sum(sizes), context_text, word_text, tuple(map(",".join, columns)))
            row_bytes = max((len(context_text) + len(word_text)) // sum(sizes), row_bytes)
        rows = min(_PAGE_GROWTH * rows, Budget.page_bytes // row_bytes)


def _next_ranges(
    connection: Connection, parameters: dict[str, Any], rows: int
) -> tuple[list[Expression], tuple[str, str] | None]:
    """The ranges that hold about so many more rows, and the key that the next page starts after, if there is one."""

    def far_end(bounds: Expression) -> Any:
        keys = select(ngrams.c.context, ngrams.c.word).where(bounds).order_by(ngrams.c.context, ngrams.c.word)
        return connection.execute(keys.limit(1).offset(rows), parameters).first()

    if end := far_end(_REST_OF_CONTEXT):
        return [_REST_OF_CONTEXT & (ngrams.c.word <= end.word)], (end.context, end.word)
    if end := far_end(_LATER_CONTEXTS):
        return [_REST_OF_CONTEXT, _LATER_CONTEXTS & (ngrams.c.context < end.context)], (end.context, "")
    return [_REST_OF_CONTEXT, _LATER_CONTEXTS], None


def scan_counts(connection: Connection, n: int, least: int, most: int, word: str | None) -> Iterator[Page]:
    """The rows whose counts are from `least` to `most`. With `word`, only the bigrams that hold it."""
    where = ngrams.c.count.between(least, most)
    if word is None:
        return scan(connection, n, where)
    return scan(connection, n, ((unindexed(ngrams.c.word) == word) | (unindexed(ngrams.c.context) == word)) & where)


def rows_by_count(connection: Connection, n: int, markers: bool) -> Counter[int]:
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
