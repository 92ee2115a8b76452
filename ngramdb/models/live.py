"""A model that reads a store as it is now. There is nothing to train, and every call sees the latest commit."""

import math
from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ngramdb.errors import EmptyStoreError, ModelError, UsageError
from ngramdb.models.distribution import StoreDistributions
from ngramdb.models.generate import among_all, among_the_best, by_shares, generate
from ngramdb.models.model import Evaluation, Model, Prediction, Sampling, Score, Total, probability_by
from ngramdb.models.predict import predict
from ngramdb.models.smoothing import SMOOTHERS, Corpus, Smoother, smoother_named
from ngramdb.models.view import View
from ngramdb.query import order_or_default
from ngramdb.settings import END, UNKNOWN
from ngramdb.store.cache import Cache
from ngramdb.store.read.counts import count_of
from ngramdb.store.read.followers import summary_of
from ngramdb.store.read.levels import OutdatedError
from ngramdb.store.read.orders import is_complete, read_orders
from ngramdb.store.sql import AnyConnection
from ngramdb.store.store import Opened, Store
from ngramdb.support.arrays import Ints, Strings
from ngramdb.tokens.tokenizers import Sentence, Tokenizer

_SHORT_SENTENCE = 400  # characters; a longer one is scored sooner as a batch than a word at a time


class LiveModel(Model):
    batch_characters = 2**20

    def __init__(self, store: Store, smoothing: str = "kneser-ney", order: int | None = None, k: float = 1) -> None:
        self._kind = smoother_named(smoothing)
        if not 0 < k < math.inf:
            raise UsageError(f"the k of add-k must be more than 0, not {k}")
        if smoothing == "laplace" and k != 1:
            raise UsageError(f"laplace smoothing adds 1. To add {k}, use add-k")
        self.store, self._order, self._k, self.proper = store, order, k, self._kind.proper
        if order is not None:
            order_or_default(store, order)  # refuse an impossible one at once

    @property
    def order(self) -> int:
        return order_or_default(self.store, self._order)

    @property
    def tokenizer(self) -> Tokenizer:
        return self.store.tokenizer

    @property
    def origins(self) -> list[Store | Path]:
        return [self.store]

    def size(self) -> int:
        with self.store.snapshot() as connection:
            return sum(order.rows for order in read_orders(connection, self.order))

    def cache(self) -> Cache:
        return self.store.cache()

    @contextmanager
    def view(self) -> Iterator[View]:
        """The model on the store's latest commit."""
        order = self.order
        with self.store.snapshot() as connection:
            yield self.view_on(connection, order)

    def view_on(self, connection: AnyConnection, order: int) -> View:
        """The model on the commit that the connection shows."""
        cache = self.store.cache(connection)
        smoother = cache.get((self._kind.name, order, self._k), partial(self._smoother, connection, order))
        return View(connection, smoother, cache)

    def _smoother(self, connection: AnyConnection, order: int) -> Smoother:
        orders = read_orders(connection, order)
        if not any(each.rows for each in orders):
            raise EmptyStoreError(
                f"{self.store.path}: the store has no counts up to order {order}. Ingest some text first"
            )
        has_end, has_unknown = (count_of(connection, [marker]) > 0 for marker in (END, UNKNOWN))
        corpus = Corpus(orders, orders[0].rows + 2 - has_end - has_unknown, has_unknown, is_complete(orders))
        if not self._kind.suits(corpus):
            others = " or ".join(name for name, kind in SMOOTHERS.items() if kind.suits(corpus))
            raise ModelError(
                f"{self.store.path}: {self._kind.name} needs rows that this store lacks, since its imported counts "
                f"are cut off or miss an order. Use --smoothing {others}"
            )
        smoother = self._kind(corpus, self._k)
        smoother.unigram_summary = summary_of(connection, (), smoother.adjusts(1))
        return smoother

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        with self.view() as view:
            return view.evaluate(words, keys)

    def probability(self, word: Sentence, given: Sentence = "") -> float:
        opened = self.store.opened()  # only once, since it takes a system call
        return probability_by(partial(self._evaluate_words, opened), *opened.tokenizer.question(word, given))

    def evaluate_words(self, words: str, given: int) -> Total:
        return self._evaluate_words(self.store.opened(), words, given)

    def _evaluate_words(self, opened: Opened, words: str, given: int) -> Total:
        """A snapshot takes longer than the question. So first try with what the last call knew of the store."""
        cache, tokens = self.store.last_cache, [token for token in words.split(" ") if token]
        smoother = cache.peek((self._kind.name, self._order or opened.settings.order, self._k))
        if smoother and cache.stamp == opened.description.stamp:
            try:
                return opened.file.look_up(lambda quick: View(quick, smoother, cache).evaluate_words(tokens, given))
            except (OutdatedError, ValueError, TypeError):  # the last two come of damage, which a snapshot explains
                pass
        with self.view() as view:
            return view.evaluate_words(tokens, given)

    def score(self, sentence: Sentence) -> Score:
        if isinstance(sentence, Sized) and len(sentence) < _SHORT_SENTENCE:
            return super().score(sentence)
        return next(self.scores([sentence]))

    def settings(self) -> dict[str, Any]:
        with self.view() as view:
            return view.settings(self.store.settings)

    def likeliest(self, tokens: Sequence[str], k: int, prefix: str) -> list[Prediction]:
        with self.view() as view:
            return predict(view, view.context(tokens), k, prefix)

    def _sample(self, opening: list[str], sampling: Sampling) -> Iterator[list[str]]:
        with self.view() as view:
            if best := sampling.best:
                draw = among_the_best(lambda context: predict(view, context, best, ""), sampling.temperature)
            elif sampling.temperature == 1 and self.proper and not view.smoother.corpus.has_unknown:
                draw = by_shares(view)
            else:
                draw = among_all(StoreDistributions(view), sampling.temperature)
            yield from generate(draw, view.context, opening, sampling)
