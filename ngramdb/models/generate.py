"""Sample sentences from a model."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np

from ngramdb.arrays import Floats, Ints
from ngramdb.errors import ModelError
from ngramdb.models.interpolation import Interpolation
from ngramdb.models.predict import predict
from ngramdb.models.smoothing import Level
from ngramdb.models.view import View
from ngramdb.settings import END, UNKNOWN
from ngramdb.store.read.followers import all_followers, summarize

Choices = tuple[Sequence[str], Floats]
"""The words that may come next, and a weight for each, of shape (words,). The weights need not sum to 1."""


def generate(
    view: View, opening: list[str], n: int, seed: int | None, temperature: float, top_k: int | None, max_tokens: int
) -> Iterator[list[str]]:
    """Yield n sentences as tokens. Each starts with `opening`, and has at most `max_tokens` more."""
    random = np.random.default_rng(seed)
    top_k = 1 if temperature == 0 else top_k
    choices = _top_choices(view, top_k) if top_k else _all_choices(view)
    for _ in range(n):
        sentence = list(opening)
        while len(sentence) < len(opening) + max_tokens:
            words, weights = choices(view.context(sentence))
            if not weights.any():  # under MLE, nothing can follow a context that was never seen
                break
            if temperature not in (0, 1):  # dividing first stops a high power from rounding every weight to 0
                weights = (weights / weights.max()) ** (1 / temperature)
            cumulative = np.cumsum(weights)
            word = words[int(cumulative.searchsorted(random.random() * cumulative[-1], "right"))]
            if word == END:
                break
            sentence.append(word)
        yield sentence


def _top_choices(view: View, k: int) -> Callable[[tuple[str, ...]], Choices]:
    """A function from a context to its k likeliest next words."""

    def choices(context: tuple[str, ...]) -> Choices:
        best = predict(view, context, k, "")
        return [word for word, _ in best], np.array([probability for _, probability in best])

    return choices


def _all_choices(view: View) -> Callable[[tuple[str, ...]], Choices]:
    """A function from a context to the whole vocabulary. Below, `longest` says that no longer context is in use."""
    vocabulary, _ = all_followers(view.connection, (), adjusted=False)
    if not vocabulary:
        raise ModelError("the store's imported counts have no unigrams to choose from. Give --top-k")
    ids = {word: id_ for id_, word in enumerate(vocabulary)}

    @lru_cache(256)
    def interpolations(context: tuple[str, ...], longest: bool) -> tuple[Ints, Interpolation, Interpolation]:
        """The ids of the context's followers, the step that each of them takes, and the step of any other word."""
        words, counts = all_followers(view.connection, context, view.smoother.adjusts(len(context) + 1))
        listed = [row for row, word in enumerate(words) if word in ids]  # imported counts may lack a unigram
        level = Level(len(context) + 1, counts[listed], summarize(counts, np.zeros_like(counts), 1)[0], longest)
        unseen = level._replace(counts=np.zeros(1, np.int64))
        followers = np.array([ids[words[row]] for row in listed], int)
        return followers, view.smoother.weights(level), view.smoother.weights(unseen)

    @lru_cache(8)
    def distribution(context: tuple[str, ...], longest: bool) -> Floats:
        """The probability of each word, of shape (vocabulary,), but with 0 for <unk>, which is never generated."""
        shorter = distribution(context[1:], False) if context else np.full(len(vocabulary), view.smoother.floor)
        followers, of_followers, of_others = interpolations(context, longest)
        probabilities = of_others.over(shorter)
        probabilities[followers] = of_followers.over(shorter[followers])
        if UNKNOWN in ids:
            probabilities[ids[UNKNOWN]] = 0
        return probabilities

    return lambda context: (vocabulary, distribution(context, True))
