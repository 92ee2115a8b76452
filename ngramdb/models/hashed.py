"""A model that scores with hash tables, whether they are mapped from a frozen file or were made in memory."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from ngramdb.models.model import Connect, Evaluation, Model, Scored, Total
from ngramdb.models.tables import scoring
from ngramdb.models.tables.compiling import specialized
from ngramdb.models.tables.hashing import START_HASH, UNKNOWN_HASH, hash_words
from ngramdb.store.cache import Cache
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints, Mask, Strings
from ngramdb.tokens.token_ids import START_ID, TokenIds
from ngramdb.tokens.tokenizers import Sentence


class HashedModel(Model):
    """A subclass sets the attributes below."""

    batch_characters = 2**17

    path: Path
    _data: Ints  # the tables' bytes; read-only, as a mapped file is, or Numba would compile each kernel a second time
    _tables: Any  # their layout
    _settings: dict[str, Any]
    _has_unknown: bool  # whether <unk> was counted

    @property
    def origins(self) -> list[Store | Path]:
        return [self.path]

    def size(self) -> int:
        return int(self._tables["size"].sum())

    @property
    def order(self) -> int:
        return len(self._tables)

    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    def cache(self) -> Cache:
        return self._cache

    @cached_property
    def _cache(self) -> Cache:
        return Cache()

    def reading_from(self, connect: Connect) -> Self:
        return self

    def evaluate_words(self, words: str, given: int) -> Total:
        return self._score_words(words.encode(), given)

    @cached_property
    def _score_words(self) -> Callable[[bytes, int], Total]:
        return partial(specialized(scoring.score_words, self._data, self._tables, b"", 0), self._data, self._tables)

    def evaluate(self, words: Strings, keys: Ints) -> Evaluation:
        keys = keys[:, -self.order :]
        if keys.size and not 0 <= keys.min() <= keys.max() < len(words):
            raise IndexError("a key is not a position in the words")
        hashes = hash_words(words).take(keys)  # the rows are scored end to end, as if each were a sentence
        starts = hashes == START_HASH
        starts[:, 0] = True
        result = self._evaluate_run(hashes.ravel(), starts.ravel(), slice(keys.shape[1] - 1, None, keys.shape[1]))
        result.log10[hashes[:, -1] == START_HASH] = -np.inf  # it is listed for its back-off, but can never come next
        return result

    def _evaluate_padded(self, tokens: TokenIds) -> Evaluation:
        hashes = hash_words(tokens.words).take(tokens.ids)
        history = self.order - 1
        return self._evaluate_run(
            hashes, hashes == START_HASH, history + np.flatnonzero(tokens.ids[history:] != START_ID)
        )

    def _evaluate_run(self, hashes: Ints, starts: Mask, wanted: Ints | slice) -> Evaluation:
        log10, lengths = scoring.score_run(self._data, self._tables, hashes, starts)
        return self._evaluation(log10[wanted], lengths[wanted], hashes[wanted] == UNKNOWN_HASH)

    def _evaluation(self, log10: Floats, lengths: Ints, unknown: Mask) -> Evaluation:
        if not self._has_unknown:  # <unk> is listed anyway, but `length` is only for n-grams that were counted
            lengths[unknown] = 0
        return Evaluation(log10, lengths, unknown)

    def score_batch(self, sentences: Sequence[Sentence]) -> Scored:
        if not self.tokenizer.splits_at_spaces:  # it is then faster to tokenize the whole batch at once
            return super().score_batch(sentences)
        text = "\n".join(map(self.tokenizer.padded, sentences)).encode()
        log10, lengths, unknown, ends, starts = scoring.score_lines(self._data, self._tables, text, len(sentences))
        return Scored(self._evaluation(log10, lengths, unknown), ends, starts)
