"""Tell whether a store's counts are complete, at a cost in proportion to each change.

In the counts of a text, the longer n-grams that end in g sum to the count of g, and so do those that start with g.
Multiplying each of these equations by a hash of g, and adding them all up, leaves one equation between two sums:
an order's `checksum`, and `checksum_below` of the order above. A change to a row only adds a term to each.

All sums wrap round at 64 bits. The hashes end up in stores, so they must never change.
"""

from functools import cached_property
from hashlib import blake2b
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from ngramdb.settings import END, START
from ngramdb.support.arrays import Ints, Strings, text_bytes

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BYTES_AT_A_TIME = 2**15  # hashing takes several numbers for each byte, and so few of them stay in the CPU's cache
_BYTE_HASHES = np.frombuffer(b"".join(blake2b(bytes([seed])).digest() for seed in range(32)), "<u8")  # 256 of them


def _scrambled(hashes: Ints) -> Ints:
    hashes = hashes * _MULTIPLIER
    hashes ^= hashes >> np.uint64(29)
    return hashes


def _hash_words(words: Strings) -> Ints:
    """A word's hash is the sum of a hash for each of its bytes, which depends on the byte and its place."""
    lengths = pc.binary_length(words).to_numpy()
    ends = np.cumsum(lengths, dtype=np.int64)
    starts = ends - lengths
    all_bytes = np.frombuffer(text_bytes(words), np.uint8)
    place_in_word = np.arange(len(all_bytes), dtype=np.int64) - np.repeat(starts, lengths)
    by_byte = _scrambled(_scrambled(_BYTE_HASHES[all_bytes] + place_in_word.view(np.uint64)))
    sum_before = np.concatenate([np.zeros(1, np.uint64), np.cumsum(by_byte, dtype=np.uint64)])
    return sum_before[ends] - sum_before[starts]


class Checksums:
    def __init__(self, words: Strings) -> None:
        """`words` are distinct, and a word's id is its place among them."""
        self._words = words
        self._start, self._end = (pc.index(words, marker).as_py() for marker in (START, END))

    @cached_property
    def _hashes(self) -> Ints:
        """By word id. They are made at first use, when the writer already has a statement to work on."""
        ends = np.cumsum(pc.binary_length(self._words).to_numpy(), dtype=np.int64)
        cuts = np.flatnonzero(np.diff(ends // _BYTES_AT_A_TIME)) + 1
        return np.concatenate([_hash_words(self._words[span]) for span in map(slice, [0, *cuts], [*cuts, len(ends)])])

    def hashes(self, keys: Ints) -> Ints:
        """A hash of each n-gram, which does not depend on the ids. `keys` has the shape (rows, order)."""
        hashes = np.zeros(len(keys), np.uint64)
        for column in keys.T:
            hashes = _scrambled(hashes + self._hashes.take(column))
        return hashes

    def of(self, keys: Ints, counts: Ints) -> tuple[int, int]:
        """What these rows add to their order's `checksum` and `checksum_below`. `keys` has the shape (rows, order).

        Each g has two equations: one for the n-grams that end in it, weighted by hash(g), and one for those that start
        with it, weighted by scrambled(hash(g)). So the row `a b c`, with the count 2, adds:

            to `checksum`,       as g itself:         2 * (hash(a b c) + scrambled(hash(a b c)))
            to `checksum_below`, as a longer n-gram:  2 * (hash(b c)   + scrambled(hash(a b)))
        """
        word_hashes = [self._hashes.take(column) for column in keys.T]
        without_last = without_first = np.zeros(len(keys), np.uint64)
        for earlier, later in pairwise(word_hashes):
            without_last, without_first = _scrambled(without_last + earlier), _scrambled(without_first + later)
        whole = _scrambled(without_last + word_hashes[-1])

        # Two kinds of g lack the second equation: nothing follows </s>, and no row counts an n-gram that ends in <s>.
        has_followers = keys[:, -1] != self._end
        context_is_counted = keys[:, max(-2, -keys.shape[1])] != self._start
        as_itself = whole + _scrambled(whole) * has_followers
        as_longer = without_first + _scrambled(without_last) * context_is_counted
        weights = counts.view(np.uint64)
        return int(as_itself @ weights), int(as_longer @ weights)
