"""Find the k best n-grams of an order by some score. Memory holds only the best so far, and one page of a scan."""

from collections.abc import Callable, Iterable, Iterator
from operator import neg
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import Connection

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.settings import MAX_COUNT
from ngramdb.store.read.scan import Page, scan_counts
from ngramdb.store.sorting import sorted_on_disk
from ngramdb.support.arrays import Floats, Ints, join
from ngramdb.tokens.word_filter import WordFilter

_COMMON = 16  # an n-gram with at least this count is common, and any other is rare; nearly all are rare
_ROUNDING = 1 + 1e-9  # a ceiling is raised by this factor, so that rounding cannot rule out a tie
_BEST_FIRST = [("score", "descending"), ("count", "descending"), ("ngram", "ascending")]

Scorer = Callable[[Vocabulary, Ints, Ints], dict[str, Any]]
"""Takes keys of shape (rows, n) and their counts, and returns named columns. A row whose `score` is NaN is left out."""


def best_ngrams(
    connection: Connection,
    n: int,
    k: int | None,
    min_count: int,
    wanted: WordFilter,
    score: Scorer,
    ceiling: Callable[[Floats], Floats],
    word: str | None = None,
) -> Iterable[dict[str, Any]]:
    """Rows with `ngram`, `count` and the scorer's columns, best first. None holds a sentence marker.

    `ceiling` takes counts, and returns the best score that an n-gram with each of them could get.
    With no k all the rows are sorted on disk. The connection is not needed once this has returned.
    """
    best: list[pa.Table] = []  # rows that were among the best when they came
    score_to_beat = -np.inf  # the k-th best score so far

    def scored(least: int, most: int) -> Iterator[pa.Table]:
        pages = scan_counts(connection, n, min(least, MAX_COUNT), most, word)
        for vocabulary, keys, counts in filtered_rows(pages, wanted):
            columns = {"count": counts, **score(vocabulary, keys, counts)}
            rows = columns["score"] >= score_to_beat
            ngrams = join(*(vocabulary.words.take(column) for column in keys[rows].T), separator=" ")
            yield pa.table({"ngram": ngrams, **{name: values[rows] for name, values in columns.items()}})

    if k is None:
        return _all_sorted(scored(min_count, MAX_COUNT))

    def drop_losers() -> None:
        nonlocal score_to_beat
        table = pa.concat_tables(best).sort_by(_BEST_FIRST)
        best[:] = [table.slice(0, min(k, len(table)))]
        if len(table) >= k:
            score_to_beat = table["score"][k - 1].as_py()

    def read(least: int, most: int) -> None:
        for table in scored(least, most):
            best.append(table)
            if sum(map(len, best)) > 2 * k:  # sorting is slow, so let some losers gather first
                drop_losers()
        if best:
            drop_losers()

    rare = np.arange(min(min_count, _COMMON), _COMMON, dtype=np.int64)
    ceilings = ceiling(rare.astype(float))
    if word is None and len(rare) and ceilings[0] < ceilings[-1]:
        # Higher counts can score higher, so read the common n-grams first. The k-th best of them usually beats
        # the ceiling of every rare count, and then the many rare n-grams need not be scored at all.
        read(_COMMON, MAX_COUNT)
        hopeless = ceilings * _ROUNDING < score_to_beat
        if len(hopeful := rare[~hopeless]):
            read(int(hopeful[0]), _COMMON - 1)
    else:
        read(min_count, MAX_COUNT)
    return best[0].to_pylist() if best else []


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


def _all_sorted(tables: Iterable[pa.Table]) -> Iterator[dict[str, Any]]:
    names: list[str] = []

    def rows() -> Iterator[tuple[Any, ...]]:
        for table in tables:
            names[:], columns = table.column_names, table.to_pydict()
            yield from zip(map(neg, columns["score"]), map(neg, columns["count"]), *columns.values())

    return (dict(zip(names, row[2:])) for row in sorted_on_disk(rows(), keys=3))
