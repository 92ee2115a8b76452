"""Tell whether counts are complete, at a cost in proportion to each change.

In the counts of a text, the n-grams that end in g sum to the count of g, and so do those that start with it. Weighting
each count by a hash turns all these equations into one, between two sums that can be kept up to date.
"""

from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import Ints, text_bytes
from ngramdb.counting.vocabulary import Vocabulary

_MIX = np.uint64(0x9E3779B97F4A7C15)
_SLICE = 2**15
_WEIGHTS = np.frombuffer(b"".join(blake2b(bytes([place])).digest() for place in range(32)), "<u8")


def _mix(hashes: Ints) -> Ints:
    hashes = hashes * _MIX
    hashes ^= hashes >> np.uint64(29)
    return hashes


def _hash_words(words: pa.Array) -> Ints:
    """These hashes end up in stores, so they must never change."""
    lengths = pc.binary_length(words).to_numpy()
    ends = np.cumsum(lengths)
    codes = np.frombuffer(text_bytes(words), np.uint8)
    places = np.arange(len(codes)) - np.repeat(ends - lengths, lengths)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_mix(_mix(_WEIGHTS[codes] + places.view(np.uint64))))])
    return sums[ends] - sums[ends - lengths]


class Checksums:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        cuts = np.flatnonzero(np.diff(np.cumsum(vocabulary.lengths) // _SLICE)) + 1
        spans = map(slice, [0, *cuts], [*cuts, len(vocabulary)])
        self._hashes = np.concatenate([_hash_words(vocabulary.words[span]) for span in spans])

    def of(self, keys: Ints, counts: Ints) -> tuple[int, int]:
        """What these rows add to their order's `checksum` and `checksum_below`."""
        words = [self._hashes.take(column) for column in keys.T]
        prefix = suffix = np.zeros(len(keys), np.uint64)
        for earlier, later in zip(words, words[1:]):  # noqa: RUF007
            prefix, suffix = _mix(prefix + earlier), _mix(suffix + later)
        whole = _mix(prefix + words[-1])
        # Nothing follows </s>, and no row counts the padding itself.
        as_shorter = whole + _mix(whole) * (keys[:, -1] != self._vocabulary.end)
        as_longer = suffix + _mix(prefix) * (keys[:, max(-2, -keys.shape[1])] != self._vocabulary.start)
        weights = counts.view(np.uint64)
        return int(as_shorter @ weights), int(as_longer @ weights)
