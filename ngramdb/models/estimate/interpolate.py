"""Turn the layers of counts into those of a back-off model, from the unigrams up.

An order needs only the one below it, which gives each n-gram the probability of its suffix. An n-gram is dropped if its
count is too low, or if its context or its suffix was. So the model is closed.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ngramdb.counting.columns import Column, Room, spans
from ngramdb.counting.vocabulary import BLANK, Vocabulary, unite_sorted
from ngramdb.models.backoff import BackoffModel, Layer, paths_of
from ngramdb.models.estimate.counted import CountedLayer
from ngramdb.models.estimate.suffixes import suffix_probabilities
from ngramdb.models.smoothing import Level, Numbers, Smoother
from ngramdb.store.read.followers import summarize
from ngramdb.support.arrays import (
    MISSING,
    Floats,
    Ints,
    Mask,
    Strings,
    first_of_each,
    group_sums,
    return_memory,
    strings,
)
from ngramdb.support.threads import parallel_map


class _Below(NamedTuple):
    """What an order needs of the one below. Each column has a value for each n-gram of that `CountedLayer`."""

    counts: Column
    probabilities: Column  # NaN if it is dropped
    positions: Column  # in the model's layer, or `MISSING`


class _Block(NamedTuple):
    probabilities: Floats  # this and the next have a value for each n-gram that was counted
    kept: Mask
    paths: Ints  # this and the next, for each that is kept
    log10: Floats
    contexts: Ints  # this and the next, for each context that keeps a follower. It is a position in the model
    backoffs: Floats  # log10


def interpolate(
    vocabulary: Vocabulary,
    counted: list[CountedLayer],
    smoother: Smoother,
    thresholds: Sequence[int],
    only_words: Sequence[str] | None,
    room: Room,
) -> BackoffModel:
    """This empties `counted`, so that each layer's room is freed as soon as it is done with."""
    words, log10, below = _unigrams(vocabulary, counted.pop(0), smoother, thresholds[0], only_words, room)
    word_ids, layers = below.positions[:], []
    paths = Column(room, np.int64, [np.arange(len(words), dtype=np.int64)])
    for n, threshold in enumerate(thresholds[1:], 2):
        layer, paths_below, log10_below = counted.pop(0), paths, log10
        paths, contexts, positions = (Column(room, np.int64) for _ in range(3))
        log10, backoffs, probabilities = (Column(room, np.float32) for _ in range(3))
        for block in _blocks(n, layer, below, word_ids, smoother, threshold, room):
            if counted:
                probabilities.append(block.probabilities)
                positions.append(_positions(block.kept, len(paths)))
            paths.append(block.paths)
            log10.append(block.log10)
            contexts.append(block.contexts)
            backoffs.append(block.backoffs)
        layers.append(Layer(paths_below, log10_below, _spread(contexts, backoffs, len(paths_below), room)))
        below = _Below(layer.counts, probabilities, positions)
        del layer
        return_memory()
    layers.append(Layer(paths, log10, np.zeros(0, np.float32)))
    return BackoffModel(words, layers, {}, smoother.corpus.has_unknown, room)


