"""Batches of tokens or of counted n-grams become sorted, summed counts.

1. Batches gather until memory is full, and then form a segment.
2. If the whole corpus fits in one segment, it is sorted and counted in memory.
3. Otherwise each segment is spilled as sorted runs. The runs are merged, so that each n-gram still comes out once.

The words of all the spilled segments stay in memory. If they outgrow their share of it, or too many files are open,
the pass ends early and another begins. An n-gram can then come out once in each pass.
The package's docstring defines these terms.
"""

from collections.abc import Iterable, Iterator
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
_NEARLY_FULL = 0.95  # of the memory for counting; with less room left than that, it is not worth gathering more

# Estimates of memory, in bytes. Words need a hash table to unite them, and later their forms in JSON.
_BYTES_PER_WORD = 140
_BYTES_PER_BYTE_OF_WORD = 7
_BYTES_PER_TOKEN = 16  # its id, and the packed n-gram that ends in it
_BYTES_PER_COUNTED_NGRAM = 40  # its count, its packed key and the arrays that sort it, but not its ids
_BYTES_PER_ID = 4
_BYTES_TO_RANK = 25  # more for each n-gram that is too long to pack directly (see `PackedKeys`)
_BYTES_TO_RANK_FURTHER_WORD = 4  # and for each word that makes it too long to pack after one ranking
_WORDS_PACKED_DIRECTLY, _WORDS_PACKED_AFTER_RANKING = 3, 5  # with a vocabulary of the usual size


class CountedNgrams(NamedTuple):
    """A batch of n-grams of one length. They need not be sorted, and may repeat."""

    words: Strings  # by id
    keys: Ints  # shape (rows, n)
    counts: Ints  # shape (rows,)


Batch = TokenIds | CountedNgrams
"""Tokens must be padded, as `pad_stream` leaves them. All the batches of one count are of the same kind."""


class SortedCounts(Protocol):
    """One pass."""

    vocabulary: Vocabulary

    def rows(self, n: int) -> Iterator[NgramArray]:
        """The n-grams of order n with their counts, in blocks. They are sorted, and each stands once."""


def count(batches: Iterable[Batch], order: int, budget: Budget) -> Iterator[SortedCounts]:
    """Count the n-grams of every order up to `order`. Use up each pass before asking for the next."""
    spilled = _SpilledPass(order, budget)
    waiting: list[Batch] = []
    row_memory = word_memory = 0  # what it would take to count the waiting batches
    for batch in batches:
        waiting.append(batch)
        row_memory += _memory_to_count(batch, order)
        word_memory += memory_for_words(batch.words)
        if row_memory + word_memory + spilled.memory <= budget.counting:
            continue
        # Batches share most of their words, so the sum is too high. If it matters, measure the distinct words.
        if word_memory > budget.vocabulary // 2:
            word_memory = memory_for_words(unite([batch.words for batch in waiting])[0])
        if row_memory + word_memory + spilled.memory > _NEARLY_FULL * budget.counting:
            spilled.add(waiting)  # this empties the list
            row_memory = word_memory = 0
            return_memory()
            if spilled.memory > budget.vocabulary or spilled.files >= _MAX_SPILL_FILES:
                yield spilled.finish()
                spilled = _SpilledPass(order, budget)
                return_memory()
    if spilled.files:
        spilled.add(waiting)
        yield spilled.finish()
    elif waiting:
        yield _InMemoryPass(Segment(waiting, order))


def memory_for_words(words: Strings) -> int:
    """About how many bytes these words take as part of a vocabulary."""
    return _BYTES_PER_WORD * len(words) + _BYTES_PER_BYTE_OF_WORD * words.nbytes


def _memory_to_count(batch: Batch, order: int) -> int:
    """About how many bytes it takes to hold the batch, and to sort its longest n-grams."""
    if isinstance(batch, TokenIds):
        rows, n = len(batch.ids), order
        row_bytes = _BYTES_PER_TOKEN
    else:
        rows, n = batch.keys.shape
        row_bytes = _BYTES_PER_COUNTED_NGRAM + _BYTES_PER_ID * n
    if n > _WORDS_PACKED_DIRECTLY:
        row_bytes += _BYTES_TO_RANK + _BYTES_TO_RANK_FURTHER_WORD * max(n - _WORDS_PACKED_AFTER_RANKING, 0)
    return rows * row_bytes + 2 * batch.words.nbytes  # uniting the batches' words copies them


