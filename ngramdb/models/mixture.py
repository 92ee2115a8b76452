"""Several models as one, by linear interpolation: p(w | h) is the weighted sum of what each part says.

A word that a part lacks has probability 0 there, and a word that all lack is <unk>. So each context sums to 1 over the
joined vocabulary.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from copy import copy
from itertools import compress
from numbers import Real
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from ngramdb.counting.vocabulary import unite_sorted
from ngramdb.errors import EmptyStoreError, InputError, ModelError, UsageError
from ngramdb.models import mix
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.letter_case import Case, is_suspicious, require_same_case
from ngramdb.models.model import Connect, Model, context_of
from ngramdb.models.results import Evaluation, Prediction, Total, total_of
from ngramdb.settings import Settings
from ngramdb.store.cache import Cache
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints, Mask, Strings
from ngramdb.support.budget import Budget
from ngramdb.tokens.padding import pad_stream, windows_of
from ngramdb.tokens.token_ids import TokenIds
from ngramdb.tokens.tokenizers import Tokenizer

T = TypeVar("T")

_MOST_TUNING_TOKENS = 2_000_000
_MOST_TUNING_STEPS = 1000
_SETTLED = 1e-6  # tuning ends when no weight moves by more
_TIE = 1 - 1e-6  # a word that could only tie for the last place, within the rounding of a part, need not be found


class Mixture(Model):
    """It follows its live parts. One whose store is still empty is left out, and the others share its weight."""

    batch_characters = 2**20

    def __init__(self, parts: Sequence[Model], weights: Sequence[float] | None = None) -> None:
        self.parts = list(parts)
        if not self.parts:
            raise UsageError("give at least one model to mix")
        for part in self.parts:
            part.require_probabilities("cannot be mixed")
        weights = [1] * len(self.parts) if weights is None else list(weights)
        are_weights = all(isinstance(weight, Real) and not weight < 0 for weight in weights)
        if len(weights) != len(self.parts) or not are_weights or not 0 < sum(weights) < math.inf:
            raise UsageError(f"give a weight for each of the {len(self.parts)} models, none negative, as in 0.7,0.3")
        self.weights = [float(weight / sum(weights)) for weight in weights]

        self._leader = max(self.parts, key=lambda part: part.certainty)
        self.parts, self.certainty = [part.joining(self._leader) for part in self.parts], self._leader.certainty
        self._require_one_case()
        self._cache: Cache | None = None
        paths = [origin.path for origin in self.origins if isinstance(origin, Store)]
        self._reads_a_store_twice = len(set(paths)) < len(paths)

    def _require_one_case(self) -> None:
        """A store is never the odd one out, since a young one may hold only a word or two."""
        for file in (part for part in self.parts if not any(isinstance(each, Store) for each in part.origins)):
            for other in self.parts if file.letter_case() == "upper" else ():
                with suppress(EmptyStoreError):
                    if other.letter_case() in ("lower", "mixed"):
                        raise ModelError(
                            f"{file.name} is in upper case and {other.name} is not, so each word would be there twice. "
                            "Make any store with --lowercase, and give ARPA files that option, which folds their "
                            "words unless two differ only in case"
                        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": None}

    @property
    def order(self) -> int:
        return max(part.order for part in self.parts)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._leader.tokenizer

    @property
    def text_settings(self) -> Settings:
        return self._leader.text_settings

    @property
    def origins(self) -> list[Store | Path]:
        return [origin for part in self.parts for origin in part.origins]

    def size(self) -> int:
        return sum(part.size() for part in self.parts)

    def settings(self) -> dict[str, Any]:
        text = self.text_settings
        shared = {"smoothing": "mixture", "order": self.order, "tokenizer": text.tokenizer, "lowercase": text.lowercase}
        return shared | {"weights": list(self.weights)}

    def cache(self) -> Cache:
        of_parts = [part.cache() for part in self.parts]
        if not self._cache or self._cache.stamp != of_parts:
            self._cache = Cache(of_parts)
        return self._cache

    def _ask_parts(self, ask: Callable[[Model], T]) -> tuple[list[float], list[T]]:
        """The weights of the parts that have a say, which sum to 1, and their answers."""
        weights, answers = [], []
        for weight, part in zip(self.weights, self.parts):
            with suppress(EmptyStoreError):
                if weight:
                    answers.append(ask(part))
                    weights.append(weight)
        if not weights:
            raise EmptyStoreError(f"{self.name}: there are no counts to mix. Ingest some text first")
        return [weight / sum(weights) for weight in weights], answers

    def joining(self, leader: Model) -> Model:
        joined = copy(self)
        joined.parts = [part.joining(leader) for part in self.parts]
        return joined

    def letter_case(self) -> Case | None:
        cases = set(self._ask_parts(lambda part: part.letter_case())[1]) - {None}
        return "mixed" if len(cases) > 1 else next(iter(cases), None)

    def knows(self, words: Strings) -> Mask:
        return np.logical_or.reduce(self._ask_parts(lambda part: part.knows(words))[1])

    def reading_from(self, connect: Connect) -> Self:
        held = copy(self)
        held.weights, held.parts = self._ask_parts(lambda part: part.reading_from(connect))
        self._cache = held.cache()  # so that the next copy finds what this one leaves there
        return held

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        with self.at_one_commit() as held:
            weights, answers = held._ask_parts(lambda part: part.evaluate(words, keys[:, -part.order :]))
        log10, lengths, unknown = map(np.array, zip(*answers))
        return Evaluation(_mixed(weights, log10, unknown), lengths.max(axis=0), np.asarray(unknown.all(axis=0)))

    def evaluate_words(self, words: str, given: int) -> Total:
        tokens = list(filter(None, words.split(" ")))
        # One question to each store sees one commit of it anyway, and is quicker without a transaction.
        is_one_question = len(tokens) == given + 1 and not self._reads_a_store_twice
        with nullcontext(self) if is_one_question else self.at_one_commit() as held:
            return total_of(tokens, given, held.order, held._evaluate_one)

    def _evaluate_one(self, context: Sequence[str], word: str) -> tuple[float, int, bool]:
        text = " ".join([*context, word])
        weights, answers = self._ask_parts(lambda part: part.evaluate_words(text, len(context)))
        log10, _, unknown, lengths = map(np.array, zip(*answers))
        probability = np.array(weights, float) @ _probabilities(log10, unknown > 0)
        return float(probability), int(lengths.max()), bool(unknown.all())

    def likeliest(self, tokens: Sequence[str], k: int, prefix: str) -> list[Prediction]:
        """The candidates are each part's best words. No other can beat the weighted sum of each part's last one."""
        context, depth, scores = context_of(tokens, self.order), 2 * k, dict[str, float]()
        while True:
            weights, lists = self._ask_parts(lambda part: part.likeliest(context, depth, prefix))  # noqa: B023
            for word in {word for listed in lists for word, _ in listed} - scores.keys():
                scores[word] = self._evaluate_one(context, word)[0]
            best = sorted(map(Prediction._make, scores.items()), key=lambda row: (-row.probability, row.word))[:k]
            bound = sum(weight * rows[-1].probability for weight, rows in zip(weights, lists) if len(rows) == depth)
            if not bound or best[-1].probability >= bound * _TIE:
                return best
            depth *= 4

    def all_words(self) -> Strings:
        return self.cache().get(Model.all_words, lambda: unite_sorted([part.all_words() for part in self.parts])[0])

    def numbered(self, words: Strings) -> tuple[list[Any], Mask]:
        """The second has the shape (parts, words), and is true where a part lacks a word."""
        is_known = np.array([part.knows(words) for part in self.parts], bool)
        return [part.numbered(words) for part in self.parts], ~is_known

    def log10_after(self, tokens: Sequence[str], numbered: tuple[list[Any], Mask]) -> Floats:
        by_part, unknown = numbered
        log10 = np.array([part.log10_after(tokens, own) for part, own in zip(self.parts, by_part)], float)
        return _mixed(self.weights, log10, unknown)

    def _whole_backoff(self, budget: Budget) -> BackoffModel:
        budget.require_for_model(mix.BYTES_PER_NGRAM * self.size(), self.name)
        with self.at_one_commit() as held:
            mixed = mix.mix_backoffs([part.as_backoff(budget).in_memory() for part in held.parts], held.weights)
        mixed.settings = self.settings() | mixed.settings | {"order": mixed.order}
        return mixed

    def tuned(self, batches: Iterable[TokenIds], name: str) -> "Mixture":
        """The same parts, with the weights that give this text the lowest perplexity.

        The text says nothing of a part whose store is empty, so that keeps an equal share for when it has counts.
        """
        has_counts = np.array([part.size() > 0 for part in self.parts], bool)
        if not has_counts.any():
            raise EmptyStoreError(f"{self.name}: there are no counts to tune the weights by. Ingest some text first")
        parts = list(compress(self.parts, has_counts))
        probabilities = np.hstack([np.zeros((len(parts), 0)), *self._probabilities_by(parts, batches, name)])
        probabilities = probabilities[:, probabilities.any(axis=0)]
        if not probabilities.size:
            raise InputError(f"{name} holds no sentences to tune the weights on")
        weights = np.ones(len(self.parts))
        weights[has_counts] = len(parts) * _best_weights(probabilities)
        return Mixture(self.parts, weights.tolist())

    def _probabilities_by(self, parts: list[Model], batches: Iterable[TokenIds], name: str) -> Iterator[Floats]:
        tokens = 0
        for batch in pad_stream(batches, self.order):
            keys = windows_of(batch.ids, self.order)
            log10, _, unknown = map(np.array, zip(*(p.evaluate(batch.words, keys[:, -p.order :]) for p in parts)))
            if not tokens and is_suspicious(np.asarray(unknown.all(axis=0))):
                require_same_case(self, batch, name)
            yield _probabilities(log10, unknown)
            if (tokens := tokens + len(keys)) >= _MOST_TUNING_TOKENS:
                return


def _best_weights(probabilities: Floats) -> Floats:
    """By expectation-maximization. `probabilities` has the shape (parts, tokens)."""
    weights = np.full(len(probabilities), 1 / len(probabilities), float)
    for _ in range(_MOST_TUNING_STEPS):
        # Each part's new weight is its average share in the probability of a token.
        earlier, weights = weights, weights * (probabilities @ (1 / (weights @ probabilities)))
        weights /= weights.sum()
        if np.abs(weights - earlier).max() < _SETTLED:
            break
    # Even a part that this text has no use for keeps a little, or the words that only it knows would be impossible.
    return np.maximum(weights, _SETTLED)


def _mixed(weights: Sequence[float], log10: Floats, unknown: Mask) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log10(np.array(weights, float) @ _probabilities(log10, unknown))


def _probabilities(log10: Floats, unknown: Any) -> Floats:
    """What each part adds, before its weight. The arrays have a row, or a single value, for each part."""
    return np.where(unknown & ~unknown.all(axis=0), 0, 10.0**log10)
