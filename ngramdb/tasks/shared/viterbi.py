"""Viterbi's search for the best path through each sentence of a lattice. `lattice.py` defines slot, arc and piece.

The search advances one slot in all the pieces together, so that the model is called seldom and with many n-grams.
Each step has three parts:

1. Extend every path with every arc of its next slot.
2. Where paths of one piece end in the same context, keep only the best, since what follows adds the same to each.
3. Record where each survivor came from, so that the winners can be traced back at the end.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ngramdb.counting.rows import distinct_rows
from ngramdb.errors import InputError
from ngramdb.support.arrays import Floats, Ints, group_sums
from ngramdb.tasks.shared.lattice import START_TOKEN, Lattice, piece_starts, with_markers
from ngramdb.tasks.shared.ragged import edges_of, group_maxima, spread

MAX_PATHS = 4_000_000  # through one slot
_MOST_PREFETCHED = 2**21  # n-grams


class NgramScores(NamedTuple):
    """A value for each n-gram."""

    log10: Floats  # the probability of its last token
    relevant: Ints  # how many of its last tokens can affect the probability of the next one


NgramScorer = Callable[[Ints], NgramScores]
"""Scores an array of tokens that has the shape (n-grams, order)."""


class BestPaths(NamedTuple):
    choices: Ints  # for each slot, which of its arcs was taken, from 0
    scores: Floats  # for each sentence, the log10 probability plus the weights of those arcs


def search(lattice: Lattice, scorer: NgramScorer, order: int, beam: float = np.inf, call_cost: int = 0) -> BestPaths:
    """Find the best paths. The search is exact, unless `beam` drops paths that fall that far (in log10) behind.

    `call_cost` is the scorer's overhead for one call, as the number of n-grams that it could score in that time.
    """
    marked, original_slots = with_markers(lattice, order)
    viterbi = _Viterbi(marked, order)
    prefetched = _prefetched(viterbi, scorer, call_cost) if call_cost else None
    choices, piece_scores = viterbi.run(prefetched) if prefetched else viterbi.run(scorer, beam)
    sentence_count = len(marked.sentence_sizes)
    slot_sentences = np.repeat(np.arange(sentence_count), marked.sentence_sizes)
    scores = group_sums(slot_sentences[viterbi.first_slots], piece_scores, sentence_count)
    return BestPaths(choices[original_slots], scores)


class _Front(NamedTuple):
    """Paths that have taken the same number of steps, a row for each, sorted by piece."""

    pieces: Ints
    contexts: Ints  # the last tokens, oldest first, with the shape (paths, order - 1)
    relevant: Ints  # how many of those, from the newest, can affect the next token
    scores: Floats

    def take(self, rows: Ints) -> "_Front":
        return _Front(*(column.take(rows, axis=0) for column in self))

    def piece_groups(self) -> Ints:
        """Number the pieces from the first that is still here, which keeps arrays by piece short."""
        return self.pieces - self.pieces[0]


class _Step(NamedTuple):
    """How the survivors of one step came about. The first three arrays have a row for each survivor."""

    parents: Ints  # its row in the step before
    slots: Ints
    arcs: Ints
    winners: Ints  # the rows that completed their piece


class _Viterbi:
    """The search of one lattice, which must have its markers."""

    def __init__(self, lattice: Lattice, order: int) -> None:
        self._lattice = lattice
        self._first_arcs = edges_of(lattice.slot_sizes)  # by slot
        self._first_tokens = edges_of(lattice.arc_sizes)  # by arc
        self.context_size = order - 1
        self.first_slots = piece_starts(lattice, order)  # by piece
        self._last_slots = np.append(self.first_slots[1:], len(lattice.slot_sizes)) - 1
        self.step_count = int((self._last_slots - self.first_slots).max()) + 1
        self._state_bits = int(max(len(self.first_slots), lattice.tokens.max(initial=0) + 1)).bit_length()

    def run(self, scorer: NgramScorer, beam: float = np.inf) -> tuple[Ints, Floats]:
        """Return the choice in each slot, and the score of each piece."""
        front = self._empty_paths()
        piece_scores = np.zeros(len(self.first_slots))
        unfinished = np.arange(len(front.pieces))  # for each path of the front, its row in the last step
        steps: list[_Step] = []
        for step in range(self.step_count):
            parents, arcs = self._branches(front, step)
            front = self._extended(front.take(parents), arcs, scorer)
            slots = self.first_slots[front.pieces] + step
            finished = slots == self._last_slots[front.pieces]
            front.relevant[finished] = 0  # Nothing follows, so all the paths of the piece compete, and one survives.

            kept = self._survivors(front, beam)
            winners = np.flatnonzero(finished[kept])
            piece_scores[front.pieces[kept[winners]]] = front.scores[kept[winners]]
            steps.append(_Step(unfinished[parents[kept]], slots[kept], arcs[kept], winners))

            unfinished = np.flatnonzero(~finished[kept])
            front = front.take(kept[unfinished])
        return self._traced_back(steps), piece_scores

    def _empty_paths(self) -> _Front:
        """Start a path in each piece. Its context is the tokens of the fixed slots before the piece."""
        count = len(self.first_slots)
        first_tokens = self._first_tokens[self._first_arcs[self.first_slots]]
        # For the first sentence these are negative, and so wrap round to the <s> after the last sentence.
        before = first_tokens[:, None] + np.arange(-self.context_size, 0)
        contexts = self._lattice.tokens[before]
        return _Front(np.arange(count), contexts, np.full(count, self.context_size), np.zeros(count))

    def _branches(self, front: _Front, step: int) -> tuple[Ints, Ints]:
        """Pair each path with each arc of its next slot. Return the path's row and the arc, sorted in that order."""
        slots = self.first_slots[front.pieces] + step
        if group_sums(front.piece_groups(), self._lattice.slot_sizes[slots]).max() > MAX_PATHS:
            raise InputError(
                f"the search would weigh over {MAX_PATHS:,} paths at one position. Give fewer alternatives"
            )
        return spread(self._first_arcs[slots], self._first_arcs[slots + 1])

    def _extended(self, front: _Front, arcs: Ints, scorer: NgramScorer) -> _Front:
        """Add one arc to each path, in place. The scorer gets all the first tokens, then all the second, and so on."""
        _, contexts, relevant, scores = front
        scores += self._lattice.weights[arcs]
        sizes, first_tokens = self._lattice.arc_sizes[arcs], self._first_tokens[arcs]
        for offset in range(sizes.max()):
            # While every arc has a token left, a slice saves copying the rows.
            rows = slice(None) if offset < sizes.min() else np.flatnonzero(sizes > offset)
            tokens = self._lattice.tokens[first_tokens[rows] + offset]
            ngrams = np.column_stack([contexts[rows], tokens])
            log10, relevant[rows] = scorer(ngrams)
            scores[rows] += np.where(tokens == START_TOKEN, 0, log10)  # <s> is context only, and is never scored.
            contexts[rows] = ngrams[:, 1:]
        return front

    def _survivors(self, front: _Front, beam: float) -> Ints:
        """Return the row of the best path in each state, sorted by state. In a tie, the first path wins."""
        rows = np.arange(len(front.pieces))
        if beam < np.inf:
            pieces = front.piece_groups()
            rows = np.flatnonzero(front.scores >= group_maxima(pieces, front.scores)[pieces] - beam)
            front = front.take(rows)
        states, path_states = distinct_rows(self._states(front), self._state_bits)
        best = np.flatnonzero(front.scores == group_maxima(path_states, front.scores)[path_states])
        first_best = np.full(len(states), len(rows))
        np.minimum.at(first_best, path_states[best], best)
        return rows[first_best]

    def _states(self, front: _Front) -> Ints:
        """A path's *state* is all that its future depends on: its piece, and the relevant end of its context.

        Tokens are raised by 1, so that 0 can stand for one that does not matter. In piece 4, the context (7, 0) has
        the state (4, 8, 1) if both tokens are relevant, and (4, 0, 1) if only the last is.
        """
        is_relevant = np.arange(self.context_size, 0, -1) <= front.relevant[:, None]
        return np.column_stack([front.pieces, (front.contexts + 1) * is_relevant])

    def _traced_back(self, steps: list[_Step]) -> Ints:
        """Follow each piece's winner back from the step at which it finished, and return the choice in each slot."""
        arcs = np.zeros(len(self._lattice.slot_sizes), np.int64)
        rows = np.zeros(0, np.int64)
        for step in reversed(steps):
            rows = np.concatenate([rows, step.winners])
            arcs[step.slots[rows]] = step.arcs[rows]
            rows = step.parents[rows]
        return arcs - self._first_arcs[:-1]


