"""A back-off model as hash tables, one for each order, and the compiled kernels that fill and search them.

An n-gram is known only by a 64-bit hash of its words, from last to first. A slot is that hash, then the log10
probability and back-off as two 32-bit floats. A hash of 0 marks a free slot, and a full bucket spills into the next.
All this is the frozen file's format.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

from ngramdb.arrays import Floats, Ints, Mask, Strings

F = TypeVar("F", bound=Callable[..., Any])

SLOT = np.dtype([("hash", "<u8"), ("log10", "<f4"), ("backoff", "<f4")])
BUCKET = 4  # slots in a cache line
_BLOCK = 256  # tokens whose slots are fetched together

Slots = Any  # an array of SLOT


def _compiled(function: F) -> F:
    kernel: Any = numba.njit(nogil=True)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles
        kernel.enable_caching()
    return kernel


_inlined: Callable[[F], F] = cast(Any, numba.njit(inline="always"))  # a call would count references to each array


@_inlined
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


@_inlined
def _home(edges: Ints, n: int, hash_: np.uint64) -> int:
    size = np.uint64(edges[n] - edges[n - 1])
    return edges[n - 1] + (np.int64(((hash_ >> np.uint64(32)) * size) >> np.uint64(32)) & -BUCKET)


@_inlined
def _probe(slots: Slots, edges: Ints, n: int, hash_: np.uint64) -> int:
    """The slot that has this hash, or the free one where it would go."""
    bucket = _home(edges, n, hash_)
    while True:
        passed, taken = 0, True
        for place in range(BUCKET):  # no branch to mispredict
            found = slots[np.uint64(bucket + place)].hash
            taken &= (found != hash_) & (found != 0)
            passed += taken
        if passed < BUCKET:
            return bucket + passed
        bucket = bucket + BUCKET if bucket + BUCKET < edges[n] else edges[n - 1]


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
    suffixes, homes, active = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    follows = np.empty(_BLOCK, np.bool_)  # whether the row before ends with this row's context, as in running text
    backoffs = np.empty((_BLOCK, width + 1), np.float32)  # of each row's matches, by length
    for first in range(0, len(keys), _BLOCK):
        block, scores, matched = keys[first : first + _BLOCK], log10[first:], lengths[first:]
        for row in range(len(block)):
            word_slot = words[block[row, width - 1]]
            scores[row], matched[row], unknown[first + row] = word_slot.log10, 1, word_slot.hash == unknown_hash
            active[row], suffixes[row], backoffs[row, 1], same = row, word_slot.hash, word_slot.backoff, row > 0
            for column in range(1, width):
                same &= block[row - 1, column] == block[row, column - 1]
            follows[row] = same

        matching = len(block)
        for n in range(2, width + 1):  # lengthen the matches
            tries = 0
            for place in range(matching):
                row = active[tries] = active[place]
                suffixes[row] = _combine(suffixes[row], words[block[row, width - n]].hash)
                homes[tries] = _home(edges, n, suffixes[row])
                tries += (not follows[row]) | (matched[row - 1] >= n - 1)  # no match without its context
            for place in range(tries):  # with no branch between them, the waits for memory overlap
                fetched ^= slots[homes[place]].hash
            matching = 0
            for place in range(tries):
                row = active[matching] = active[place]
                slot = slots[_probe(slots, edges, n, suffixes[row])]
                if slot.hash:
                    scores[row], matched[row], backoffs[row, n] = slot.log10, n, slot.backoff
                    matching += 1

        for row in range(len(block)):  # pay the back-off of each longer context
            if follows[row]:
                for n in range(matched[row], min(matched[row - 1] + 1, width)):
                    scores[row] += backoffs[row - 1, n]
            elif matched[row] < width:
                hash_ = words[block[row, width - 2]].hash
                for n in range(1, width):
                    slot = slots[_probe(slots, edges, n, hash_)]
                    if not slot.hash:
                        break
                    scores[row] += slot.backoff * (n >= matched[row])
                    hash_ = _combine(hash_, words[block[row, width - 2 - n]].hash)
    return fetched
