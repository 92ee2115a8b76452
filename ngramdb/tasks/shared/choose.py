"""Choose among alternative words with a language model: build their lattice, and search it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from ngramdb.models.model import Model
from ngramdb.settings import END, IMPOSSIBLE, START
from ngramdb.support.arrays import Floats, Ints, Strings, as_mask, distinct, strings
from ngramdb.tasks.shared.ragged import edges_of
from ngramdb.tasks.shared.viterbi import Beam, Lattice, prefetched, search

UNSCORED = " "
"""A token that starts with this is only context for the next ones. No real token holds a space."""


class Arc(NamedTuple):
    """One way to go on from a position of a sentence."""

    text: str  # what is written if it is chosen
    tokens: Sequence[str]
    weight: float = 0  # in log10
    span: int = 1  # how many positions it covers


class HiddenArc(Arc):
    """It is searched like any other, but left out of the result."""


Position = Sequence[Arc]
SENTENCE_END = [HiddenArc("", [END])]


def choose(
    model: Model, sentences: Iterable[Iterable[Position]], beam: Beam | None = None
) -> Iterator[tuple[list[Arc], float]]:
    """For each sentence, the arcs of its best path, and its log10 probability plus their weights.

    A sentence's last position must end it, as `SENTENCE_END` does.
    """
    starts, positions, edges = [UNSCORED + START] * (model.order - 1), list[Position](), [0]
    for sentence in sentences:
        for arcs in sentence:
            positions += _one_token_each([_with_starts(arc, starts) if END in arc.tokens else arc for arc in arcs])
        positions += ([HiddenArc("", [start])] for start in starts)
        edges.append(len(positions))
    # The spaces between words have no tokens. They are left out of the search, since they would double its steps.
    is_searched = np.array([len(arcs) != 1 or bool(arcs[0].tokens or arcs[0].weight) for arcs in positions], bool)
    words, lattice = _as_lattice(list(compress(positions, is_searched)))
    is_unscored, words = as_mask(pc.starts_with(words, UNSCORED)), pc.utf8_ltrim(words, UNSCORED)

    def scorer(ngrams: Ints) -> tuple[Floats, Ints]:
        is_used = np.bincount(ngrams.ravel(), minlength=len(words)) > 0  # A call takes time for each word it is given.
        log10, lengths, _ = held.evaluate(words.filter(is_used), (np.cumsum(is_used, dtype=np.int64) - 1)[ngrams])
        if beam:  # It must still tell good paths from bad ones after a word that has no probability.
            log10 = np.maximum(log10, IMPOSSIBLE)
        # Tokens before the longest counted n-gram cannot affect the next one.
        return np.where(is_unscored[ngrams[:, -1]], 0, log10), lengths

    with model.at_one_commit() as held:
        taken, scores = search(lattice, prefetched(lattice, scorer, model.order), model.order, beam)
    arcs, arc_counts = list(chain.from_iterable(positions)), list(map(len, positions))
    is_taken = ~is_searched.repeat(arc_counts)
    is_taken[np.flatnonzero(~is_taken)[taken]] = True
    sums = np.add.reduceat(scores, edges_of(is_searched)[edges[:-1]])
    for (first, stop), score in zip(pairwise(edges_of(arc_counts)[edges].tolist()), sums.tolist()):
        yield [arc for arc in compress(arcs[first:stop], is_taken[first:stop]) if not isinstance(arc, HiddenArc)], score


def _as_lattice(positions: list[Position]) -> tuple[Strings, Lattice]:
    """The distinct words, and a lattice whose tokens are indexes into them."""
    arcs = list(chain.from_iterable(positions))
    words, tokens = distinct(strings([token for arc in arcs for token in arc.tokens]))
    return words, Lattice(
        arc_counts=np.array(list(map(len, positions)), np.int64),
        spans=np.array([arc.span for arc in arcs], np.int64),
        weights=np.array([arc.weight for arc in arcs], float),
        token_counts=np.array([len(arc.tokens) for arc in arcs], np.int64),
        tokens=tokens,
    )


def _with_starts(arc: Arc, starts: list[str]) -> Arc:
    """Where a line breaks inside a text, the next one gets its `<s>` markers."""
    if isinstance(arc, HiddenArc):
        return arc
    return arc._replace(tokens=[each for token in arc.tokens for each in ([END, *starts] if token == END else [token])])


def _one_token_each(arcs: Position) -> list[Position]:
    """Text that has no alternative gets a position for each token, so that the search can cut the lattice there."""
    if len(arcs) != 1 or len(tokens := arcs[0].tokens) < 2:
        return [arcs]
    return [[arcs[0]._replace(tokens=tokens[:1])], *([HiddenArc("", [token])] for token in tokens[1:])]
