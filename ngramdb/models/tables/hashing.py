"""The tables know an n-gram only by a 64-bit hash.

A word's hash comes from its UTF-8 bytes. An n-gram's combines those of its words from last to first, so the hash of a
longer n-gram follows from that of its end. Nothing here needs Numba, which is slow to import.
"""

from functools import reduce
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ngramdb.settings import END, START, UNKNOWN
from ngramdb.support.arrays import Ints, Strings, strings, text_bytes

WORD_SEED = np.uint64(1)  # the hash of a word before its first byte
_FIRST_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SECOND_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_FIRST_SHIFT, _SECOND_SHIFT = np.uint64(32), np.uint64(29)


def combine(state: Any, value: Any) -> Any:
    """Mix one more value into a hash. Multiplying carries low bits upwards, and shifting brings high bits down."""
    mixed = (state * _FIRST_MULTIPLIER) ^ value
    mixed = (mixed ^ (mixed >> _FIRST_SHIFT)) * _SECOND_MULTIPLIER
    return mixed ^ (mixed >> _SECOND_SHIFT)


def hash_vocabulary(words: Strings) -> Ints:
    """Each step takes in one more byte of all the words that have one. So this suits only long lists."""
    lengths, data = pc.binary_length(words).to_numpy(), np.frombuffer(text_bytes(words), np.uint8)
    longest_first = np.argsort(-lengths, kind="stable")
    starts, hashes = (
        (np.cumsum(lengths, dtype=np.int64) - lengths)[longest_first],
        np.full(len(words), WORD_SEED, np.uint64),
    )
    for place, going_on in enumerate((len(words) - np.bincount(lengths).cumsum(dtype=np.int64))[:-1].tolist()):
        hashes[:going_on] = combine(hashes[:going_on], data[place:].take(starts[:going_on]))
    hashes[longest_first] = hashes.copy()
    return hashes


START_HASH, END_HASH, UNKNOWN_HASH = hash_vocabulary(strings([START, END, UNKNOWN]))


def hash_ngrams(word_hashes: Ints, keys: Ints) -> Ints:
    """`keys` has the shape (n-grams, n), and indexes `word_hashes`."""
    return reduce(combine, (word_hashes.take(column) for column in keys.T[::-1]))
