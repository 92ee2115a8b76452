"""A model that scores with hash tables, whether they are mapped from a frozen file or were made in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ngramdb.arrays import Ints, Mask, Strings
from ngramdb.models.model import Evaluation, Model, Sums, Total
from ngramdb.models.tables import scoring
from ngramdb.models.tables.hashing import START_HASH, hash_words
from ngramdb.text.token_ids import START_ID, TokenIds
from ngramdb.text.tokenizers import Sentence, Tokenizer


class HashedModel(Model):
    _batch_characters = 2**17

    def __init__(
        self, data: Ints, tables: Any, tokenizer: Tokenizer, settings: dict[str, Any], has_unknown: bool
    ) -> None:
        """`has_unknown` says whether <unk> was counted."""
        data.flags.writeable = False  # as a mapped file is, or Numba would compile each kernel a second time
        self._data, self._tables = data, tables
        self._tokenizer, self._settings, self._has_unknown = tokenizer, settings, has_unknown

    @property
    def order(self) -> int:
        return len(self._tables)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer

    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    def evaluate_words(self, words: str, given: int) -> Total:
        return scoring.score_words(self._data, self._tables, words.encode(), given)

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
        log10, lengths, unknown = scoring.score_run(self._data, self._tables, hashes, starts)
        result = Evaluation(log10[wanted], lengths[wanted], unknown[wanted])
        if not self._has_unknown:  # <unk> is listed anyway, but `length` is only for n-grams that were counted
            result.length[result.unknown] = 0
        return result

    def _sum_batch(self, sentences: Sequence[Sentence]) -> Sums:
        if not self._tokenizer.splits_at_spaces:  # it is then faster to tokenize the whole batch at once
            return super()._sum_batch(sentences)
        sums = Sums(sentences, *(np.zeros(len(sentences), kind) for kind in (float, np.int64, np.int64)))
        text = "\n".join(map(self._tokenizer.padded, sentences))
        scoring.score_lines(self._data, self._tables, text.encode(), sums.log10, sums.tokens, sums.unknown)
        return sums
