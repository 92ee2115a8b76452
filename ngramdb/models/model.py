"""What every model offers. Each kind says how probable n-grams are, what may come next, and how it is written."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow.compute as pc
from sqlalchemy import Connection

from ngramdb.errors import EmptyStoreError, InputError, ModelError, UsageError, at_least
from ngramdb.models import edit
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.letter_case import Case, case_of, is_suspicious, require_same_case
from ngramdb.models.results import (
    Evaluation,
    Perplexity,
    Prediction,
    Score,
    Scored,
    TokenScore,
    Total,
    power_of_ten,
)
from ngramdb.models.sample import Distribution, Distributions, Draw, among_all, among_the_best
from ngramdb.query import last
from ngramdb.reading.deciding import open_text
from ngramdb.reading.options import ReadOptions
from ngramdb.settings import END, START, UNKNOWN, AnyPath, Settings
from ngramdb.store.cache import Cache
from ngramdb.store.store import Store
from ngramdb.support.arguments import checks_numbers
from ngramdb.support.arrays import Floats, Ints, Mask, Strings, as_mask, strings
from ngramdb.support.budget import Budget
from ngramdb.support.threads import parallel_map
from ngramdb.tokens.given_sentences import checked_sentences
from ngramdb.tokens.padding import pad, pad_stream, windows_of
from ngramdb.tokens.sentences import read_chunks
from ngramdb.tokens.token_ids import (
    LINE_END_ID,
    START_ID,
    TokenIds,
    encode_chunks,
    encode_sentences,
    encode_stream,
    ends_sentence,
    sentence_batches,
)
from ngramdb.tokens.tokenizers import Sentence, Tokenizer

_TOKENS_AT_A_TIME = 2**19  # more than a usual batch has, but one long line can have thirty times as many
_WORDS_THAT_SHOW_THE_CASE = 100

Connect = Callable[[Store], Connection]
"""Gives a connection that shows one commit of the store."""


class Storage(NamedTuple):
    """What the kernels in `tables/` search."""

    data: Ints  # bytes. They are read-only, or Numba would compile each kernel a second time
    tables: Any  # where each order is in those
    word_index: Ints = np.zeros(0, np.uint64)  # only for a file of KenLM's


class Certainty(IntEnum):
    """How sure it is that a model splits text as its own was split. In a mixture, the surest part splits for all."""

    GUESSED = 0
    NAMED_IN_FILE = 1
    GIVEN = 2  # by the user
    RECORDED = 3  # with a fingerprint


def context_of(tokens: Sequence[str], order: int) -> tuple[str, ...]:
    """What a model of this order sees of a sentence's opening tokens."""
    history = list(last([START, *tokens], order - 1))
    while END in history:
        history = [START, *history[history.index(END) + 1 :]]
    return tuple(history[1:] if history[:2] == [START, START] else history)


def _tokens_given(words: Iterable[str]) -> tuple[str, ...]:
    given = () if isinstance(words, str) else tuple(words)
    if isinstance(words, str) or not all(issubclass(kind, str) for kind in set(map(type, given))):
        raise UsageError("words must be a list of strings")
    return given


def probability_by(evaluate_words: Callable[[str, int], Total], context: list[str], target: list[str]) -> float:
    return 0.0 if START in target else power_of_ten(evaluate_words(" ".join(context + target), len(context))[0])


class Writable(ABC):
    """What can be written to a model file: any model, or the counts of a text that `train` has read."""

    @property
    @abstractmethod
    def tokenizer(self) -> Tokenizer: ...

    @property
    def text_settings(self) -> Settings:
        return self.tokenizer.settings

    @property
    @abstractmethod
    def origins(self) -> list[Store | Path]:
        """The stores and files that it comes from."""

    @property
    def name(self) -> str:
        return " + ".join(str(origin.path if isinstance(origin, Store) else origin) for origin in self.origins)

    @abstractmethod
    def knows(self, words: Strings) -> Mask:
        """Which of these tokens are in its vocabulary."""

    @abstractmethod
    def as_backoff(self, budget: Budget, words: Sequence[str] | None = None, prune: Sequence[int] = ()) -> BackoffModel:
        """The form in which it is written: with just these `words`, and n-grams whose counts are over `prune`."""


