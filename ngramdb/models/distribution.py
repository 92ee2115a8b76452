"""The probability of every next word after one context, held in about the room of the words that were seen there."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ngramdb.errors import ModelError
from ngramdb.models.smoothing import Level
from ngramdb.models.view import View
from ngramdb.store.read.followers import all_followers
from ngramdb.support.arrays import Floats, Ints, Mask

CONTEXTS_KEPT = 1024


@dataclass(eq=False)
class Distribution:
    """A word that is not listed has `backoff` times its probability after the shorter context."""

    ids: Ints  # of the listed words, sorted. After the empty context, every word is listed
    probabilities: Floats  # of those
    backoff: float
    shorter: "Distribution | None"

    def lists(self, ids: Ints) -> Mask:
        if not len(self.ids):
            return np.zeros(len(ids), bool)
        return self.ids.take(self.ids.searchsorted(ids), mode="clip") == ids

    def of(self, ids: Ints) -> Floats:
        """The probabilities of any words."""
        if self.shorter is None:
            return self.probabilities[ids]
        probabilities, listed = self.backoff * self.shorter.of(ids), self.lists(ids)
        probabilities[listed] = self.probabilities[self.ids.searchsorted(ids[listed])]
        return probabilities


class StoreDistributions:
    """Reads distributions from a store. A word's id is its place in `words`."""

    def __init__(self, view: View) -> None:
        self._view, self._after = view, lru_cache(CONTEXTS_KEPT)(self._read)
        self.words, self._counts = view.unigrams()
        if not self.words:
            raise ModelError("the store's imported counts have no unigrams to choose from. Give --top-k")
        self._ids = view.cache.get(StoreDistributions, lambda: {word: id_ for id_, word in enumerate(self.words)})

    def after(self, context: tuple[str, ...]) -> Distribution:
        return self._after(context, True)

    def _read(self, context: tuple[str, ...], longest: bool) -> Distribution:
        """`longest` says that no longer context is in use."""
        smoother, n = self._view.smoother, len(context) + 1
        if context:
            words, counts = all_followers(self._view.connection, context, smoother.adjusts(n))
            ids = np.array([self._ids.get(word, -1) for word in words], np.int64)  # imported counts may lack a unigram
            shorter = self._after(context[1:], False)
        else:
            ids, counts, shorter = np.arange(len(self.words)), self._counts, None
        ids, counts, summary = ids[ids >= 0], counts[ids >= 0], self._view.summary(context)
        step, step_of_others = (smoother.weights(Level(n, each, summary, longest)) for each in (counts, 0))
        probabilities = step.over(shorter.of(ids) if shorter else smoother.floor)
        return Distribution(ids, probabilities, step_of_others.backoff, shorter)
