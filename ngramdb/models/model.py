"""What every model offers. A subclass says only how probable n-grams are."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngramdb.arrays import Floats, Ints, Mask, Strings
from ngramdb.errors import InputError, ModelError
from ngramdb.settings import START, AnyPath
from ngramdb.text.given_sentences import checked_sentences
from ngramdb.text.padding import pad, pad_stream
from ngramdb.text.reading import ReadOptions, open_text, read_chunks
from ngramdb.text.token_ids import (
    LINE_END_ID,
    START_ID,
    TokenIds,
    encode_chunks,
    encode_sentences,
    encode_stream,
    sentence_batches,
)
from ngramdb.text.tokenizers import Sentence, Tokenizer
from ngramdb.threads import parallel_map


class Evaluation(NamedTuple):
    """What a model says of some n-grams. Each array has the shape (n-grams,)."""

    log10: Floats  # of the probability of the last word, given those before it
    length: Ints  # of the longest counted n-gram that ends it; 0 if even its word is new
    unknown: Mask  # whether the last word is outside the vocabulary


Total = tuple[float, int, int, int]
"""What a model says of some words in a row: their log10 probability, their number, how many are unknown, and the length
of the last one's match. It is a plain tuple, since making a named one takes as long as scoring a word."""


class Sums(NamedTuple):
    """A batch of sentences. Each array has the shape (sentences,)."""

    sentences: Sequence[Sentence]
    log10: Floats
    tokens: Ints  # with each </s>
    unknown: Ints


class Score(NamedTuple):
    text: str
    log10_prob: float
    tokens: int  # with the </s>
    unknown: int


class TokenScore(NamedTuple):
    sentence: int  # from 1
    word: str
    log10_prob: float
    length: int
    unknown: bool


class Perplexity(NamedTuple):
    perplexity: float
    perplexity_known: float  # leaving out unknown words
    tokens: int
    unknown: int
    zero_probability: int  # how many tokens have probability 0; one is enough to make the perplexity infinite
    log10_prob: float
    settings: dict[str, Any]


class _Scored(NamedTuple):
    """A batch of sentences. `tokens` and `evaluation` have an entry for each token and each </s>, in order."""

    tokens: TokenIds
    evaluation: Evaluation
    starts: Ints  # shape (sentences,): the position of each sentence's first token

    def sums(self, values: Floats | Mask) -> Any:
        """Sum a value of each token into one for each sentence."""
        return np.add.reduceat(values, self.starts, dtype=np.result_type(values, int))


def probability_by(evaluate_words: Callable[[str, int], Total], context: list[str], target: list[str]) -> float:
    return 0.0 if START in target else 10 ** evaluate_words(" ".join(context + target), len(context))[0]


