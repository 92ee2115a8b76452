"""Spelling correction in context: the sentence that the language model and the noisy channel together like best."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex

from ngramdb.arrays import distinct, strings
from ngramdb.errors import ModelError, UsageError
from ngramdb.models.live import LiveModel
from ngramdb.settings import END, START
from ngramdb.store.followers import all_followers
from ngramdb.tasks.correct.dictionary import SPELLED, Dictionary, Suggestion, fold
from ngramdb.tasks.shared.lattice import Option, best_options
from ngramdb.text.token_ids import sentence_batches
from ngramdb.text.tokenizers import Sentence

_BATCH_CHARACTERS = 2**17
_MOST_CACHED = 2**17
_MARGIN = 1.0  # how far behind the typed word a suggestion may be between its neighbours, and still be searched

# A word with a capital may be a name, so a slip in it costs more, and a large slip much more.
_CAPITAL = 0.7  # times the slip's cost
_MID_SENTENCE = 2.0

# A word that stands free. One that touches a digit, a hyphen, a slash or the like is part of something else.
_FREE_WORD = regex.compile(
    rf"""(?<=(?:^|[\s,;—–…\p{{Han}}，。])[\p{{Ps}}\p{{Quotation_Mark}}¿¡*]{{0,4}})
         ({SPELLED})
         (?=[\p{{Pe}}\p{{Quotation_Mark}}\p{{Terminal_Punctuation}}*]{{0,8}}(?:$|[\s,;—–…\p{{Han}}，。]))""",
    regex.VERBOSE | regex.VERSION1,
)
_STOP = regex.compile(r"\p{Sentence_Terminal}")

_Suggestions = dict[str, list[Suggestion]]


class Correction(NamedTuple):
    text: str
    corrected: str
    changes: list[tuple[str, str]]  # each word as it was typed, and as it was meant


class _Choices(NamedTuple):
    """What may stand for a part of a line. The first is the part itself."""

    texts: list[str]
    options: list[Option]


def _ends_sentence(word: str, gap: str) -> bool:
    """A stop after a short word with a capital more often ends a title or an initial, and a name follows."""
    return bool(_STOP.search(gap)) and (len(word) > 4 or word.islower())


class Corrector:
    def __init__(self, model: LiveModel) -> None:
        self._model = model
        if model.tokenizer.settings.tokenizer.partition(":")[0] in ("chars", "hf"):
            raise ModelError(
                f"{model.store.path}: its tokens are parts of words, so it cannot correct whole ones. "
                "Ingest the text with the default tokenizer, or use `decode`"
            )
        with model.view() as view:
            words, counts = all_followers(view.connection, (), adjusted=False)
        self._dictionary = Dictionary(dict(zip(words, counts.tolist())))
        self._suggestions: _Suggestions = {}
        self._gap = lru_cache(2**14)(self._gap_choices)

    def correct(self, sentences: Iterable[Sentence], caution: float = 0) -> Iterator[Correction]:
        if not math.isfinite(caution):
            raise UsageError(f"the caution must be a finite number, not {caution}")
        for batch in sentence_batches(sentences, self._model.tokenizer, _BATCH_CHARACTERS):
            texts = [sentence if isinstance(sentence, str) else " ".join(sentence) for sentence in batch]
            lines = [_FREE_WORD.split(text) for text in texts]  # gaps and words in turn
            suggestions = self._suggested({fold(word) for parts in lines for word in parts[1::2]})
            word = cache(partial(self._word_choices, suggestions, caution))
            choices = self._shortlisted([list(self._choices(parts, word)) for parts in lines])
            paths = best_options(self._model, ([part.options for part in line] for line in choices))
            for text, line, (path, _) in zip(texts, choices, paths):
                changes = [(part.texts[0], part.texts[choice]) for part, choice in zip(line, path) if choice]
                yield Correction(text, "".join(part.texts[choice] for part, choice in zip(line, path)), changes)

    def _suggested(self, words: set[str]) -> _Suggestions:
        """Suggestions for these words and others. A full cache is replaced, not cleared: another thread may hold it."""
        known = self._suggestions = self._suggestions if len(self._suggestions) < _MOST_CACHED else {}
        known |= self._dictionary.suggestions([word for word in words if word not in known])
        return known

    def _choices(self, parts: list[str], word: Callable[[str, bool], _Choices]) -> Iterator[_Choices]:
        for place, part in enumerate(parts):
            if place % 2 == 0:
                yield self._gap(part)
            else:
                yield word(part, place == 1 or _ends_sentence(*parts[place - 2 : place]))

    def _gap_choices(self, gap: str) -> _Choices:
        return _Choices([gap], [Option(self._model.tokenizer.tokens(gap))])

    def _word_choices(self, suggestions: _Suggestions, caution: float, typed: str, first: bool) -> _Choices:
        texts, weights = [typed], [0.0]
        if typed[1:] == typed[1:].lower():  # else an acronym or a brand
            capital = typed != typed.lower()
            for word, cost, odds in suggestions[fold(typed)]:
                written = word.replace("'", "’") if "’" in typed else word
                texts.append(written.capitalize() if capital else written)
                weights.append(odds - caution - capital * (_CAPITAL * cost + _MID_SENTENCE * (not first)))
        return _Choices(texts, [Option([self._dictionary.token(t)], w) for t, w in zip(texts, weights)])

    def _shortlisted(self, lines: list[list[_Choices]]) -> list[list[_Choices]]:
        """Drop the suggestions that fit badly between the words as typed, which is most of them."""
        doubts, trigrams, weights = [], [], []
        for line in lines:
            typed = [START, *(token for part in line for token in part.options[0].tokens), END]
            at = 1
            for place, (_, options) in enumerate(line):
                if len(options) > 1:
                    doubts.append((line, place))
                    trigrams += [(typed[at - 1], option.tokens[0], typed[at + 1]) for option in options]
                    weights += [option.weight for option in options]
                at += len(options[0].tokens)
        words, ids = distinct(strings(list(chain.from_iterable(trigrams))))
        keys = ids.reshape(-1, 3)
        bigrams = np.concatenate([keys[:, :2], keys[:, 1:]])[:, -self._model.order :]
        fits = iter((self._model.evaluate(words, bigrams).log10.reshape(2, -1).sum(axis=0) + weights).tolist())
        for line, place in doubts:
            texts, options = line[place]
            own = [next(fits) for _ in options]
            kept = [n for n, fit in enumerate(own) if not n or fit > own[0] - _MARGIN]
            line[place] = _Choices([texts[n] for n in kept], [options[n] for n in kept])
        return lines
