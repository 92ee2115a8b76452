"""Merge spilled segments, so that each n-gram comes out once, with the sum of its counts, in sorted order.

Each segment has word ids of its own. Usually all the words fit in memory. They then get new ids, which keep every run
sorted, and the runs are merged as they are read. Otherwise the keys are cut into ranges that do fit, and each range is
a pass with only the words that it uses.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ngramdb.counting.rows import NgramArray
from ngramdb.counting.segments import Batch, CountedNgrams, Segment, SortedCounts, memory_for_words
from ngramdb.counting.spill import Run, merge_runs
from ngramdb.counting.spilled_segments import SpilledSegment
from ngramdb.counting.vocabulary import Vocabulary, unite_sorted
from ngramdb.support.arrays import Ints, Strings, return_memory
from ngramdb.support.budget import Budget
from ngramdb.support.threads import THREADS, parallel_map

_SAMPLES_A_RANGE = 4  # from each sorted list; a range can then be too large by a quarter at most
_BYTES_PER_WORD = 48  # in the one vocabulary: where it starts, its hash, and what its two forms in JSON add
_BYTES_PER_BYTE_OF_WORD = 5  # the word, those forms, and a copy of each while they are made
_BYTES_PER_ROW = 80  # to sort a range, apart from its words


def merge_segments(segments: Sequence[SpilledSegment], order: int, budget: Budget) -> Iterator[SortedCounts]:
    if not segments:
        return
    merged = _with_one_vocabulary(segments, budget)
    return_memory()
    if merged:
        yield merged
        return
    for n in range(1, order + 1):
        yield from _range_by_range(segments, n, budget)


class _Merged(NamedTuple):
    """The one pass of all the segments."""

    vocabulary: Vocabulary
    segments: Sequence[SpilledSegment]
    new_ids: list[Ints]  # for each segment, by its own word ids
    is_whole_corpus: bool = True

    def rows(self, n: int) -> Iterator[NgramArray]:
        runs = [run._replace(new_ids=ids) for each, ids in zip(self.segments, self.new_ids) for run in each.runs_of(n)]
        return merge_runs(runs, self.vocabulary.bits)


def _with_one_vocabulary(segments: Sequence[SpilledSegment], budget: Budget) -> _Merged | None:
    """None if the words do not fit. They are united a range at a time, since uniting takes many times their size."""
    used = sum(segment.words.size for segment in segments) * np.dtype(np.int32).itemsize
    if used > budget.vocabulary:
        return None
    words_a_range = max(budget.counting // (8 * THREADS * _memory_for_a_word(segments)), 1)
    edges = _cut_alike([partial(_words_in_order, segment) for segment in segments], words_a_range)

    def unite_range(spans: Sequence[slice]) -> tuple[Sequence[slice], Strings, list[Ints]]:
        # Each part is copied, since a mapping of the file would hold one of the process's few descriptors.
        copies = [pa.concat_arrays([segment.words.read()[span]]) for segment, span in zip(segments, spans)]
        return spans, *unite_sorted(copies)

    new_ids = [np.empty(segment.words.size, np.int32) for segment in segments]
    parts, first_id = [], 0
    for spans, words, ids_in_range in parallel_map(unite_range, edges):
        for ids, span, in_range in zip(new_ids, spans, ids_in_range):
            ids[span] = first_id + in_range
        parts.append(words)
        first_id += len(words)
        used += _BYTES_PER_WORD * len(words) + _BYTES_PER_BYTE_OF_WORD * words.buffers()[2].size
        if used > budget.vocabulary:
            return None
    return _Merged(Vocabulary(pa.concat_arrays(parts)), segments, new_ids)


def _range_by_range(segments: Sequence[SpilledSegment], n: int, budget: Budget) -> Iterator[SortedCounts]:
    """A pass for each range of the keys of order n."""
    runs = [(segment, run) for segment in segments for run in segment.runs_of(n)]
    rows_a_range = max(budget.counting // (2 * (_BYTES_PER_ROW + n * _memory_for_a_word(segments))), 1)
    for spans in _cut_alike([partial(_keys_in_order, *each) for each in runs], rows_a_range):
        batches: list[Batch] = [
            _batch(segment, run, span) for (segment, run), span in zip(runs, spans) if span.start < span.stop
        ]
        yield Segment(batches, n)
        return_memory()


def _batch(segment: SpilledSegment, run: Run, span: slice) -> CountedNgrams:
    """Some rows of a run, with only the words that they use."""
    keys, counts = run.read(span.start, span.stop)
    used, ids = np.unique(keys, return_inverse=True)
    return CountedNgrams(segment.words.read().take(used), ids.reshape(keys.shape), counts)


def _memory_for_a_word(segments: Sequence[SpilledSegment]) -> int:
    return max(memory_for_words(segment.words.read()) // segment.words.size for segment in segments)


class _SortedList(NamedTuple):
    """A sorted list on disk, of which only a few items are read."""

    size: int
    item: Callable[[int], Any]


def _words_in_order(segment: SpilledSegment) -> _SortedList:
    words = segment.words.read()
    return _SortedList(len(words), lambda position: words[position].as_py())


def _keys_in_order(segment: SpilledSegment, run: Run) -> _SortedList:
    words = segment.words.read()
    return _SortedList(run.size, lambda row: [words[id_].as_py() for id_ in run.key_at(row)])


def _cut_alike(openers: Sequence[Callable[[], _SortedList]], items_a_range: int) -> Iterable[Sequence[slice]]:
    """Cut sorted lists at the same values. For each range in order, the result has its span in each list.

    The lists `a b c d` and `b d e f` could be cut before d, into `a b c` and `b`, and then `d` and `d e f`.
    Only one list is open at a time, since together they may not fit in memory.
    """
    if not openers:
        return []
    samples_a_range = min(_SAMPLES_A_RANGE * len(openers), items_a_range)
    spacing = items_a_range // samples_a_range
    samples: list[Any] = []
    for size, item in (open_list() for open_list in openers):
        samples += map(item, range(0, size, spacing))
    cuts = sorted(samples)[samples_a_range::samples_a_range]
    spans_by_list = []
    for size, item in (open_list() for open_list in openers):
        positions = [0, *(bisect_left(range(size), cut, key=item) for cut in cuts), size]
        spans_by_list.append([slice(start, stop) for start, stop in pairwise(positions)])
    return (spans for spans in zip(*spans_by_list) if any(span.start < span.stop for span in spans))
