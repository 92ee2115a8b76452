"""Keep sorted counts as the layers of a trie, which is like the one in backoff.py but has counts for its values.

Most n-grams are *singletons*, which were counted once. Where the model drops those, they are not kept even here, since
it is enough to know how many follow each context.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ngramdb.counting.columns import Column, Room, SortedRuns, narrowed, spans
from ngramdb.counting.rows import NgramArray, concatenate
from ngramdb.counting.segments import SortedCounts
from ngramdb.store.read.followers import counts_of_counts
from ngramdb.store.read.orders import OrderStatistics
from ngramdb.support.arrays import MISSING, Ints, first_of_each
from ngramdb.support.threads import parallel_map


@dataclass
class CountedLayer:
    """The n-grams of one order, sorted. Each column has a value for each of them."""

    bits: int  # for a word's id
    paths: Column  # the position of its context in the layer below, and in the low bits its word's id
    counts: Column
    adjusted: Column  # Kneser-Ney's counts. At the top order they are the raw ones
    singletons: Column  # how many were left out after its context
    all_singletons: int = 0
    blocks: list[slice] = field(default_factory=list)  # no context's followers are in two of these
    has_gaps: bool = False  # whether the layer below lacks the context or the suffix of any n-gram
    suffixes: Column | None = None  # the position in the layer below of each n-gram without its first word
    by_suffix: SortedRuns | None = None  # its keys are those positions too, but each within its part of that layer

    def contexts_and_words(self, span: slice) -> tuple[Ints, Ints]:
        paths = self.paths[span]
        return paths >> self.bits, paths & (2**self.bits - 1)

    def statistics(self) -> OrderStatistics:
        """Just the counts of counts."""
        tallies = np.zeros((2, 4), np.int64)
        tallies[:, 0] = self.all_singletons
        for span in spans(len(self.paths)):
            tallies += [counts_of_counts(column[span]) for column in (self.counts, self.adjusted)]
        return OrderStatistics(0, 0, *tallies.ravel().tolist())


def read_words(counts: SortedCounts, room: Room) -> CountedLayer:
    """A word's position is its id, so a word that was never counted has a row too. The empty context is at 0."""
    size = len(counts.vocabulary)
    by_id, zeros = np.zeros(size, np.int64), Column(room, np.int64, [np.zeros(size, np.uint8)])
    for keys, values in counts.rows(1):
        by_id[keys[:, 0]] = values
    paths, column = (Column(room, np.int64, [each]) for each in (np.arange(size, dtype=np.int64), narrowed(by_id)))
    return CountedLayer(counts.vocabulary.bits, paths, column, column, zeros, suffixes=zeros)


class _Block(NamedTuple):
    paths: Ints
    counts: Ints
    singletons: Ints
    all_singletons: int
    has_gaps: bool


def read_layer(counts: SortedCounts, below: Sequence[CountedLayer], drops_singletons: bool, room: Room) -> CountedLayer:
    n, bits, start = len(below) + 1, counts.vocabulary.bits, counts.vocabulary.start

    def link(rows: NgramArray) -> _Block:
        if n > 2 and (is_copy := rows.keys[:, 1] == start).any():  # a model sees only one <s>
            rows = rows.pick(np.flatnonzero(~is_copy))
        (keys, values), starts = rows, np.flatnonzero(first_of_each(rows.keys[:, :-1]))
        # These have a value for each context.
        followers, singletons = np.diff(starts, append=len(keys)), np.zeros(len(starts), np.int64)
        words, all_singletons = keys[:, -1], 0
        if drops_singletons and len(keys):
            stays = values > 1
            staying = np.add.reduceat(stays, starts, dtype=np.int64)
            some, repeated = np.flatnonzero(staying), np.flatnonzero(stays)
            starts, followers, singletons = starts[some], staying[some], (followers - staying)[some]
            words, values, all_singletons = words[repeated], values[repeated], len(keys) - len(repeated)
        contexts = _find(below, keys.take(starts, axis=0)[:, :-1])
        columns = [(contexts << bits).repeat(followers) | words, values, narrowed(singletons).repeat(followers)]
        if has_gaps := bool((contexts == MISSING).any()):
            columns = [column[columns[0] >= 0] for column in columns]
        return _Block(columns[0], narrowed(columns[1]), columns[2], all_singletons, has_gaps)

    paths, raw, singletons = (Column(room, np.int64) for _ in range(3))
    layer = CountedLayer(bits, paths, raw, raw, singletons)
    for block in parallel_map(link, _whole_contexts(counts.rows(n))):
        if len(block.paths):
            layer.blocks.append(slice(len(paths), len(paths) + len(block.paths)))
        paths.append(block.paths)
        raw.append(block.counts)
        singletons.append(block.singletons)
        layer.all_singletons += block.all_singletons
        layer.has_gaps |= block.has_gaps
    return layer


def _find(layers: Sequence[CountedLayer], keys: Ints) -> Ints:
    """The position of each of some sorted n-grams in its layer, or `MISSING`."""
    positions = keys[:, 0].astype(np.int64)
    for layer, words in zip(layers[1:], keys.T[1:]):
        positions = layer.paths.find(positions << layer.bits | words)
    return positions


def _whole_contexts(blocks: Iterable[NgramArray]) -> Iterator[NgramArray]:
    """The same rows, in blocks that each have all the followers of their contexts."""
    waiting: list[NgramArray] = []
    for block in blocks:
        if last := block.start_of_last_context():
            yield concatenate([*waiting, block.pick(slice(last))])
            waiting = []
        waiting.append(block.pick(slice(last, None)))
    if waiting:
        yield concatenate(waiting)
