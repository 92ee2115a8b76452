"""Read a whole order in key order, as columns, a page at a time."""

import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import TEXT, Ints, Strings, distinct, strings
from ngramdb.budget import Budget
from ngramdb.counting.counter import CountedNgrams

ONE_START = "(+context >= '<s> <s>!' OR +context < '<s> <s>')"
"""Rows with a second <s> are copies of shorter rows."""


class Page(NamedTuple):
    """Rows of one order. The text stays as SQLite joined it until it is asked for, which another thread may do."""

    order: int
    size: int
    context_text: bytes  # with spaces between
    word_text: bytes
    number_text: tuple[str, ...]

    def numbers(self, column: int = 0) -> Ints:
        return np.fromstring(self.number_text[column], np.int64, sep=",")

    def columns(self) -> tuple[Strings, Strings]:
        """The contexts and the words."""
        words = _split(self.word_text)
        if self.order == 1:
            return pa.repeat(pa.scalar("", TEXT), len(words)), words
        by_row = pa.LargeListArray.from_arrays(
            np.arange(len(words) + 1) * (self.order - 1), self._context_words(len(words))
        )
        return pc.binary_join(by_row, pa.scalar(" ", TEXT)), words

    def tokens(self) -> Strings:
        """Every row's word, then every context's words."""
        last = _split(self.word_text)
        return pa.concat_arrays([last, self._context_words(len(last))])

    def keys(self, ids: Ints) -> Ints:
        """The ids of `tokens`, as a row for each n-gram."""
        return np.column_stack([ids[self.size :].reshape(self.size, self.order - 1), ids[: self.size]])

    def ngrams(self) -> CountedNgrams:
        """The rows as ids in a vocabulary of this page's own, with the first column of numbers."""
        words, ids = distinct(self.tokens())
        return CountedNgrams(words, self.keys(ids), self.numbers())

    def _context_words(self, rows: int) -> Strings:
        words = _split(self.context_text) if self.order > 1 else strings([])
        if len(words) != rows * (self.order - 1) or rows != self.size:
            raise sqlite3.DatabaseError(f"a row of order {self.order} has the wrong number of words")
        return words


def _split(text: bytes) -> Strings:
    return pc.split_pattern(pa.array([text], pa.large_binary()), " ").values.view(TEXT)


def scan(
    connection: sqlite3.Connection,
    n: int,
    numbers: tuple[str, ...] = ("count",),
    where: str = "true",
    parameters: Mapping[str, Any] | None = None,
) -> Iterator[Page]:
    """The rows of order n that meet the SQL condition `where`, with the integer SQL expressions `numbers`.

    The caller holds a transaction open, so that all pages show one state.
    """
    texts = "CAST(group_concat(context, ' ') AS BLOB), CAST(group_concat(word, ' ') AS BLOB)"
    select = f"SELECT count(*), {texts}, {', '.join(f'group_concat({number})' for number in numbers)} FROM ngrams"
    # SQLite would test a bound on (context, word) again at every row, so each range bounds one column.
    this_context, later_contexts = (
        '"order" = :n AND context = :after_context AND word > :after_word',
        '"order" = :n AND context > :after_context',
    )
    values = {**(parameters or {}), "n": n, "after_context": "", "after_word": "", "rows": 256}

    def page_end(bounds: str) -> Any:
        sql = f"SELECT context, word FROM ngrams WHERE {bounds} ORDER BY context, word LIMIT 1 OFFSET :rows"
        return connection.execute(sql, values).fetchone()

    while True:
        ranges = [this_context, later_contexts]
        if end := page_end(this_context):
            ranges, values["end"] = [f"{this_context} AND word <= :end"], end[1]
        elif end := page_end(later_contexts):
            ranges, values["end"] = [this_context, f"{later_contexts} AND context < :end"], end[0]
            end = end[0], ""
        results = (connection.execute(f"{select} WHERE {bounds} AND ({where})", values).fetchone() for bounds in ranges)
        row_bytes = 16
        if parts := [part for part in results if part[0]]:
            sizes, contexts, words, *columns = zip(*parts)
            page = Page(
                n, sum(sizes), b" ".join(filter(None, contexts)), b" ".join(words), tuple(map(",".join, columns))
            )
            row_bytes = max((len(page.context_text) + len(page.word_text)) // page.size, row_bytes)
            yield page
        if not end:
            return
        values["after_context"], values["after_word"] = end
        values["rows"] = min(4 * values["rows"], Budget.page_bytes // row_bytes)
