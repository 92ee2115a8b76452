"""Stands in for the `kenlm` module, on any model.

    import ngramdb.kenlm as kenlm

As there, a sentence is words with white space between them. They are neither tokenized nor lower-cased.
"""

import os
from collections.abc import Iterator
from enum import IntEnum
from functools import total_ordering
from typing import TYPE_CHECKING, Any, NamedTuple

from ngramdb.errors import NgramdbError
from ngramdb.functions import as_model
from ngramdb.settings import END, START, UNKNOWN

if TYPE_CHECKING:
    from ngramdb.functions import AnyModel

__all__ = ["ARPALoadComplain", "Config", "FullScoreReturn", "LanguageModel", "LoadMethod", "Model", "State"]

LoadMethod = IntEnum("LoadMethod", "LAZY POPULATE_OR_LAZY POPULATE_OR_READ READ PARALLEL_READ", start=0)
ARPALoadComplain = IntEnum("ARPALoadComplain", "ALL EXPENSIVE NONE", start=0)


class Config:
    """How KenLM would load a file. None of it affects a score, so it is accepted and not used."""

    load_method = LoadMethod.POPULATE_OR_READ
    show_progress = True
    arpa_complain = ARPALoadComplain.ALL


class FullScoreReturn(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


@total_ordering
class State:
    """The last words, as far back as they can affect the next. Equal states give equal scores."""

    __slots__ = ("last", "words")
    last: tuple[float, int, int, int]  # what the model said of the word that led here

    def __init__(self) -> None:
        self.words: tuple[str, ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self.words == other.words

    def __lt__(self, other: "State") -> bool:
        return self.words < other.words

    def __hash__(self) -> int:
        return hash(self.words)


def _as_text(text: str | bytes) -> str:
    return text.decode(errors="replace") if isinstance(text, bytes) else text


def _words(sentence: str | bytes) -> list[str]:
    """Only the white space of ASCII parts words, as in KenLM."""
    if isinstance(sentence, str) and sentence.isprintable():
        return sentence.split()
    return list(map(_as_text, (sentence.encode() if isinstance(sentence, str) else sentence).split()))


class Model:
    def __init__(self, path: "AnyModel | bytes", config: Config | None = None) -> None:
        """It also takes an open store, a model or a mixture."""
        try:
            self._model = as_model(os.fsdecode(path) if isinstance(path, bytes) else path)
        except NgramdbError as error:
            raise OSError(f"Cannot read model: {error}") from error  # the class of error that KenLM raises
        self.path = os.path.abspath(
            os.fsencode(path if isinstance(path, str | bytes | os.PathLike) else self._model.name)
        )
        self.order, self._evaluate = self._model.order, self._model.evaluate_words

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._model,)

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"

    def __contains__(self, word: str | bytes) -> bool:
        return not self.BaseFullScore(State(), word, State()).oov

    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability. `bos` puts <s> before the sentence, and `eos` scores a </s> after it."""
        if not (isinstance(sentence, str) and sentence.isprintable()):
            sentence = " ".join(_words(sentence))
        return self._evaluate(f"{START if bos else ''} {sentence} {END if eos else ''}", 1 if bos else 0)[0]

    def perplexity(self, sentence: str | bytes) -> float:
        return 10.0 ** (-self.score(sentence) / (len(_words(sentence)) + 1))

    def full_scores(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> Iterator[FullScoreReturn]:
        state = State()
        if bos:
            self.BeginSentenceWrite(state)
        for word in [*_words(sentence), END] if eos else _words(sentence):
            yield self.BaseFullScore(state, word, state)

    def BeginSentenceWrite(self, state: State) -> None:
        state.words = (START,) if self.order > 1 else ()

    def NullContextWrite(self, state: State) -> None:
        state.words = ()

    def BaseScore(self, in_state: State, word: str | bytes, out_state: State) -> float:
        """The log10 probability of the word after `in_state`. The state after the word is written to `out_state`."""
        if not (isinstance(word, str) and word and " " not in word and "\n" not in word):
            word = _as_text(word) if _words(word) == [_as_text(word)] else UNKNOWN  # no model lists any other
        context = in_state.words
        words = (*context, word)
        log10, _, unknown, length = out_state.last = self._evaluate(" ".join(words), len(context))
        if unknown:
            words = (*context, UNKNOWN)
        # No n-gram is longer than this word's match and one more word, so earlier words cannot matter.
        out_state.words = words[1:] if length == self.order else words[-length or -1 :]
        return log10

    def BaseFullScore(self, in_state: State, word: str | bytes, out_state: State) -> FullScoreReturn:
        log10 = self.BaseScore(in_state, word, out_state)
        _, _, unknown, length = out_state.last
        return FullScoreReturn(log10, length or 1, unknown > 0)


LanguageModel = Model
