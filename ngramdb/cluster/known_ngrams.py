"""Tell workers which n-grams the store has, since those must get their increments however rare they are.

It is a Bloom filter: an array of bits, of which each n-gram sets a few, chosen by its hash. So it may claim an n-gram
that the store lacks. That costs only time, since the client looks each one up.
"""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import Connection

from ngramdb.models.tables.hashing import combine, hash_ngrams, hash_vocabulary
from ngramdb.store.read.orders import read_orders
from ngramdb.store.read.scan import Page, scan
from ngramdb.support.arrays import Ints, Mask, Strings
from ngramdb.support.threads import parallel_map

_BYTES_AN_NGRAM = 2
_BITS_SET = 2


def _places(words: Strings, keys: Ints, size: int) -> Iterator[tuple[Ints, Ints]]:
    """For each of the bits that an n-gram sets: its byte, and its value in that."""
    hashes = hash_ngrams(hash_vocabulary(words), keys)
    for _ in range(_BITS_SET):
        hashes = combine(hashes, np.uint64(1))
        yield ((hashes >> np.uint64(3)) % np.uint64(size)).view(np.int64), np.uint8(1) << (hashes.astype(np.uint8) & 7)


def filter_of(connection: Connection, order: int, most_bytes: int) -> Ints:
    """The bytes of a filter of the n-grams of two or more words."""
    rows = sum(each.rows for each in read_orders(connection, order)[1:])
    bits = np.zeros(min(_BYTES_AN_NGRAM * rows + 1, most_bytes), np.uint8)
    pages = (page for n in range(2, order + 1) for page in scan(connection, n))
    for words, keys, _ in parallel_map(Page.ngrams, pages, threads=1):
        for places, values in _places(words, keys, len(bits)):
            np.bitwise_or.at(bits, places, values)
    return bits


def may_have(bits: Ints, words: Strings, keys: Ints) -> Mask:
    return np.logical_and.reduce([bits[places] & values > 0 for places, values in _places(words, keys, len(bits))])
