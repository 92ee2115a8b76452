"""Find exactly the k likeliest next words, without scoring the whole vocabulary.

1. For the context and each shorter one, make a *shortlist* of its commonest followers. Their words are the candidates.
2. Score the candidates.
3. Score an imaginary word that has, after every context, the highest count that its shortlist left out. No word
   outside the shortlists can do better, so this is a *bound* on them all.
4. If the k-th best candidate reaches the bound, the answer is exact. Otherwise start again with longer shortlists.

This is Fagin's threshold algorithm.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ngramdb.models.live.snapshot import Snapshot
from ngramdb.models.results import Prediction
from ngramdb.models.smoothing import Level
from ngramdb.settings import MAX_COUNT, UNKNOWN
from ngramdb.store.read.followers import commonest, counts_after
from ngramdb.support.arrays import Ints

_DEEPER = 16  # SQL sorts by raw count, so a shortlist by adjusted count is picked from this many times more rows
_TIE = 1 - 1e-12  # a word that could only tie for the last place need not be found


class _Shortlist(NamedTuple):
    """The commonest followers of one context."""

    counts: dict[str, int]  # by word; adjusted counts where the smoothing uses them
    left_out: int  # the highest count that any other follower can have, or 0 if there is none


def predict(snapshot: Snapshot, context: tuple[str, ...], k: int, prefix: str) -> list[Prediction]:
    depth = min(2 * k + 6, MAX_COUNT // _DEEPER)  # how many followers to take from each context; usually enough
    histories = [context[start:] for start in range(len(context), -1, -1)]  # from the empty one to the longest
    levels = snapshot.levels(context)
    while True:
        shortlists = [_shortlist(snapshot, history, prefix, depth) for history in histories]
        words = sorted({word for shortlist in shortlists for word in shortlist.counts} - {UNKNOWN})
        if not words:
            return []
        # `Snapshot.evaluate` would give the same probabilities, but is several times slower for so few words.
        counts = map(partial(_counts, snapshot, words), histories, shortlists)
        scores, _ = snapshot.smoother.fold(map(Level.with_counts, levels, counts), best_of=slice(len(words), None))
        probabilities, bound = scores[: len(words)], scores[-1]
        best = np.argsort(-probabilities, kind="stable")[:k]
        all_are_listed = not any(shortlist.left_out for shortlist in shortlists)
        if all_are_listed or (len(best) == k and probabilities[best[-1]] >= bound * _TIE):
            return [Prediction(words[row], float(probabilities[row])) for row in best if probabilities[row] > 0]
        depth *= 4


def _shortlist(snapshot: Snapshot, context: tuple[str, ...], prefix: str, depth: int) -> _Shortlist:
    adjusted = snapshot.smoother.adjusted[len(context)]

    def read() -> _Shortlist:
        most = depth * _DEEPER if adjusted else depth + 1
        rows = commonest(snapshot.connection, context, prefix, most, adjusted)
        unread = rows[-1].raw_count if len(rows) == most else 0  # an adjusted count is never above the raw one
        rows.sort(key=lambda row: -row.count_in_use)
        first_dropped = rows[depth].count_in_use if len(rows) > depth else 0
        return _Shortlist({row.word: row.count_in_use for row in rows[:depth]}, max(unread, first_dropped))

    return snapshot.cache.get((_shortlist, context, prefix, depth, adjusted), read)


def _counts(snapshot: Snapshot, words: list[str], context: tuple[str, ...], shortlist: _Shortlist) -> Ints:
    """The candidates' counts after one context, and then those that the imaginary word might have."""
    known, left_out = shortlist
    if left_out:
        others = [word for word in words if word not in known]
        known = known | counts_after(snapshot.connection, context, others, snapshot.smoother.adjusted[len(context)])
    # Each of the small counts has a discount of its own, so any of them might score best.
    imaginary = [min(count, left_out) for count in (0, 1, 2, left_out)]
    return np.array([known.get(word, 0) for word in words] + imaginary, np.int64)
