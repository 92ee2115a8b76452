"""Gather batches until memory is full. They then form a segment, whose n-grams can be sorted and counted."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngramdb.counting.rows import NgramArray, count_rows, rebatch, sum_rows
from ngramdb.counting.vocabulary import Vocabulary, unite
from ngramdb.support.arrays import Ints, Strings
from ngramdb.support.budget import Budget
from ngramdb.tokens.token_ids import TokenIds

_WORTH_MEASURING = 0.5  # of the memory for counting; words that seem to take more are measured exactly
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

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def is_whole_corpus(self) -> bool:
        """Whether it is the only pass."""

    def rows(self, n: int) -> Iterator[NgramArray]:
        """The n-grams of order n with their counts, in blocks. They are sorted, and each stands once."""


class Spillable(Protocol):
    """A segment, whether its n-grams are still to be sorted here, or were sorted on another machine."""

    @property
    def words(self) -> Strings:
        """By id, sorted."""

    def rows(self, n: int, part: slice) -> Iterable[NgramArray]:
        """A run of some of its counts. Threads take slices such as [0::2] and [1::2]. An n-gram may be in several."""


def form_segments(batches: Iterable[Batch], order: int, budget: Budget) -> Iterator["Segment"]:
    """Drop each segment before asking for the next, since each fills the memory."""
    waiting: list[Batch] = []
    row_memory = word_memory = 0  # what it would take to count the waiting batches
    is_first = True
    for batch in batches:
        waiting.append(batch)
        row_memory += _memory_to_count(batch, order)
        word_memory += memory_for_words(batch.words)
        if row_memory + word_memory <= budget.counting:
            continue
        # Batches share most of their words, so the sum is too high. If it matters, measure the distinct words.
        if word_memory > budget.counting * _WORTH_MEASURING:
            word_memory = memory_for_words(unite([batch.words for batch in waiting])[0])
        if row_memory + word_memory > _NEARLY_FULL * budget.counting:
            yield Segment(waiting, order)  # this empties the list
            row_memory, word_memory, is_first = 0, 0, False
    if waiting:
        yield Segment(waiting, order, is_whole_corpus=is_first)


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

    def __init__(self, batches: list[Batch], order: int, is_whole_corpus: bool = False) -> None:
        """This empties `batches`, so that each one's memory is freed as soon as it is renumbered."""
        self.order, self.is_whole_corpus = order, is_whole_corpus
        self.vocabulary, new_ids = Vocabulary.of([batch.words for batch in batches])
        self._tokens: list[Ints] = []
        self._ngrams: list[NgramArray] = []
        for ids in new_ids:
            batch = batches.pop(0)
            if isinstance(batch, TokenIds):
                self._tokens.append(ids.take(batch.ids))
            else:
                self._ngrams.append(NgramArray(ids.take(batch.keys), batch.counts))

    @property
    def words(self) -> Strings:
        return self.vocabulary.words

    def rows(self, n: int, part: slice = slice(None)) -> Iterator[NgramArray]:
        """The counts of order n, in all the batches or in a part of them."""
        if not self._tokens:
            ngrams = [rows for rows in self._ngrams[part] if rows.keys.shape[1] == n]
            return sum_rows(ngrams, self.vocabulary.bits, presorted=True)
        # A batch starts with `order - 1` ids of context. An n-gram needs only the last `n - 1` of them.
        windows = [sliding_window_view(ids[self.order - n :], n) for ids in self._tokens[part]]
        blocks = count_rows(windows, self.vocabulary.bits) if windows else ()
        return rebatch(self._without_padding(block) for block in blocks)

    def _without_padding(self, block: NgramArray) -> NgramArray:
        """Drop the windows that end in <s>. They are not n-grams, and they include all that span two sentences."""
        kept = np.flatnonzero(block.keys[:, -1] != self.vocabulary.start)
        return block if len(kept) == block.size else block.pick(kept)
