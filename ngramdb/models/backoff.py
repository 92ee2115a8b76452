"""Estimate every probability and back-off weight of a model at once, for ARPA export and for freezing.

The n-grams form a trie of arrays. Each order is sorted by the position of the context in the order below, then by word.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ngramdb.arrays import Floats, Ints, Mask, as_mask, strings
from ngramdb.batching import batched
from ngramdb.budget import Budget
from ngramdb.counting.rows import NgramArray, concatenate
from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.errors import ModelError, UsageError
from ngramdb.models.interpolation import Interpolation
from ngramdb.models.live import LiveModel
from ngramdb.models.smoothing import Level, Smoother
from ngramdb.models.view import View
from ngramdb.store.json_keys import contexts_of
from ngramdb.store.read.counts import count_column
from ngramdb.store.read.followers import all_followers, summarize
from ngramdb.store.read.scan import ONE_START, Page, scan
from ngramdb.threads import parallel_map

_WORD_BITS = 32
_WORD_MASK = 2**_WORD_BITS - 1
_IN_USE, _RAW = 0, -1  # the columns of counts: the one that the smoothing uses, and the raw one, which may be the same


class Entries(NamedTuple):
    keys: Ints
    log10: Floats
    backoffs: Floats | None  # log10; none at the top order


class _Layer:
    """The n-grams of one order. Each array has an entry for each, in sorted order."""

    def __init__(self, size: int, top: bool) -> None:
        self.size = 0
        self.paths = np.zeros(size, np.int64)  # the context's position in the layer below, then the word's id
        self.probabilities = np.zeros(size, np.float32)
        self.kept = np.zeros(size, bool)  # false for those that are pruned
        self.backoffs = np.ones(0 if top else size, np.float32)
        self.suffixes = np.zeros(0 if top else size, np.uint32)  # the position below of all but its first word

    def find(self, contexts: Ints, words: Ints) -> Ints:
        """The positions of n-grams, given their contexts' positions in the layer below, and their words."""
        paths = contexts.astype(np.int64) << _WORD_BITS | words
        by_path = paths.argsort()  # searching in order makes better use of the CPU's cache
        positions = np.empty(len(paths), np.int64)
        positions[by_path] = self.paths[: self.size].searchsorted(paths[by_path])
        return positions


@dataclass
class BackoffModel:
    vocabulary: Vocabulary
    layers: list[_Layer]
    settings: dict[str, Any]
    has_unknown: bool  # whether <unk> was counted

    @property
    def order(self) -> int:
        return len(self.layers)

    def size(self, n: int) -> int:
        return int(self.layers[n - 1].kept.sum())

    def entries(self, n: int) -> Iterator[Entries]:
        layer = self.layers[n - 1]
        for start in range(0, layer.size, Budget.block_rows):
            rows = positions = start + np.flatnonzero(layer.kept[start : start + Budget.block_rows])
            keys = np.empty((len(rows), n), np.int32, order="F")
            for column in reversed(range(n)):
                paths = self.layers[column].paths[positions]
                keys[:, column], positions = paths & _WORD_MASK, paths >> _WORD_BITS
            if len(rows):
                backoffs = np.log10(layer.backoffs[rows], dtype=float) if n < self.order else None
                yield Entries(keys, np.log10(layer.probabilities[rows], dtype=float), backoffs)


def estimate(model: LiveModel, prune: Sequence[int] = (), only_words: Sequence[str] | None = None) -> BackoffModel:
    """`prune` has a threshold for each order, the last for all the rest: n-grams counted no more often are dropped.

    So are those with a word outside `only_words`. What is dropped gives its probability to the back-off.
    """
    thresholds = [*prune, *[prune[-1] if prune else 0] * (model.order - len(prune))]
    if len(thresholds) > model.order or any(lower > upper for lower, upper in pairwise([0, *thresholds])):
        raise UsageError(f"give at most {model.order} pruning thresholds, which do not fall, as in 0,0,1")
    with model.view() as view:
        if not view.smoother.interpolates:
            raise ModelError(f"{view.smoother.name} has no back-off form. Use kneser-ney or witten-bell")
        if not view.smoother.corpus.complete:
            raise ModelError(f"{model.store.path}: a back-off model needs complete counts, and these are cut off")
        estimator = _Estimator(view, thresholds, only_words)
        for n in range(2, model.order + 1):
            estimator.add_order(n)
        settings = view.settings(model.store.settings) | ({"prune": thresholds} if any(thresholds) else {})
        return BackoffModel(estimator.vocabulary, estimator.layers, settings, view.smoother.corpus.has_unknown)


