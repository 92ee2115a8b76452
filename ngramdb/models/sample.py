"""The distribution of the next word: find its likeliest words, or draw one at random."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ngramdb.settings import START, UNKNOWN
from ngramdb.store.cache import Cache
from ngramdb.support.arrays import Floats, Ints, Mask

Context = tuple[str, ...]
Draw = Callable[[Sequence[str], np.random.Generator], str | None]
"""Chooses the word after a sentence's opening tokens. It gives None if nothing can follow, as may happen under MLE."""

_MOST_TRIES = 100
_AFTER_EVERY_LETTER = "\U0010ffff"


@dataclass(eq=False)
class Distribution:
    """The probability of every next word after one context, held in about the room of the words that were seen there.

    A word that is not listed has `backoff` times its probability after the shorter context.
    """

    ids: Ints  # of the listed words, sorted. After the empty context, every word is listed
    probabilities: Floats  # of those
    backoff: float
    shorter: "Distribution | None"

    @property
    def nbytes(self) -> int:
        """For a cache, which counts the shorter one apart."""
        return self.ids.nbytes + self.probabilities.nbytes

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

    def of_range(self, first: int, stop: int) -> Floats:
        """A new array with the probabilities of the ids from `first` up to `stop`. It is much faster than `of`."""
        if self.shorter is None:
            return self.probabilities[first:stop].copy()
        probabilities = self.backoff * self.shorter.of_range(first, stop)
        listed = slice(*self.ids.searchsorted([first, stop]))
        probabilities[self.ids[listed] - first] = self.probabilities[listed]
        return probabilities


class Distributions(NamedTuple):
    words: Sequence[str]  # sorted; a word's id is its position
    after: Callable[[Sequence[str]], Distribution]  # given a sentence's opening tokens

    def best(self, tokens: Sequence[str], k: int, prefix: str) -> list[tuple[str, float]]:
        """The k likeliest words that begin with the prefix, with their probabilities."""
        first, stop = (bisect_left(self.words, edge) for edge in (prefix, prefix + _AFTER_EVERY_LETTER))
        probabilities = self.after(tokens).of_range(first, stop)
        most = k + 2  # <s> and <unk> may be among them
        least = np.partition(probabilities, -most)[-most] if most < len(probabilities) else 0
        rows = np.flatnonzero((probabilities >= least) & (probabilities > 0))
        rows = rows[np.argsort(-probabilities[rows], kind="stable")[:most]]
        best = ((self.words[first + row], float(probabilities[row])) for row in rows.tolist())
        return [(word, probability) for word, probability in best if word not in (START, UNKNOWN)][:k]


class Urn(NamedTuple):
    """Chooses a position, in proportion to its probability raised to a power."""

    cumulative: Floats  # the running sum of the weights, which are scaled so that the largest is 1
    log_total: float  # of the weights before that scaling; a high power would round the total itself to 0

    @classmethod
    def of(cls, probabilities: Floats, power: float) -> "Urn":
        if not (largest := float(probabilities.max(initial=0))):
            return cls(probabilities, -math.inf)
        cumulative = np.cumsum((probabilities / largest) ** power, dtype=float)
        return cls(cumulative, math.log(cumulative[-1]) + power * math.log(largest))

    def pick(self, random: np.random.Generator) -> int:
        return int(self.cumulative.searchsorted(random.random() * self.cumulative[-1], "right"))


def among_the_best(best: Callable[[Sequence[str]], Sequence[tuple[str, float]]], temperature: float) -> Draw:
    """`best` gives the words that may follow some tokens, with their probabilities."""

    def draw(tokens: Sequence[str], random: np.random.Generator) -> str | None:
        if not (choices := best(tokens)):
            return None
        urn = Urn.of(np.array([probability for _, probability in choices], float), 1 / (temperature or 1))
        return choices[urn.pick(random)][0]

    return draw


def among_all(distributions: Distributions, temperature: float) -> Draw:
    """Draw from the whole vocabulary, without working out each word's probability.

    1. Choose the context or a shorter one, by the total weight of the words that it lists.
    2. Choose one of those words.
    3. If a longer context lists that word too, its weight there is the true one. So start again.

    This is rejection sampling, and is exact. An interpolated model needs fewer tries on average than it has orders.
    """
    (words, after), power, urns = distributions, 1 / temperature, Cache()
    is_drawn = np.ones(len(words), bool)
    for marker in (START, UNKNOWN):
        is_drawn[bisect_left(words, marker) : bisect_right(words, marker)] = False

    def urn_after(listed: Distribution) -> Urn:
        return urns.get(listed, lambda: Urn.of(listed.probabilities * is_drawn[listed.ids], power))

    def draw(tokens: Sequence[str], random: np.random.Generator) -> str | None:
        chain, log_weights, log_backoff = [after(tokens)], [], 0.0  # from the longest context to the shortest
        while True:
            log_weights.append(log_backoff + urn_after(chain[-1]).log_total)
            if not (chain[-1].shorter and chain[-1].backoff):
                break
            log_backoff += power * math.log(chain[-1].backoff)
            chain.append(chain[-1].shorter)
        if max(log_weights) == -math.inf:
            return None
        contexts = Urn.of(np.exp(np.subtract(log_weights, max(log_weights))), 1)
        for _ in range(_MOST_TRIES):
            level = contexts.pick(random)
            id_ = chain[level].ids[[urn_after(chain[level]).pick(random)]]
            if not any(longer.lists(id_) for longer in chain[:level]):
                return words[id_[0]]
        # Under stupid backoff, at a low temperature, a word's weight can be far below that in a shorter context.
        return words[Urn.of(chain[0].of_range(0, len(words)) * is_drawn, power).pick(random)]

    return draw
