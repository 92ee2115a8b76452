"""The model in an ARPA file. It is held in memory, and can list words as well as score them."""

import threading
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ngramdb.models import edit
from ngramdb.models.arpa.reader import read_arpa
from ngramdb.models.backoff import MISSING, BackoffModel, paths_of
from ngramdb.models.hashed import HashedModel
from ngramdb.models.model import Prediction, context_of
from ngramdb.models.sample import Context, Distribution, Draw, among_all
from ngramdb.models.tables.filling import tables_in_memory
from ngramdb.settings import START, UNKNOWN, AnyPath, Settings
from ngramdb.store.cache import Cache
from ngramdb.support.arrays import Ints
from ngramdb.support.budget import Budget
from ngramdb.tokens.tokenizers import canonical_name, load_tokenizer

_AFTER_EVERY_LETTER = "\U0010ffff"


class ArpaModel(HashedModel):
    def __init__(
        self,
        path: AnyPath,
        tokenizer: str | None = None,
        lowercase: bool | None = None,
        budget: Budget | None = None,
    ) -> None:
        """The file does not say how its text was split, so the caller does."""
        name = canonical_name(tokenizer or "whitespace")
        self._backoff = read_arpa(path, budget)
        self.path, self._given, self._has_unknown = Path(path).absolute(), (tokenizer, lowercase), True
        self.knows_its_tokenizer = self._given != (None, None)
        self._tokenizer = load_tokenizer(Settings(self.order, name, bool(lowercase)))
        text = {"tokenizer": name, "lowercase": bool(lowercase), "vocabulary": len(self._backoff.words) - 1}
        self._settings = self._backoff.settings = {"smoothing": "unknown", "order": self.order, **text}
        # Only scoring needs the hash tables, so they are made at its first use, by one thread.
        self._lock, self._hashed = threading.Lock(), cache(partial(tables_in_memory, self._backoff))

    def __reduce__(self) -> tuple[Any, ...]:
        return ArpaModel, (self.path, *self._given)

    @property
    def order(self) -> int:
        return self._backoff.order

    def size(self) -> int:
        return sum(self._backoff.sizes)

    def as_backoff(
        self, budget: Budget, words: Sequence[str] | None = None, prune: Sequence[int] = (), may_spill: bool = False
    ) -> BackoffModel:
        edit.refuse_thresholds(prune)
        if words is None:
            return self._backoff
        edit.require_memory(self.size(), self.name, budget)
        return edit.with_only(self._backoff, words)

    @cached_property
    def _data(self) -> Ints:  # type: ignore[override]
        with self._lock:
            return self._hashed()[0]

    @cached_property
    def _tables(self) -> Any:
        with self._lock:
            return self._hashed()[1]

    @cached_property
    def _distributions(self) -> "_Distributions":
        return _Distributions(self._backoff)

    def likeliest(self, tokens: Sequence[str], k: int, prefix: str) -> list[Prediction]:
        return self._distributions.likeliest(context_of(tokens, self.order), k, prefix)

    def _draw(self, temperature: float) -> Draw:
        listed = self._distributions
        return among_all(listed.words, lambda tokens: listed.after(context_of(tokens, self.order)), temperature)


class _Distributions:
    def __init__(self, model: BackoffModel) -> None:
        self._model, self.words = model, model.words.to_pylist()
        self._start, self._unknown = (bisect_left(self.words, marker) for marker in (START, UNKNOWN))
        self._cache = Cache()

    def after(self, context: Context) -> Distribution:
        return self._cache.get(context, partial(self._read, context))

    def _id_of(self, word: str) -> int:
        place = bisect_left(self.words, word)
        return place if word in self.words[place : place + 1] else self._unknown

    def _read(self, context: Context) -> Distribution:
        layer, span, backoff = self._model.layers[len(context)], slice(None), 1.0
        if context:
            position = self._model.find(np.array([list(map(self._id_of, context))]))
            span = slice(*layer.paths.searchsorted(paths_of(np.append(position, position + 1), np.zeros(2, int))))
            if position[0] != MISSING:
                backoff = 10 ** float(self._model.layers[len(context) - 1].backoffs[position[0]])
        followers = layer._replace(paths=layer.paths[span])
        probabilities = 10 ** layer.log10[span].astype(float)
        return Distribution(followers.words, probabilities, backoff, self.after(context[1:]) if context else None)

    def likeliest(self, context: Context, k: int, prefix: str) -> list[Prediction]:
        """A word that follows no end of the context has a fixed share of its own probability. So of those words, only
        the likeliest can be among the best."""
        first, stop = (bisect_left(self.words, edge) for edge in (prefix, prefix + _AFTER_EVERY_LETTER))
        seen = np.concatenate([np.zeros(0, int), *(self.after(context[start:]).ids for start in range(len(context)))])
        seen = seen[(first <= seen) & (seen < stop)]
        unigrams, most = self.after(()).probabilities[first:stop], k + len(seen) + 2  # two more, for <s> and <unk>
        common = np.argpartition(-unigrams, most)[:most] if most < len(unigrams) else np.arange(len(unigrams))
        ids = np.setdiff1d(np.append(seen, first + common), [self._start, self._unknown])
        probabilities = self.after(context).of(ids)
        best = np.argsort(-probabilities, kind="stable")[:k]
        return [Prediction(self.words[ids[row]], float(probabilities[row])) for row in best if probabilities[row] > 0]
