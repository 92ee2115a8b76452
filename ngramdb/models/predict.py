"""The exact top k next words, without scoring the vocabulary.

The candidates are the commonest followers at each order. No other word can beat the score of an imaginary one that has,
at every order, the highest count left out. While that bound is above the k-th candidate, the lists grow.
(This is Fagin's threshold algorithm.)
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import strings
from ngramdb.models.smoothing import Level
from ngramdb.models.view import View
from ngramdb.settings import MAX_COUNT, UNKNOWN
from ngramdb.store.followers import commonest

_DEEPER = 16  # adjusted counts rank differently, so they are picked from a longer list by raw count


class Prediction(NamedTuple):
    word: str
    probability: float


def predict(view: View, context: tuple[str, ...], k: int, prefix: str) -> list[Prediction]:
    depth = min(2 * k + 6, MAX_COUNT // _DEEPER)
    while True:
        histories = (context[start:] for start in range(len(context), -1, -1))
        lists = [
            view.cached((history, prefix, depth), partial(_leaders, view, history, prefix, depth))
            for history in histories
        ]
        words = sorted({word for leaders, _ in lists for word in leaders} - {UNKNOWN})
        if not words:
            return []
        keys = np.tile(np.arange(len(context) + 1), (len(words), 1))
        keys[:, -1] += np.arange(len(words))
        evaluation, levels = view.trace(strings([*context, *words]), keys)
        probabilities = 10**evaluation.log10
        best = np.argsort(-probabilities, kind="stable")[:k]
        left_out = [count for _, count in lists]
        if not any(left_out) or (len(best) == k and probabilities[best[-1]] >= _bound(view, levels, left_out)):
            return [Prediction(words[row], float(probabilities[row])) for row in best if probabilities[row] > 0]
        depth *= 4


def _leaders(view: View, context: tuple[str, ...], prefix: str, depth: int) -> tuple[list[str], int]:
    """A context's commonest followers, and the highest count that any other can have."""
    adjusted = view.smoother.adjusts(len(context) + 1)
    most = depth * _DEEPER if adjusted else depth + 1
    rows = commonest(view.connection, context, prefix, most, adjusted)
    unread = rows[-1][1] if len(rows) == most else 0  # an adjusted count is never above the raw one
    rows.sort(key=lambda row: -row[2])
    return [word for word, _, _ in rows[:depth]], max([unread, *(count for _, _, count in rows[depth : depth + 1])])


def _bound(view: View, levels: list[Level], left_out: list[int]) -> float:
    bound = view.smoother.floor
    for level, count in zip(levels, left_out):
        # Each of the small counts has a discount of its own, so any of them might score best.
        counts = np.minimum([0, 1, 2, count], count)
        own, gamma = view.smoother.weights(Level(level.n, counts, level.summary[[0] * 4], level is levels[-1]))
        bound = float((own + gamma * bound).max())
    return bound * (1 - 1e-12)  # a tie is good enough
