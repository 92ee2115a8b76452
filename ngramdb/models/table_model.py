"""A model that scores with the kernels in `tables/`: a frozen file, a file of KenLM's, or an ARPA file in memory."""

import mmap
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from ngramdb.errors import InputError
from ngramdb.models.loading import load
from ngramdb.models.model import Model, Storage, context_of
from ngramdb.models.results import Evaluation, Scored, Total
from ngramdb.models.tables import scoring
from ngramdb.models.tables.compiling import specialized
from ngramdb.models.tables.hashing import START_HASH, UNKNOWN_HASH
from ngramdb.models.tables.look_up import hash_words
from ngramdb.settings import AnyPath
from ngramdb.store.cache import Cache
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints, Mask, Strings, strings
from ngramdb.tokens.token_ids import START_ID, TokenIds
from ngramdb.tokens.tokenizers import Sentence


def mapped(path: AnyPath) -> mmap.mmap:
    try:
        with open(path, "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise InputError(f"{path}: it cannot be mapped ({error.strerror}). Copy it to a local disk") from error


class TableModel(Model):
    batch_characters = 2**17
    _given: tuple[str | None, bool | None] = None, None  # the tokenizer and the case that it was loaded with

    def __init__(self, path: AnyPath, sizes: list[int], settings: dict[str, Any], has_unknown: bool) -> None:
        """`sizes` has the number of n-grams of each order, and `has_unknown` says whether <unk> was counted."""
        self.path, self._sizes, self._settings, self._has_unknown = Path(path).absolute(), sizes, settings, has_unknown
        self._cache = Cache()

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (self.path, *self._given)

    @abstractmethod
    def storage(self) -> Storage: ...

    @property
    def origins(self) -> list[Store | Path]:
        return [self.path]

    def size(self) -> int:
        return sum(self._sizes)

    @property
    def order(self) -> int:
        return len(self._sizes)

    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    def cache(self) -> Cache:
        return self._cache

    def evaluate_words(self, words: str, given: int) -> Total:
        return self._score_words(words.encode(), given)

    @cached_property
    def _score_words(self) -> Callable[[bytes, int], Total]:
        return partial(specialized(scoring.score_words, *self.storage(), b"", 0), *self.storage())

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

    def numbered(self, words: Strings) -> tuple[Ints, Floats]:
        codes, values = scoring.words_alone(*self.storage(), hash_words(words))
        return codes, values[:, 0].copy()

    def log10_after(self, tokens: Sequence[str], numbered: tuple[Ints, Floats]) -> Floats:
        return scoring.score_after(*self.storage(), hash_words(strings(context_of(tokens, self.order))), *numbered)

    def _evaluate_padded(self, tokens: TokenIds) -> Evaluation:
        hashes = hash_words(tokens.words).take(tokens.ids)
        history = self.order - 1
        return self._evaluate_run(
            hashes, hashes == START_HASH, history + np.flatnonzero(tokens.ids[history:] != START_ID)
        )

    def _evaluate_run(self, hashes: Ints, starts: Mask, wanted: Ints | slice) -> Evaluation:
        log10, lengths = scoring.score_run(*self.storage(), hashes, starts)
        return self._evaluation(log10[wanted], lengths[wanted], hashes[wanted] == UNKNOWN_HASH)

    def _evaluation(self, log10: Floats, lengths: Ints, unknown: Mask) -> Evaluation:
        if not self._has_unknown:  # <unk> is listed anyway, but `length` is only for n-grams that were counted
            lengths[unknown] = 0
        return Evaluation(log10, lengths, unknown)

    def score_batch(self, sentences: Sequence[Sentence]) -> Scored:
        if not self.tokenizer.splits_at_spaces:  # it is then faster to tokenize the whole batch at once
            return super().score_batch(sentences)
        text = "\n".join(map(self.tokenizer.padded, sentences)).encode()
        log10, lengths, unknown, ends, starts = scoring.score_lines(*self.storage(), text, len(sentences))
        return Scored(self._evaluation(log10, lengths, unknown), ends, starts)