class Model(Writable):
    proper = True  # whether its scores are probabilities, which those of stupid backoff are not
    certainty = Certainty.RECORDED
    batch_characters: int  # how much text to score at a time

    @property
    @abstractmethod
    def order(self) -> int: ...

    @abstractmethod
    def size(self) -> int:
        """About how many n-grams it lists, at most."""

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

    @abstractmethod
    def cache(self) -> Cache:
        """For what is slow to work out from the model. It is replaced by an empty one when the model changes."""

    @abstractmethod
    def all_words(self) -> Strings:
        """Its words and the three markers, sorted. This and the next two are asked of a model held at one commit."""

    @abstractmethod
    def numbered(self, words: Strings) -> Any:
        """Any tokens, in the form that `log10_after` takes. It holds for as long as `cache` does."""

    @abstractmethod
    def log10_after(self, tokens: Sequence[str], numbered: Any) -> Floats:
        """For each of those, the log10 probability after a sentence's opening tokens. An unknown one has <unk>'s."""

    def storage(self) -> Storage | None:
        """Its tables, if it has any, so that another kernel can score without coming back to Python."""
        return None

    def word_list(self) -> list[str]:
        return self.cache().get(Model.word_list, lambda: self.all_words().to_pylist())

    def _numbered_words(self) -> Any:
        return self.cache().get(Model._numbered_words, lambda: self.numbered(self.all_words()))

    def _distributions(self) -> Distributions:
        """The probabilities of all the next words. A kind that can list a context's followers has a faster way."""
        words, numbered = self.word_list(), self._numbered_words()
        ids = self.cache().get(Model._distributions, lambda: np.arange(len(words), dtype=np.int64))

        def after(context: tuple[str, ...]) -> Distribution:
            log10 = np.fmin(np.fmax(self.log10_after(context, numbered), -math.inf), 0)  # a damaged file may give NaN
            return Distribution(ids, np.exp(log10 * math.log(10)), 0, None)

        def cached(tokens: Sequence[str]) -> Distribution:
            context = context_of(tokens, self.order)
            return self.cache().get((Distribution, context), partial(after, context))

        return Distributions(words, cached)

    def likeliest(self, tokens: Sequence[str], k: int, prefix: str) -> list[Prediction]:
        """`predict`, for ready tokens and exactly this prefix."""
        return list(map(Prediction._make, self._distributions().best(tokens, k, prefix)))

    def _draw(self, temperature: float) -> Draw:
        return among_all(self._distributions(), temperature)

    def _whole_backoff(self, budget: Budget) -> BackoffModel:
        """For `as_backoff`, unless a kind replaces that."""
        raise ModelError(
            f"{self.name}: it keeps only hashes of its n-grams, so it cannot list them. "
            "Use the store or ARPA file that it came from"
        )

    def as_backoff(self, budget: Budget, words: Sequence[str] | None = None, prune: Sequence[int] = ()) -> BackoffModel:
        if prune:
            raise UsageError("--prune goes by counts, which only a store has. Give --max-ngrams")
        if words is None:
            return self._whole_backoff(budget)
        whole = self._whole_backoff(budget)
        edit.require_memory(sum(whole.sizes), self.name, budget)
        return edit.with_only(whole, words)

    def reading_from(self, connect: Connect) -> Self:
        """The same model, but reading any store through the connection that `connect` gives for it."""
        return self

    @contextmanager
    def at_one_commit(self) -> Iterator[Self]:
        """The model as it is now, for several questions whose answers must agree. Use it on this thread only."""
        connections: dict[object, Connection] = {}

        def connect(store: Store) -> Connection:
            if (file := store.file) not in connections:  # two parts of a mixture may read one store
                connections[file] = stack.enter_context(store.snapshot())
            return connections[file]

        with ExitStack() as stack:
            yield self.reading_from(connect)

    def require_probabilities(self, or_it: str) -> None:
        if not self.proper:
            raise ModelError(f"stupid backoff gives scores, not probabilities, so it {or_it}. Use kneser-ney")

    def joining(self, leader: "Model") -> "Model":
        """This model as a part of a mixture in which `leader` splits the text."""
        if mismatch := leader.text_settings.text_mismatch(self.text_settings):
            raise ModelError(
                f"{leader.name} and {self.name} cannot be mixed: {mismatch}. Make both with the same settings, or "
                "give ARPA files the same --tokenizer and --lowercase"
            )
        return self

    def letter_case(self) -> Case | None:
        return case_of(word for word, _ in self.likeliest([], _WORDS_THAT_SHOW_THE_CASE, ""))

    def knows(self, words: Strings) -> Mask:
        return ~self.evaluate(words, np.arange(len(words), dtype=np.int32)[:, None]).unknown

    def __contains__(self, word: str) -> bool:
        """Whether the word is one token that the model knows."""
        tokens = self.tokenizer.phrase(word)
        with suppress(EmptyStoreError):
            return len(tokens) == 1 and not self.evaluate_words(tokens[0], 0)[2]
        return False

    # Scoring

    def probability(self, word: Sentence, given: Sentence = "") -> float:
        """P(word | given), by the chain rule if the word is several tokens. Markers are literal; nothing is padded."""
        return probability_by(self.evaluate_words, *self.tokenizer.question(word, given))

    def score(self, sentence: Sentence) -> Score:
        if not isinstance(sentence, str):
            (sentence,) = checked_sentences([sentence])
        log10, tokens, unknown, _ = self.evaluate_words(self.tokenizer.padded(sentence), 1)
        return Score(sentence if isinstance(sentence, str) else " ".join(sentence), log10, tokens, unknown)

    def scores(self, sentences: Iterable[Sentence]) -> Iterator[Score]:
        for batch, scored in parallel_map(lambda batch: (batch, self.score_batch(batch)), self._batches(sentences)):
            texts = (text if isinstance(text, str) else " ".join(text) for text in batch)
            yield from map(Score, texts, scored.log10.tolist(), scored.tokens.tolist(), scored.unknown.tolist())

    def score_many(self, sentences: Iterable[Sentence]) -> Floats:
        """The log10 probability of each sentence."""
        batches = parallel_map(lambda batch: self.score_batch(batch).log10, self._batches(sentences))
        return np.concatenate([np.zeros(0), *batches])

    def token_scores(self, sentences: Iterable[Sentence]) -> Iterator[TokenScore]:
        done = 0  # how many sentences the earlier batches held
        for (words, ids), scored in parallel_map(self._tokenize_and_score, self._batches(sentences)):
            numbers = done + np.searchsorted(scored.starts, np.arange(len(ids), dtype=np.int64), "right")
            values = (column.tolist() for column in scored.evaluation)
            yield from map(TokenScore, numbers.tolist(), words.take(ids).to_pylist(), *values)
            done += len(scored.starts)

    def _batches(self, sentences: Iterable[Sentence]) -> Iterator[Sequence[Sentence]]:
        return sentence_batches(sentences, self.tokenizer, self.batch_characters)

    def score_batch(self, sentences: Sequence[Sentence]) -> Scored:
        return self._tokenize_and_score(sentences)[1]

    def _tokenize_and_score(self, sentences: Sequence[Sentence]) -> tuple[TokenIds, Scored]:
        words, ids = tokens = encode_sentences(sentences, self.tokenizer)
        evaluation = self._evaluate_padded(TokenIds(words, pad(ids, np.full(self.order - 1, START_ID, np.int64))))
        return tokens, Scored(evaluation, ends_sentence(ids), np.append(0, np.flatnonzero(ids == LINE_END_ID)[:-1] + 1))

    def _evaluate_padded(self, tokens: TokenIds) -> Evaluation:
        """Score each token but the padding, given the `order - 1` tokens before it."""
        (words, ids), order = tokens, self.order
        if len(ids) <= _TOKENS_AT_A_TIME:
            return self.evaluate(words, windows_of(ids, order))
        spans = (ids[start : start + _TOKENS_AT_A_TIME + order - 1] for start in range(0, len(ids), _TOKENS_AT_A_TIME))
        with self.at_one_commit() as model:
            parts = [model.evaluate(words, windows_of(span, order)) for span in spans if len(span) >= order]
        return Evaluation(*map(np.concatenate, zip(*parts)))

    def perplexity(self, sentences: Iterable[Sentence]) -> Perplexity:
        """Over sentences, as text or tokens. Empty ones are skipped."""
        return self._perplexity(encode_stream(sentences, self.tokenizer, self.batch_characters), "the text")

    @checks_numbers
    def file_perplexity(
        self,
        path: AnyPath,
        *,
        format: str | None = None,
        encoding: str = "utf-8",
        field: str | None = None,
        column: int | None = None,
        sentences: str | None = None,
        language: str = "en",
    ) -> Perplexity:
        """Over a file of any size, read as `ingest` reads it."""
        options = ReadOptions(format, encoding, field, column, sentences, language)
        with self.encoded_file(path, options) as (batches, name):
            return self._perplexity(batches, name)

    @contextmanager
    def encoded_file(self, path: AnyPath, options: ReadOptions) -> Iterator[tuple[Iterator[TokenIds], str]]:
        """A file's tokens, and its name for errors."""
        with open_text(path, options, self.tokenizer.settings) as (file, reading):
            yield encode_chunks(read_chunks(file, reading, self.tokenizer), self.tokenizer), file.label

    def _perplexity(self, batches: Iterable[TokenIds], name: str) -> Perplexity:
        self.require_probabilities("has no perplexity")
        tokens = unknown = zeros = 0
        log10 = known_log10 = 0.0
        padded = pad_stream(batches, self.order)
        for ids, batch in parallel_map(lambda ids: (ids, self._evaluate_padded(ids)), padded):
            if not tokens and is_suspicious(batch.unknown):
                require_same_case(self, ids, name)
            tokens += len(batch.log10)
            unknown += int(batch.unknown.sum())
            zeros += int(np.isinf(batch.log10).sum())
            log10 += float(batch.log10.sum())
            known_log10 += float(batch.log10[~batch.unknown].sum())
        if not tokens:
            raise InputError(f"{name} holds no sentences, so it has no perplexity")
        known = power_of_ten(-known_log10 / (tokens - unknown)) if tokens > unknown else math.nan
        return Perplexity(power_of_ten(-log10 / tokens), known, tokens, unknown, zeros, log10, self.settings())

    # Next words

    def vocabulary(self) -> list[str]:
        """Its words, sorted, with </s> and <unk> but not <s>."""
        with suppress(EmptyStoreError), self.at_one_commit() as model:
            return [word for word in model.word_list() if word != START]
        return [END, UNKNOWN]

    def distribution(self, texts: Iterable[Sentence], words: Iterable[str] | None = None) -> Floats:
        """The log10 probability of each word after each text, which starts a sentence. The shape is (texts, words).

        `words` is the vocabulary by default. Those that it lacks, with any <unk>, share that one's probability equally.
        """
        openings = list(map(self.tokenizer.opening, checked_sentences(texts)))
        given = None if words is None else _tokens_given(words)
        with self.at_one_commit() as model:
            numbered, shares = model.cache().get((Model.distribution, given), partial(model._columns, given))
            log10 = np.empty((len(openings), len(shares)))
            for row, tokens in zip(log10, openings):
                np.add(model.log10_after(tokens, numbered), shares, out=row)
        return log10

    def _columns(self, given: tuple[str, ...] | None) -> tuple[Any, Floats]:
        """The words for `log10_after`, and for each the log10 of its share of what that gives."""
        if given is None:
            words = self.all_words().filter(pc.not_equal(self.all_words(), START))
            return self.numbered(words), np.zeros(len(words))
        words = strings(
            word if known else self.tokenizer.normalize(word) for word, known in zip(given, self.knows(strings(given)))
        )
        is_start = as_mask(pc.equal(words, START))
        is_unknown = ~self.knows(words) & ~is_start
        return self.numbered(words), np.where(is_start, -math.inf, -math.log10(is_unknown.sum() or 1) * is_unknown)

    @checks_numbers
    def predict(self, text: Sentence = "", k: int = 5, prefix: str = "") -> list[Prediction]:
        """The k most probable next words after the start of a sentence, among those that begin with `prefix`.

        If too few do, those that begin with it in another case come after them.
        """
        at_least(1, k=k)
        tokens, prefix = self.tokenizer.opening(text), self.tokenizer.normalize_part(prefix)
        with suppress(EmptyStoreError), self.at_one_commit() as model:
            best = model.likeliest(tokens, k, prefix)
            if len(best) == k or self.tokenizer.settings.lowercase:
                return best
            other_cases = {prefix.capitalize(), prefix.upper(), prefix.lower()} - {prefix}
            others = {row for spelling in other_cases for row in model.likeliest(tokens, k, spelling)} - set(best)
            return [*best, *sorted(others, key=lambda row: (-row.probability, row.word))][:k]
        return []

    @checks_numbers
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
        opening, random, texts = self.tokenizer.opening(start), np.random.default_rng(seed), []
        with self.at_one_commit() as model:
            if best := 1 if temperature == 0 else top_k:
                draw = among_the_best(lambda tokens: model.likeliest(tokens, best, ""), temperature)
            else:
                draw = model._draw(temperature)
            for _ in range(n):
                tokens = list(opening)
                while len(tokens) < len(opening) + max_tokens and (word := draw(tokens, random)) and word != END:
                    tokens.append(word)
                texts.append(self.tokenizer.detokenize(token for token in tokens if token != END))
        return texts
