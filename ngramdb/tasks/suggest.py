"""Help someone who is typing: say what may come next, and how surprising each word so far was."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ngramdb.errors import ModelError
from ngramdb.models.live import LiveModel
from ngramdb.models.model import Prediction
from ngramdb.query import last
from ngramdb.settings import END
from ngramdb.store.store import Store
from ngramdb.text.markers import lines_of
from ngramdb.text.tokenizers import SPACE_TOKEN


class Suggestion(NamedTuple):
    word: str
    probability: float
    append: str  # what to add to the text


class Suggestions(NamedTuple):
    prefix: str  # the token that is being completed, or "" if these are next words
    suggestions: list[Suggestion]


class SurprisingToken(NamedTuple):
    word: str
    bits: float | None  # None if its probability is 0
    unknown: bool


class Surprise(NamedTuple):
    smoothing: str
    sentences: list[list[SurprisingToken]]


def suggest(store: Store, text: str, k: int) -> Suggestions:
    """Offer longer words than the one being typed or, where there are none, next words."""
    tokenizer, order = store.tokenizer, store.settings.order
    line = lines_of(text)[-1]
    typed, inside_word = tokenizer.tokens(line), bool(line[-1:].strip())
    if typed and not inside_word and tokenizer.detokenize([SPACE_TOKEN]) == " ":  # here a space is a token too
        typed.append(SPACE_TOKEN)
    typed = typed[-order:]
    given, prefix, words = typed, "", []
    if typed and inside_word:
        given, prefix = typed[:-1], typed[-1]
        words = _next_words(store, given, prefix, k)
    if not words:
        given, prefix = typed, ""
        words = _next_words(store, last(given, order - 1), prefix, k)

    def addition(word: str) -> str:
        added = tokenizer.detokenize([*given, word])[len(tokenizer.detokenize(typed)) :]
        return added if inside_word else added.lstrip(" ")

    return Suggestions(prefix, [Suggestion(word, probability, addition(word)) for word, probability in words])


def _next_words(store: Store, context: Sequence[str], prefix: str, k: int) -> list[Prediction]:
    """Words that add something to the prefix. Neither the prefix itself nor the sentence's end can be typed."""

    def predict() -> list[Prediction]:
        predictions = _best_model(store).predict(context, k + 1, prefix)
        return [prediction for prediction in predictions if prediction.word not in (prefix, END)][:k]

    return store.cache().get((_next_words, tuple(context), prefix, k), predict)


def surprise(store: Store, text: str) -> Surprise:
    model = _best_model(store)
    lines = [line for line in lines_of(text) if line.strip()]
    sentences: list[list[SurprisingToken]] = [[] for _ in lines]
    for token in model.token_scores(lines):
        bits = abs(token.log10_prob) / math.log10(2) if math.isfinite(token.log10_prob) else None
        sentences[token.sentence - 1].append(SurprisingToken(token.word, bits, token.unknown))
    # The last line may be unfinished, so each line's </s> is left out.
    return Surprise(model.settings()["smoothing"], [tokens[:-1] for tokens in sentences])


def _best_model(store: Store) -> LiveModel:
    return store.cache().get(_best_model, partial(_choose_model, store))


def _choose_model(store: Store) -> LiveModel:
    """Imported counts may be too few for Kneser-Ney, or even for Witten-Bell."""
    for smoothing in ("kneser-ney", "witten-bell"):
        model = LiveModel(store, smoothing)
        with suppress(ModelError), model.view():
            return model
    return LiveModel(store, "mle")
