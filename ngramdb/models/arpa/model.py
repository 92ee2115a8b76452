"""The model in an ARPA file. It is held in memory, and can list the followers of a context."""

import threading
from bisect import bisect_left
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pyarrow.compute as pc

from ngramdb.models.arpa.reader import ArpaFile
from ngramdb.models.arpa.sort import renamed
from ngramdb.models.backoff import BackoffModel, paths_of
from ngramdb.models.foreign import ForeignModel, Splitting
from ngramdb.models.model import Storage, context_of
from ngramdb.models.sample import Context, Distribution, Distributions
from ngramdb.models.tables.filling import tables_in_memory
from ngramdb.settings import UNKNOWN, AnyPath
from ngramdb.support.arrays import MISSING, Mask, Strings, as_mask
from ngramdb.support.budget import Budget


class ArpaModel(ForeignModel):
    def __init__(self, path: AnyPath, file: ArpaFile, given: Splitting) -> None:
        super().__init__(path, file.backoff.sizes, given, (file.tokenizer, file.lowercase))
        self._backoff = file.backoff
        if self._settings["lowercase"] and not file.lowercase:
            self._backoff = renamed(file.backoff, self._folded(file.backoff.words))
        self._file, self._words = file._replace(backoff=self._backoff), self._backoff.words
        # Only scoring needs the hash tables, so they are made at its first use, by one thread.
        self._lock, self._hashed = threading.Lock(), cache(partial(tables_in_memory, self._backoff))

    def storage(self) -> Storage:
        with self._lock:
            return Storage(*self._hashed())

    def _split_by(self, given: Splitting) -> "ArpaModel":
        return ArpaModel(self.path, self._file, given)

    def all_words(self) -> Strings:
        return self._words

    def knows(self, words: Strings) -> Mask:
        return as_mask(pc.and_(pc.is_in(words, self._backoff.words), pc.not_equal(words, UNKNOWN)))

    def _whole_backoff(self, budget: Budget) -> BackoffModel:
        return replace(self._backoff, settings=self.settings())

    def _id_of(self, word: str) -> int:
        words = self.word_list()
        place = bisect_left(words, word)
        return place if word in words[place : place + 1] else bisect_left(words, UNKNOWN)

    def _distributions(self) -> Distributions:
        return Distributions(self.word_list(), lambda tokens: self._after(context_of(tokens, self.order)))

    def _after(self, context: Context) -> Distribution:
        return self._cache.get((Distribution, context), partial(self._read_after, context))

    def _read_after(self, context: Context) -> Distribution:
        layer, span, backoff = self._backoff.layers[len(context)], slice(None), 1.0
        if context:
            position = self._backoff.find(np.array([list(map(self._id_of, context))], np.int64))
            span = slice(*layer.paths.searchsorted(paths_of(np.append(position, position + 1), np.zeros(2, np.int64))))
            if position[0] != MISSING:
                backoff = 10 ** float(self._backoff.layers[len(context) - 1].backoffs[position[0]])
        followers = layer._replace(paths=layer.paths[span])
        probabilities = 10 ** layer.log10[span].astype(float)
        return Distribution(followers.words, probabilities, backoff, self._after(context[1:]) if context else None)