def _unigrams(
    vocabulary: Vocabulary,
    layer: CountedLayer,
    smoother: Smoother,
    threshold: int,
    only_words: Sequence[str] | None,
    room: Room,
) -> tuple[Strings, Column, _Below]:
    """The model's words, their log10 probabilities, and what the bigrams need."""
    words, ids = vocabulary.words, np.arange(len(vocabulary), dtype=np.int64)
    is_listed = np.zeros(len(words), bool)
    if only_words is not None:  # a listed word that the corpus lacks gets a probability too
        words, (ids, listed) = unite_sorted([words, strings(only_words)])
        is_listed = np.isin(np.arange(len(words), dtype=np.int64), listed)
    raw, in_use = np.zeros((2, len(words)), np.int64)
    raw[ids], in_use[ids] = layer.counts[:], (layer.adjusted if smoother.adjusted[0] else layer.counts)[:]
    kept = ((raw > threshold) & (is_listed | (only_words is None))) | (is_listed & (raw == 0))
    kept[ids[[vocabulary.start, vocabulary.end, vocabulary.unknown]]], kept[BLANK] = True, False

    own, (backoff,) = _weights(smoother, 1, in_use, np.zeros(len(words), np.int64), 0, 0, kept)
    probabilities = np.where(kept, own + backoff / (kept.sum() - 1), np.nan).astype(np.float32)  # <s> gets no share
    probabilities[ids[vocabulary.start]] = 1  # it is never predicted; KenLM writes this too
    raw[ids[vocabulary.start]] = raw[ids[vocabulary.end]]  # as a context, it occurred once in each sentence
    below = _Below(*(Column(room, each.dtype, [each[ids]]) for each in (raw, probabilities, _positions(kept, 0))))
    return words.filter(kept), Column(room, np.float32, [np.log10(probabilities[kept])]), below


def _blocks(
    n: int, layer: CountedLayer, below: _Below, word_ids: Ints, smoother: Smoother, threshold: int, room: Room
) -> Iterator[_Block]:
    """`word_ids` has the model's id for each id of the counts."""
    of_suffixes = suffix_probabilities(layer, below.probabilities, room)

    def smooth(span: slice) -> _Block:
        (contexts, words), raw, shorter = layer.contexts_and_words(span), layer.counts[span], of_suffixes[span]
        is_first = first_of_each(contexts)
        starts, groups = np.flatnonzero(is_first), np.cumsum(is_first, dtype=np.int64) - 1  # contexts, numbered from 0
        contexts, singletons = contexts[starts], layer.singletons[span][starts]
        context_counts = 0 if smoother.corpus.complete else below.counts[contexts][groups]
        contexts = below.positions[contexts]
        kept = (raw > threshold) & ~np.isnan(shorter) & (contexts != MISSING)[groups]

        in_use = layer.adjusted[span] if smoother.adjusted[n - 1] else raw
        own, backoffs = _weights(smoother, n, in_use, groups, singletons, context_counts, kept)
        probabilities = (own + backoffs[groups] * shorter).astype(np.float32)
        rows = used = slice(None) if kept.all() else np.flatnonzero(kept)
        if not isinstance(rows, slice):
            probabilities[~kept], used = np.nan, np.unique(groups[rows])
        paths = paths_of(contexts[groups[rows]], word_ids[words[rows]])
        log10_backoffs = np.log10(backoffs[used]).astype(np.float32)
        return _Block(probabilities, kept, paths, np.log10(probabilities[rows]), contexts[used], log10_backoffs)

    return parallel_map(smooth, layer.blocks)


def _weights(
    smoother: Smoother, n: int, counts: Ints, groups: Ints, singletons: Numbers, context_counts: Numbers, kept: Mask
) -> tuple[Floats, Floats]:
    """Each row's own share, and each context's back-off weight, which is all that the rows that are kept leave."""
    size = int(groups[-1]) + 1
    summaries = summarize(counts, groups, size).T
    summaries[:2] += singletons  # to the total, and to the number of counts that are 1
    own, _ = smoother.weights(Level(n, counts, summaries.take(groups, axis=1), context_counts, True))
    return own, 1 - group_sums(groups, own * kept, size)


def _positions(kept: Mask, first: int) -> Ints:
    return np.where(kept, np.cumsum(kept, dtype=np.int64) + (first - 1), MISSING)


def _spread(positions: Column, values: Column, size: int, room: Room) -> Column:
    """A column that has the values at those positions, which ascend, and 0 elsewhere."""
    spread, done = Column(room, np.float32), 0
    for span in spans(size):
        piece = np.zeros(span.stop - span.start, np.float32)
        places = positions[done : done + len(piece)]
        places = places[: places.searchsorted(span.stop)]
        piece[places - span.start] = values[done : done + len(places)]
        spread.append(piece)
        done += len(places)
    return spread
