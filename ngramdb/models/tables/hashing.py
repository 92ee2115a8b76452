"""The tables keep no words. They know an n-gram only by a 64-bit hash.

A word's hash comes from its UTF-8 bytes. An n-gram's combines those of its words from last to first, so the hash of a
longer n-gram follows from that of its end.
"""

from functools import reduce

import numpy as np
import pyarrow.compute as pc

from ngramdb.models.tables.compiling import compiled, inlined, uncompiled
from ngramdb.settings import END, START, UNKNOWN
from ngramdb.support.arrays import Ints, Strings, text_bytes

WORD_SEED = np.uint64(1)  # the hash of a word before its first byte
_FIRST_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SECOND_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_FIRST_SHIFT, _SECOND_SHIFT = np.uint64(32), np.uint64(29)


@inlined
def combine(state: np.uint64, value: np.uint64) -> np.uint64:
    """Mix one more value into a hash. Multiplying carries low bits upwards, and shifting brings high bits down."""
    mixed = (state * _FIRST_MULTIPLIER) ^ value
    mixed = (mixed ^ (mixed >> _FIRST_SHIFT)) * _SECOND_MULTIPLIER
    return mixed ^ (mixed >> _SECOND_SHIFT)


with np.errstate(over="ignore"):
    START_HASH, END_HASH, UNKNOWN_HASH = (
        reduce(uncompiled(combine), map(np.uint64, marker.encode()), WORD_SEED) for marker in (START, END, UNKNOWN)
    )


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


def hash_ngrams(word_hashes: Ints, keys: Ints) -> Ints:
    """`keys` has the shape (n-grams, n), and indexes `word_hashes`."""
    return reduce(uncompiled(combine), (word_hashes.take(column) for column in keys.T[::-1]))