class _TooManyNgramsError(Exception):
    """Stops a dry run that is not worth finishing."""


def _prefetched(viterbi: _Viterbi, scorer: NgramScorer, call_cost: int) -> NgramScorer | None:
    """Score in one call all that the search will ask for, and return a scorer that replays the answers in order.

    A long search with few paths spends its time on the overhead of its many calls, so a dry run first collects their
    n-grams. Both runs treat every token of a context as relevant, and have no beam. Then the n-grams that they ask
    for do not depend on the scores. Return None if there are so many n-grams that the separate calls cost less.
    """
    allowance = min(call_cost * viterbi.step_count, _MOST_PREFETCHED)
    calls: list[Ints] = []

    def all_relevant(log10: Floats) -> NgramScores:
        return NgramScores(log10, np.full(len(log10), viterbi.context_size))

    def record(ngrams: Ints) -> NgramScores:
        nonlocal allowance
        allowance -= len(ngrams)
        if allowance < 0:
            raise _TooManyNgramsError
        calls.append(ngrams)
        return all_relevant(np.zeros(len(ngrams)))

    try:
        viterbi.run(record)
    except _TooManyNgramsError:
        return None
    log10 = scorer(np.concatenate(calls)).log10
    answers = iter(np.split(log10, np.cumsum([len(ngrams) for ngrams in calls])))
    return lambda ngrams: all_relevant(next(answers))
