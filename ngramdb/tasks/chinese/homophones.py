"""Mend characters that have the right sound but the wrong meaning: `社会主意` becomes `社会主义`."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, islice
from operator import ne

import regex

from ngramdb.models.model import Model
from ngramdb.settings import log
from ngramdb.support.batching import batched
from ngramdb.tasks.chinese.clauses import BATCH_CHARACTERS, Part, best_wordings
from ngramdb.tasks.chinese.lexicon import Lexicon, Sounds, usual_readings
from ngramdb.tasks.shared.choose import Arc
from ngramdb.tokens.spacing import HAN

_SLIP_WEIGHT = -3.0  # in log10, for each character that is changed
_NEW_WORD_WEIGHTS = {2: -1.5, 3: -3.5}  # by length: for reading characters as one word that the model lacks
_MOST_CANDIDATES = 20  # the commonest, for one run of sounds
_MOST_CACHED = 2**16
_AFTER_SENTENCE = regex.compile(r"(?<=[。！？\n\r][”’」』]*+)(?![”’」』])")
_KANA_OR_HANGUL = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]")

Mended = tuple[str, list[tuple[str, str]]]
"""A text, and each word in it that was changed: as it was typed, and as it was meant."""


class HomophoneMender:
    """It gives each of its notices once."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._candidates = lru_cache(_MOST_CACHED)(self._make_candidates)
        self._warn_once = cache(partial(log.warning, "%s"))

    def mend(self, texts: Sequence[str], caution: float) -> Iterator[Mended]:
        """Each sentence is searched by itself, so that a long text is no slower than many short ones."""
        split = [_AFTER_SENTENCE.split(text) for text in texts]
        chinese = dict.fromkeys(sentence for own in split for sentence in own if self._can_mend(sentence))
        mended: dict[str, Mended] = {}
        for batch in batched(chinese, len, BATCH_CHARACTERS):
            mended.update(zip(batch, self._mend_sentences(batch, caution)))
        for sentences in split:
            results = [mended.get(sentence, (sentence, [])) for sentence in sentences]
            yield "".join(text for text, _ in results), [change for _, changes in results for change in changes]

    def _can_mend(self, sentence: str) -> bool:
        if not HAN.search(sentence):
            return False
        if _KANA_OR_HANGUL.search(sentence):
            self._warn_once("Japanese and Korean are not corrected, since their sounds are not those of Mandarin")
        elif not (lexicon := Lexicon.of(self._model)):
            self._warn_once(f"{self._model.name}: it has no Chinese words, so Chinese text is left as it is")
        elif lexicon.is_in_other_script(sentence):  # each such character would be taken for a slip
            self._warn_once(
                f"{self._model.name}: sentences in another script than its own, traditional or simplified, are left as "
                "they are. To correct them, ingest text in that script"
            )
        else:
            return True
        return False

    def _mend_sentences(self, sentences: list[str], caution: float) -> Iterator[Mended]:
        split = [HAN.split(sentence) for sentence in sentences]  # a gap, some characters, a gap and so on
        lexicon = Lexicon.of(self._model)
        texts: list[list[Part]] = [
            [self._positions(lexicon, piece, caution) if place % 2 else piece for place, piece in enumerate(pieces)]
            for pieces in split
        ]
        for sentence, arcs in zip(sentences, best_wordings(self._model, texts)):
            words = [arc.text for arc in arcs]
            typed = (sentence[end - len(word) : end] for word, end in zip(words, accumulate(map(len, words))))
            yield "".join(words), [(before, after) for before, after in zip(typed, words) if before != after]

    def _positions(self, lexicon: Lexicon, typed: str, caution: float) -> Iterator[list[Arc]]:
        """One for each character. It may always stay, even if the model has never seen it."""
        syllables = [[(sound, end, 0.0) for sound, _ in usual_readings(each)] for end, each in enumerate(typed, 1)]
        syllables.append([])
        for start, character in enumerate(typed):
            arcs = [Arc(character, [character])]
            for length, weight in _NEW_WORD_WEIGHTS.items() if lexicon.has_longer_words else ():
                if len(word := typed[start : start + length]) == length:
                    arcs.append(Arc(word, [word], weight, length))
            for end, sounds, _ in lexicon.matches(start, syllables.__getitem__):
                arcs += self._candidates(lexicon, typed[start:end], sounds, caution)
            yield arcs

    @staticmethod
    def _make_candidates(lexicon: Lexicon, typed: str, sounds: Sounds, caution: float) -> list[Arc]:
        """What was typed, if it is a longer word, and the commonest others that sound like it."""
        words = lexicon.words[sounds]
        reading_weight = sum(dict(usual_readings(character)).get(sound, 0) for character, sound in zip(typed, sounds))
        offered = {typed: 0.0} if len(typed) > 1 and typed in words else {}
        for word in islice((word for word in words if word != typed), _MOST_CANDIDATES):
            offered[word] = words[word] + reading_weight + _SLIP_WEIGHT * sum(map(ne, word, typed)) - caution
        return [Arc(word, [word], weight, len(word)) for word, weight in offered.items()]
