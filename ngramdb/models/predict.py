"""The exact top k next words, without scoring the vocabulary.

The candidates are the commonest followers at each order. No other word can beat the score of an imaginary one that has,
at every order, the highest count left out. While that bound is above the k-th candidate, the lists grow.
(This is Fagin's threshold algorithm.)
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ngramdb.models.smoothing import Level
from ngramdb.models.view import View
from ngramdb.settings import MAX_COUNT, UNKNOWN
from ngramdb.store.followers import commonest, counts_after, summary_of

_DEEPER = 16  # adjusted counts rank differently, so they are picked from a longer list by raw count


class Prediction(NamedTuple):
    word: str
    probability: float


def predict(view: View, context: tuple[str, ...], k: int, prefix: str) -> list[Prediction]:
    depth = min(2 * k + 6, MAX_COUNT // _DEEPER)
    histories = [context[start:] for start in range(len(context), -1, -1)]
    while True:
        lists = [
            view.cached((history, prefix, depth), partial(_leaders, view, history, prefix, depth))
            for history in histories
        ]
        words = sorted({word for leaders, _ in lists for word in leaders} - {UNKNOWN})
        if not words:
            return []
        # `View.evaluate` gives the same, but its batches cost several times as much for one context's few words.
        probabilities, levels = np.full(len(words), view.smoother.floor), []
        for history, (leaders, left_out) in zip(histories, lists):
            levels.append(_level(view, history, words, leaders, left_out > 0, longest=history is histories[-1]))
            own, gamma = view.smoother.weights(levels[-1])
            probabilities = own + gamma * probabilities
        best = np.argsort(-probabilities, kind="stable")[:k]
        highest = [count for _, count in lists]
        if not any(highest) or (len(best) == k and probabilities[best[-1]] >= _bound(view, levels, highest)):
            return [Prediction(words[row], float(probabilities[row])) for row in best if probabilities[row] > 0]
        depth *= 4


def _leaders(view: View, context: tuple[str, ...], prefix: str, depth: int) -> tuple[dict[str, int], int]:
    """A context's commonest followers with their counts, and the highest count that any other can have."""
    adjusted = view.smoother.adjusts(len(context) + 1)
    most = depth * _DEEPER if adjusted else depth + 1
    rows = commonest(view.connection, context, prefix, most, adjusted, view.smoother.corpus.complete)
    unread = rows[-1][1] if len(rows) == most else 0  # an adjusted count is never above the raw one
    rows.sort(key=lambda row: -row[2])
    leaders = {word: count for word, _, count in rows[:depth]}
    return leaders, max([unread, *(count for _, _, count in rows[depth : depth + 1])])


def _level(
    view: View, context: tuple[str, ...], words: list[str], known: dict[str, int], has_more: bool, longest: bool
) -> Level:
    adjusted = view.smoother.adjusts(len(context) + 1)
    if has_more:
        known = known | counts_after(view.connection, context, [word for word in words if word not in known], adjusted)
    summary = view.cached(("summary", context), partial(summary_of, view.connection, context, adjusted))
    counts = np.array([known.get(word, 0) for word in words])
    return Level(len(context) + 1, counts, summary.repeat(len(words), axis=0), longest)


def _bound(view: View, levels: list[Level], left_out: list[int]) -> float:
    bound = view.smoother.floor
    for level, count in zip(levels, left_out):
        # Each of the small counts has a discount of its own, so any of them might score best.
        counts = np.minimum([0, 1, 2, count], count)
        own, gamma = view.smoother.weights(Level(level.n, counts, level.summary[[0] * 4], level is levels[-1]))
        bound = float((own + gamma * bound).max())
    return bound * (1 - 1e-12)  # a tie is good enough
