"""The model in an ARPA file. It is held in memory, and can list words as well as score them."""

import threading
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ngramdb.errors import InputError, ModelError, UsageError
from ngramdb.models.arpa.reader import ArpaFile
from ngramdb.models.arpa.sort import renamed
from ngramdb.models.backoff import BackoffModel, paths_of
from ngramdb.models.hashed import HashedModel
from ngramdb.models.model import Certainty, Model, context_of
from ngramdb.models.results import Prediction
from ngramdb.models.sample import Context, Distribution, Distributions
from ngramdb.models.tables.filling import tables_in_memory
from ngramdb.settings import START, UNKNOWN, AnyPath, Settings
from ngramdb.support.arrays import MISSING, Ints, Mask, Strings, as_mask, strings
from ngramdb.support.budget import Budget
from ngramdb.tokens.tokenizers import Tokenizer, canonical_name, load_tokenizer

_AFTER_EVERY_LETTER = "\U0010ffff"
_STRAY_CONTROLS = 0.001  # the probability that control characters may have by accident, as in text from the web


class ArpaModel(HashedModel):
    def __init__(self, path: AnyPath, file: ArpaFile, tokenizer: str | None, lowercase: bool | None) -> None:
        """What the caller says of the text comes before what the file says."""
        self._given, self._backoff = (tokenizer, lowercase), file.backoff
        named = Certainty.NAMED_IN_FILE if file.tokenizer else Certainty.GUESSED
        self.certainty = Certainty.GIVEN if tokenizer else named
        settings = {
            "smoothing": "unknown",
            "order": file.backoff.order,
            "tokenizer": tokenizer or file.tokenizer or "whitespace",
            "lowercase": file.lowercase if lowercase is None else lowercase,
            "vocabulary": len(file.backoff.words) - 1,
        }
        super().__init__(path, file.backoff.sizes, settings, has_unknown=True)
        if lowercase and not file.lowercase:
            folded = self._splitter.normalize(" ".join(file.backoff.words.to_pylist())).split(" ")
            self._backoff = renamed(file.backoff, strings(folded))
        self._file = file._replace(backoff=self._backoff)
        # Only scoring needs the hash tables, so they are made at its first use, by one thread.
        self._lock, self._hashed = threading.Lock(), cache(partial(tables_in_memory, self._backoff))

    def _tables(self) -> tuple[Ints, Any]:
        with self._lock:
            return self._hashed()

    @cached_property
    def _splitter(self) -> Tokenizer:
        """It is loaded late, since a mixture may split the text by another part's."""
        name = self._settings["tokenizer"]
        # A name with a colon stands for a file or a hub model, which a stranger's file must not make us fetch.
        if self._given[0] is None and (":" in name or not _is_tokenizer(name)):
            raise InputError(
                f"{self.path}: it names the tokenizer {name!r}, which is not loaded unasked. Give that as --tokenizer "
                "if you trust it, or --tokenizer whitespace for text that is already split"
            )
        return load_tokenizer(Settings(self.order, name, self._settings["lowercase"]))

    @property
    def text_settings(self) -> Settings:
        return self._splitter.settings

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """Every tokenizer cuts text at control characters, but NeMo spells token ids with them."""
        words, log10 = self._backoff.words, self._backoff.layers[0].log10
        are_controls = as_mask(pc.match_substring_regex(words, r"^\p{Cc}+$"))
        if (10.0 ** log10[are_controls]).sum() > _STRAY_CONTROLS:
            raise ModelError(
                f"{self.path}: some of its words, such as {words.filter(are_controls)[0].as_py()!r}, are "
                "control characters, at which ngramdb cuts text. Score with `ngramdb.kenlm.Model`, which does not"
            )
        return self._splitter

    def joining(self, leader: Model) -> Model:
        if self.certainty >= leader.certainty:
            return super().joining(leader)
        (tokenizer, lowercase), text = self._given, leader.text_settings
        lowercase = text.lowercase if lowercase is None else lowercase
        joined = ArpaModel(self.path, self._file, tokenizer or text.tokenizer_option, lowercase)
        Model.joining(joined, leader)
        return self if joined._backoff is self._backoff else joined  # this one may have its hash tables already

    def knows(self, words: Strings) -> Mask:
        return as_mask(pc.and_(pc.is_in(words, self._backoff.words), pc.not_equal(words, UNKNOWN)))

    def _whole_backoff(self, budget: Budget) -> BackoffModel:
        return replace(self._backoff, settings=self.settings())

    @cached_property
    def _words(self) -> list[str]:
        return self._backoff.words.to_pylist()

    def _id_of(self, word: str) -> int:
        place = bisect_left(self._words, word)
        return place if word in self._words[place : place + 1] else bisect_left(self._words, UNKNOWN)

    def _distributions(self) -> Distributions:
        return Distributions(self._words, lambda tokens: self._after(context_of(tokens, self.order)))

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

    def likeliest(self, tokens: Sequence[str], k: int, prefix: str) -> list[Prediction]:
        first, stop = (bisect_left(self._words, edge) for edge in (prefix, prefix + _AFTER_EVERY_LETTER))
        probabilities = self._after(context_of(tokens, self.order)).of_range(first, stop)
        most = k + 2  # <s> and <unk> may be among them
        least = np.partition(probabilities, -most)[-most] if most < len(probabilities) else 0
        rows = np.flatnonzero((probabilities >= least) & (probabilities > 0))
        rows = rows[np.argsort(-probabilities[rows], kind="stable")[:most]]
        best = (Prediction(self._words[first + row], float(probabilities[row])) for row in rows)
        return [prediction for prediction in best if prediction.word not in (START, UNKNOWN)][:k]


def _is_tokenizer(name: str) -> bool:
    try:
        return bool(canonical_name(name))
    except UsageError:
        return False
