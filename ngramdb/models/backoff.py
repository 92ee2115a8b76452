"""Estimate every probability and back-off weight of a model at once, for ARPA export and for freezing.

The n-grams form a trie of arrays. Each order is sorted by the position of the context in the order below, then by word.
"""

from collections.abc import Iterable, Iterator, Sequence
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
from ngramdb.models.live import LiveModel
from ngramdb.models.smoothing import Level, Smoother
from ngramdb.models.view import View
from ngramdb.store.bulk import contexts_of
from ngramdb.store.followers import all_followers, count_column
from ngramdb.store.scan import ONE_START, Page, scan
from ngramdb.store.statistics import summarize
from ngramdb.threads import ahead

_WORD_MASK = 2**32 - 1


class Entries(NamedTuple):
    keys: Ints
    log10: Floats
    backoffs: Floats | None  # log10; none at the top order


class _Layer:
    def __init__(self, size: int, top: bool) -> None:
        self.size = 0
        self.paths = np.zeros(size, np.int64)  # the context's position << 32 | the word
        self.probabilities = np.zeros(size, np.float32)
        self.kept = np.zeros(size, bool)
        self.backoffs = np.ones(0 if top else size, np.float32)
        self.suffixes = np.zeros(0 if top else size, np.uint32)  # where each is below, without its first word

    def find(self, contexts: Ints, words: Ints) -> Ints:
        paths = contexts.astype(np.int64) << 32 | words
        by_path = paths.argsort()  # searching in order spares the cache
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
                keys[:, column], positions = paths & _WORD_MASK, paths >> 32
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
    def __init__(self, view: View, thresholds: list[int], only_words: Sequence[str] | None) -> None:
        self._view, self._thresholds = view, thresholds
        words, counts = all_followers(view.connection, (), view.smoother.adjusts(1))
        self.vocabulary, (ids,) = Vocabulary.of([strings(words)])
        markers = [self.vocabulary.start, self.vocabulary.end, self.vocabulary.unknown]
        values = np.zeros((len(self.vocabulary), 2), np.int64)
        values[ids] = np.column_stack([counts, all_followers(view.connection, (), adjusted=False)[1]])

        layer = _Layer(len(self.vocabulary), top=False)
        layer.kept[:] = values[:, 1] > thresholds[0]
        if only_words is not None:
            layer.kept &= as_mask(pc.is_in(self.vocabulary.words, strings(only_words)))
        layer.kept[markers] = True
        own, gamma = _weights(view.smoother, 1, values[:, 0], np.zeros(len(values), int), layer.kept)
        layer.size, layer.paths[:] = len(values), np.arange(len(values))
        layer.probabilities[:] = own + gamma / (layer.kept.sum() - 1)  # every kept word but <s>
        layer.probabilities[self.vocabulary.start] = 1  # it is never predicted; KenLM writes this too
        self.layers = [layer]

    def add_order(self, n: int) -> None:
        view, below = self._view, self.layers[-1]
        layer = _Layer(view.smoother.corpus.orders[n - 1].rows, top=n == view.order)
        columns = (count_column(True), "count") if view.smoother.adjusts(n) else ("count",)
        pages = ahead(scan(view.connection, n, columns, ONE_START), depth=8)
        for keys, values in _whole_contexts(self._rows(pages)):
            contexts, first = contexts_of(keys)
            parents = contexts[:, 0]
            for column in range(1, n - 1):
                parents = self.layers[column].find(parents, contexts[:, column])
            groups, words = np.cumsum(first) - 1, keys[:, -1]
            suffixes = below.find(below.suffixes[parents][groups], words) if n > 2 else words
            kept = (values[:, -1] > self._thresholds[n - 1]) & below.kept[parents][groups] & below.kept[suffixes]
            own, gamma = _weights(view.smoother, n, values[:, 0], groups, kept)
            below.backoffs[parents] = gamma
            span = slice(layer.size, layer.size + len(keys))
            layer.paths[span] = parents.astype(np.int64)[groups] << 32 | words
            layer.probabilities[span] = own + gamma[groups] * below.probabilities[suffixes]
            layer.kept[span], layer.size = kept, span.stop
            if n < view.order:
                layer.suffixes[span] = suffixes
        self.layers.append(layer)

    def _rows(self, pages: Iterable[Page]) -> Iterator[NgramArray]:
        # Each look-up hashes the vocabulary anew, so it is given more words than that.
        for group in batched(pages, lambda page: page.size * page.order, 3 * len(self.vocabulary)):
            tokens = pa.chunked_array([page.tokens() for page in group])
            found = pc.index_in(tokens, self.vocabulary.words).to_numpy()
            for page, ids in zip(group, np.split(found, np.cumsum([len(chunk) for chunk in tokens.chunks]))):
                numbers = [page.numbers(column) for column in range(len(page.number_text))]
                yield NgramArray(page.keys(ids), np.column_stack(numbers))


def _weights(smoother: Smoother, n: int, counts: Ints, groups: Ints, kept: Mask) -> tuple[Floats, Floats]:
    """Each n-gram's own share, and each context's back-off weight."""
    size = int(groups[-1]) + 1
    own, gammas = smoother.weights(Level(n, counts, summarize(counts, groups, size).take(groups, axis=0), True))
    gamma = np.empty(size)
    gamma[groups] = gammas
    return own, gamma + np.bincount(groups, own * ~kept, size)


def _whole_contexts(blocks: Iterable[NgramArray]) -> Iterator[NgramArray]:
    """Hold back each block's last context, which may run on into the next."""
    held: list[NgramArray] = []
    for block in blocks:
        last = int(np.flatnonzero(contexts_of(block.keys)[1])[-1])
        if last:
            yield concatenate([*held, block.pick(slice(last))])
            held = []
        held.append(block.pick(slice(last, None)))
    if held:
        yield concatenate(held)