class _Estimator:
    """Makes the layer of unigrams at once. Call `add_order` for each higher order in turn."""

    def __init__(self, view: View, thresholds: list[int], only_words: Sequence[str] | None) -> None:
        self._view, self._thresholds = view, thresholds
        words, counts = all_followers(view.connection, (), view.smoother.adjusts(1))
        self.vocabulary, (ids,) = Vocabulary.of([strings(words)])
        markers = [self.vocabulary.start, self.vocabulary.end, self.vocabulary.unknown]
        values = np.zeros((len(self.vocabulary), 2), np.int64)
        values[ids] = np.column_stack([counts, all_followers(view.connection, (), adjusted=False)[1]])

        layer = _Layer(len(self.vocabulary), top=False)
        layer.kept[:] = values[:, _RAW] > thresholds[0]
        if only_words is not None:
            layer.kept &= as_mask(pc.is_in(self.vocabulary.words, strings(only_words)))
        layer.kept[markers] = True
        weights = _pruned_weights(view.smoother, 1, values[:, _IN_USE], np.zeros(len(values), int), layer.kept)
        layer.size, layer.paths[:] = len(values), np.arange(len(values))
        layer.probabilities[:] = weights.over(1 / (layer.kept.sum() - 1))  # every kept word but <s> gets a share
        layer.probabilities[self.vocabulary.start] = 1  # it is never predicted; KenLM writes this too
        self.layers = [layer]
        self._unfinished: list[NgramArray] = []  # the rows of a context that may go on in the next page

    def add_order(self, n: int) -> None:
        """This thread reads the store, since it owns the connection, while another does the arithmetic."""
        view = self._view
        self.layers.append(_Layer(view.smoother.corpus.orders[n - 1].rows, top=n == view.order))
        columns = [count_column(True), count_column(False)] if view.smoother.adjusts(n) else [count_column(False)]
        pages = scan(view.connection, n, ONE_START, columns)
        # Finding the ids of words hashes the whole vocabulary anew, so that is done for many pages at once.
        groups = batched(pages, lambda page: page.size * page.order, 3 * len(self.vocabulary))
        for _ in parallel_map(self._add_pages, groups, threads=1):
            pass
        self._add_unfinished()

    def _add_pages(self, pages: list[Page]) -> None:
        tokens = pa.chunked_array([page.tokens() for page in pages])
        found = pc.index_in(tokens, self.vocabulary.words).to_numpy()
        for page, ids in zip(pages, np.split(found, np.cumsum([len(chunk) for chunk in tokens.chunks]))):
            numbers = [page.numbers(column) for column in range(len(page.number_text))]
            block = NgramArray(page.keys(ids), np.column_stack(numbers))
            if last_context := int(np.flatnonzero(contexts_of(block.keys)[1])[-1]):
                self._unfinished.append(block.pick(slice(last_context)))
                self._add_unfinished()
            self._unfinished.append(block.pick(slice(last_context, None)))

    def _add_unfinished(self) -> None:
        """Append the waiting rows to the newest layer. They must now hold all the followers of their contexts."""
        if not self._unfinished:
            return
        (keys, values), self._unfinished = concatenate(self._unfinished), []
        n, below, layer = keys.shape[1], self.layers[-2], self.layers[-1]
        contexts, starts_context = contexts_of(keys)
        groups, words = np.cumsum(starts_context) - 1, keys[:, -1]  # which context each row has, and its word

        parents = contexts[:, 0]  # each context's position in the layer below, found a word at a time
        for column in range(1, n - 1):
            parents = self.layers[column].find(parents, contexts[:, column])
        suffixes = below.find(below.suffixes[parents][groups], words) if n > 2 else words
        kept = (values[:, _RAW] > self._thresholds[n - 1]) & below.kept[parents][groups] & below.kept[suffixes]
        own, backoffs = _pruned_weights(self._view.smoother, n, values[:, _IN_USE], groups, kept)

        below.backoffs[parents] = backoffs
        span = slice(layer.size, layer.size + len(keys))
        layer.paths[span] = parents.astype(np.int64)[groups] << _WORD_BITS | words
        layer.probabilities[span] = Interpolation(own, backoffs[groups]).over(below.probabilities[suffixes])
        layer.kept[span], layer.size = kept, span.stop
        if n < self._view.order:
            layer.suffixes[span] = suffixes


def _pruned_weights(smoother: Smoother, n: int, counts: Ints, groups: Ints, kept: Mask) -> Interpolation:
    """Each n-gram's own share, and each context's back-off weight, which also gets the shares of what is dropped."""
    size = int(groups[-1]) + 1
    own, by_row = smoother.weights(Level(n, counts, summarize(counts, groups, size).take(groups, axis=0), True))
    backoffs = np.empty(size)
    backoffs[groups] = by_row
    return Interpolation(own, backoffs + np.bincount(groups, own * ~kept, size))
