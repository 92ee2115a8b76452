"""The best path through alternatives under an n-gram model: Viterbi's search, for many sentences at once.

A lattice is a run of slots, each with options, each of them a weight and any number of tokens. Where `order - 1`
slots in a row offer no choice, what follows does not depend on what came before. The search cuts the lattice there,
and takes a step in all the pieces together, so that the model gets few and large questions.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Floats, Ints, distinct, strings
from ngramdb.counting.rows import distinct_rows
from ngramdb.errors import InputError
from ngramdb.models.model import Model
from ngramdb.settings import END, START
from ngramdb.tasks.shared.ragged import edges_of, group_maxima, group_sums, spread

START_TOKEN, END_TOKEN = 0, 1
MAX_STEP = 4_000_000  # paths through one slot

_CALL_COST = 200  # a call of a store's model takes as long as so many n-grams
_MOST_AT_ONCE = 2**21

Scorer = Callable[[Ints], tuple[Floats, Ints]]
"""For n-grams as rows of tokens: each one's log10 probability, and how many of its last tokens can affect the next."""


class Lattice(NamedTuple):
    sentence_sizes: Ints  # in slots
    slot_sizes: Ints  # in options, at least 1
    option_sizes: Ints  # in tokens
    weights: Floats  # log10, for each option
    tokens: Ints


class Paths(NamedTuple):
    choices: Ints  # for each slot, the position of the chosen option among the slot's own
    scores: Floats  # for each sentence


class Option(NamedTuple):
    tokens: Sequence[str]
    weight: float = 0


def best_options(model: Model, sentences: Iterable[Iterable[Sequence[Option]]]) -> Iterator[tuple[list[int], float]]:
    """`search` with a language model. For each sentence: the option chosen at each of its positions, and the score."""
    slots: list[Sequence[Option]] = []
    places: list[list[int]] = []  # the slot of each position that offers a choice
    edges = [0]
    for sentence in sentences:
        places.append([])
        for position in sentence:
            places[-1].append(len(slots) if len(position) > 1 else -1)
            slots += _slots(position)
        edges.append(len(slots))
    options = [option for slot in slots for option in slot]
    words, tokens = distinct(strings([START, END, *(token for option in options for token in option.tokens)]))
    lattice = Lattice(
        np.diff(edges),
        np.array([len(slot) for slot in slots], int),
        np.array([len(option.tokens) for option in options], int),
        np.array([option.weight for option in options]),
        tokens[2:],
    )
    # Words before the longest counted n-gram cannot matter to the next word, so paths that differ only there merge.
    choices, scores = search(lattice, lambda keys: model.evaluate(words, keys)[:2], model.order, call_cost=_CALL_COST)
    choices = np.append(choices, 0)
    return zip((choices[positions].tolist() for positions in places), scores.tolist())


def _slots(position: Sequence[Option]) -> list[Sequence[Option]]:
    """Text with no alternative gets a slot for each token, so that the search can cut it."""
    if len(position) == 1 and not position[0].tokens and not position[0].weight:
        return []
    if len(position) > 1 or len(position[0].tokens) < 2:
        return [position]
    (first, *rest), weight = position[0]
    return [[Option([first], weight)], *([Option([token])] for token in rest)]


def search(lattice: Lattice, scorer: Scorer, order: int, beam: float = np.inf, call_cost: int = 0) -> Paths:
    """Exact, unless `beam` drops paths that fall that far (in log10) behind the best one.

    `call_cost` is how many n-grams the scorer could have scored in the time that it needs to start.
    """
    padded, given = _padded(lattice, order)
    walk = _Walk(padded, order)
    steps = int((walk.stops - walk.starts).max())
    answers = _asked_at_once(walk, scorer, min(call_cost * steps, _MOST_AT_ONCE)) if call_cost else None
    choices, piece_scores = walk.run(answers) if answers else walk.run(scorer, beam)
    sentences = np.repeat(np.arange(len(padded.sentence_sizes)), padded.sentence_sizes)
    return Paths(choices[given], group_sums(sentences[walk.starts], piece_scores, len(padded.sentence_sizes)))


class _TooManyError(Exception):
    """Ends a rehearsal."""


def _asked_at_once(walk: "_Walk", scorer: Scorer, most: int) -> Scorer | None:
    """Rehearse a long and narrow search, to put all its questions in one call. None if there are over `most`."""
    questions: list[Ints] = []

    def rehearse(keys: Ints) -> tuple[Floats, Ints]:
        nonlocal most
        if (most := most - len(keys)) < 0:
            raise _TooManyError
        questions.append(keys)
        return np.zeros(len(keys)), np.full(len(keys), walk.width)

    try:
        walk.run(rehearse)
    except _TooManyError:
        return None
    # While paths merge only if their whole histories are the same, the questions do not depend on the answers.
    answers = iter(np.split(scorer(np.concatenate(questions))[0], np.cumsum([len(keys) for keys in questions])))
    return lambda keys: (next(answers), np.full(len(keys), walk.width))


