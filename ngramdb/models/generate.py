"""Sample sentences from a model."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

import numpy as np

from ngramdb.models.distribution import CONTEXTS_KEPT, Distribution
from ngramdb.models.interpolation import Interpolation, Numbers
from ngramdb.models.model import Sampling
from ngramdb.models.smoothing import Level
from ngramdb.models.view import View
from ngramdb.settings import END, START, UNKNOWN
from ngramdb.store.read.followers import all_followers
from ngramdb.support.arrays import Floats, Ints

Context = tuple[str, ...]
Draw = Callable[[Context, np.random.Generator], str | None]
"""Chooses the next word. It gives None if nothing can follow, as under MLE after a context that was never seen."""

_MOST_TRIES = 100


class Distributions(Protocol):
    @property
    def words(self) -> Sequence[str]:
        """By id, sorted."""

    def after(self, context: Context) -> Distribution: ...


def generate(
    draw: Draw, context_of: Callable[[list[str]], Context], opening: list[str], sampling: Sampling
) -> Iterator[list[str]]:
    """Yield sentences as tokens, each of which starts with `opening`."""
    random, longest = np.random.default_rng(sampling.seed), len(opening) + sampling.most_tokens
    for _ in range(sampling.sentences):
        sentence = list(opening)
        while len(sentence) < longest and (word := draw(context_of(sentence), random)) and word != END:
            sentence.append(word)
        yield sentence


class _Urn(NamedTuple):
    """Chooses a position, in proportion to its probability raised to a power."""

    cumulative: Floats  # the running sum of the weights, which are scaled so that the largest is 1
    log_total: float  # of the weights before that scaling; a high power would round the total itself to 0

    @classmethod
    def of(cls, probabilities: Floats, power: float) -> "_Urn":
        if not (largest := float(probabilities.max(initial=0))):
            return cls(probabilities, -math.inf)
        cumulative = np.cumsum((probabilities / largest) ** power)
        return cls(cumulative, math.log(cumulative[-1]) + power * math.log(largest))

    def pick(self, random: np.random.Generator) -> int:
        return int(self.cumulative.searchsorted(random.random() * self.cumulative[-1], "right"))


def among_the_best(best: Callable[[Context], Sequence[tuple[str, float]]], temperature: float) -> Draw:
    """`best` gives the words that may follow a context, with their probabilities."""

    def draw(context: Context, random: np.random.Generator) -> str | None:
        if not (choices := best(context)):
            return None
        urn = _Urn.of(np.array([probability for _, probability in choices]), 1 / (temperature or 1))
        return choices[urn.pick(random)][0]

    return draw


def among_all(model: Distributions, temperature: float) -> Draw:
    """Draw from the whole vocabulary, without working out each word's probability.

    1. Choose the context or a shorter one, by the total weight of the words that it lists.
    2. Choose one of those words.
    3. If a longer context lists that word too, its weight there is the true one. So start again.

    This is rejection sampling, and is exact. An interpolated model needs fewer tries on average than it has orders.
    """
    words, power = model.words, 1 / temperature
    places = {marker: bisect_left(words, marker) for marker in (START, UNKNOWN)}
    never = [place for marker, place in places.items() if marker in words[place : place + 1]]

    def urn_of(ids: Ints, probabilities: Floats) -> _Urn:
        allowed = probabilities.copy()
        for id_ in never:
            allowed[ids == id_] = 0
        return _Urn.of(allowed, power)

    @lru_cache(CONTEXTS_KEPT)
    def urn_after(distribution: Distribution) -> _Urn:
        return urn_of(distribution.ids, distribution.probabilities)

    def draw(context: Context, random: np.random.Generator) -> str | None:
        chain, log_weights, log_backoff = [model.after(context)], [], 0.0  # from the longest context to the shortest
        while True:
            log_weights.append(log_backoff + urn_after(chain[-1]).log_total)
            if not (chain[-1].shorter and chain[-1].backoff):
                break
            log_backoff += power * math.log(chain[-1].backoff)
            chain.append(chain[-1].shorter)
        if max(log_weights) == -math.inf:
            return None
        contexts = _Urn.of(np.exp(np.subtract(log_weights, max(log_weights))), 1)
        for _ in range(_MOST_TRIES):
            level = contexts.pick(random)
            id_ = chain[level].ids[[urn_after(chain[level]).pick(random)]]
            if not any(longer.lists(id_) for longer in chain[:level]):
                return words[id_[0]]
        # Under stupid backoff, at a low temperature, a word's weight can be far below that in a shorter context.
        every_id = np.arange(len(words))
        return words[urn_of(every_id, chain[0].of(every_id)).pick(random)]

    return draw


def by_shares(view: View) -> Draw:
    """Draw as `among_all` does at a temperature of 1, but read only the followers that are drawn from.

    Each context keeps part of the probability for its own followers, and its summary tells how much it passes on to the
    shorter one. So this needs a model whose scores are probabilities. It must not have counted <unk>.
    """
    smoother = view.smoother

    def weights(context: Context, counts: Numbers, longest: bool) -> Interpolation:
        return smoother.weights(Level(len(context) + 1, counts, view.summary(context), longest))

    @lru_cache(CONTEXTS_KEPT)
    def followers(context: Context, longest: bool) -> tuple[list[str], _Urn]:
        read = partial(all_followers, view.connection, context, smoother.adjusts(len(context) + 1))
        words, counts = read() if context else view.unigrams()
        return words, _Urn.of(weights(context, counts, longest).own, 1)

    def draw(context: Context, random: np.random.Generator) -> str | None:
        for start in range(len(context) + 1):
            if random.random() >= weights(context[start:], 0, start == 0).backoff:
                words, urn = followers(context[start:], start == 0)
                return words[urn.pick(random)] if words else None
        words, _ = view.unigrams()  # every word has the same floor, and so has <unk>, which is never drawn
        place = int(random.integers(smoother.corpus.vocabulary))
        return words[place] if place < len(words) else draw(context, random)

    return draw
