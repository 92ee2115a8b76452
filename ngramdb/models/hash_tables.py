"""A back-off model as hash tables, one for each order, and the compiled kernels that fill and search them.

An n-gram is known only by a 64-bit hash of its words, which are combined from last to first. So the hash of a longer
n-gram follows from that of its end. A *slot* holds that hash, then the log10 probability and back-off as two 32-bit
floats. A hash of 0 marks a free slot. Slots are grouped in *buckets*. The hash chooses an n-gram's *home* bucket, and
if that is full the n-gram goes into the next.

All the tables lie end to end in one array, `slots`. The table of order n runs from `edges[n - 1]` to `edges[n]`.

All this, with the constants of the hash, is the frozen file's format: a change would make existing files unreadable.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

from ngramdb.arrays import Floats, Ints, Mask, Strings

F = TypeVar("F", bound=Callable[..., Any])

SLOT = np.dtype([("hash", "<u8"), ("log10", "<f4"), ("backoff", "<f4")])
BUCKET = 4  # This many slots fill one cache line. It must be a power of two.
_BLOCK = 256  # This many n-grams are looked up together, so that their waits for memory overlap.

_FIRST_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SECOND_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_FIRST_SHIFT, _SECOND_SHIFT = np.uint64(32), np.uint64(29)
_WORD_SEED = np.uint64(1)  # the hash of a word before its first byte
_LEAST_HASH = np.uint64(1)  # 0 is kept for free slots.
_HALF_HASH = np.uint64(32)  # bits

Slots = Any  # an array of SLOT


def _compiled(function: F) -> F:
    kernel: Any = numba.njit(nogil=True)(function)
    with suppress(RuntimeError):  # Numba raises this if it has no folder to write to. Each process then compiles.
        kernel.enable_caching()
    return kernel


# Helpers are inlined, because a real call would update the reference count of each array that it is given.
_inlined: Callable[[F], F] = cast(Any, numba.njit(inline="always"))


@_inlined
def _combine(state: np.uint64, value: np.uint64) -> np.uint64:
    """Mix one more value into a hash. Multiplying carries low bits upwards, and shifting brings high bits down."""
    mixed = (state * _FIRST_MULTIPLIER) ^ value
    mixed = (mixed ^ (mixed >> _FIRST_SHIFT)) * _SECOND_MULTIPLIER
    return max(mixed ^ (mixed >> _SECOND_SHIFT), _LEAST_HASH)


@_compiled
def _hash_words(offsets: Ints, data: Ints, hashes: Ints) -> None:
    for word in range(len(hashes)):
        state = _WORD_SEED
        for place in range(offsets[word], offsets[word + 1]):
            state = _combine(state, np.uint64(data[place]))
        hashes[word] = state


def hash_words(words: Strings) -> Ints:
    """Return a hash of each word's UTF-8 bytes."""
    _, offsets, data = words.buffers()
    hashes = np.empty(len(words), np.uint64)
    _hash_words(np.frombuffer(offsets, np.int64)[words.offset :].copy(), np.frombuffer(data, np.uint8).copy(), hashes)
    return hashes


@_inlined
def _home(edges: Ints, n: int, hash_: np.uint64) -> int:
    """Return the first slot of the home bucket: scale the hash's top half to the table's size, and round down."""
    size = np.uint64(edges[n] - edges[n - 1])
    return edges[n - 1] + (np.int64(((hash_ >> _HALF_HASH) * size) >> _HALF_HASH) & -BUCKET)


@_inlined
def _probe(slots: Slots, edges: Ints, n: int, hash_: np.uint64) -> int:
    """Return the slot of order n that has this hash, or the free one where it would go."""
    bucket = _home(edges, n, hash_)
    while True:
        # Count the leading slots that other n-grams have taken. Leaving the loop early would be a branch that the
        # processor often predicts wrongly.
        passed, taken = 0, True
        for place in range(BUCKET):
            found = slots[np.uint64(bucket + place)].hash
            taken &= (found != hash_) & (found != 0)
            passed += taken
        if passed < BUCKET:
            return bucket + passed
        bucket = bucket + BUCKET if bucket + BUCKET < edges[n] else edges[n - 1]


@_compiled
def insert(slots: Slots, edges: Ints, hashes: Ints, keys: Ints, log10: Floats, backoffs: Floats) -> None:
    """Add n-grams of one order. `keys` has the shape (n-grams, n), and indexes `hashes`, the hashes of the words."""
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
    """Score each row of `keys`, which has the shape (n-grams, width) and indexes `hashes`, the hashes of the words.

    A row's *match* is its longest end that the model lists. Its score is the probability of the match, plus the
    back-off of each longer context. This fills `log10` with the scores, `lengths` with the lengths of the matches,
    and `unknown` with whether the last word is unknown.

    The returned number means nothing. It only keeps the compiler from removing the reads that warm the cache.
    """
    # Look each word up once. An unknown word gets the slot of <unk>.
    words = np.empty(len(hashes), slots.dtype)
    for word in range(len(hashes)):
        slot = _probe(slots, edges, 1, hashes[word])
        words[word] = slots[slot if slots[slot].hash else _probe(slots, edges, 1, unknown_hash)]

    width, fetched = keys.shape[1], np.uint64(0)
    # `suffixes` has the hash of the end of each row that is being tried. `active` lists the rows whose match may still
    # grow, and `homes` has their home buckets.
    suffixes, homes, active = np.empty(_BLOCK, np.uint64), np.empty(_BLOCK, np.int64), np.empty(_BLOCK, np.int64)
    follows = np.empty(_BLOCK, np.bool_)  # whether the row before ends with this row's context, as in running text
    backoffs = np.empty((_BLOCK, width + 1), np.float32)  # for each row, the back-off of its end of each length
    for first in range(0, len(keys), _BLOCK):
        block, scores, matched = keys[first : first + _BLOCK], log10[first:], lengths[first:]
        # 1. Match the last word of each row.
        for row in range(len(block)):
            word_slot = words[block[row, width - 1]]
            scores[row], matched[row], unknown[first + row] = word_slot.log10, 1, word_slot.hash == unknown_hash
            active[row], suffixes[row], backoffs[row, 1], same = row, word_slot.hash, word_slot.backoff, row > 0
            for column in range(1, width):
                same &= block[row - 1, column] == block[row, column - 1]
            follows[row] = same

        # 2. Lengthen the matches a word at a time. Each pass packs the rows that go on at the front of `active`.
        matching = len(block)
        for n in range(2, width + 1):
            tries = 0
            for place in range(matching):
                row = active[tries] = active[place]
                suffixes[row] = _combine(suffixes[row], words[block[row, width - n]].hash)
                homes[tries] = _home(edges, n, suffixes[row])
                # An n-gram is listed only if its context is, and the row before may have shown that it is not.
                tries += (not follows[row]) | (matched[row - 1] >= n - 1)
            # Bring the buckets into the cache. With no branch between these reads, their waits for memory overlap.
            for place in range(tries):
                fetched ^= slots[homes[place]].hash
            matching = 0
            for place in range(tries):
                row = active[matching] = active[place]
                slot = slots[_probe(slots, edges, n, suffixes[row])]
                if slot.hash:
                    scores[row], matched[row], backoffs[row, n] = slot.log10, n, slot.backoff
                    matching += 1

        # 3. Add the back-off of each context that is longer than the match's own. In running text, the row before
        # has already found them.
        for row in range(len(block)):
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
