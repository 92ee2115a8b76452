"""The smoothing formulas, each written once, on arrays.

Every model is the same recursion: p(w|h) = own + gamma * p(w|h'), where h' drops the first word of h, down to `floor`.
"""

from typing import Any, NamedTuple

import numpy as np

from ngramdb.arrays import Floats, Ints, Mask
from ngramdb.errors import UsageError
from ngramdb.store.orders import OrderStatistics, is_complete

Weights = tuple[Floats, Floats]  # own, gamma


class Level(NamedTuple):
    """N-grams of one order."""

    n: int
    counts: Ints
    summary: Ints  # of each one's context: the sum of its counts, and how many of them are 1, 2, and 3 or more
    longest: Mask | bool  # whether the model uses no longer context for it

    @property
    def totals(self) -> Ints:
        return self.summary[:, 0]


class Corpus(NamedTuple):
    orders: list[OrderStatistics]  # from 1 to the model's order
    vocabulary: int  # word types, </s> and <unk>
    has_unknown: bool  # whether <unk> was counted

    @property
    def complete(self) -> bool:
        return is_complete(self.orders)


def _ratio(part: Any, whole: Any, otherwise: float = 0) -> Floats:
    return np.divide(part, whole, out=np.full(len(whole), otherwise, float), where=whole > 0)


class Smoother:
    name: str
    proper = True  # its scores are probabilities
    interpolates = False  # so it can be written as a back-off model

    def __init__(self, corpus: Corpus, k: float) -> None:
        self.corpus, self.k = corpus, k
        self.floor = 1 / corpus.vocabulary

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """Whether the store has the rows that this needs. Imported counts may not."""
        return all(order.rows for order in corpus.orders)

    def adjusts(self, n: int) -> bool:
        """Whether order n uses Kneser-Ney's adjusted counts."""
        return False

    def weights(self, level: Level) -> Weights:
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {}


class MaximumLikelihood(Smoother):
    name = "mle"

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        return True

    def weights(self, level: Level) -> Weights:
        return _ratio(level.counts, level.totals), np.zeros(len(level.counts))


class AddK(Smoother):
    """Lidstone's law."""

    name = "add-k"

    def weights(self, level: Level) -> Weights:
        added = self.k * self.corpus.vocabulary
        totals = level.totals * level.longest + added
        return level.counts * level.longest / totals, added / totals

    def settings(self) -> dict[str, Any]:
        return {"k": self.k}


class WittenBell(Smoother):
    """Witten and Bell 1991, interpolated."""

    name = "witten-bell"
    interpolates = True

    def weights(self, level: Level) -> Weights:
        followers = level.summary[:, 1:] @ np.ones(3)
        return _ratio(level.counts, level.totals + followers), _ratio(followers, level.totals + followers, 1)


class StupidBackoff(Smoother):
    """Brants and others 2007."""

    name = "stupid-backoff"
    proper = False

    def __init__(self, corpus: Corpus, k: float) -> None:
        super().__init__(corpus, k)
        self.floor = 1 / corpus.orders[0].total  # so an unknown word scores less than the rarest

    def weights(self, level: Level) -> Weights:
        return _ratio(level.counts, level.totals), np.where(level.counts > 0, 0, 0.4)


class KneserNey(Smoother):
    """Interpolated modified Kneser-Ney (Chen and Goodman 1998), as KenLM estimates it."""

    name = "kneser-ney"
    interpolates = True
    _FALLBACK = (0.5, 1.0, 1.5)

    def __init__(self, corpus: Corpus, k: float) -> None:
        super().__init__(corpus, k)
        estimates = [
            self._estimate(order.adjusted_counts_of_counts if self.adjusts(n) else order.counts_of_counts)
            for n, order in enumerate(corpus.orders, 1)
        ]
        self.fallback_orders = [n for n, estimate in enumerate(estimates, 1) if not estimate]
        self._discounts = np.array([(0, *(estimate or self._FALLBACK)) for estimate in estimates])

    @staticmethod
    def _estimate(t: tuple[int, ...]) -> list[float] | None:
        if not all(t):
            return None
        y = t[0] / (t[0] + 2 * t[1])
        discounts = [k - (k + 1) * y * t[k] / t[k - 1] for k in (1, 2, 3)]
        return discounts if all(0 < discount < k for k, discount in enumerate(discounts, 1)) else None

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        return corpus.complete

    def adjusts(self, n: int) -> bool:
        return n < len(self.corpus.orders)

    def weights(self, level: Level) -> Weights:
        discounts = self._discounts[level.n - 1]
        own = _ratio(level.counts - discounts[np.minimum(level.counts, 3)], level.totals)
        freed = sum(level.summary[:, k] * discounts[k] for k in (1, 2, 3))
        return own, _ratio(freed, level.totals, 1)

    def settings(self) -> dict[str, Any]:
        return {"discounts": self._discounts[:, 1:].tolist(), "fallback_orders": self.fallback_orders}


SMOOTHERS = {kind.name: kind for kind in (KneserNey, WittenBell, AddK, StupidBackoff, MaximumLikelihood)}


def smoother_named(name: str) -> type[Smoother]:
    if name not in SMOOTHERS:
        raise UsageError(f"there is no smoothing {name!r}. Choose from {', '.join(SMOOTHERS)}")
    return SMOOTHERS[name]
