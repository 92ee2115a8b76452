"""A back-off model as hash tables, one for each order, and the compiled kernels that fill and search them.

An n-gram is known only by a 64-bit hash of its words, from last to first. A slot is that hash, then the log10
probability and back-off as two 32-bit floats. A hash of 0 marks a free slot, and collisions move on to the next.
All this is the frozen file's format.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np

from ngramdb.arrays import Floats, Ints, Mask, Strings

F = TypeVar("F", bound=Callable[..., Any])

SLOT = np.dtype([("hash", "<u8"), ("log10", "<f4"), ("backoff", "<f4")])
_BLOCK = 64  # tokens whose slots are fetched together

Slots = Any  # an array of SLOT


def _compiled(function: F) -> F:
    kernel: Any = numba.njit(nogil=True)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles
        kernel.enable_caching()
    return kernel


@_compiled
def _combine(state: np.uint64, value: np.uint64) -> np.uint64:
    mixed = (state * np.uint64(0x9E3779B97F4A7C15)) ^ value
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return max(mixed ^ (mixed >> np.uint64(29)), np.uint64(1))


@_compiled
def _hash_words(offsets: Ints, data: Ints, hashes: Ints) -> None:
    for word in range(len(hashes)):
        state = np.uint64(1)
        for place in range(offsets[word], offsets[word + 1]):
            state = _combine(state, np.uint64(data[place]))
        hashes[word] = state


def hash_words(words: Strings) -> Ints:
    _, offsets, data = words.buffers()
    hashes = np.empty(len(words), np.uint64)
    _hash_words(np.frombuffer(offsets, np.int64)[words.offset :].copy(), np.frombuffer(data, np.uint8).copy(), hashes)
    return hashes


@_compiled
def _home(edges: Ints, n: int, hash_: np.uint64) -> int:
    return edges[n - 1] + np.int64(((hash_ >> np.uint64(32)) * np.uint64(edges[n] - edges[n - 1])) >> np.uint64(32))


@_compiled
def _probe(slots: Slots, edges: Ints, n: int, hash_: np.uint64) -> int:
    """The slot that has this hash, or the free one where it would go."""
    slot = _home(edges, n, hash_)
    while slots[slot].hash != hash_ and slots[slot].hash != 0:
        slot = slot + 1 if slot + 1 < edges[n] else edges[n - 1]
    return slot


@_compiled
def insert(slots: Slots, edges: Ints, hashes: Ints, keys: Ints, log10: Floats, backoffs: Floats) -> None:
    n = keys.shape[1]
    for row in range(len(keys)):
        hash_ = hashes[keys[row, n - 1]]
        for column in range(n - 2, -1, -1):
            hash_ = _combine(hash_, hashes[keys[row, column]])
        slot = slots[_probe(slots, edges, n, hash_)]
        slot.hash, slot.log10, slot.backoff = hash_, log10[row], backoffs[row]


@_compiled
def evaluate(
    slots: Slots,
    edges: Ints,
    hashes: Ints,
    unknown_hash: np.uint64,
    keys: Ints,
    log10: Floats,
    lengths: Ints,
    unknown: Mask,
) -> np.uint64:
    """Fill the last three arrays. The result only keeps the compiler from dropping the early fetches."""
    words = np.empty(len(hashes), slots.dtype)
    for word in range(len(hashes)):
        slot = _probe(slots, edges, 1, hashes[word])
        words[word] = slots[slot if slots[slot].hash else _probe(slots, edges, 1, unknown_hash)]

    width, fetched = keys.shape[1], np.uint64(0)
    suffixes = np.empty((_BLOCK, width + 1), np.uint64)
    for first in range(0, len(keys), _BLOCK):
        rows = range(first, min(first + _BLOCK, len(keys)))
        for row in rows:
            hash_ = words[keys[row, width - 1]].hash
            for n in range(2, width + 1):
                hash_ = suffixes[row - first, n] = _combine(hash_, words[keys[row, width - n]].hash)
        for n in range(2, width + 1):  # with no branch between them, the waits for memory overlap
            for row in rows:
                fetched ^= slots[_home(edges, n, suffixes[row - first, n])].hash

        for row in rows:
            word_slot = words[keys[row, width - 1]]
            score, length = np.float64(word_slot.log10), 1
            while length < width:
                slot = _probe(slots, edges, length + 1, suffixes[row - first, length + 1])
                if not slots[slot].hash:
                    break
                score, length = np.float64(slots[slot].log10), length + 1
            if length < width:  # pay the back-off of each longer context
                hash_ = words[keys[row, width - 2]].hash
                score += words[keys[row, width - 2]].backoff if length == 1 else 0
                for n in range(2, width):
                    hash_ = _combine(hash_, words[keys[row, width - 1 - n]].hash)
                    if n >= length:
                        slot = _probe(slots, edges, n, hash_)
                        if not slots[slot].hash:
                            break
                        score += slots[slot].backoff
            log10[row], lengths[row], unknown[row] = score, length, word_slot.hash == unknown_hash
    return fetched
