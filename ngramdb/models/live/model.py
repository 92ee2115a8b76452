"""A model that reads a store as it is now. There is nothing to train, and every call sees the latest commit."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pyarrow.compute as pc
from sqlalchemy import Connection

from ngramdb.errors import EmptyStoreError, ModelError
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.estimate import Recipe, estimate, require_room_for_words
from ngramdb.models.live.distributions import by_shares, distributions_of, words_of
from ngramdb.models.live.predict import predict
from ngramdb.models.live.snapshot import Snapshot
from ngramdb.models.model import Connect, Model, probability_by
from ngramdb.models.results import Evaluation, Prediction, Score, Total
from ngramdb.models.sample import Distributions, Draw
from ngramdb.models.smoothing import SMOOTHERS, Corpus, KneserNey, Options, Smoother, WittenBell, smoother_named
from ngramdb.query import order_or_default
from ngramdb.settings import END, UNKNOWN, log
from ngramdb.store.cache import Cache
from ngramdb.store.read.counts import count_of
from ngramdb.store.read.cuts import read_cut
from ngramdb.store.read.followers import unigram_summary
from ngramdb.store.read.levels import OutdatedError
from ngramdb.store.read.orders import is_complete, read_orders
from ngramdb.store.read.stored_counts import StoredCounts
from ngramdb.store.sql import AnyConnection
from ngramdb.store.store import Opened, Store
from ngramdb.support.arrays import Floats, Ints, Strings, frugal_memory
from ngramdb.support.budget import Budget
from ngramdb.tokens.tokenizers import Sentence, Tokenizer

_SHORT_SENTENCE = 400  # characters; a longer one is scored sooner as a batch than a word at a time


class LiveModel(Model):
    batch_characters = 2**20
    _held: Snapshot | None = None  # only in the copy that `at_one_commit` gives
    _last: tuple[Smoother, Cache] | None = None  # from the last snapshot, with an empty cache that names its commit

    def __init__(
        self, store: Store, smoothing: str | None = None, order: int | None = None, options: Options | None = None
    ) -> None:
        """With no `smoothing`, it is Kneser-Ney whenever the counts are complete, and otherwise Witten-Bell."""
        self._smoothing, self._kind = smoothing, None if smoothing is None else smoother_named(smoothing)
        self.store, self._order, self._options = store, order, options or Options()
        self._options.check(smoothing)
        self.proper = not self._kind or self._kind.proper
        if order is not None:
            order_or_default(store, order)  # refuse an impossible one at once

    def __reduce__(self) -> tuple[Any, ...]:
        return LiveModel, (self.store, self._smoothing, self._order, self._options)

    @property
    def order(self) -> int:
        return self._held.order if self._held else order_or_default(self.store, self._order)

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
        return self._held.cache if self._held else self.store.cache()

    def settings(self) -> dict[str, Any]:
        with self.snapshot() as (_, smoother, _):
            return smoother.description(self.store.settings)

    def reading_from(self, connect: Connect) -> Self:
        held = type(self)(self.store, self._smoothing, options=self._options)
        held._held = self._held or self._snapshot_on(connect(self.store))
        return held

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        if self._held:
            yield self._held
        else:
            with self.store.snapshot() as connection:
                yield self._snapshot_on(connection)

    def _snapshot_on(self, connection: AnyConnection) -> Snapshot:
        order, cache = self.order, self.store.cache(connection)
        smoother = cache.get((self._smoothing, order, self._options), partial(self._smoother, connection, order))
        if not self._last or self._last[0] is not smoother:
            self._last = smoother, Cache(cache.stamp, cache.generation)
        return Snapshot(connection, smoother, cache)

    def _smoother(self, connection: AnyConnection, order: int) -> Smoother:
        path, orders = self.store.path, read_orders(connection, order)
        if not any(each.rows for each in orders):
            raise EmptyStoreError(f"{path}: the store has no counts up to order {order}. Ingest some text first")
        complete = is_complete(orders)
        kind = self._kind or (KneserNey if complete else WittenBell)
        has_end, has_unknown = (count_of(connection, [marker]) > 0 for marker in (END, UNKNOWN))
        summary = unigram_summary(connection, kind.adjusts(1, order))
        corpus = Corpus(orders, orders[0].rows + 2 - has_end - has_unknown, summary, has_unknown, complete)
        if not kind.suits(corpus):
            others = " or ".join(name for name, other in SMOOTHERS.items() if other.suits(corpus))
            raise ModelError(
                f"{path}: {kind.name} needs rows that this store lacks, since its counts are cut off or miss an "
                f"order. Use --smoothing {others}"
            )
        if not (self._kind or complete):
            log.warning("%s: its counts are cut off, so the smoothing is witten-bell and not kneser-ney", path)
        return kind(corpus, self._options)

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        with self.snapshot() as snapshot:
            return snapshot.evaluate(words, keys)

    def probability(self, word: Sentence, given: Sentence = "") -> float:
        opened = self.store.opened()  # only once, since it takes a system call
        return probability_by(partial(self._evaluate_words, opened), *opened.tokenizer.question(word, given))

    def evaluate_words(self, words: str, given: int) -> Total:
        if self._held:
            return self._held.evaluate_words([token for token in words.split(" ") if token], given)
        return self._evaluate_words(self.store.opened(), words, given)

    def _evaluate_words(self, opened: Opened, words: str, given: int) -> Total:
        """Taking a snapshot takes longer than the question. So first try with what the last call found out."""
        last, tokens = self._last, [token for token in words.split(" ") if token]
        if last and last[1].stamp == opened.description.stamp:
            # SQLite takes a lock for each statement, unless several share a transaction.
            look_up = opened.file.look_up if len(tokens) <= given + 1 else opened.file.look_up_together
            try:
                return look_up(lambda quick: Snapshot(quick, *last).evaluate_words(tokens, given))
            except OutdatedError:
                pass
        with self.snapshot() as snapshot:
            return snapshot.evaluate_words(tokens, given)

    def score(self, sentence: Sentence) -> Score:
        if isinstance(sentence, Sized) and len(sentence) < _SHORT_SENTENCE:
            return super().score(sentence)
        return next(self.scores([sentence]))

    def likeliest(self, tokens: Sequence[str], k: int, prefix: str) -> list[Prediction]:
        with self.snapshot() as snapshot:
            return predict(snapshot, snapshot.context(tokens), k, prefix)

    def all_words(self) -> Strings:
        assert self._held
        return words_of(self._held)

    def numbered(self, words: Strings) -> Ints:
        all_words = self.all_words()
        return pc.index_in(words, all_words).fill_null(pc.index(all_words, UNKNOWN).as_py()).to_numpy()

    def log10_after(self, tokens: Sequence[str], numbered: Ints) -> Floats:
        words, after = self._distributions()
        with np.errstate(divide="ignore"):
            return np.log10(after(tokens).of_range(0, len(words)).take(numbered))

    def _distributions(self) -> Distributions:
        assert self._held
        return distributions_of(self._held, self.word_list())

    def _draw(self, temperature: float) -> Draw:
        assert self._held
        smoother, corpus = self._held.smoother, self._held.smoother.corpus
        shares_sum_to_one = (smoother.interpolates or (smoother.proper and corpus.complete)) and not corpus.has_unknown
        return by_shares(self._held) if temperature == 1 and shares_sum_to_one else super()._draw(temperature)

    def as_backoff(self, budget: Budget, words: Sequence[str] | None = None, prune: Sequence[int] = ()) -> BackoffModel:
        with frugal_memory(), self.at_one_commit() as held, held.snapshot() as (connection, smoother, _):
            connection, complete = cast(Connection, connection), smoother.corpus.complete
            is_cut = read_cut(connection, read_orders(connection, self.store.settings.order)).is_cut
            recipe = Recipe.of(self.name, type(smoother), held.order, prune, words)
            recipe = recipe._replace(complete=complete, refuses_gaps=not (is_cut or any(prune) or words))
            require_room_for_words(smoother.corpus.vocabulary + 2, self.name, budget)  # with <s> and the blank
            return estimate(StoredCounts(connection, held.order, complete), recipe, budget, self.store.settings)
