"""What the text box asks: what comes next, and how surprising was each word so far."""

import math
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ngramdb.errors import ModelError
from ngramdb.models.live import LiveModel
from ngramdb.settings import END
from ngramdb.store import queries
from ngramdb.store.store import Store
from ngramdb.text.tokenizers import SPACE_TOKEN

_SMOOTHINGS = ("kneser-ney", "witten-bell", "mle")  # imported counts may be too few for the first, or the second


class Assistant:
    def __init__(self, store: Store) -> None:
        self._store, self._tokenizer = store, store.tokenizer
        self._models = [LiveModel(store, name) for name in _SMOOTHINGS]
        self._model = lru_cache(1)(self._best_model)
        self._next_words = lru_cache(4096)(self._predict)

    def _best_model(self, generation: int) -> LiveModel:
        for model in self._models[:-1]:
            with suppress(ModelError), model.view():
                return model
        return self._models[-1]

    def _predict(self, generation: int, context: tuple[str, ...], prefix: str, k: int) -> list[tuple[str, float]]:
        """Words that add something to the prefix. Neither it nor the sentence's end can be typed."""
        predictions = self._model(generation).predict(context, k + 1, prefix)
        return [(word, probability) for word, probability in predictions if word not in (prefix, END)][:k]

    def suggest(self, text: str, k: int) -> dict[str, Any]:
        """Longer words than the one being typed, or where there are none, next words."""
        tokenizer, generation, room = self._tokenizer, current_generation(self._store), self._store.settings.order
        line = text.rpartition("\n")[2]
        typed, inside_word = tokenizer.tokens(line), bool(line[-1:].strip())
        if typed and not inside_word and tokenizer.detokenize([SPACE_TOKEN]) == " ":
            typed.append(SPACE_TOKEN)
        typed = typed[-room:]
        given, prefix, words = typed, "", []
        if typed and inside_word:
            given, prefix = typed[:-1], typed[-1]
            words = self._next_words(generation, tuple(given), prefix, k)
        if not words:
            given, prefix = typed, ""
            words = self._next_words(generation, tuple(queries.last(given, room - 1)), prefix, k)

        def addition(word: str) -> str:
            added = tokenizer.detokenize([*given, word])[len(tokenizer.detokenize(typed)) :]
            return added if inside_word else added.lstrip(" ")

        suggestions = [{"word": word, "probability": share, "append": addition(word)} for word, share in words]
        return {"prefix": prefix, "suggestions": suggestions}

    def surprise(self, text: str) -> dict[str, Any]:
        model = self._model(current_generation(self._store))
        lines = [line for line in text.split("\n") if line.strip()]
        sentences: list[list[dict[str, Any]]] = [[] for _ in lines]
        for token in model.token_scores(lines):
            bits = abs(token.log10_prob) / math.log10(2) if math.isfinite(token.log10_prob) else None
            sentences[token.sentence - 1].append({"word": token.word, "bits": bits, "unknown": token.unknown})
        # The last line may be unfinished, so no line is judged on where it ends.
        return {"smoothing": model.settings()["smoothing"], "sentences": [tokens[:-1] for tokens in sentences]}


def current_generation(store: Store) -> int:
    with store.snapshot() as connection:
        return queries.generation(connection)
