"""Viterbi's search for the best path through a lattice of alternatives.

A lattice is a run of *positions*. Each offers some *arcs*, and an arc has a weight and any number of tokens. It leads
to the next position, or spans several, as a Chinese word spans its syllables. `I {sea|see a|} you` is held as:

    arc_counts    1  3              1
    token_counts  1  1    2      0  1
    tokens        I  sea  see a     you    (as numbers)

The lattice is cut into *pieces* that can be searched apart. The search advances one position in all of them together,
so that the model is called seldom and with many n-grams.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ngramdb.counting.rows import distinct_rows
from ngramdb.errors import InputError
from ngramdb.support.arrays import Floats, Ints, group_sums
from ngramdb.tasks.shared.ragged import edges_of, group_maxima, spread, top_of_each

MAX_PATHS = 4_000_000  # through one position
_NGRAMS_A_CALL = 50

Scorer = Callable[[Ints], tuple[Floats, Ints]]
"""Takes tokens in the shape (n-grams, order). For each n-gram it gives the log10 probability of its last token, and
how many of its last tokens can affect the next one."""


class Lattice(NamedTuple):
    """Sentences end to end, each followed by `order - 1` positions with just `<s>`. The last ones serve the first."""

    arc_counts: Ints  # for each position
    spans: Ints  # for each arc, like the next two: how many positions it covers
    weights: Floats  # in log10
    token_counts: Ints
    tokens: Ints


class Beam(NamedTuple):
    """Which paths to a position are kept. Without a beam, the search is exact."""

    margin: float  # how far, in log10, they may be behind the best
    width: int | None = None  # how many


class _Paths(NamedTuple):
    """Each array has a row for each path."""

    pieces: Ints
    lengths: Ints  # how many positions of its piece it has covered
    contexts: Ints  # its last tokens, oldest first, with the shape (paths, order - 1)
    relevant: Ints  # how many of those, from the newest, can affect the next token
    scores: Floats
    arcs: Ints  # its last arc, or -1
    parents: Ints  # the path that it extends, among all the survivors so far

    def take(self, rows: Ints) -> "_Paths":
        return _Paths(*(column.take(rows, axis=0) for column in self))


def search(lattice: Lattice, scorer: Scorer, order: int, beam: Beam | None = None) -> tuple[Ints, Floats]:
    """The arcs of the best path, in order, and a score for each position. Only a sentence's sum of those has a meaning:
    it is the log10 probability plus the weights of the arcs."""
    first_arcs, first_tokens = edges_of(lattice.arc_counts), edges_of(lattice.token_counts)
    starts = piece_starts(lattice, order)
    sizes, scores = np.diff(starts, append=len(lattice.arc_counts)), np.zeros(len(lattice.arc_counts))
    state_bits = int(max(len(starts), lattice.tokens.max() + 1)).bit_length()

    # A piece's context is the tokens before it. For the first piece, the negative indexes wrap round to the last <s>.
    contexts = lattice.tokens[first_tokens[first_arcs[starts], None] + np.arange(1 - order, 0, dtype=np.int64)]
    zeros = np.zeros(len(starts), np.int64)
    pieces = np.arange(len(starts), dtype=np.int64)
    paths = _Paths(pieces, zeros, contexts, zeros + order - 1, zeros * 0.0, zeros - 1, zeros)
    last_arcs, parents, winners, survivors = [], [], [], 0
    for step in range(sizes.max() + 1):
        # 1. Keep the best of the paths that have come this far. Those that took a longer arc wait for their step.
        waiting = paths.take(np.flatnonzero(paths.lengths > step))
        paths.relevant[sizes[paths.pieces] == step] = 0  # Nothing follows, so all the paths of the piece compete.
        paths = paths.take(_survivors(paths, np.flatnonzero(paths.lengths == step), state_bits, beam))
        last_arcs.append(paths.arcs)
        parents.append(paths.parents)
        is_finished = sizes[paths.pieces] == step
        winners.append(survivors + np.flatnonzero(is_finished))
        scores[starts[paths.pieces[is_finished]]] = paths.scores[is_finished]

        # 2. Extend each of the others by each arc of its next position.
        going_on = np.flatnonzero(~is_finished)
        positions = starts[paths.pieces[going_on]] + step
        if group_sums(paths.pieces[going_on], lattice.arc_counts[positions], 1).max() > MAX_PATHS:
            raise InputError(f"over {MAX_PATHS:,} paths would pass through one position. Give fewer alternatives")
        branches, arcs = spread(first_arcs[positions], first_arcs[positions + 1])
        paths = paths.take(going_on[branches])._replace(arcs=arcs, parents=survivors + going_on[branches])
        _follow_arcs(paths, lattice, first_tokens, scorer)
        if len(waiting.arcs):
            paths = _Paths(*map(np.concatenate, zip(paths, waiting)))
        survivors += len(is_finished)
    return _traced_back(*map(np.concatenate, (winners, last_arcs, parents))), scores


def prefetched(lattice: Lattice, scorer: Scorer, order: int) -> Scorer:
    """Score in one call every n-gram that a path can hold, if they are few. A call costs as much as dozens of them.

    That is done only where each arc is one token at one position. An n-gram then takes any arc at each of its places.
    """
    counts, first_arcs = lattice.arc_counts, edges_of(lattice.arc_counts)
    ngrams_at = np.prod([np.roll(counts, back) for back in range(order)], axis=0, dtype=float)
    steps = np.diff(piece_starts(lattice, order), append=len(counts)).max()
    if (lattice.spans != 1).any() or (lattice.token_counts != 1).any() or ngrams_at.sum() > _NGRAMS_A_CALL * steps:
        return scorer
    ends, ngrams = np.arange(len(counts), dtype=np.int64), np.zeros((len(counts), 0), np.int64)
    for back in range(order):
        positions = (ends - back) % len(counts)
        rows, arcs = spread(first_arcs[positions], first_arcs[positions + 1])
        ends, ngrams = ends[rows], np.column_stack([lattice.tokens[arcs], ngrams[rows]])
    row_of = {ngram: row for row, ngram in enumerate(map(tuple, ngrams.tolist()))}
    log10, relevant = scorer(ngrams)

    def look_up(wanted: Ints) -> tuple[Floats, Ints]:
        rows = [row_of[tuple(ngram)] for ngram in wanted.tolist()]
        return log10[rows], relevant[rows]

    return look_up


def piece_starts(lattice: Lattice, order: int) -> Ints:
    """The first position of each piece.

    A position is *fixed* if every path takes the same single token there. After `order - 1` of those all paths have the
    same context, so earlier choices no longer matter. At order 3, `a {b|c} d e {f|g}` is cut into `a`, `{b|c} d e` and
    `{f|g}`.
    """
    positions, first_arcs = np.arange(len(lattice.arc_counts), dtype=np.int64), edges_of(lattice.arc_counts)[:-1]
    furthest = np.append(0, np.maximum.accumulate(positions.repeat(lattice.arc_counts) + lattice.spans))
    is_skipped = furthest[first_arcs] > positions  # by some arc from an earlier position
    is_single = (lattice.arc_counts == 1) & (lattice.spans[first_arcs] == 1) & (lattice.token_counts[first_arcs] == 1)
    unfixed_before = edges_of(is_skipped | ~is_single)[:-1]
    return np.flatnonzero((unfixed_before == unfixed_before[np.maximum(positions - (order - 1), 0)]) & ~is_skipped)


def _follow_arcs(paths: _Paths, lattice: Lattice, first_tokens: Ints, scorer: Scorer) -> None:
    """Move each path along its arc, in place. The scorer gets all the first tokens, then all the second, and so on."""
    _, lengths, contexts, relevant, scores, arcs, _ = paths
    lengths += lattice.spans[arcs]
    scores += lattice.weights[arcs]
    sizes = lattice.token_counts[arcs]
    for offset in range(sizes.max(initial=0)):
        # While every arc has a token left, a slice saves copying the rows.
        rows = slice(None) if offset < sizes.min() else np.flatnonzero(sizes > offset)
        ngrams = np.column_stack([contexts[rows], lattice.tokens[first_tokens[arcs[rows]] + offset]])
        log10, relevant[rows] = scorer(ngrams)
        scores[rows] += log10
        contexts[rows] = ngrams[:, 1:]


def _survivors(paths: _Paths, rows: Ints, state_bits: int, beam: Beam | None) -> Ints:
    """Of the paths in these rows, the best in each *state*. In a tie, the first wins.

    A state is all that a path's future depends on: its piece, and the relevant end of its context. Tokens are raised by
    1 there, so that 0 can stand for one that does not matter.
    """
    if beam:
        pieces, scores = paths.pieces[rows], paths.scores[rows]
        rows = rows[scores >= group_maxima(pieces, scores)[pieces] - beam.margin]
    pieces, _, contexts, relevant, scores, _, _ = paths.take(rows)
    is_relevant = np.arange(contexts.shape[1], 0, -1, dtype=np.int64) <= relevant[:, None]
    states, path_states = distinct_rows(np.column_stack([pieces, (contexts + 1) * is_relevant]), state_bits)
    best = np.flatnonzero(scores == group_maxima(path_states, scores)[path_states])
    kept = np.full(len(states), len(rows), np.int64)
    np.minimum.at(kept, path_states[best], best)
    kept.sort()
    return rows[kept[top_of_each(pieces[kept], scores[kept], beam.width)] if beam and beam.width else kept]


def _traced_back(rows: Ints, last_arcs: Ints, parents: Ints) -> Ints:
    """All the arcs that the survivors in these rows have taken, in order."""
    taken = []
    while len(rows := rows[last_arcs[rows] >= 0]):
        taken.append(last_arcs[rows])
        rows = parents[rows]
    return np.sort(np.concatenate(taken))
