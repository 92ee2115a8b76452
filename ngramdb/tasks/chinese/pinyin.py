"""Turn pinyin into characters: `zhongguo renmin` gives `中国人民`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import regex

from ngramdb.errors import InputError, ModelError
from ngramdb.models.model import Model
from ngramdb.settings import log
from ngramdb.support.batching import batched
from ngramdb.tasks.chinese.clauses import BATCH_CHARACTERS, Part, best_wordings
from ngramdb.tasks.chinese.lexicon import Lexicon, Sounds, Syllable, all_sounds, toneless
from ngramdb.tasks.shared.choose import Arc
from ngramdb.tokens.escape_codes import without_escape_codes
from ngramdb.tokens.spacing import HAN, UNSPACED

_LONGEST_SYLLABLE = 6  # letters
_SPLIT_WEIGHT = -1.0  # for reading what was typed as one syllable as two: `xian` as `xi'an`

# A *run* is letters that were typed together. A digit from 1 to 5 at its end is a tone.
_RUN = regex.compile(r"((?:[lnLN]u:|[\p{Latin}\p{Mn}])+(?:[1-5](?!\d))?)")
_BETWEEN_SYLLABLES = regex.compile(r"[\s'’-]*")
_FULL_WIDTH = str.maketrans(",.?!;:", "，。？！；：")
_MARK_AFTER_CHINESE = regex.compile(r"^\s*(?:[,?!;:]|\.(?!\d))+")
_SPACE_BY_CHINESE = regex.compile(rf"(?<=[{UNSPACED}])\s+|\s+(?=[{UNSPACED}])")


def decode_pinyin(model: Model, lines: Iterable[Any]) -> Iterator[tuple[str, float]]:
    """Each line's best text, with its log10 probability plus the weights of its readings."""
    if not (lexicon := Lexicon.of(model)):
        raise ModelError(f"{model.name}: it has no Chinese words for the pinyin to become. Ingest Chinese text")
    reader = _Reader(lexicon)
    for batch in batched([lines] if isinstance(lines, str) else lines, len, BATCH_CHARACTERS):
        if not all(isinstance(line, str) for line in batch):
            raise InputError("give each sentence of pinyin as one string")
        written, tokens, weights = [], [], []
        for arcs in best_wordings(model, list(map(reader.parts, batch))):
            written.append(_SPACE_BY_CHINESE.sub("", "".join(arc.text for arc in arcs)).strip())
            tokens.append(" ".join(arc.text for arc in arcs))
            weights.append(sum(arc.weight for arc in arcs))
        spaced = written if model.tokenizer.settings.tokenizer_kind != "whitespace" else tokens
        yield from zip(written, (model.score_many(spaced) + weights).tolist())


class _Reader:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self._has_warned, self._arcs = lexicon, False, cache(self._make_arcs)
        known = [sound for sound in all_sounds() if (sound,) in lexicon.words]
        self._spellings = {sound.replace("ve", "ue"): sound for sound in known} | {sound: sound for sound in known}

    def parts(self, line: str) -> list[Part]:
        """Runs of pinyin with only spaces or apostrophes between them are one stretch, since a word may span them."""
        groups: list[str | list[str]] = [""]  # by turns, text that stays, and the runs of a stretch
        line = "".join(without_escape_codes([line]))  # a colour code ends in a letter, which would join the next run
        pieces = _RUN.split(line)  # a gap, a run, a gap and so on
        for gap, run in zip(pieces[::2], [*pieces[1::2], ""]):
            letters, last = toneless(run).rstrip("12345"), groups[-1]
            is_pinyin = bool(letters) and self._is_pinyin(run, letters, line)
            if isinstance(last, str):
                groups[-1] = last + gap + run * (not is_pinyin)
            elif is_pinyin and _BETWEEN_SYLLABLES.fullmatch(gap):
                last.append(letters)
                continue
            else:
                gap = _MARK_AFTER_CHINESE.sub(lambda mark: mark[0].strip().translate(_FULL_WIDTH), gap)
                groups.append(gap + run * (not is_pinyin))
            if is_pinyin:
                groups.append([letters])
        return [group if isinstance(group, str) else self._positions(group) for group in groups]

    def _is_pinyin(self, run: str, letters: str, line: str) -> bool:
        if run.isupper() and (not line.isupper() or HAN.search(line)):  # an abbreviation, such as NBA
            return False
        reachable = {0}
        for start in range(len(letters)):
            if start in reachable:
                reachable |= {end for _, end, _ in self._syllables(letters, start)}
        if len(letters) not in reachable and not self._has_warned:
            log.warning("%r is not pinyin for any characters that the model has. It and its like stay as typed", run)
            self._has_warned = True
        return len(letters) in reachable

    def _syllables(self, letters: str, start: int) -> Iterator[Syllable]:
        for end in range(start + 1, min(start + _LONGEST_SYLLABLE, len(letters)) + 1):
            if sound := self._spellings.get(letters[start:end]):
                yield sound, end, _SPLIT_WEIGHT if start and letters in self._spellings else 0

    def _positions(self, runs: list[str]) -> Iterator[list[Arc]]:
        """One for each letter at which a syllable may start. No syllable crosses from one run to the next."""
        syllables: dict[int, list[Syllable]] = defaultdict(list)
        for offset, letters in zip(accumulate(map(len, runs), initial=0), runs):
            for start in range(len(letters)):
                if offset + start in syllables or offset + start == 0:  # some syllable ends here
                    for sound, end, weight in self._syllables(letters, start):
                        syllables[offset + start].append((sound, offset + end, weight))
                        syllables.setdefault(offset + end, [])
        numbers = {letter: number for number, letter in enumerate(sorted(syllables))}
        for start in list(numbers)[:-1]:
            arcs = []
            for end, sounds, weight in self._lexicon.matches(start, syllables.__getitem__):
                arcs += self._arcs(sounds, weight, numbers[end] - numbers[start])
            yield arcs

    def _make_arcs(self, sounds: Sounds, weight: float, span: int) -> list[Arc]:
        return [Arc(word, [word], weight + own, span) for word, own in self._lexicon.words[sounds].items()]
