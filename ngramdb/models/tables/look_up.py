"""Kernels that find words and n-grams in any kind of table.

A word comes as its hash, and gets a *code*, by which the tables know it: the same hash in ours, and its id in KenLM's.
An n-gram is found from its last word to its first. The *node* of one that was found leads on to those that end in it:
it is a hash, or in a trie a row's position. A single word's node is its code.

Each kernel works on the first `count` rows of its arrays. It fills `values`, of shape (rows, 2), with each one's log10
probability and back-off, or with NaN for the first if it is not listed.
"""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from ngramdb.models.tables import hashing, kenlm_look_up, layout
from ngramdb.models.tables.compiling import compiled, float_at, four_bytes, inlined, prefetch
from ngramdb.models.tables.hashing import WORD_SEED
from ngramdb.models.tables.layout import CHECK_BYTES, CODEBOOK_BYTES, KENLM_HASHED, LOW_HALF, OURS, Table
from ngramdb.support.arrays import Floats, Ints, Strings, text_bytes

_AHEAD = 16  # look-ups; about as many as the processor can wait for at once

combine, bucket_of = inlined(hashing.combine), inlined(layout.bucket_of)


@compiled
def hash_spans(data: Ints, starts: Ints, stops: Ints) -> Ints:
    """The hash of each word that lies between a start and a stop in the bytes."""
    hashes = np.empty(len(starts), np.uint64)
    for word in range(len(hashes)):
        state = WORD_SEED
        for place in range(starts[word], stops[word]):
            state = combine(state, np.uint64(data[np.uint64(place)]))
        hashes[word] = state
    return hashes


def hash_words(words: Strings) -> Ints:
    stops = np.cumsum(pc.binary_length(words).to_numpy(), dtype=np.int64)
    return hash_spans(np.frombuffer(bytes(text_bytes(words)), np.uint8), np.append(0, stops)[:-1], stops)


@inlined
def find_words(data: Ints, tables: Any, index: Ints, codes: Ints, count: int, values: Floats) -> None:
    """`codes` come as hashes. `index` finds the ids of KenLM's words, and is empty for our tables."""
    if tables[0]["kind"] == OURS:
        _look_up(data, tables[0], codes, count, values)
    else:
        kenlm_look_up.find_words(data, tables[0], index, codes, count, values)


@inlined
def lengthen(data: Ints, tables: Any, n: int, nodes: Ints, codes: Ints, count: int, values: Floats) -> None:
    """Find the n-grams that have each code's word before each node's words. Their nodes replace the old ones."""
    if tables[0]["kind"] == OURS:
        for row in range(count):
            nodes[row] = combine(nodes[row], codes[row])
        _look_up(data, tables[n - 1], nodes, count, values)
    elif tables[0]["kind"] == KENLM_HASHED:
        kenlm_look_up.lengthen_hashed(data, tables[n - 1], nodes, codes, count, values)
    else:
        kenlm_look_up.lengthen_trie(data, tables[n - 2], tables[n - 1], nodes, codes, count, values)


@inlined
def _look_up(data: Ints, table: Table, hashes: Ints, count: int, values: Floats) -> None:
    """In one of our own tables.

    A look-up reads the directory and then a bucket, and each read waits long for memory. So each step of the loop asks
    for the directory of a much later n-gram, and the bucket of a later one, before it searches its own bucket.
    """
    size, buckets, directory, records = table["size"], table["buckets"], table["directory"], table["records"]
    record_bytes, value_bytes, codebooks = table["record_bytes"], table["value_bytes"], table["codebooks"]
    has_backoffs = record_bytes > CHECK_BYTES + value_bytes

    def entry_of(row: int) -> Any:
        return directory + 4 * np.int64(bucket_of(hashes[np.uint64(row)], buckets))

    def record_at(entry: int) -> Any:  # kernels do not check indices, so even a wrong entry must lead into the table
        return records + record_bytes * min(four_bytes(data, entry), size)

    def value_of(record: int, column: int) -> Any:
        place = record + CHECK_BYTES + column * value_bytes
        if value_bytes == 1:
            place = codebooks + column * CODEBOOK_BYTES + 4 * np.int64(data[np.uint64(place)])
        return float_at(data, place)

    ahead = min(_AHEAD, count)
    for row in range(-2 * ahead, count):
        if row + 2 * ahead < count:
            prefetch(data, entry_of(row + 2 * ahead))
        if 0 <= row + ahead < count:
            entry = entry_of(row + ahead)
            prefetch(data, record_at(entry))
            prefetch(data, record_at(entry + 4) - 1)
        if row < 0:
            continue
        entry, check = entry_of(row), np.int64(hashes[row] & LOW_HALF)
        record, end = record_at(entry), record_at(entry + 4)
        while record < end and four_bytes(data, record) != check:
            record += record_bytes
        values[row, 0], values[row, 1] = np.nan, 0
        if record < end:
            values[row, 0] = value_of(record, 0)
            if has_backoffs:
                values[row, 1] = value_of(record, 1)
