"""What a model answers: about n-grams, tokens, sentences and whole texts."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ngramdb.settings import START
from ngramdb.support.arrays import Floats, Ints, Mask

_MOST_LOG10 = float(sys.float_info.max_10_exp)


def power_of_ten(log10: float) -> float:
    """Python's `**` raises an error where the result is too large for a float."""
    return math.inf if log10 > _MOST_LOG10 else 10.0**log10


class Evaluation(NamedTuple):
    """What a model says of some n-grams. Each array has the shape (n-grams,)."""

    log10: Floats  # of the probability of the last word, given those before it
    length: Ints  # of the longest counted n-gram that ends it; 0 if even its word is new
    unknown: Mask  # whether the last word is outside the vocabulary


Total = tuple[float, int, int, int]
"""What a model says of some words in a row: their log10 probability, their number, how many are unknown, and the length
of the last one's match. It is a plain tuple, since making a named one takes as long as scoring a word."""


class Score(NamedTuple):
    text: str
    log10_prob: float
    tokens: int  # with the </s>
    unknown: int

    @property
    def probability(self) -> float:
        """It is 0 below about 1e-308, as for a long text."""
        return power_of_ten(self.log10_prob)


class TokenScore(NamedTuple):
    sentence: int  # from 1
    word: str
    log10_prob: float
    length: int
    unknown: bool

    @property
    def probability(self) -> float:
        return power_of_ten(self.log10_prob)


class Perplexity(NamedTuple):
    perplexity: float
    perplexity_known: float  # leaving out unknown words
    tokens: int
    unknown: int
    zero_probability: int  # how many tokens have probability 0; one is enough to make the perplexity infinite
    log10_prob: float
    settings: dict[str, Any]


class Prediction(NamedTuple):
    word: str
    probability: float


class Scored(NamedTuple):
    """A batch of texts. `evaluation` and `ends` have an entry for each token and each </s>, in order."""

    evaluation: Evaluation
    ends: Mask  # which are </s>
    starts: Ints  # shape (texts,), like the sums below: the position of each text's first token

    @property
    def log10(self) -> Floats:
        return self._sums(self.evaluation.log10)

    @property
    def tokens(self) -> Ints:
        return np.diff(self.starts, append=len(self.ends))

    @property
    def unknown(self) -> Ints:
        return self._sums(self.evaluation.unknown)

    def counted(self, n: int) -> tuple[Ints, Ints]:
        """Of each text's n-grams without markers: how many the model has counted, and how many there are."""
        places = np.arange(len(self.ends), dtype=np.int32)

        def has_n_words_since(breaks: Mask) -> Mask:
            return places - np.maximum.accumulate(np.where(breaks, places, -1)) >= n

        is_counted = has_n_words_since(self.ends | self.evaluation.unknown) & (self.evaluation.length == n)
        return self._sums(is_counted), self._sums(has_n_words_since(self.ends))

    def _sums(self, values: Floats | Mask) -> Any:
        return np.add.reduceat(values, self.starts, dtype=np.result_type(values, np.int64))


def total_of(
    words: list[str], given: int, order: int, evaluate: Callable[[list[str], str], tuple[float, int, bool]]
) -> Total:
    """`Model.evaluate_words`, a word at a time. `evaluate` takes a context and a word, and gives the word's
    probability, the length of its match, and whether it is unknown."""
    log10, tokens, unknown, length = 0.0, 0, 0, 0
    for place in range(given, len(words)):
        if words[place] != START:
            probability, length, is_unknown = evaluate(words[max(place + 1 - order, 0) : place], words[place])
            log10 += math.log10(probability) if probability else -math.inf
            tokens, unknown = tokens + 1, unknown + is_unknown
    return log10, tokens, unknown, length
