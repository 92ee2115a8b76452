"""Batches of tokens or of counted n-grams become sorted, summed counts.

Batches gather in a segment until memory is full. A corpus that fits one segment is counted straight from memory.
Otherwise each segment goes to disk as sorted runs, and the runs are merged, so that each n-gram still comes out once.
Only a vocabulary too large for memory ends a pass early and starts another.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngramdb.arrays import Ints, Strings, return_memory, strings
from ngramdb.budget import Budget
from ngramdb.counting.rows import NgramArray, count_rows, rebatch, sum_rows
from ngramdb.counting.spill import Run, SpillFile, merge_runs
from ngramdb.counting.vocabulary import Vocabulary, unite
from ngramdb.text.token_ids import TokenIds
from ngramdb.threads import THREADS, parallel_map, primed

_MAX_SPILL_FILES = 128  # well under the usual limits on open files


class CountedNgrams(NamedTuple):
    """Counted n-grams of one order, in any order and with any repeats."""

    words: Strings
    keys: Ints
    counts: Ints


Batch = TokenIds | CountedNgrams
"""Tokens are padded, as `pad_stream` leaves them."""


class SortedCounts(Protocol):
    """One pass: the n-grams of each order, sorted, each once."""

    vocabulary: Vocabulary

    def rows(self, n: int) -> Iterator[NgramArray]: ...


def count(batches: Iterable[Batch], order: int, budget: Budget) -> Iterator[SortedCounts]:
    """Each pass must be used up before the next is asked for."""
    shelf = _Shelf(order, budget)
    waiting: list[Batch] = []
    for_rows = for_words = 0
    for batch in batches:
        waiting.append(batch)
        for_rows += _memory_to_count(batch, order)
        for_words += memory_for_words(batch.words)
        if for_rows + for_words + shelf.memory <= budget.counting:
            continue
        if for_words > budget.vocabulary // 2:  # batches share most of their words, so look closer
            for_words = memory_for_words(unite([batch.words for batch in waiting])[0])
        if for_rows + for_words + shelf.memory > 0.95 * budget.counting:
            shelf.add(waiting)
            for_rows = for_words = 0
            return_memory()
            if shelf.memory > budget.vocabulary or shelf.files >= _MAX_SPILL_FILES:
                yield shelf.finish()
                shelf = _Shelf(order, budget)
                return_memory()
    if shelf.files:
        shelf.add(waiting)
        yield shelf.finish()
    elif waiting:
        yield _InMemory(Segment(waiting, order))


def memory_for_words(words: Strings) -> int:
    return 140 * len(words) + 7 * words.nbytes  # a hash table to unite them, then their JSON forms


def _memory_to_count(batch: Batch, order: int) -> int:
    """Bytes to hold the batch and to sort its longest n-grams. Past three words, sorting goes through ranks."""
    n, rows = (order, len(batch.ids)) if isinstance(batch, TokenIds) else batch.keys.shape[::-1]
    ranking = 0 if n <= 3 else 25 + 4 * max(n - 5, 0)
    return rows * (ranking + (16 if isinstance(batch, TokenIds) else 4 * n + 40)) + 2 * batch.words.nbytes


class Segment:
    """Batches under one vocabulary, counted an order at a time as they are asked for."""

    def __init__(self, batches: list[Batch], order: int) -> None:
        """Empties `batches`, so that their memory is freed as they are renumbered."""
        self.order = order
        self.vocabulary, new_ids = Vocabulary.of([batch.words for batch in batches])
        self._tokens: list[Ints] = []
        self._ngrams: list[NgramArray] = []
        for ids in new_ids:
            batch = batches.pop(0)
            if isinstance(batch, TokenIds):
                self._tokens.append(ids.take(batch.ids))
            else:
                self._ngrams.append(NgramArray(ids.take(batch.keys), batch.counts))

    def rows(self, n: int, share: slice = slice(None)) -> Iterator[NgramArray]:
        """The counts of order n, from all the batches or a share of them."""
        if not self._tokens:
            ngrams = [rows for rows in self._ngrams[share] if rows.keys.shape[1] == n]
            return sum_rows(ngrams, self.vocabulary.bits, presorted=True)
        windows = [sliding_window_view(ids[self.order - n :], n) for ids in self._tokens[share]]
        blocks = count_rows(windows, self.vocabulary.bits) if windows else ()
        return rebatch(self._without_padding(block) for block in blocks)

    def _without_padding(self, block: NgramArray) -> NgramArray:
        words = np.flatnonzero(block.keys[:, -1] != self.vocabulary.start)
        return (
            block if len(words) == block.size else NgramArray(block.keys.take(words, axis=0), block.values.take(words))
        )


class _InMemory:
    """A pass of one segment. Its bigrams are sorted early, on the core that the writer has no work for yet."""

    def __init__(self, segment: Segment) -> None:
        self._segment, self.vocabulary = segment, segment.vocabulary
        self._early = {2: primed(segment.rows(2))} if segment.order > 1 else {}

    def rows(self, n: int) -> Iterator[NgramArray]:
        return self._early.pop(n) if n in self._early else self._segment.rows(n)


class _Shelf:
    """Segments on disk. Each keeps its own ids: all vocabularies sort alike, so renumbering leaves a run sorted."""

    vocabulary: Vocabulary

    def __init__(self, order: int, budget: Budget) -> None:
        self._order, self._temp_dir = order, budget.temp_dir
        self._words = strings([])
        self._segments: list[tuple[Ints, Sequence[list[Run]]]] = []
        self.files = self.memory = 0

    def add(self, batches: list[Batch]) -> None:
        if not batches:
            return
        segment = Segment(batches, self._order)

        def spill(thread: int) -> list[Run]:
            file, share = SpillFile(self._temp_dir), slice(thread, None, THREADS)
            return [file.write(segment.rows(n, share)) for n in range(1, self._order + 1)]

        shares = list(parallel_map(spill, range(THREADS)))
        self._words, (_, ids) = unite([self._words, segment.vocabulary.words])
        self._segments.append((ids.copy(), shares))
        self.files += len(shares)
        self.memory = memory_for_words(self._words) + sum(2 * ids.nbytes for ids, _ in self._segments)

    def finish(self) -> SortedCounts:
        self.vocabulary, (ranks,) = Vocabulary.of([self._words])
        self._words = None
        return_memory()
        self._segments = [(ranks[ids], shares) for ids, shares in self._segments]
        return self

    def rows(self, n: int) -> Iterator[NgramArray]:
        runs = [share[n - 1]._replace(new_ids=ids) for ids, shares in self._segments for share in shares]
        return merge_runs([run for run in runs if run.size], self.vocabulary.bits)
