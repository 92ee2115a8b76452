"""Find the k best n-grams of an order by some score. Memory holds only the best so far, and one page of a scan."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import neg
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.settings import MAX_COUNT
from ngramdb.store.read.frequencies import scan_counts
from ngramdb.store.read.scan import Page
from ngramdb.store.sorting import sorted_on_disk
from ngramdb.support.arrays import Floats, Ints, Mask, join
from ngramdb.tokens.word_filter import WordFilter

_COMMON = 16  # an n-gram with at least this count is common, and any other is rare; nearly all are rare
_ROUNDING = 1 + 1e-9  # a ceiling is raised by this factor, so that rounding cannot rule out a tie
_BEST_FIRST = [("score", "descending"), ("count", "descending"), ("ngram", "ascending")]


@dataclass(frozen=True)
class Ranking:
    score: Callable[[Vocabulary, Ints, Ints], dict[str, Any]]
    """Takes keys of shape (rows, n) and counts of shape (rows,), and returns named columns of shape (rows,).

    One column must be `score`. A row whose score is NaN is left out.
    """

    ceiling: Callable[[Floats], Floats]
    """Takes counts, and returns the best score that an n-gram with each of them could get."""

    def best(
        self, connection: Connection, n: int, k: int | None, min_count: int, wanted: WordFilter, word: str | None = None
    ) -> Iterable[dict[str, Any]]:
        """Rows with `ngram`, `count` and the scorer's columns, best first. None holds a sentence marker.

        With no k they are all the rows, sorted on disk. The connection is not needed once this has returned.
        """

        def scored(least: int, most: int) -> Iterator[tuple[Vocabulary, Ints, dict[str, Any]]]:
            for vocabulary, keys, counts in filtered_rows(
                scan_counts(connection, n, min(least, MAX_COUNT), most, word), wanted
            ):
                yield vocabulary, keys, {"count": counts, **self.score(vocabulary, keys, counts)}

        if k is None:
            return _all_sorted(_table(*block, ~np.isnan(block[2]["score"])) for block in scored(min_count, MAX_COUNT))
        rare = np.arange(min(min_count, _COMMON), _COMMON)
        ceilings = self.ceiling(rare.astype(float))
        best = _BestRows(min(k, MAX_COUNT))

        def read(least: int, most: int) -> None:
            for block in scored(least, most):
                best.add(*block)

        if word is None and len(rare) and ceilings[0] < ceilings[-1]:
            # Higher counts can score higher, so read the common n-grams first. The k-th best of them usually beats
            # the ceiling of every rare count, and then the many rare n-grams need not be scored at all.
            read(_COMMON, MAX_COUNT)
            hopeless = ceilings * _ROUNDING < best.score_to_beat
            if len(hopeful := rare[~hopeless]):
                read(int(hopeful[0]), _COMMON - 1)
        else:
            read(min_count, MAX_COUNT)
        return best.rows()


def filtered_rows(
    pages: Iterable[Page], wanted: WordFilter, markers: bool = False
) -> Iterator[tuple[Vocabulary, Ints, Ints]]:
    """For each page: its vocabulary, and the keys and counts of the wanted rows. `markers` allows <s> and </s>."""
    for page in pages:
        words, keys, counts = page.ngrams()
        vocabulary, (ids,) = Vocabulary.of([words])
        keys, allowed = ids[keys], np.ones(len(vocabulary), bool)
        if wanted:
            allowed[:] = list(map(wanted.allows, vocabulary.words.to_pylist()))
        allowed[[vocabulary.start, vocabulary.end]] &= markers
        if (rows := allowed[keys].all(axis=1)).any():
            yield vocabulary, keys[rows], counts[rows]


def _table(vocabulary: Vocabulary, keys: Ints, columns: dict[str, Any], rows: Mask) -> pa.Table:
    ngrams = join(*(vocabulary.words.take(column) for column in keys[rows].T), separator=" ")
    return pa.table({"ngram": ngrams, **{name: values[rows] for name, values in columns.items()}})


def _all_sorted(tables: Iterable[pa.Table]) -> Iterator[dict[str, Any]]:
    names: list[str] = []

    def rows() -> Iterator[tuple[Any, ...]]:
        for table in tables:
            names[:], columns = table.column_names, table.to_pydict()
            yield from zip(map(neg, columns["score"]), map(neg, columns["count"]), *columns.values())

    return (dict(zip(names, row[2:])) for row in sorted_on_disk(rows(), keys=3))


class _BestRows:
    """The k best rows of those that have been added."""

    def __init__(self, k: int) -> None:
        self._k = k
        self._tables: list[pa.Table] = []  # rows that were among the best when they came, in no order
        self._scores: Floats = np.zeros(0)  # the k best scores; once there are k, the lowest is first
        self.score_to_beat = -np.inf  # the k-th best score so far

    def add(self, vocabulary: Vocabulary, keys: Ints, columns: dict[str, Any]) -> None:
        scores = columns["score"]
        self._scores = np.concatenate([self._scores, scores[scores >= self.score_to_beat]])
        if len(self._scores) >= self._k:
            self._scores = np.partition(self._scores, -self._k)[-self._k :]
            self.score_to_beat = self._scores[0]
        self._tables.append(_table(vocabulary, keys, columns, scores >= self.score_to_beat))
        if sum(map(len, self._tables)) > 2 * self._k:  # sorting is slow, so let some losers gather first
            self._tables = [self._top()]

    def _top(self) -> pa.Table:
        table = pa.concat_tables(self._tables).sort_by(_BEST_FIRST)
        return table.slice(0, min(self._k, len(table)))

    def rows(self) -> list[dict[str, Any]]:
        return self._top().to_pylist() if self._tables else []