class Segment:
    """Batches that are renumbered to share one vocabulary. Each order is counted only when it is asked for."""

    def __init__(self, batches: list[Batch], order: int) -> None:
        """This empties `batches`, so that each one's memory is freed as soon as it is renumbered."""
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
        """The counts of order n as one run, from all the batches or from those that `share` picks."""
        if not self._tokens:
            ngrams = [rows for rows in self._ngrams[share] if rows.keys.shape[1] == n]
            return sum_rows(ngrams, self.vocabulary.bits, presorted=True)
        # A batch starts with `order - 1` ids of context. An n-gram needs only the last `n - 1` of them.
        windows = [sliding_window_view(ids[self.order - n :], n) for ids in self._tokens[share]]
        blocks = count_rows(windows, self.vocabulary.bits) if windows else ()
        return rebatch(self._without_padding(block) for block in blocks)

    def _without_padding(self, block: NgramArray) -> NgramArray:
        """Drop the windows that end in <s>. They are not n-grams, and they include all that span two sentences."""
        kept = np.flatnonzero(block.keys[:, -1] != self.vocabulary.start)
        if len(kept) == block.size:
            return block
        return NgramArray(block.keys.take(kept, axis=0), block.values.take(kept))


class _InMemoryPass:
    """A pass of one segment, which never goes to disk."""

    def __init__(self, segment: Segment) -> None:
        self._segment, self.vocabulary = segment, segment.vocabulary
        # While the unigrams are written, a core would be idle. So another thread starts sorting the bigrams now.
        self._started = {2: primed(segment.rows(2))} if segment.order > 1 else {}

    def rows(self, n: int) -> Iterator[NgramArray]:
        return self._started.pop(n) if n in self._started else self._segment.rows(n)


class _SpilledSegment(NamedTuple):
    pass_ids: Ints  # for each word id in the segment's runs, that word's id in the pass
    runs: list[list[Run]]  # `runs[thread][n - 1]` has the n-grams of order n that this thread counted


class _SpilledPass:
    """A pass of segments on disk. `add` each segment, and then `finish`.

    A segment is written with its own word ids, which are replaced by those of the whole pass as it is read back.
    Both sets of ids follow the byte order of the words, so its runs stay sorted.
    """

    vocabulary: Vocabulary  # set by `finish`

    def __init__(self, order: int, budget: Budget) -> None:
        self._order, self._temp_dir = order, budget.temp_dir
        self._words = strings([])  # of all the segments, in order of first appearance, so that their ids never change
        self._segments: list[_SpilledSegment] = []
        self.files = 0  # how many spill files are open
        self.memory = 0  # about how many bytes the words and their ids take

    def add(self, batches: list[Batch]) -> None:
        """Count the batches as one segment, and spill it. This empties `batches`."""
        if not batches:
            return
        segment = Segment(batches, self._order)

        def spill_share(thread: int) -> list[Run]:
            file, share = SpillFile(self._temp_dir), slice(thread, None, THREADS)
            return [file.write(segment.rows(n, share)) for n in range(1, self._order + 1)]

        runs = list(parallel_map(spill_share, range(THREADS)))
        self._words, (_, pass_ids) = unite([self._words, segment.vocabulary.words])
        self._segments.append(_SpilledSegment(pass_ids.copy(), runs))  # a view would keep all the words' ids alive
        self.files += len(runs)
        id_memory = sum(spilled.pass_ids.nbytes for spilled in self._segments)
        self.memory = memory_for_words(self._words) + 2 * id_memory  # `finish` makes a second array of ids for each

    def finish(self) -> SortedCounts:
        """Sort the words, which gives them their final ids."""
        self.vocabulary, (sorted_ids,) = Vocabulary.of([self._words])
        self._words = None
        return_memory()
        self._segments = [_SpilledSegment(sorted_ids[pass_ids], runs) for pass_ids, runs in self._segments]
        return self

    def rows(self, n: int) -> Iterator[NgramArray]:
        runs = [
            by_order[n - 1]._replace(new_ids=segment.pass_ids)
            for segment in self._segments
            for by_order in segment.runs
        ]
        return merge_runs([run for run in runs if run.size], self.vocabulary.bits)
