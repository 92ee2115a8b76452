"""Choose among alternative words with a language model: build their lattice, and search it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.models.model import Model
from ngramdb.settings import END, START
from ngramdb.support.arrays import Ints, Strings, distinct, strings
from ngramdb.tasks.shared.lattice import Lattice
from ngramdb.tasks.shared.viterbi import NgramScores, search

_CALL_COST = 200  # The overhead of one call to a store's model equals the time to score this many n-grams.
_NO_CHOICE = -1


class Arc(NamedTuple):
    """One way to fill a position of a sentence."""

    tokens: Sequence[str]
    weight: float = 0  # in log10


class Chosen(NamedTuple):
    choices: list[int]  # for each position of the sentence, which of its arcs was taken, from 0
    score: float  # the sentence's log10 probability, plus the weights of those arcs


def choose(model: Model, sentences: Iterable[Iterable[Sequence[Arc]]]) -> Iterator[Chosen]:
    """Find the best path through each sentence, in order. A sentence is a run of positions, each with its arcs."""
    slots: list[Sequence[Arc]] = []
    sentence_edges = [0]
    position_slots: list[list[int]] = []  # for each position of each sentence, the slot that decides it
    for sentence in sentences:
        position_slots.append([])
        for arcs in sentence:
            position_slots[-1].append(len(slots) if len(arcs) > 1 else _NO_CHOICE)
            slots += _slots_for([_padded(arc, model.order) if END in arc.tokens else arc for arc in arcs])
        sentence_edges.append(len(slots))
    words, lattice = _as_lattice(slots, np.diff(sentence_edges))

    def scorer(ngrams: Ints) -> NgramScores:
        # Tokens before the longest counted n-gram cannot affect the next one, so only that n-gram is relevant.
        evaluation = held.evaluate(words, ngrams)
        return NgramScores(evaluation.log10, evaluation.length)

    with model.at_one_commit() as held:
        best = search(lattice, scorer, model.order, call_cost=_CALL_COST)
    choices = np.append(best.choices, 0)  # _NO_CHOICE indexes this last 0.
    return (Chosen(choices[own].tolist(), score) for own, score in zip(position_slots, best.scores.tolist()))


def _padded(arc: Arc, order: int) -> Arc:
    """Where a sentence ends inside an arc, the next one gets its `<s>` markers."""
    boundary = [END, *[START] * (order - 1)]
    return arc._replace(tokens=[each for token in arc.tokens for each in (boundary if token == END else [token])])


def _slots_for(arcs: Sequence[Arc]) -> list[Sequence[Arc]]:
    """A position is one slot, but text with no alternative gets a slot for each token, so the search can cut it."""
    if len(arcs) > 1:
        return [arcs]
    tokens, weight = arcs[0]
    if not tokens and not weight:
        return []
    if len(tokens) < 2:
        return [arcs]
    return [[Arc(tokens[:1], weight)], *([Arc([token])] for token in tokens[1:])]


def _as_lattice(slots: list[Sequence[Arc]], sentence_sizes: Ints) -> tuple[Strings, Lattice]:
    """Return the distinct words, and a lattice whose tokens are indexes into them."""
    arcs = [arc for slot in slots for arc in slot]
    markers = [START, END]  # They come first, so that their numbers are START_TOKEN and END_TOKEN.
    words, tokens = distinct(strings([*markers, *(token for arc in arcs for token in arc.tokens)]))
    return words, Lattice(
        sentence_sizes=sentence_sizes,
        slot_sizes=np.array([len(slot) for slot in slots], int),
        arc_sizes=np.array([len(arc.tokens) for arc in arcs], int),
        weights=np.array([arc.weight for arc in arcs]),
        tokens=tokens[len(markers) :],
    )
