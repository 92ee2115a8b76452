"""Find the weights with which a decoder makes the fewest word errors."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ngramdb.models.tables.compiling import compiled
from ngramdb.support.arrays import Ints

_ALPHA_STEP, _BETA_STEP = 0.2, 1.5  # finer ones would mostly fit the chance errors of a few utterances
_ALPHAS, _BETAS = (0.3, 0.7, 1.1, 1.5), (-3.0, 0.0, 3.0)


class Tuning(NamedTuple):
    alpha: float
    beta: float
    word_error_rate: float


def best_weights(error_rate: Callable[[float, float], float], alpha: float, beta: float) -> Tuning:
    """Try a coarse grid, and then move to a better neighbour while there is one. In a tie the earlier pair stays."""
    rate = cache(lambda weights: error_rate(*weights))
    best, centre = min([(alpha, beta), *product(_ALPHAS, _BETAS)], key=rate), None
    while best != centre:
        alpha, beta = centre = best
        alphas = (round(max(alpha + way * _ALPHA_STEP, 0), 6) for way in (0, -1, 1))
        best = min([centre, *product(alphas, (beta, beta - _BETA_STEP, beta + _BETA_STEP))], key=rate)
    return Tuning(*best, rate(best))


def word_errors(words: Sequence[str], reference: Sequence[str]) -> int:
    """The fewest words to insert, delete or replace."""
    ids = {word: id_ for id_, word in enumerate([*words, *reference])}
    return _edit_distance(*(np.array([ids[word] for word in some], np.int64) for some in (words, reference)))


@compiled
def _edit_distance(first: Ints, second: Ints) -> int:
    # From what has been read of `first`, to each start of `second`.
    distances = np.arange(len(second) + 1, dtype=np.int64)
    for word in first:
        diagonal, distances[0] = distances[0], distances[0] + 1
        for place in range(1, len(distances)):
            replacing, diagonal = diagonal + (word != second[place - 1]), distances[place]
            distances[place] = min(replacing, distances[place] + 1, distances[place - 1] + 1)
    return distances[-1]
