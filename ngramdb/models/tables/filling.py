"""Write hash tables, as a stream of bytes, in a bounded amount of memory."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ngramdb.counting.columns import Room, SortedRuns, Values, spans
from ngramdb.counting.packing import sort_with_origins
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.tables.hashing import hash_ngrams, hash_vocabulary
from ngramdb.models.tables.layout import CODES, LOW_HALF, NGRAMS_PER_BUCKET, Table, bucket_of, lay_out, record_layout
from ngramdb.settings import FROZEN_BITS, IMPOSSIBLE
from ngramdb.support.arrays import Floats, Ints
from ngramdb.support.budget import Budget
from ngramdb.support.threads import parallel_map

_UNLIMITED = Budget(2**62, Path())  # nothing goes to disk
_RANGES_IN_A_RUN = 4
_SAMPLE_SIZE = 200_000  # of the values that a codebook is fitted to
_FITTING_ROUNDS = 3


class Listed(NamedTuple):
    """The n-grams of one order."""

    hashes: Callable[[slice], Ints]
    values: Sequence[Any]  # arrays or columns: the log10 probabilities and, below the top order, the log10 back-offs


def table_bytes(model: BackoffModel, bits: int, budget: Budget) -> Iterator[Ints]:
    """All the model's tables, in short pieces."""
    word_hashes, room = hash_vocabulary(model.words), model.room or Room(budget)

    def hashes(n: int, span: slice) -> Ints:
        return hash_ngrams(word_hashes, model.keys(n, span))

    for n, (table, (_, *values)) in enumerate(zip(lay_out(model.sizes, bits), model.layers), 1):
        yield from fill(table, Listed(partial(hashes, n), values[: 1 + (n < model.order)]), room)


def tables_in_memory(model: BackoffModel) -> tuple[Ints, Any]:
    """The bytes and the layout."""
    tables, end = lay_out(model.sizes, FROZEN_BITS[0]), 0
    data = np.empty(tables["end"][-1], np.uint8)
    for piece in table_bytes(model, FROZEN_BITS[0], _UNLIMITED):
        data[end : end + len(piece)] = piece
        end += len(piece)
    data.flags.writeable = False
    return data, tables


def fill(table: Table, listed: Listed, room: Room | None = None) -> Iterator[Ints]:
    """One table. The records are sorted by bucket in runs, and those are then merged, a range of buckets at a time."""
    room, buckets, layout = room or Room(_UNLIMITED), int(table["buckets"]), record_layout(table)
    opaque = np.dtype((np.void, layout.itemsize))  # NumPy moves these much faster than records with fields
    codebooks = None
    if table["value_bytes"] == 1:
        codebooks = np.zeros((2, CODES), "<f4")
        for codebook, column in zip(codebooks, listed.values):
            codebook[:] = _fit_codebook(_sample_of(column)) if len(column) else 0
        yield codebooks.ravel().view(np.uint8)

    def buckets_and_records(run: slice) -> tuple[Ints, Values]:
        homes, records = np.empty(run.stop - run.start, np.int64), np.empty(run.stop - run.start, layout)
        for block in spans(len(homes)):
            span = slice(run.start + block.start, run.start + block.stop)
            hashes = listed.hashes(span)
            homes[block], records["check"][block] = bucket_of(hashes, buckets), hashes & LOW_HALF
            for place, column in enumerate(listed.values):
                values = column[span]
                records["values"][block, place] = values if codebooks is None else _nearest(codebooks[place], values)
        return homes, records.view(opaque)

    ranges = spans(buckets, max(room.budget.run_rows // (_RANGES_IN_A_RUN * NGRAMS_PER_BUCKET), 1))
    range_starts = np.array([each.start for each in ranges], np.int64)
    runs = SortedRuns(buckets_and_records, int(table["size"]), range_starts, room, opaque)

    def bucket_sizes(number: int) -> Ints:
        return np.bincount(
            runs.in_range(runs.keys, number) - ranges[number].start,
            minlength=ranges[number].stop - ranges[number].start,
        )

    def sorted_records(number: int) -> Ints:
        origins, _ = sort_with_origins(runs.in_range(runs.keys, number))
        return runs.in_range(runs.values, number).take(origins).view(np.uint8)

    directory = np.zeros(1, "<u4")
    yield directory.view(np.uint8)
    for sizes in parallel_map(bucket_sizes, range(len(ranges))):
        directory = (directory[-1] + np.cumsum(sizes, dtype=np.int64)).astype("<u4")
        yield directory.view(np.uint8)
    yield from parallel_map(sorted_records, range(len(ranges)))


def _sample_of(column: Any) -> Floats:
    step = len(column) // _SAMPLE_SIZE + 1
    blocks = (column[span] for span in spans(len(column)))
    return np.concatenate([np.append(block[::step], [block.min(), block.max()]) for block in blocks])


def _fit_codebook(sample: Floats) -> Floats:
    """Sorted values that stand for the sample with little error, by Lloyd's algorithm.

    Half of them start where the sample is dense. The others are spread evenly over its range, since the few n-grams
    with high probabilities are those that are used most. In each round, each moves to the mean of those nearest to it.
    """
    sample = np.sort(sample)
    dense = sample[np.linspace(0, len(sample) - 1, CODES // 2).astype(np.int64)]
    usual = sample[sample > IMPOSSIBLE]
    even = np.linspace(usual[0], usual[-1], CODES // 2) if len(usual) else usual
    codebook = np.unique(np.concatenate([dense, even]))
    for _ in range(_FITTING_ROUNDS):
        codes = _nearest(codebook, sample)
        sizes = np.bincount(codes)
        codebook = np.bincount(codes, sample)[sizes > 0] / sizes[sizes > 0]
    return np.pad(codebook, (0, CODES - len(codebook)), "edge")


def _nearest(codebook: Floats, values: Floats) -> Ints:
    return ((codebook[:-1] + codebook[1:]) / 2).searchsorted(values)
