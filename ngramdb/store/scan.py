"""Read a whole order in key order, as columns, a page at a time."""

import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import TEXT, Ints, Strings, distinct, strings
from ngramdb.counting.counter import Ngrams

ONE_START = "substr(context || ' ', 1, 8) != '<s> <s> '"
"""Rows with a second <s> are copies of shorter rows."""

_PAGE_BYTES = 2**21


class Page(NamedTuple):
    """Rows of one order. The text stays as SQLite joined it until it is asked for, which another thread may do."""

    order: int
    size: int
    context_text: bytes  # each context, then a space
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

    def ngrams(self) -> Ngrams:
        """The rows as ids in a vocabulary of this page's own, with the first column of numbers."""
        last = _split(self.word_text)
        words, ids = distinct(pa.concat_arrays([last, self._context_words(len(last))]))
        keys = np.column_stack([ids[len(last) :].reshape(len(last), self.order - 1), ids[: len(last)]])
        return Ngrams(words, keys, self.numbers())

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
    after = '"order" = :n AND (context, word) > (:after_context, :after_word)'
    page_end = f"SELECT context, word FROM ngrams WHERE {after} ORDER BY context, word LIMIT 1 OFFSET :rows"
    texts = "CAST(group_concat(context, ' ') AS BLOB), CAST(group_concat(word, ' ') AS BLOB)"
    select = f"SELECT count(*), {texts}, {', '.join(f'group_concat({number})' for number in numbers)} FROM ngrams"
    values = {**(parameters or {}), "n": n, "after_context": "", "after_word": "", "rows": 256}
    while True:
        last = connection.execute(page_end, values).fetchone()
        values["last_context"], values["last_word"] = last or (None, None)
        bounds = f"{after} AND (context, word) <= (:last_context, :last_word)" if last else after
        found, contexts, words, *columns = connection.execute(
            f"{select} WHERE {bounds} AND ({where})", values
        ).fetchone()
        row_bytes = 1
        if found:
            row_bytes += (len(contexts or b"") + len(words)) // found
            yield Page(n, found, contexts or b"", words, tuple(columns))
        if not last:
            return
        values["after_context"], values["after_word"] = last
        values["rows"] = min(4 * values["rows"], _PAGE_BYTES // max(row_bytes, 16))
