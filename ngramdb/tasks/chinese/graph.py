"""Find the best path through each of many word graphs, by beam search.

In `shared.lattice`, alternatives stand in a row of positions. Here they overlap: `xian` may be one word, or the end of
one and the start of the next. So a graph has *nodes*, which are places in a text, and each *edge* is a token that leads
from one node to a later one. A *path* leads from a graph's first node to some node.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ngramdb.models.model import Model
from ngramdb.settings import END, START
from ngramdb.support.arrays import Floats, Ints, Strings, distinct, first_of_each, strings
from ngramdb.tasks.chinese.lexicon import Candidates
from ngramdb.tasks.shared.ragged import edges_of, group_maxima, spread, top_of_each
from ngramdb.tokens.tokenizers import Tokenizer

BATCH_CHARACTERS = 2**14  # how much text to search at a time; each character has dozens of edges

_BEAM = 16  # how many paths are kept at a node
_MARGIN = 5.0  # how far, in log10, they may be behind its best
_LEAST = -99.0  # stands for the log10 of a probability of 0
# A text may be only a clause, and few words start or end a whole paragraph. So these may stand before it and after it.
_OPENINGS = [START, "，"]
_CLAUSE_ENDS = Candidates([END, "，", "。", ","], [0.0] * 4)


class Span(NamedTuple):
    """The edges between two places of a stretch of text."""

    start: int
    end: int
    candidates: Candidates
    weight: float = 0  # added to that of each


class Taken(NamedTuple):
    """An edge of the best path."""

    span: Span
    word: str
    weight: float


Part = str | Sequence[Span]
"""Text that stays as it is, or a stretch with choices. Its spans must lead from place 0 to its last place."""


class _Edges(NamedTuple):
    """Each array has a value for each edge. Nodes are numbered across all the graphs."""

    starts: Ints
    ends: Ints
    tokens: Ints
    weights: Floats


class _Paths(NamedTuple):
    """Each array has a row for each path."""

    scores: Floats
    contexts: Ints  # shape (paths, order - 1): its last tokens
    edges: Ints  # its last edge
    earlier: Ints  # the path that it extends


def best_paths(model: Model, texts: Sequence[Sequence[Part]]) -> list[list[list[Taken]]]:
    """For each part of each text, the edges that its best path takes. A part that stays as it is has none."""
    placed: list[tuple[Span, int, list[Taken] | None]] = []  # each span, the node of its place 0, and where it goes
    results: list[list[list[Taken]]] = [[[] for _ in parts] for parts in texts]
    firsts, node = [], 0
    for parts, result in zip(texts, results):
        firsts.append(node)
        for part, taken in [*zip(parts, result), (_ending(parts), None)]:
            spans = _fixed(part, model.tokenizer) if isinstance(part, str) else part
            placed += [(span, node, None if isinstance(part, str) else taken) for span in spans]
            node += max((span.end for span in spans), default=0)
        node += 1

    sizes = [len(span.candidates.words) for span, _, _ in placed]
    spans_of_edges = np.repeat(np.arange(len(placed)), sizes)
    candidates = list(chain.from_iterable(span.candidates.words for span, _, _ in placed))
    words, tokens = distinct(strings([*_OPENINGS, *candidates]))  # so they are the first tokens
    nodes = np.array([(offset + span.start, offset + span.end) for span, offset, _ in placed])[spans_of_edges]
    weights = np.fromiter(chain.from_iterable(span.candidates.weights for span, _, _ in placed), float)
    weights += np.array([span.weight for span, _, _ in placed])[spans_of_edges]
    edges = _Edges(nodes[:, 0], nodes[:, 1], tokens[len(_OPENINGS) :], weights)
    for edge in _search(model, words, edges, np.array([*firsts, node])):
        span, _, goes_to = placed[spans_of_edges[edge]]
        if goes_to is not None:
            goes_to.append(Taken(span, candidates[edge], float(weights[edge])))
    return results


def _fixed(text: str, tokenizer: Tokenizer) -> list[Span]:
    return [Span(place, place + 1, Candidates([token], [0.0])) for place, token in enumerate(tokenizer.tokens(text))]


def _ending(parts: Sequence[Part]) -> list[Span]:
    last = next((part for part in reversed(parts) if not isinstance(part, str) or part.strip()), "")
    return [Span(0, 1, Candidates([END], [0.0]) if isinstance(last, str) else _CLAUSE_ENDS)]


def _search(model: Model, words: Strings, edges: _Edges, first_nodes: Ints) -> Iterable[int]:
    """The edges of all the best paths, in order. `first_nodes` has each graph's first, and then the number of nodes.

    All the graphs advance together, a node at a time, so that the model is asked about many n-grams at once.
    """
    graphs, node_count = len(first_nodes) - 1, first_nodes[-1]
    room = node_count * _BEAM  # The paths to node n are in the rows from n * _BEAM on, the best first.
    paths = _Paths(np.zeros(room), np.zeros((room, model.order - 1), int), np.full(room, -1), np.full(room, -1))
    path_counts = np.zeros(node_count, int)
    path_counts[first_nodes[:graphs]] = len(_OPENINGS)
    for token in range(len(_OPENINGS)):
        paths.contexts[first_nodes[:graphs] * _BEAM + token] = token

    reached, reached_of_edges = np.unique(edges.ends, return_inverse=True)
    graph_of_reached = np.searchsorted(first_nodes, reached, "right") - 1
    steps = (np.arange(len(reached)) - np.searchsorted(reached, first_nodes)[graph_of_reached])[reached_of_edges]
    for step in np.split(np.argsort(steps, kind="stable"), edges_of(np.bincount(steps))[1:-1]):
        # 1. Extend each path by each edge that leaves its node.
        starts = edges.starts[step]
        which, earlier = spread(starts * _BEAM, starts * _BEAM + path_counts[starts])
        edge = step[which]
        if not len(edge):
            continue
        ngrams = np.column_stack([paths.contexts[earlier], edges.tokens[edge]])
        used, keys = np.unique(ngrams, return_inverse=True)
        log10, matched, _ = model.evaluate(words.take(used), keys.reshape(ngrams.shape))
        scores = paths.scores[earlier] + edges.weights[edge] + np.maximum(log10, _LEAST)
        # 2. Keep the best few at each node. Tokens before the longest counted n-gram cannot affect what follows.
        is_relevant = np.arange(model.order - 1, 0, -1) <= matched[:, None]
        kept = _best_at_each_node(edges.ends[edge], np.where(is_relevant, ngrams[:, 1:], -1), scores)
        nodes = edges.ends[edge[kept]]
        rows = nodes * _BEAM + np.arange(len(kept)) - np.searchsorted(nodes, nodes)
        for column, values in zip(paths, (scores, ngrams[:, 1:], edge, earlier)):
            column[rows] = values[kept]
        np.add.at(path_counts, nodes, 1)

    backwards = []
    for row in ((first_nodes[1:] - 1) * _BEAM).tolist()[::-1]:
        while paths.edges[row] >= 0:
            backwards.append(int(paths.edges[row]))
            row = paths.earlier[row]
    return reversed(backwards)


def _best_at_each_node(nodes: Ints, contexts: Ints, scores: Floats) -> Ints:
    """Which paths to keep, sorted by node and then by falling score."""
    groups = np.unique(nodes, return_inverse=True)[1]
    near = np.flatnonzero(scores >= group_maxima(groups, scores)[groups] - _MARGIN)
    # Paths that end in the same tokens have the same future, so only the best of them can win.
    ranked = near[np.lexsort((-scores[near], *contexts[near].T, nodes[near]))]
    is_new = first_of_each(nodes[ranked]) | first_of_each(contexts[ranked])
    unlike = np.sort(ranked[is_new])  # in a tie, the candidate that was listed first wins
    return unlike[top_of_each(nodes[unlike], scores[unlike], _BEAM)]
