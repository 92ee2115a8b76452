"""A model's Chinese words, by their sounds. A *sound* is a syllable of pinyin without its tone, with `v` for `ü`."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, product

from ngramdb.errors import require
from ngramdb.models.model import Model
from ngramdb.settings import UNKNOWN
from ngramdb.tokens.spacing import HAN

_MOST_WORDS = 500_000  # the likeliest, of any script
_LONGEST_WORD = 8  # characters
_MOST_READINGS = 8  # of one word
_TONE_MARKS = re.compile("[\u0300\u0301\u0304\u030c]")
_OBSCURE = -3.0  # the weight of a reading that no phrase of the dictionary has
_USUAL = -1.5  # a reading with a lower weight is not one that a writer would have in mind

Sounds = tuple[str, ...]
Syllable = tuple[str, int, float]
"""A way to read on from some place in a text: a sound, the place where it ends, and a log10 weight."""


def toneless(pinyin: str) -> str:
    plain = _TONE_MARKS.sub("", unicodedata.normalize("NFD", pinyin.lower()))
    return plain.replace("u\u0308", "v").replace("u:", "v")


@cache
def _dictionary() -> tuple[dict[int, str], dict[str, Sounds], dict[str, Counter[str]]]:
    """From pypinyin: each character's readings, each phrase's sounds, and how many phrases give a character a sound."""
    constants, sound_of = require("pypinyin.constants", "pinyin"), cache(toneless)
    phrases = {text: tuple(sound_of(each[0]) for each in marked) for text, marked in constants.PHRASES_DICT.items()}
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for phrase, sounds in phrases.items():
        for character, sound in zip(phrase, sounds):
            uses[character][sound] += 1
    return constants.PINYIN_DICT, phrases, uses


@cache
def readings(character: str) -> dict[str, float]:
    """Each sound with its weight, the best first. The main one weighs 0, and others go by their share of phrases."""
    listed, _, all_uses = _dictionary()
    if ord(character) not in listed:
        return {}
    main, *others = dict.fromkeys(toneless(listed[ord(character)]).split(","))
    uses = all_uses.get(character, Counter())
    weights = {sound: math.log10(uses[sound] / uses.total()) if uses[sound] else _OBSCURE for sound in others}
    return {main: 0.0} | dict(sorted(weights.items(), key=lambda pair: -pair[1]))


def usual_readings(character: str) -> list[tuple[str, float]]:
    return [(sound, weight) for sound, weight in readings(character).items() if weight > _USUAL]


def _word_readings(word: str) -> dict[Sounds, float]:
    if len(word) == 1:
        return {(sound,): weight for sound, weight in readings(word).items()}
    combinations = islice(product(*map(usual_readings, word)), _MOST_READINGS)
    found = {tuple(sound for sound, _ in each): sum(weight for _, weight in each) for each in combinations}
    phrases = _dictionary()[1]
    return found | {phrases[word]: 0.0} if word in phrases else found


def _script_of(character: str) -> int:
    """1 for a character that only simplified Chinese has, -1 for one that only traditional has, and else 0."""
    in_simplified, in_traditional = (bool(character.encode(codec, "ignore")) for codec in ("gb2312", "big5"))
    return in_simplified - in_traditional


class Lexicon:
    """It is false if the model has no Chinese."""

    def __init__(self, likeliest_first: Iterable[str]) -> None:
        words = [word for word in likeliest_first if len(word) <= _LONGEST_WORD and HAN.fullmatch(word)]
        self.words: dict[Sounds, dict[str, float]] = {}  # the likeliest first, each with the weight of that reading
        # A character that was seen only inside longer words may stand alone too, as in a new name.
        for word in dict.fromkeys([*words, *"".join(words)]):
            for sounds, weight in _word_readings(word).items():
                self.words.setdefault(sounds, {})[word] = weight
        self.has_longer_words = any(len(word) > 1 for word in words)
        self._characters = set("".join(words))
        self._leaning = sum(map(_script_of, self._characters))  # above 0 if the model is mostly simplified
        self._beginnings = {sounds[:length] for sounds in self.words for length in range(1, len(sounds))}

    @classmethod
    def of(cls, model: Model) -> "Lexicon":
        def build() -> Lexicon:
            return cls(prediction.word for prediction in model.likeliest([UNKNOWN], _MOST_WORDS, ""))

        return model.cache().get(Lexicon, build)

    def __bool__(self) -> bool:
        return bool(self.words)

    def is_in_other_script(self, text: str) -> bool:
        """Whether the text is in traditional characters and the model in simplified ones, or the reverse."""
        new = set("".join(HAN.findall(text))) - self._characters
        return any(_script_of(character) * self._leaning < 0 for character in new)

    def matches(
        self, start: int, syllables_at: Callable[[int], Sequence[Syllable]], before: Sounds = (), weight: float = 0
    ) -> Iterator[tuple[int, Sounds, float]]:
        """Each run of syllables from `start` that some word sounds like: its end, its sounds and its weight."""
        for sound, end, own_weight in syllables_at(start):
            sounds = (*before, sound)
            if sounds in self.words:
                yield end, sounds, weight + own_weight
            if sounds in self._beginnings:
                yield from self.matches(end, syllables_at, sounds, weight + own_weight)


@cache
def all_sounds() -> frozenset[str]:
    marked = {reading for listed in _dictionary()[0].values() for reading in listed.split(",")}
    return frozenset(sound for sound in map(toneless, marked) if sound.isascii())
