"""Help someone who is typing: say what may come next, and how surprising each word so far was."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from ngramdb.errors import ModelError
from ngramdb.models.live.model import LiveModel
from ngramdb.models.results import Prediction
from ngramdb.query import last
from ngramdb.settings import END
from ngramdb.store.store import Store
from ngramdb.tokens.markers import lines_of
from ngramdb.tokens.prose import split_prose
from ngramdb.tokens.spacing import has_space_between
from ngramdb.tokens.tokenizers import SPACE_TOKEN

_SHORTEST_WRAPPED_LINE = 30  # characters
_ANY_CAPITAL = "A"
_AT_APOSTROPHE = re.compile(r"\w['’]")


class Suggestion(NamedTuple):
    word: str
    probability: float
    append: str  # what to add to the text
    erase: int  # how many spaces to take from its end first, as before a comma
    then_space: bool  # whether a space belongs between it and a further word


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


def suggest(store: Store, text: str, k: int, prose: bool) -> Suggestions:
    """Offer longer words than the one being typed or, where that is likelier than any of them, next words."""
    tokenizer, order, inside_word = store.tokenizer, store.settings.order, bool(text[-1:].strip())
    line = _open_sentence(text) if prose else lines_of(text)[-1]
    typed = tokenizer.tokens(line)
    if typed and not inside_word and tokenizer.detokenize([SPACE_TOKEN]) == " ":  # here a space is a token too
        typed.append(SPACE_TOKEN)
    typed = typed[-order - 1 :]
    given, prefix, words = typed, "", []
    if typed and inside_word:
        # An apostrophe at the end is a token of its own so far, but may be the middle of a word, as in o'clock.
        for unfinished in (2, 1) if tokenizer.parts_punctuation and _AT_APOSTROPHE.fullmatch(text[-2:]) else (1,):
            given, prefix = typed[:-unfinished], "".join(typed[-unfinished:])
            if words := _next_words(store, last(given, order - 1), prefix, k):
                break
    if not words:
        given, prefix = typed, ""
        words = _next_words(store, last(given, order - 1), prefix, k)

    def suggestion(word: str, probability: float) -> Suggestion:
        erase = 0
        if not tokenizer.parts_punctuation:
            added = tokenizer.detokenize([*given, word])[len(tokenizer.detokenize(typed)) :]
        elif prefix:
            added = word[len(prefix) :]
        elif has_space_between(text.rpartition("\n\n")[2].rstrip(), word):  # a quotation may span several sentences
            added = f" {word}"
        else:
            added, erase = word, len(text) - len(text.rstrip(" "))
        added = added if inside_word else added.lstrip(" ")
        written = text[: len(text) - erase] + added
        then_space = has_space_between(written, "a") if tokenizer.parts_punctuation else tokenizer.splits_at_spaces
        return Suggestion(word, probability, added, erase, then_space)

    return Suggestions(prefix, [suggestion(*prediction) for prediction in words])


def _next_words(store: Store, context: Sequence[str], prefix: str, k: int) -> list[Prediction]:
    """Words that add something to the prefix. There are none if the prefix is likelier to be a whole word."""

    def predict() -> list[Prediction]:
        predictions = _best_model(store).likeliest(context, k + 1, prefix)
        if predictions and predictions[0].word == prefix:
            return []
        return [prediction for prediction in predictions if prediction.word not in (prefix, END)][:k]

    return store.cache().get((_next_words, tuple(context), prefix, k), predict)


def _sentences(text: str) -> list[str]:
    """Split prose, which may be wrapped. A short line was ended on purpose, so it ends a sentence too."""
    lines = (line + "\n" * (len(line) < _SHORTEST_WRAPPED_LINE) for line in lines_of(text))
    return "".join(split_prose(["\n".join(["", *lines, ""])], "en")).strip("\n").split("\n")


def _open_sentence(text: str) -> str:
    """The sentence that is being typed. It is empty if the last one has ended."""
    if text[-1:].strip():
        return _sentences(text)[-1]
    # Only the next word shows whether a sentence has ended. So pretend that one has begun, and take it away again.
    return _sentences(text + _ANY_CAPITAL)[-1].removesuffix(_ANY_CAPITAL)


def surprise(store: Store, text: str, prose: bool) -> Surprise:
    model = _best_model(store)
    lines = [line for line in (_sentences(text) if prose else lines_of(text)) if line.strip()]
    sentences: list[list[SurprisingToken]] = [[] for _ in lines]
    for token in model.token_scores(lines):
        bits = abs(token.log10_prob) / math.log10(2) if math.isfinite(token.log10_prob) else None
        sentences[token.sentence - 1].append(SurprisingToken(token.word, bits, token.unknown))
    # The last line may be unfinished, so each line's </s> is left out.
    return Surprise(model.settings()["smoothing"], [tokens[:-1] for tokens in sentences])


def _best_model(store: Store) -> LiveModel:
    """Imported counts that have no unigrams allow only MLE."""
    try:
        with (model := LiveModel(store)).snapshot():
            return model
    except ModelError:
        return LiveModel(store, "mle")
