"""The smoothing methods. Each only says how to weigh an n-gram against its shorter context: see interpolation.py.

A model applies that step at each order in turn, starting from the same `floor` for every word.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ngramdb.errors import UsageError
from ngramdb.models.interpolation import Interpolation, Numbers, share, witten_bell
from ngramdb.store.read.orders import OrderStatistics
from ngramdb.support.arrays import Ints, Mask


class Level(NamedTuple):
    """One n-gram, with plain numbers, or many of one order, with an array of shape (rows,) in place of each number."""

    n: int
    counts: Numbers
    summary: Sequence[Numbers] | Ints  # the sum of the counts after the context, and how many are 1, 2, and more
    longest: Mask | bool  # whether the model uses no longer context for the n-gram

    @property
    def totals(self) -> Numbers:
        return self.summary[0]


class Corpus(NamedTuple):
    orders: list[OrderStatistics]  # from 1 to the model's order
    vocabulary: int  # word types, </s> and <unk>
    has_unknown: bool  # whether <unk> was counted
    complete: bool  # whether the counts could be all those of some text


class Smoother:
    name: str
    proper = True  # its scores are probabilities
    interpolates = False  # whether it always mixes in the shorter context, which an ARPA file needs
    unigram_summary: Sequence[int]  # every question needs this one, so it is read with the smoother and kept here

    def __init__(self, corpus: Corpus, k: float) -> None:
        self.corpus, self.k = corpus, k
        self.floor = 1 / corpus.vocabulary
        self.adjusted = tuple(map(self.adjusts, range(1, len(corpus.orders) + 1)))

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """Whether the store has the rows that this needs. Imported counts may not."""
        return all(order.rows for order in corpus.orders)

    def adjusts(self, n: int) -> bool:
        """Whether order n uses Kneser-Ney's adjusted counts."""
        return False

    def weights(self, level: Level) -> Interpolation:
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {}


class MaximumLikelihood(Smoother):
    name = "mle"

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        return True

    def weights(self, level: Level) -> Interpolation:
        return Interpolation(share(level.counts, level.totals), 0)


class AddK(Smoother):
    """Lidstone's law. Only the longest context counts, so every shorter one passes the floor straight on."""

    name = "add-k"

    def weights(self, level: Level) -> Interpolation:
        added = self.k * self.corpus.vocabulary
        totals = level.totals * level.longest + added
        return Interpolation(level.counts * level.longest / totals, added / totals)

    def settings(self) -> dict[str, Any]:
        return {"k": self.k}


class WittenBell(Smoother):
    """Witten and Bell 1991, interpolated."""

    name = "witten-bell"
    interpolates = True

    def weights(self, level: Level) -> Interpolation:
        total, once, twice, more = level.summary
        return witten_bell(level.counts, total, followers=1.0 * once + twice + more)


class StupidBackoff(Smoother):
    """Brants and others 2007."""

    name = "stupid-backoff"
    proper = False
    _PENALTY = 0.4  # for each step to a shorter context

    def __init__(self, corpus: Corpus, k: float) -> None:
        super().__init__(corpus, k)
        self.floor = 1 / corpus.orders[0].total  # so an unknown word scores less than the rarest

    def weights(self, level: Level) -> Interpolation:
        return Interpolation(share(level.counts, level.totals), (level.counts == 0) * self._PENALTY)


class KneserNey(Smoother):
    """Interpolated modified Kneser-Ney (Chen and Goodman 1998), as KenLM estimates it."""

    name = "kneser-ney"
    interpolates = True
    _FALLBACK = (0.5, 1.0, 1.5)  # the discounts where the counts give no usable estimate

    def __init__(self, corpus: Corpus, k: float) -> None:
        super().__init__(corpus, k)
        estimates = [
            self._estimate(order.adjusted_counts_of_counts if self.adjusts(n) else order.counts_of_counts)
            for n, order in enumerate(corpus.orders, 1)
        ]
        self.fallback_orders = [n for n, estimate in enumerate(estimates, 1) if not estimate]
        self._discounts = [estimate or list(self._FALLBACK) for estimate in estimates]

    @staticmethod
    def _estimate(t: tuple[int, ...]) -> list[float] | None:
        """The discounts of counts of 1, 2, and 3 or more (their equation 26). `t[k - 1]` n-grams have the count k."""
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

    def weights(self, level: Level) -> Interpolation:
        n, counts, (total, once, twice, more), _ = level
        d1, d2, d3 = self._discounts[n - 1]
        discount = d1 * (counts == 1) + d2 * (counts == 2) + d3 * (counts > 2)
        freed = d1 * once + d2 * twice + d3 * more
        return Interpolation(share(counts - discount, total), share(freed, total, if_empty=1))

    def settings(self) -> dict[str, Any]:
        return {"discounts": list(map(list, self._discounts)), "fallback_orders": self.fallback_orders}


SMOOTHERS = {kind.name: kind for kind in (KneserNey, WittenBell, AddK, StupidBackoff, MaximumLikelihood)}
SMOOTHERS["laplace"] = AddK


def smoother_named(name: str) -> type[Smoother]:
    if name not in SMOOTHERS:
        raise UsageError(f"there is no smoothing {name!r}. Choose from {', '.join(SMOOTHERS)}")
    return SMOOTHERS[name]