def _padded(lattice: Lattice, order: int) -> tuple[Lattice, Ints]:
    """With a slot for `</s>` and `order - 1` for `<s>` after each sentence; and where the given slots now are."""
    sentence_sizes, slot_sizes, option_sizes, weights, tokens = lattice
    after_slots = np.cumsum(sentence_sizes).repeat(order)
    after_options = edges_of(slot_sizes)[after_slots]
    markers = np.tile([END_TOKEN, *[START_TOKEN] * (order - 1)], len(sentence_sizes))
    padded = Lattice(
        sentence_sizes + order,
        np.insert(slot_sizes, after_slots, 1),
        np.insert(option_sizes, after_options, 1),
        np.insert(weights.astype(float), after_options, 0),
        np.insert(tokens, edges_of(option_sizes)[after_options], markers),
    )
    return padded, np.flatnonzero(np.insert(np.ones(len(slot_sizes), bool), after_slots, False))


class _Front(NamedTuple):
    """Paths that have taken the same number of steps."""

    pieces: Ints
    histories: Ints  # the last `order - 1` tokens
    memories: Ints  # how many of them matter
    scores: Floats

    def pick(self, which: Ints) -> "_Front":
        return _Front(*(column.take(which, axis=0) for column in self))


class _Walk:
    def __init__(self, lattice: Lattice, order: int) -> None:
        self.lattice, self.width = lattice, order - 1
        self.slot_edges, self.option_edges = edges_of(lattice.slot_sizes), edges_of(lattice.option_sizes)
        firsts = self.slot_edges[:-1]
        choices_before = edges_of((lattice.slot_sizes > 1) | (lattice.option_sizes[firsts] != 1))[:-1]
        slots = np.arange(len(firsts))
        self.starts = np.flatnonzero(choices_before == choices_before[np.maximum(slots - self.width, 0)])
        self.stops = np.append(self.starts[1:], len(slots))
        self.bits = int(max(len(self.starts), lattice.tokens.max(initial=0) + 1)).bit_length()

    def run(self, scorer: Scorer, beam: float = np.inf) -> tuple[Ints, Floats]:
        """The choice in each slot, and the score of each piece."""
        count = len(self.starts)
        # Before the first sentence, negative positions wrap round to the padding after the last.
        before = self.option_edges[self.slot_edges[self.starts]][:, None] + np.arange(-self.width, 0)
        front = _Front(np.arange(count), self.lattice.tokens[before], np.full(count, self.width), np.zeros(count))
        scores = np.zeros(count)
        trail: list[tuple[Ints, Ints, Ints, Ints]] = []  # each step's paths: parent, slot, option; and which ended
        alive = np.arange(count)
        while len(alive):
            slots = self.starts[front.pieces] + len(trail)
            parents, options, front = self._extend(front, slots, scorer)
            slots = slots[parents]
            ended = slots + 1 == self.stops[front.pieces]
            front.memories[ended] = 0
            kept = self._survivors(front, beam)
            done = kept[ended[kept]]
            scores[front.pieces[done]] = front.scores[done]
            trail.append((alive[parents[kept]], slots[kept], options[kept], np.flatnonzero(ended[kept])))
            alive = np.flatnonzero(~ended[kept])
            front = front.pick(kept[alive])
        choices, best = np.zeros(len(self.lattice.slot_sizes), np.int64), alive
        for parents, slots, options, finished in reversed(trail):
            best = np.concatenate([best, finished])
            choices[slots[best]] = options[best]
            best = parents[best]
        return choices - self.slot_edges[:-1], scores

    def _extend(self, front: _Front, slots: Ints, scorer: Scorer) -> tuple[Ints, Ints, _Front]:
        """Each path with each option of its slot: the path's position, the option, and the longer path."""
        if group_sums(front.pieces - front.pieces[0], self.lattice.slot_sizes[slots]).max() > MAX_STEP:
            raise InputError(f"the search would weigh over {MAX_STEP:,} paths at one position. Give fewer alternatives")
        parents, options = spread(self.slot_edges[slots], self.slot_edges[slots + 1])
        _, histories, memories, scores = front = front.pick(parents)
        scores += self.lattice.weights[options]
        sizes, firsts = self.lattice.option_sizes[options], self.option_edges[options]
        for depth in range(sizes.max()):
            rows = slice(None) if depth < sizes.min() else np.flatnonzero(sizes > depth)
            keys = np.column_stack([histories[rows], self.lattice.tokens[firsts[rows] + depth]])
            log10, memories[rows] = scorer(keys)
            scores[rows] += np.where(keys[:, -1] == START_TOKEN, 0, log10)
            histories[rows] = keys[:, 1:]
        return parents, options, front

    def _survivors(self, front: _Front, beam: float) -> Ints:
        """Of the paths that have the same future, the best; in a tie, the first."""
        rows = np.arange(len(front.pieces))
        if beam < np.inf:
            nearby = front.pieces - front.pieces[0]
            rows = np.flatnonzero(front.scores >= group_maxima(nearby, front.scores)[nearby] - beam)
            front = front.pick(rows)
        remembered = np.arange(self.width, 0, -1) <= front.memories[:, None]
        futures = np.column_stack([front.pieces, (front.histories + 1) * remembered])
        states, groups = distinct_rows(futures, self.bits)
        best = np.flatnonzero(front.scores == group_maxima(groups, front.scores)[groups])
        winners = np.full(len(states), len(rows))
        np.minimum.at(winners, groups[best], best)
        return rows[winners]
