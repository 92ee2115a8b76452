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
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ngramdb.counting.spill import Run
from ngramdb.support.arrays import Floats, Ints, Strings, first_of_each
from ngramdb.support.budget import Budget

MISSING = -1  # in place of a position or an id
_WORD_BITS = 32
_WORD_MASK = 2**_WORD_BITS - 1


def paths_of(contexts: Ints, words: Ints) -> Ints:
    """A path is negative if either part is `MISSING`."""
    return contexts.astype(np.int64) << _WORD_BITS | words


def spans(size: int) -> list[slice]:
    """Cut so many n-grams into blocks."""
    return [slice(start, start + Budget.block_rows) for start in range(0, size, Budget.block_rows)]


class Layer(NamedTuple):
    """The n-grams of one order. Each array has the shape (n-grams,), and the logarithms are 32-bit floats."""

    paths: Ints
    log10: Floats
    backoffs: Floats  # log10; it is empty at the top order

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
        positions[by_path] = self.paths.searchsorted(paths[by_path])
        return np.where(self.paths.take(positions, mode="clip") == paths, positions, MISSING)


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
    spilled: Run | None = None  # a top order that did not fit in memory, above the layers. Only `entries` reads it

    @property
    def order(self) -> int:
        return len(self.layers) + (self.spilled is not None)

    @property
    def sizes(self) -> list[int]:
        """How many n-grams each order has."""
        return [len(layer.paths) for layer in self.layers] + ([self.spilled.size] if self.spilled else [])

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
            keys[:, column] = paths & _WORD_MASK
            paths = self.layers[column - 1].paths[paths >> _WORD_BITS]
        keys[:, 0] = paths
        return keys

    def entries(self, n: int) -> Iterator[Entries]:
        """All the n-grams of an order, sorted."""
        if self.spilled and n == self.order:
            yield from (Entries(*block, None) for block in self.spilled.blocks(Budget.block_rows))
            return
        paths, log10, backoffs = self.layers[n - 1]
        for span in spans(len(paths)):
            yield Entries(self.keys(n, span), log10[span], backoffs[span] if n < self.order else None)
