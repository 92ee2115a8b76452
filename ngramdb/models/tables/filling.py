"""Write hash tables, as a stream of bytes, in a bounded amount of memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ngramdb.models.backoff import BackoffModel, Entries
from ngramdb.models.tables.compiling import compiled, uncompiled
from ngramdb.models.tables.hashing import hash_ngrams, hash_words
from ngramdb.models.tables.layout import CODES, Table, bucket_of, lay_out, records_of
from ngramdb.settings import FROZEN_BITS, IMPOSSIBLE
from ngramdb.support.arrays import Floats, Ints
from ngramdb.support.threads import parallel_map

_SAMPLE_SIZE = 200_000  # of the values that a codebook is fitted to
_FITTING_ROUNDS = 3


class Hashed(NamedTuple):
    """A block of n-grams of one order."""

    hashes: Ints
    values: Sequence[Floats]  # the log10 probabilities and, below the top order, the log10 back-offs


Reader = Callable[[], Iterable[Hashed]]
"""Gives all the n-grams of one order, each time that it is called."""


def table_bytes(model: BackoffModel, bits: int, memory: int) -> Iterator[Ints]:
    """All the model's tables, in pieces of about `memory` bytes at most."""
    word_hashes = hash_words(model.words)

    def hashed(entries: Entries) -> Hashed:
        keys, log10, backoffs = entries
        return Hashed(hash_ngrams(word_hashes, keys), [log10] if backoffs is None else [log10, backoffs])

    def read(n: int) -> Iterator[Hashed]:
        return parallel_map(hashed, model.entries(n), threads=1)

    for n, table in enumerate(lay_out(model.sizes, bits), 1):
        yield from fill(table, partial(read, n), memory)


def tables_in_memory(model: BackoffModel) -> tuple[Ints, Any]:
    """The bytes and the layout."""
    tables, end = lay_out(model.sizes, FROZEN_BITS[0]), 0
    data = np.empty(tables["end"][-1], np.uint8)
    for piece in table_bytes(model, FROZEN_BITS[0], len(data)):
        data[end : end + len(piece)] = piece
        end += len(piece)
    data.flags.writeable = False
    return data, tables


def fill(table: Table, read: Reader, memory: int) -> Iterator[Ints]:
    """One table. The n-grams are read once to count each bucket's, and then once for each piece of the records."""
    buckets, record_bytes = int(table["buckets"]), int(table["record_bytes"])
    directory, samples = np.zeros(buckets + 1, "<u4"), []
    step = int(table["size"]) // _SAMPLE_SIZE + 1
    for hashes, values in read():
        np.add.at(directory[1:], uncompiled(bucket_of)(hashes, buckets).view(np.int64), np.uint32(1))
        samples.append([np.append(column[::step], [column.min(), column.max()]) for column in values])
    np.cumsum(directory, out=directory)

    codebooks = None
    if table["value_bytes"] == 1:
        codebooks = np.zeros((2, CODES), "<f4")
        for codebook, parts in zip(codebooks, zip(*samples)):
            codebook[:] = _fit_codebook(np.concatenate(parts))
        yield codebooks.ravel().view(np.uint8)
    yield directory.view(np.uint8)

    buckets_a_piece = max(memory * buckets // (int(table["size"]) * record_bytes + 1), 1)
    for first in range(0, buckets, buckets_a_piece):
        stop = min(first + buckets_a_piece, buckets)
        next_free = directory[first:stop] - directory[first]  # for each bucket, where its next record goes
        piece = np.empty((directory[stop] - directory[first], record_bytes), np.uint8)
        for hashes, values in read():
            homes = uncompiled(bucket_of)(hashes, buckets).view(np.int64)
            rows = slice(None) if stop - first == buckets else np.flatnonzero((first <= homes) & (homes < stop))
            values = [column[rows] for column in values]
            if codebooks is not None:
                values = [_nearest(codebook, column) for codebook, column in zip(codebooks, values)]
            _place(piece, next_free, homes[rows] - first, records_of(table, hashes[rows], values))
        yield piece.ravel()
        del piece  # the next one needs its memory


@compiled
def _place(piece: Ints, next_free: Ints, buckets: Ints, records: Ints) -> None:
    places = np.empty(len(records), np.int64)
    for row, bucket in enumerate(buckets):  # in a short loop of its own, the waits for memory overlap
        places[row] = next_free[bucket]
        next_free[bucket] += 1
    for row, place in enumerate(places):
        for byte in range(records.shape[1]):
            piece[place, byte] = records[row, byte]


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
