"""Sentences with alternatives, held in flat arrays, and the places where a search may cut them.

A sentence is a run of *slots*. A slot offers one or more *arcs*, and an arc is a weight and any number of tokens.
A *path* takes one arc from each slot. The sentence `I {sea|see a|} you` is held as:

    sentence_sizes  3
    slot_sizes      1  3              1
    arc_sizes       1  1    2      0  1
    tokens          I  sea  see a     you    (as numbers)
"""

from typing import NamedTuple

import numpy as np

from ngramdb.support.arrays import Floats, Ints
from ngramdb.tasks.shared.ragged import edges_of

START_TOKEN, END_TOKEN = 0, 1  # the numbers of <s> and </s>


class Lattice(NamedTuple):
    """Many sentences, end to end. Every array is in reading order."""

    sentence_sizes: Ints  # for each sentence, how many slots it has
    slot_sizes: Ints  # for each slot, how many arcs it has; at least 1
    arc_sizes: Ints  # for each arc, how many tokens it has
    weights: Floats  # for each arc, in log10
    tokens: Ints


def with_markers(lattice: Lattice, order: int) -> tuple[Lattice, Ints]:
    """Add a slot for `</s>` and `order - 1` slots for `<s>` after each sentence.

    Those `<s>` are the context of the next sentence, and the last ones serve the first sentence. At order 3, `a b`
    and `c` become `a b </s> <s> <s> c </s> <s> <s>`. Also return where the original slots now are: here 0, 1 and 5.
    """
    markers = np.tile([END_TOKEN, *[START_TOKEN] * (order - 1)], len(lattice.sentence_sizes))
    # Each marker is one slot, one arc and one token. These say where it goes among each of the three.
    at_slot = np.cumsum(lattice.sentence_sizes).repeat(order)
    at_arc = edges_of(lattice.slot_sizes)[at_slot]
    at_token = edges_of(lattice.arc_sizes)[at_arc]
    marked = Lattice(
        sentence_sizes=lattice.sentence_sizes + order,
        slot_sizes=np.insert(lattice.slot_sizes, at_slot, 1),
        arc_sizes=np.insert(lattice.arc_sizes, at_arc, 1),
        weights=np.insert(lattice.weights.astype(float), at_arc, 0),
        tokens=np.insert(lattice.tokens, at_token, markers),
    )
    is_original = np.insert(np.ones(len(lattice.slot_sizes), bool), at_slot, False)
    return marked, np.flatnonzero(is_original)


def piece_starts(lattice: Lattice, order: int) -> Ints:
    """Cut the lattice into *pieces* that can be searched apart, and return the first slot of each, in order.

    A slot is *fixed* if it offers just one arc, of one token. After `order - 1` fixed slots all paths have the same
    context, so earlier choices no longer matter, and a piece starts. At order 3, `a {b|c} d e {f|g}` is cut into `a`,
    `{b|c} d e` and `{f|g}`. Once the lattice has its markers, no piece spans two sentences.
    """
    first_arcs = edges_of(lattice.slot_sizes)[:-1]
    fixed = (lattice.slot_sizes == 1) & (lattice.arc_sizes[first_arcs] == 1)
    unfixed_before = edges_of(~fixed)[:-1]
    context_starts = np.maximum(np.arange(len(fixed)) - (order - 1), 0)
    return np.flatnonzero(unfixed_before == unfixed_before[context_starts])