class Model(ABC):
    proper = True  # whether its scores are probabilities, which those of stupid backoff are not
    _batch_characters: int  # how much text to score at a time

    @property
    @abstractmethod
    def order(self) -> int: ...

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @abstractmethod
    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        """Score the last word of each row of `keys` given those before it. This is the fastest way in bulk.

        `keys` has the shape (rows, n), with n at most `order`. It holds positions in `words`, an Arrow array of tokens.
        Fill a row with `<s>` on the left where the sentence starts.
        """

    @abstractmethod
    def evaluate_words(self, words: str, given: int) -> Total:
        """Score tokens that have spaces between them, but for the first `given`. This is the fastest way to ask once.

        Nothing is padded. A `<s>` after a `</s>` starts a new sentence, and is not scored.
        """

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What the model's figures depend on."""

    def probability(self, word: Sentence, given: Sentence = "") -> float:
        """P(word | given), by the chain rule if the word is several tokens. Markers are literal; nothing is padded."""
        return probability_by(self.evaluate_words, *self.tokenizer.question(word, given))

    def score(self, sentence: Sentence) -> Score:
        if not isinstance(sentence, str):
            (sentence,) = checked_sentences([sentence])
        log10, tokens, unknown, _ = self.evaluate_words(self.tokenizer.padded(sentence), 1)
        return Score(sentence if isinstance(sentence, str) else " ".join(sentence), log10, tokens, unknown)

    def scores(self, sentences: Iterable[Sentence]) -> Iterator[Score]:
        for batch, *sums in parallel_map(self._sum_batch, self._batches(sentences)):
            texts = (text if isinstance(text, str) else " ".join(text) for text in batch)
            yield from map(Score, texts, *(np.asarray(column).tolist() for column in sums))

    def score_many(self, sentences: Iterable[Sentence]) -> Floats:
        """The log10 probability of each sentence."""
        batches = parallel_map(self._sum_batch, self._batches(sentences))
        return np.concatenate([np.zeros(0), *(sums.log10 for sums in batches)])

    def token_scores(self, sentences: Iterable[Sentence]) -> Iterator[TokenScore]:
        done = 0  # how many sentences the earlier batches held
        for scored in parallel_map(self._score_batch, self._batches(sentences)):
            words, ids = scored.tokens
            numbers = done + np.searchsorted(scored.starts, np.arange(len(ids)), "right")
            values = (column.tolist() for column in scored.evaluation)
            yield from map(TokenScore, numbers.tolist(), words.take(ids).to_pylist(), *values)
            done += len(scored.starts)

    def _batches(self, sentences: Iterable[Sentence]) -> Iterator[Sequence[Sentence]]:
        return sentence_batches(sentences, self.tokenizer, self._batch_characters)

    def _sum_batch(self, sentences: Sequence[Sentence]) -> Sums:
        scored = self._score_batch(sentences)
        log10, _, unknown = scored.evaluation
        return Sums(sentences, scored.sums(log10), np.diff(scored.starts, append=len(log10)), scored.sums(unknown))

    def _score_batch(self, sentences: Sequence[Sentence]) -> _Scored:
        words, ids = tokens = encode_sentences(sentences, self.tokenizer)
        evaluation = self._evaluate_padded(TokenIds(words, pad(ids, np.full(self.order - 1, START_ID))))
        return _Scored(tokens, evaluation, np.append(0, np.flatnonzero(ids == LINE_END_ID)[:-1] + 1))

    def _evaluate_padded(self, tokens: TokenIds) -> Evaluation:
        """Score each token but the padding, given the `order - 1` tokens before it."""
        windows = sliding_window_view(tokens.ids, self.order)
        rows = np.flatnonzero(windows[:, -1] != START_ID)
        keys = np.empty((len(rows), self.order), np.int32)
        for column in range(self.order):  # this builds `windows[rows]`, a column at a time
            keys[:, column] = tokens.ids[column:].take(rows)
        return self.evaluate(tokens.words, keys)

    def perplexity(self, sentences: Iterable[Sentence]) -> Perplexity:
        """Over sentences, as text or tokens. Empty ones are skipped."""
        return self._perplexity(encode_stream(sentences, self.tokenizer, self._batch_characters), "the text")

    def file_perplexity(
        self,
        path: AnyPath,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        field: str = "text",
        column: int | None = None,
        sentences: str | None = None,
        language: str = "en",
    ) -> Perplexity:
        """Over a file of any size, read as `ingest` reads it."""
        options = ReadOptions(format, encoding, field, column, sentences, language)
        with open_text(path, options, self.tokenizer) as (file, reading):
            chunks = read_chunks(file, reading, self.tokenizer)
            return self._perplexity(encode_chunks(chunks, self.tokenizer), file.label)

    def _perplexity(self, batches: Iterable[TokenIds], name: str) -> Perplexity:
        if not self.proper:
            raise ModelError("stupid backoff gives scores, not probabilities, so it has no perplexity. Use kneser-ney")
        tokens = unknown = zeros = 0
        log10 = known_log10 = 0.0
        for batch in parallel_map(self._evaluate_padded, pad_stream(batches, self.order)):
            tokens += len(batch.log10)
            unknown += int(batch.unknown.sum())
            zeros += int(np.isinf(batch.log10).sum())
            log10 += float(batch.log10.sum())
            known_log10 += float(batch.log10[~batch.unknown].sum())
        if not tokens:
            raise InputError(f"{name} holds no sentences, so it has no perplexity")
        known = 10 ** (-known_log10 / (tokens - unknown)) if tokens > unknown else math.nan
        return Perplexity(10 ** (-log10 / tokens), known, tokens, unknown, zeros, log10, self.settings())
