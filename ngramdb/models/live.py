"""A model that reads a store as it is now. There is nothing to train, and every call sees the latest commit."""

import math
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ngramdb.arrays import Ints, Strings
from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.models.generate import generate
from ngramdb.models.model import Evaluation, Model
from ngramdb.models.predict import Prediction, predict
from ngramdb.models.smoothing import SMOOTHERS, Corpus, Smoother, smoother_named
from ngramdb.models.view import View
from ngramdb.settings import END, UNKNOWN
from ngramdb.store.orders import read_orders
from ngramdb.store.queries import generation, order_or_default, row_count
from ngramdb.store.store import Store
from ngramdb.text.tokenizers import Sentence


class LiveModel(Model):
    _batch_characters = 2**20

    def __init__(self, store: Store, smoothing: str = "kneser-ney", order: int | None = None, k: float = 1) -> None:
        self._kind = smoother_named(smoothing)
        if not 0 < k < math.inf:
            raise UsageError(f"the k of add-k must be more than 0, not {k}")
        self.store, self._k = store, k
        self.order, self.tokenizer, self.proper = order_or_default(store, order), store.tokenizer, self._kind.proper
        self._state: tuple[int, Smoother, dict[Any, Any]] | None = None

    @contextmanager
    def view(self) -> Iterator[View]:
        """The model on one committed state of the store."""
        with self.store.snapshot() as connection:
            state, now = self._state, generation(connection)
            if state is None or state[0] != now:
                state = self._state = now, self._smoother(connection), {}
            yield View(connection, *state[1:])

    def _smoother(self, connection: sqlite3.Connection) -> Smoother:
        orders = read_orders(connection, self.order)
        if not any(order.rows for order in orders):
            raise ModelError(
                f"{self.store.path}: the store has no counts up to order {self.order}. Ingest some text first"
            )
        has_end, has_unknown = (row_count(connection, [marker]) > 0 for marker in (END, UNKNOWN))
        corpus = Corpus(orders, orders[0].rows + 2 - has_end - has_unknown, has_unknown)
        if not self._kind.suits(corpus):
            others = " or ".join(name for name, kind in SMOOTHERS.items() if kind.suits(corpus))
            raise ModelError(
                f"{self.store.path}: {self._kind.name} needs rows that this store lacks, since its imported counts "
                f"are cut off or miss an order. Use --smoothing {others}"
            )
        return self._kind(corpus, self._k)

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        with self.view() as view:
            return view.evaluate(words, keys)

    def settings(self) -> dict[str, Any]:
        with self.view() as view:
            return view.settings(self.store.settings)

    def predict(self, text: Sentence = "", k: int = 5, prefix: str = "") -> list[Prediction]:
        """The k most probable next words after the start of a sentence, among those that begin with `prefix`."""
        at_least(1, k=k)
        prefix = self.tokenizer.normalize(prefix).encode(errors="replace").decode()
        with self.view() as view:
            return predict(view, view.context(self.tokenizer.tokens(text)), k, prefix)

    def generate(
        self,
        n: int = 1,
        *,
        start: Sentence = "",
        seed: int | None = None,
        temperature: float = 1,
        top_k: int | None = None,
        max_tokens: int = 200,
    ) -> list[str]:
        """Sample n sentences. A temperature of 0 always takes the most probable word."""
        at_least(0, n=n, temperature=temperature, seed=seed or 0)
        at_least(1, max_tokens=max_tokens, top_k=1 if top_k is None else top_k)
        opening = self.tokenizer.tokens(start)
        with self.view() as view:
            sentences = generate(view, opening, n, seed, temperature, top_k, max_tokens)
            return [self.tokenizer.detokenize(word for word in words if word != END) for words in sentences]
