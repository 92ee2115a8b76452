"""The smoothing methods. Each mixes what it saw after a context h with its estimate for h without its first word, h':

    p(w | h) = own + backoff * p(w | h')

A method only gives those two terms. `Smoother.fold` applies the step at each order in turn, starting from the same
`floor` for every word. All of it works on plain numbers and on NumPy arrays alike.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from ngramdb.errors import UsageError
from ngramdb.settings import Settings, log
from ngramdb.store.read.orders import OrderStatistics
from ngramdb.support.arrays import Ints, Mask

Numbers = Any  # a number, or an array of them


class Interpolation(NamedTuple):
    """The two terms of the step, for one n-gram or for each of many."""

    own: Numbers  # the probability that the n-gram earns by its own count
    backoff: Numbers  # the weight that its context leaves to the shorter context

    def over(self, shorter: Numbers) -> Numbers:
        """Return p(w | h), given p(w | h')."""
        return self.own + self.backoff * shorter


def share(part: Numbers, whole: Numbers) -> Numbers:
    """Return part / whole. Where the whole is 0 the part must be 0 too, and so is the result."""
    return part / (whole + (whole == 0))


def divided(own: Numbers, passed_on: Numbers, whole: Numbers) -> Interpolation:
    """The step in which these are parts of a context's count. An unseen context passes straight on."""
    unseen = whole == 0
    return Interpolation(own / (whole + unseen), (passed_on + unseen) / (whole + unseen))


def witten_bell(
    count: Numbers, total: Numbers, followers: Numbers, novelty: float = 1, missing: Numbers = 0
) -> Interpolation:
    """Witten and Bell 1991: the more distinct words follow a context, the likelier a new one is.

    `count` is the n-gram's, `total` sums the counts after its context, and `followers` is how many distinct words
    those are. Each of them adds `novelty` to the weight of the shorter context. So does each `missing` occurrence of
    the context, whose follower is not known.
    """
    reserved = novelty * followers + missing
    return divided(count, reserved, total + reserved)


@dataclass(slots=True)
class Level:
    """One n-gram, with plain numbers, or many of one order, with an array of shape (rows,) in place of each number."""

    n: int
    counts: Numbers
    summary: Sequence[Numbers] | Ints  # the sum of the counts after the context, and how many are 1, 2, and more
    context_counts: Numbers  # in the context's own row. Complete counts may give 0, since nothing is missing there
    longest: Mask | bool  # whether the model uses no longer context for the n-gram
    starts_sentence: Mask | bool = False  # whether the context starts with <s>

    def with_counts(self, counts: Numbers) -> "Level":
        """The same context, for other words."""
        return Level(self.n, counts, self.summary, self.context_counts, self.longest, self.starts_sentence)

    @property
    def missing(self) -> Numbers:
        """How often the context was followed by words whose rows are cut off."""
        surplus = self.context_counts - self.summary[0]
        return surplus * (surplus > 0)

    @property
    def totals(self) -> Numbers:
        return self.summary[0] + self.missing

    @property
    def followers(self) -> Numbers:
        _, once, twice, more = self.summary
        return once + twice + more


class Corpus(NamedTuple):
    orders: list[OrderStatistics]  # from 1 to the model's order
    vocabulary: int  # word types, </s> and <unk>
    summary: Sequence[int]  # of the unigrams, which every question needs
    has_unknown: bool  # whether <unk> was counted
    complete: bool  # whether the counts could be all those of some text


class Options(NamedTuple):
    """The numbers that a user may set. Each belongs to one method."""

    k: float = 1
    weights: tuple[float, ...] = ()  # of the orders, highest first

    def check(self, smoothing: str | None) -> None:
        k, weights = self
        if not 0 < k < math.inf:
            raise UsageError(f"the k of add-k must be more than 0, not {k}")
        if smoothing == "laplace" and k != 1:
            raise UsageError(f"laplace smoothing adds 1. To add {k}, use add-k")
        if smoothing != AddK.name and k != 1:
            raise UsageError(f"only add-k smoothing has a k. Give --smoothing add-k, or leave out --add-k {k}")
        if weights and smoothing != Interpolated.name:
            raise UsageError("only interpolated smoothing has weights. Give --smoothing interpolated, or no --weights")
        if weights and not (all(isinstance(each, Real) and 0 <= each < math.inf for each in weights) and any(weights)):
            raise UsageError(f"weights must be numbers that are not negative, and not all 0, unlike {list(weights)}")


class Smoother:
    name: str
    proper = True  # its scores are probabilities
    interpolates = False  # whether it always mixes in the shorter context, which an ARPA file needs

    def __init__(self, corpus: Corpus, options: Options) -> None:
        self.corpus, self.k = corpus, options.k
        self.floor = 1 / corpus.vocabulary
        self.adjusted = tuple(self.adjusts(n, len(corpus.orders)) for n in range(1, len(corpus.orders) + 1))

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """Whether the store has the rows that this needs. Imported counts may not."""
        return corpus.orders[0].rows > 0

    @staticmethod
    def adjusts(n: int, order: int) -> bool:
        """Whether a model of this order uses Kneser-Ney's adjusted counts for its n-grams."""
        return False

    def weights(self, level: Level) -> Interpolation:
        raise NotImplementedError

    def fold(self, levels: Iterable[Level], best_of: slice | None = None) -> tuple[Numbers, Numbers]:
        """Each n-gram's probability, and the length of its longest end that was counted. `levels` start at order 1.

        The rows in `best_of` are counts that one and the same word might have. At each order, it gets the best of them.
        """
        so_far, probability, length = self.floor, 0, 0
        for level in levels:
            so_far = self.weights(level).over(so_far)
            if best_of:
                so_far[best_of] = so_far[best_of].max()
            probability += so_far * level.longest
            length += (level.n - length) * (level.counts > 0)
        return probability, length

    def settings(self) -> dict[str, Any]:
        return {}

    def description(self, text: Settings) -> dict[str, Any]:
        """All that the figures of a model with this smoothing depend on."""
        model = {"smoothing": self.name, "order": len(self.corpus.orders)}
        model |= {"tokenizer": text.tokenizer, "lowercase": text.lowercase, "vocabulary": self.corpus.vocabulary}
        return model | self.settings()


class MaximumLikelihood(Smoother):
    name = "mle"

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        return True

    def weights(self, level: Level) -> Interpolation:
        return Interpolation(share(level.counts, level.totals), 0)


class AddK(Smoother):
    """Lidstone's law. Only the longest context counts, so every shorter one passes the floor straight on.

    What is missing of the context's count is shared equally among the words that have no row.
    """

    name = "add-k"

    def weights(self, level: Level) -> Interpolation:
        if level.longest is False:
            return Interpolation(0 * level.counts, 1)
        vocabulary = self.corpus.vocabulary
        without_row = vocabulary - level.followers
        missing = level.missing * (level.longest & (without_row > 0))
        added = self.k + share(missing, without_row) * (level.counts == 0)
        totals = level.summary[0] * level.longest + missing + self.k * vocabulary
        return Interpolation(level.counts * level.longest / totals, added * vocabulary / totals)

    def settings(self) -> dict[str, Any]:
        return {"k": self.k}


class Interpolated(Smoother):
    """The textbook's linear interpolation: a weighted sum of each order's maximum-likelihood estimate.

    As a step, an order keeps its own weight's share of the weights up to it, and passes on the rest. So an order whose
    context is unseen gives its weight to those below, in proportion.
    """

    name = "interpolated"

    def __init__(self, corpus: Corpus, options: Options) -> None:
        super().__init__(corpus, options)
        order = len(corpus.orders)
        given = options.weights or (1,) * order
        if len(given) != order:
            raise UsageError(f"order {order} needs {order} weights, not {len(given)}. Change --weights or --order")
        self._lowest_first = [weight / sum(given) for weight in reversed(given)]

    def weights(self, level: Level) -> Interpolation:
        below, (own, *above) = sum(self._lowest_first[: level.n - 1]), self._lowest_first[level.n - 1 :]
        # At the start of a sentence, a longer context only has more <s>, and so gives the same estimate.
        kept = 1 - share(below, below + own + sum(above) * level.starts_sentence)
        return divided(kept * level.counts, level.totals - kept * level.summary[0], level.totals)

    def settings(self) -> dict[str, Any]:
        return {"weights": self._lowest_first[::-1]}


class WittenBell(Smoother):
    """Witten and Bell 1991, interpolated."""

    name = "witten-bell"
    interpolates = True

    def weights(self, level: Level) -> Interpolation:
        return witten_bell(level.counts, level.summary[0], level.followers, novelty=1.0, missing=level.missing)


class StupidBackoff(Smoother):
    """Brants and others 2007."""

    name = "stupid-backoff"
    proper = False
    _PENALTY = 0.4  # for each step to a shorter context

    def __init__(self, corpus: Corpus, options: Options) -> None:
        super().__init__(corpus, options)
        self.floor = 1 / corpus.orders[0].total  # so an unknown word scores less than the rarest

    def weights(self, level: Level) -> Interpolation:
        return Interpolation(share(level.counts, level.totals), (level.counts == 0) * self._PENALTY)


class KneserNey(Smoother):
    """Interpolated modified Kneser-Ney (Chen and Goodman 1998), as KenLM estimates it."""

    name = "kneser-ney"
    interpolates = True
    _FALLBACK = (0.5, 1.0, 1.5)  # the discounts where the counts give no usable estimate

    def __init__(self, corpus: Corpus, options: Options) -> None:
        super().__init__(corpus, options)
        estimates = [
            self._estimate(order.adjusted_counts_of_counts if adjusted else order.counts_of_counts)
            for adjusted, order in zip(self.adjusted, corpus.orders)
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

    @staticmethod
    def adjusts(n: int, order: int) -> bool:
        return n < order

    def weights(self, level: Level) -> Interpolation:
        counts, (total, once, twice, more) = level.counts, level.summary
        d1, d2, d3 = self._discounts[level.n - 1]
        discount = d1 * (counts == 1) + d2 * (counts == 2) + d3 * (counts > 2)
        freed = d1 * once + d2 * twice + d3 * more
        return divided(counts - discount, freed, total)

    def settings(self) -> dict[str, Any]:
        return {"discounts": list(map(list, self._discounts)), "fallback_orders": self.fallback_orders}


SMOOTHERS = {kind.name: kind for kind in (KneserNey, WittenBell, Interpolated, AddK, StupidBackoff, MaximumLikelihood)}
SMOOTHERS["laplace"] = AddK


def smoother_named(name: str) -> type[Smoother]:
    if name not in SMOOTHERS:
        raise UsageError(f"there is no smoothing {name!r}. Choose from {', '.join(SMOOTHERS)}")
    return SMOOTHERS[name]


def report_fallback(settings: dict[str, Any]) -> None:
    """Given a model's settings, say where Kneser-Ney could not estimate its discounts."""
    if orders := ", ".join(map(str, settings.get("fallback_orders", ()))):
        log.info("Fallback discounts are in use at order %s: the counts give no estimate there", orders)
