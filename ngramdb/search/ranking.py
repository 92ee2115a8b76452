"""The k best n-grams of an order by some score, holding only them and one page of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection

from ngramdb.arrays import Floats, Ints, join
from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.settings import MAX_COUNT
from ngramdb.store.read.frequencies import scan_counts

_COMMON = 16  # few rows have so high a count
_RANK = [("score", "descending"), ("count", "descending"), ("ngram", "ascending")]


@dataclass(frozen=True)
class Ranking:
    score: Callable[[Vocabulary, Ints, Ints], dict[str, Any]]
    """Columns for n-grams and their counts. One is `score`, which is NaN to leave a row out."""

    ceiling: Callable[[Floats], Floats]
    """The best score that each count could get."""

    def best(
        self, connection: Connection, n: int, k: int, min_count: int, word: str | None = None
    ) -> list[dict[str, Any]]:
        """Rows with `ngram`, `count` and the scorer's columns, best first. None holds a sentence marker."""
        rare = np.arange(min(min_count, _COMMON), _COMMON)
        ceilings = self.ceiling(rare.astype(float))
        leaders = _Leaders(min(k, MAX_COUNT))

        def read(least: int, most: int) -> None:
            for vocabulary, keys, counts in _rows(connection, n, min(least, MAX_COUNT), most, word):
                leaders.add(vocabulary, keys, {"count": counts, **self.score(vocabulary, keys, counts)})

        if word is None and len(rare) and ceilings[0] < ceilings[-1]:
            # Common rows go first. They nearly always leave the many rare ones no hope.
            read(_COMMON, MAX_COUNT)
            if len(hopeful := rare[~(ceilings * (1 + 1e-9) < leaders.bar)]):
                read(int(hopeful[0]), _COMMON - 1)
        else:
            read(min_count, MAX_COUNT)
        return leaders.rows()


def _rows(
    connection: Connection, n: int, least: int, most: int, word: str | None
) -> Iterator[tuple[Vocabulary, Ints, Ints]]:
    for page in scan_counts(connection, n, least, most, word):
        words, keys, counts = page.ngrams()
        vocabulary, (ids,) = Vocabulary.of([words])
        keys = ids[keys]
        plain = (keys[:, 0] != vocabulary.start) & (keys[:, -1] != vocabulary.end)
        if plain.any():
            yield vocabulary, keys[plain], counts[plain]


class _Leaders:
    def __init__(self, k: int) -> None:
        self._k = k
        self._tables: list[pa.Table] = []
        self._scores: Floats = np.zeros(0)
        self.bar = -np.inf  # the k-th best score so far

    def add(self, vocabulary: Vocabulary, keys: Ints, columns: dict[str, Any]) -> None:
        scores = columns["score"]
        self._scores = np.concatenate([self._scores, scores[scores >= self.bar]])
        if len(self._scores) >= self._k:
            self._scores = np.partition(self._scores, -self._k)[-self._k :]
            self.bar = self._scores[0]
        rows = np.flatnonzero(scores >= self.bar)
        ngrams = join(*(vocabulary.words.take(column) for column in keys[rows].T), separator=" ")
        self._tables.append(pa.table({"ngram": ngrams, **{name: values[rows] for name, values in columns.items()}}))
        if sum(map(len, self._tables)) > 2 * self._k:
            self._tables = [self._top()]

    def _top(self) -> pa.Table:
        table = pa.concat_tables(self._tables).sort_by(_RANK)
        return table.slice(0, min(self._k, len(table)))

    def rows(self) -> list[dict[str, Any]]:
        return self._top().to_pylist() if self._tables else []
