"""A back-off model as arrays: a probability for each n-gram that it lists, and a back-off weight for each context.

A word's probability is that of the longest listed n-gram that ends in it, times the weights of the longer contexts.

The n-grams form a trie, with a *layer* of arrays for each order. An n-gram's *path* packs two numbers: the position of
its context in the layer below, and its word's id. Each layer is sorted by path, and so by text. With the words a, b and
c, whose ids are 0, 1 and 2:

    layer 2   position   path        layer 3   position   path
    a b       0          (0, 1)      a b c     0          (0, 2)
    b c       1          (1, 2)      b c a     1          (1, 0)
    c a       2          (2, 0)

The model is *closed*: without its first word or its last, a listed n-gram is listed too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ngramdb.counting.columns import Room, positions_in, spans
from ngramdb.support.arrays import MISSING, Floats, Ints, Strings, first_of_each

_WORD_BITS = 32
_WORD_MASK = 2**_WORD_BITS - 1


def paths_of(contexts: Ints, words: Ints) -> Ints:
    """A path is negative if either part is `MISSING`."""
    return contexts.astype(np.int64) << _WORD_BITS | words


class Layer(NamedTuple):
    """The n-grams of one order. Each array has the shape (n-grams,), and the logarithms are 32-bit floats.

    The estimator gives columns in place of the arrays, and those may be on disk. They are enough for
    `BackoffModel.entries`. For anything else, call `BackoffModel.in_memory` first.
    """

    paths: Any
    log10: Any
    backoffs: Any  # log10; it is empty at the top order

    @property
    def contexts(self) -> Ints:
        return self.paths >> _WORD_BITS

    @property
    def words(self) -> Ints:
        return self.paths & _WORD_MASK

    def find(self, contexts: Ints, words: Ints) -> Ints:
        """The position of each n-gram, or `MISSING`, given its context's position in the layer below and its word."""
        paths = paths_of(contexts, words)
        if not len(self.paths):
            return np.full(len(paths), MISSING, np.int64)
        by_path = paths.argsort()  # searching in order makes better use of the CPU's cache
        positions = np.empty(len(paths), np.int64)
        positions[by_path] = positions_in(self.paths, paths[by_path])
        return positions


class Entries(NamedTuple):
    """A block of n-grams of one order."""

    keys: Ints  # word ids, with the shape (n-grams, n)
    log10: Floats
    backoffs: Floats | None  # log10; none at the top order


@dataclass
class BackoffModel:
    BYTES_PER_NGRAM: ClassVar[int] = 16

    words: Strings  # by id, sorted, with the three markers among them. A word's id is also its position in layer 1
    layers: list[Layer]
    settings: dict[str, Any]
    has_unknown: bool  # whether <unk> was counted
    room: Room | None = None  # that its columns share, if it has any

    @property
    def order(self) -> int:
        return len(self.layers)

    @property
    def sizes(self) -> list[int]:
        """How many n-grams each order has."""
        return [len(layer.paths) for layer in self.layers]

    def in_memory(self) -> "BackoffModel":
        return replace(self, layers=[Layer(*(column[:] for column in layer)) for layer in self.layers])

    def find(self, keys: Ints) -> Ints:
        """The position of each n-gram in its layer, or `MISSING`. `keys` has the shape (n-grams, n)."""
        positions = keys[:, 0]
        for column in range(1, keys.shape[1]):
            positions = self.layers[column].find(positions, keys[:, column])
        return positions

    def contexts_and_suffixes(self, keys: Ints) -> tuple[Ints, Ints]:
        """For sorted n-grams: the position in the layer below of each without its last word, and without its first."""
        if (n := keys.shape[1]) == 2:
            return keys[:, 0], keys[:, 1]
        starts_context = first_of_each(keys[:, :-1])
        distinct, groups = keys[starts_context, :-1], np.cumsum(starts_context, dtype=np.int64) - 1
        return self.find(distinct)[groups], self.layers[n - 2].find(self.find(distinct[:, 1:])[groups], keys[:, -1])

    def log10_of(self, keys: Ints) -> Floats:
        """The probability of each n-gram's last word after the others, whether the model lists it or not."""
        if (n := keys.shape[1]) == 1:
            return self.layers[0].log10[keys[:, 0]].astype(float)
        contexts, log10 = self.find(keys[:, :-1]), np.empty(len(keys))
        positions = self.layers[n - 1].find(contexts, keys[:, -1])
        listed = positions != MISSING
        log10[listed], log10[~listed] = self.layers[n - 1].log10[positions[listed]], self.log10_of(keys[~listed, 1:])
        backs_off = ~listed & (contexts != MISSING)
        log10[backs_off] += self.layers[n - 2].backoffs[contexts[backs_off]]
        return log10

    def keys(self, n: int, positions: Ints | slice) -> Ints:
        """The reverse of `find`."""
        paths = self.layers[n - 1].paths[positions]
        keys = np.empty((len(paths), n), np.int32, order="F")
        for column in range(n - 1, 0, -1):
            keys[:, column], paths = paths & _WORD_MASK, paths >> _WORD_BITS
            if column > 1:  # a unigram's position is its path
                paths = self.layers[column - 1].paths[paths]
        keys[:, 0] = paths
        return keys

    def entries_in(self, n: int, span: slice) -> Entries:
        _, log10, backoffs = self.layers[n - 1]
        return Entries(self.keys(n, span), log10[span], backoffs[span] if n < self.order else None)

    def entries(self, n: int) -> Iterator[Entries]:
        """All the n-grams of an order, sorted."""
        return (self.entries_in(n, span) for span in spans(self.sizes[n - 1]))
