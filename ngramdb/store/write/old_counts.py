"""Find the counts that a pass is about to change, asking SQLite as little as possible."""

from typing import NamedTuple

import numpy as np

from ngramdb.counting.packing import PackedKeys
from ngramdb.store.json_keys import contexts_of
from ngramdb.store.read.lookup import Lookup
from ngramdb.support.arrays import Ints, Mask


class Before(NamedTuple):
    """What the store held for a sorted block of n-grams."""

    counts: Ints  # for each n-gram
    starts_context: Mask  # for each n-gram, whether it is the first in the block with its context
    totals: Ints  # for each context, the sum of all the counts after it


class OldCounts:
    """Give it every block of order 1, then of order 2, and so on.

    In a complete store, an n-gram is new if its first or its last n - 1 words are. So remembering the new n-grams of
    one order saves most look-ups at the next. Forgetting some, when they are too many or too long, costs only time.
    """

    def __init__(self, lookup: Lookup, complete: bool, memory: int) -> None:
        self._lookup, self.are_all_zero = lookup, lookup.is_empty
        self._most_remembered = memory // 8 if complete and not lookup.is_empty else 0
        self._new: dict[int, list[Ints]] = {}  # by order: sorted arrays of packed n-grams

    def of(self, keys: Ints) -> Before:
        contexts, starts_context = contexts_of(keys)
        totals, counts = np.zeros(len(contexts), np.int64), np.zeros(len(keys), np.int64)
        if not self._lookup.is_empty:
            asked = np.flatnonzero(~self._known_to_be_new(contexts[:, :-1]))
            totals[asked] = self._lookup.totals(contexts[asked])
            in_old_context = np.flatnonzero(totals[np.cumsum(starts_context, dtype=np.int64) - 1])
            asked = in_old_context[~self._known_to_be_new(keys[in_old_context, 1:])]
            counts[asked] = self._lookup.counts(keys[asked])
            self._remember(keys[counts == 0])
        return Before(counts, starts_context, totals)

    def _remember(self, keys: Ints) -> None:
        n = keys.shape[1]
        self._new.pop(n - 2, None)
        parts = self._new.setdefault(n, [])
        if len(keys) and n * self._lookup.vocabulary.bits < 64 and sum(map(len, parts)) < self._most_remembered:
            parts.append(PackedKeys([keys], self._lookup.vocabulary.bits).numbers)

    def _known_to_be_new(self, keys: Ints) -> Mask:
        parts = self._new.get(keys.shape[1])
        if not parts:
            return np.zeros(len(keys), bool)
        if len(parts) > 1:
            parts[:] = [np.concatenate(parts)]
        packed = PackedKeys([keys], self._lookup.vocabulary.bits).numbers
        return parts[0].take(parts[0].searchsorted(packed), mode="clip") == packed
