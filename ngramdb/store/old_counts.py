"""Find the counts that a pass is about to change, asking SQLite as little as possible."""

import numpy as np

from ngramdb.arrays import Ints, Mask
from ngramdb.store.bulk import NGRAMS, Bulk, contexts_of


class OldCounts:
    """In a complete store, an n-gram is new if its context or its last n - 1 words are. So each order spares the next
    most of its look-ups. Forgetting new n-grams, when they are too many or too long, costs only time.
    """

    def __init__(self, before: Bulk, complete: bool, memory: int) -> None:
        self._before, self._room = before, memory // 8 if complete and before.connection else 0
        self._new_below = np.zeros(0, np.int64)
        self._new: list[Ints] = []

    def next_order(self) -> None:
        self._new_below, self._new = np.concatenate([self._new_below[:0], *self._new]), []

    def of(self, keys: Ints) -> tuple[Ints, Mask, Ints]:
        """Each row's count, which rows start a context, and each context's total."""
        contexts, first = contexts_of(keys)
        totals, counts = np.zeros(len(contexts), np.int64), np.zeros(len(keys), np.int64)
        if self._before.connection:
            asked = np.flatnonzero(~self._known_to_be_new(contexts[:, :-1]))
            totals[asked] = self._before.totals(contexts[asked])
            asked = np.flatnonzero(totals[np.cumsum(first) - 1])
            asked = asked[~self._known_to_be_new(keys[asked, 1:])]
            counts[asked] = self._before.get(NGRAMS, keys[asked])[:, 0]
        if keys.shape[1] * self._before.vocabulary.bits < 64 and sum(map(len, self._new)) < self._room:
            self._new.append(self._packed(keys[counts == 0]))
        return counts, first, totals

    def _known_to_be_new(self, keys: Ints) -> Mask:
        if not len(self._new_below):
            return np.zeros(len(keys), bool)
        packed = self._packed(keys)
        return self._new_below.take(self._new_below.searchsorted(packed), mode="clip") == packed

    def _packed(self, keys: Ints) -> Ints:
        return keys @ (1 << self._before.vocabulary.bits * np.arange(keys.shape[1])[::-1])
