"""Work out every probability and back-off weight of a store's model, an order at a time.

An order is read once, in key order, and needs only the layers below it. So the top order, which is the largest, can go
to disk if memory is short.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection

from ngramdb.counting.rows import NgramArray, concatenate
from ngramdb.counting.spill import SpillFile
from ngramdb.counting.vocabulary import unite_sorted
from ngramdb.errors import ModelError, UsageError
from ngramdb.models.backoff import MISSING, BackoffModel, Layer, paths_of
from ngramdb.models.live.snapshot import Snapshot
from ngramdb.models.smoothing import Interpolation, Level, Numbers, Smoother
from ngramdb.settings import END, START
from ngramdb.store.read.counts import count_column
from ngramdb.store.read.followers import summarize
from ngramdb.store.read.scan import ONE_START, Page, scan
from ngramdb.support.arrays import Floats, Ints, Mask, as_mask, first_of_each, frugal_memory, return_memory, strings
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.support.threads import parallel_map
from ngramdb.tokens.markers import MARKERS

_IN_USE, _RAW = 0, -1  # the columns of counts: the one that the smoothing uses, and the raw one, which may be the same

_BYTES_PER_WORD = 200  # its text, the hash table that finds its id, and its share of the pages that wait for that
_BYTES_AT_TOP_ORDER = 12
_BYTES_PER_COUNT = 8
_LEAST_GROUP_TOKENS = 2**20


def estimate(
    snapshot: Snapshot,
    name: str,
    budget: Budget,
    only_words: Sequence[str] | None,
    prune: Sequence[int],
    may_spill: bool,
) -> BackoffModel:
    """`prune` has a threshold for each order, the last for all the rest: n-grams counted no more often are dropped.

    So are those with a word outside `only_words`. What is dropped gives its probability to the back-off.
    """
    smoother, order = snapshot.smoother, snapshot.order
    thresholds = [*prune, *[prune[-1] if prune else 0] * (order - len(prune))]
    if len(thresholds) > order or any(lower > upper for lower, upper in pairwise([0, *thresholds])):
        raise UsageError(f"give at most {order} pruning thresholds, which do not fall, as in 0,0,1")
    if not smoother.interpolates:
        raise ModelError(f"{smoother.name} has no back-off form. Use kneser-ney or witten-bell")
    words, *longer = (each.rows for each in smoother.corpus.orders)
    bytes_per_ngram = BackoffModel.BYTES_PER_NGRAM + (0 if smoother.corpus.complete else _BYTES_PER_COUNT)
    below_top = _BYTES_PER_WORD * words + bytes_per_ngram * sum(longer[:-1])
    budget.require_for_model(below_top, name)
    spills = may_spill and below_top + _BYTES_AT_TOP_ORDER * sum(longer[-1:]) > budget.model

    with frugal_memory():
        estimator = _Estimator(cast(Connection, snapshot.connection), smoother, name, thresholds, only_words)
        for n in range(2, order + 1):
            if spills and n == order:
                estimator.spill_order(n, SpillFile(budget.temp_dir))
            else:
                estimator.add_order(n)
        estimated = estimator.finish()
        del estimator
        return_memory()
    estimated.settings = {"vocabulary": len(estimated.words) - 1} | ({"prune": thresholds} if any(thresholds) else {})
    return estimated


class _Block(NamedTuple):
    """Some n-grams of one order that the model keeps, sorted."""

    keys: Ints  # shape (n-grams, n)
    contexts: Ints  # the position of each one's context in the layer below
    probabilities: Floats
    counts: Ints  # raw


class _Estimator:
    """Makes the layer of unigrams at once. Add each higher order in turn, and then `finish`.

    Until then the layers hold probabilities where their logarithms will be, since each order builds on those.
    """

    def __init__(
        self,
        connection: Connection,
        smoother: Smoother,
        name: str,
        thresholds: list[int],
        only_words: Sequence[str] | None,
    ) -> None:
        self._connection, self._smoother, self._name, self._thresholds = connection, smoother, name, thresholds
        self._order, self._keeps_all = len(thresholds), only_words is None and not any(thresholds)
        self._unfinished: list[NgramArray] = []  # the rows of a context that may go on in the next page

        pages = list(self._pages(1))
        listed = strings([*MARKERS, *(only_words or ())])
        words, (listed_ids, *ids_by_page) = unite_sorted([listed, *(page.tokens() for page in pages)])
        counts = np.zeros((len(words), 2), np.int64)
        for page, ids in zip(pages, ids_by_page):
            counts[ids] = _counts(page)
        is_listed = np.isin(np.arange(len(words), dtype=np.int64), listed_ids)
        kept = (counts[:, _RAW] > thresholds[0]) & (is_listed | (only_words is None))
        kept |= is_listed & (counts[:, _RAW] == 0)  # a listed word that the corpus lacks gets a probability too
        kept[listed_ids[: len(MARKERS)]] = True

        weights = self._weights(1, counts[:, _IN_USE], np.zeros(len(words), np.int64), 0, kept)
        probabilities = weights.over(1 / (kept.sum() - 1))[kept].astype(np.float32)  # each word but <s> gets a share
        words = words.filter(kept)
        probabilities[as_mask(pc.equal(words, START))] = 1  # it is never predicted; KenLM writes this too
        layer = Layer(np.arange(len(words), dtype=np.int64), probabilities, self._new_backoffs(1, len(words)))
        self._model = BackoffModel(words, [layer], {}, smoother.corpus.has_unknown)
        # The raw counts of the highest layer so far, which tell how much is cut off after each of its n-grams.
        self._counts_below = counts[kept, _RAW]
        self._counts_below[pc.index(words, START).as_py()] = self._counts_below[pc.index(words, END).as_py()]

    def add_order(self, n: int) -> None:
        most, size = self._smoother.corpus.orders[n - 1].rows, 0
        paths, probabilities = np.empty(most, np.int64), np.empty(most, np.float32)
        needs_counts = n < self._order and not self._smoother.corpus.complete
        counts = np.empty(most if needs_counts else 0, np.int64)
        for block in self._blocks(n):
            span = slice(size, size + len(block.keys))
            paths[span], probabilities[span] = paths_of(block.contexts, block.keys[:, -1]), block.probabilities
            if needs_counts:
                counts[span] = block.counts
            size = span.stop
        self._counts_below = counts
        self._model.layers.append(Layer(paths[:size], probabilities[:size], self._new_backoffs(n, size)))

    def spill_order(self, n: int, file: SpillFile) -> None:
        blocks = (NgramArray(block.keys, np.log10(block.probabilities)) for block in self._blocks(n))
        self._model.spilled = file.write(blocks)

    def finish(self) -> BackoffModel:
        for layer in self._model.layers:
            np.log10(layer.log10, out=layer.log10)
        return self._model

    def _new_backoffs(self, n: int, size: int) -> Floats:
        return np.zeros(size if n < self._order else 0, np.float32)

    def _pages(self, n: int) -> Iterator[Page]:
        adjusted = [count_column(True)] if self._smoother.adjusted[n - 1] else []
        return scan(self._connection, n, ONE_START, [*adjusted, count_column(False)])

    def _blocks(self, n: int) -> Iterator[_Block]:
        """This thread reads the store, since it owns the connection, while another does the arithmetic."""
        # Finding the ids of words hashes the whole vocabulary anew, so that is done for many pages at once.
        tokens_a_group = max(2 * len(self._model.words), _LEAST_GROUP_TOKENS)
        groups = batched(self._pages(n), lambda page: page.size * page.order, tokens_a_group)
        for blocks in parallel_map(self._estimate_pages, groups, threads=1):
            yield from blocks
        if self._unfinished:
            yield self._estimate_unfinished()

    def _estimate_pages(self, pages: list[Page]) -> list[_Block]:
        tokens = pa.chunked_array([page.tokens() for page in pages])
        found = pc.index_in(tokens, self._model.words).fill_null(MISSING).to_numpy()
        blocks = []
        ends = np.cumsum([len(chunk) for chunk in tokens.chunks], dtype=np.int64)
        for page, ids in zip(pages, np.split(found, ends)):
            rows = NgramArray(page.keys(ids), _counts(page))
            if last_context := int(np.flatnonzero(first_of_each(rows.keys[:, :-1]))[-1]):
                self._unfinished.append(rows.pick(slice(last_context)))
                blocks.append(self._estimate_unfinished())
            self._unfinished.append(rows.pick(slice(last_context, None)))
        return blocks

    def _estimate_unfinished(self) -> _Block:
        """Estimate the waiting rows, which must now hold all the followers of their contexts.

        This also sets the back-off weights of those contexts.
        """
        (keys, counts), self._unfinished = concatenate(self._unfinished), []
        n, below = keys.shape[1], self._model.layers[-1]
        groups = np.cumsum(first_of_each(keys[:, :-1]), dtype=np.int64) - 1  # each row's context, numbered from 0
        contexts, suffixes = self._model.contexts_and_suffixes(keys)
        kept = (counts[:, _RAW] > self._thresholds[n - 1]) & (contexts != MISSING) & (suffixes != MISSING)
        if self._keeps_all and not kept.all():
            raise ModelError(
                f"{self._name}: it has {n}-grams whose first or last {n - 1} words have no count of their own, and a "
                "model file must list those too. Import the counts of the lower orders, or score with the store itself"
            )
        context_counts = np.zeros(len(keys), np.int64)
        if not self._smoother.corpus.complete:
            context_counts[contexts != MISSING] = self._counts_below[contexts[contexts != MISSING]]
        own, backoffs = self._weights(n, counts[:, _IN_USE], groups, context_counts, kept)
        below.backoffs[contexts[kept]] = np.log10(backoffs)[groups[kept]]

        rows = slice(None) if kept.all() else np.flatnonzero(kept)
        probabilities = Interpolation(own[rows], backoffs[groups[rows]]).over(below.log10[suffixes[rows]])
        return _Block(keys[rows], contexts[rows], probabilities.astype(np.float32), counts[rows, _RAW])

    def _weights(self, n: int, counts: Ints, groups: Ints, context_counts: Numbers, kept: Mask) -> Interpolation:
        """Each row's own share, and each context's back-off weight, which also gets the shares of what is dropped."""
        size = int(groups[-1]) + 1
        summaries = summarize(counts, groups, size).take(groups, axis=0)
        own, by_row = self._smoother.weights(Level(n, counts, summaries.T, context_counts, True))
        backoffs = np.empty(size)
        backoffs[groups] = by_row
        return Interpolation(own, backoffs + np.bincount(groups, own * ~kept, size))


def _counts(page: Page) -> Ints:
    return np.column_stack([page.numbers(column) for column in range(len(page.number_text))])
