"""Spelling correction in context: find the sentence that best combines a likely text with likely slips.

In each batch of lines, wrong Chinese homophones are mended first. Then it goes through four steps:

1. Split each line into words and the gaps between them. Each is a position, whose first arc is what was typed.
2. Ask the dictionary for each word's respellings.
3. Drop the respellings that fit badly between their neighbours. That saves time, and fewer right words are changed.
4. Search for the best sentence through those that remain.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import regex

from ngramdb.errors import ModelError, UsageError
from ngramdb.models.live.model import LiveModel
from ngramdb.settings import END, START
from ngramdb.store.read.followers import all_followers
from ngramdb.support.arrays import Floats, distinct, strings
from ngramdb.tasks.chinese.homophones import HomophoneMender, Mended
from ngramdb.tasks.correct.dictionary import SPELLED_WORD, Dictionary, Respelling, fold
from ngramdb.tasks.shared.choose import SENTENCE_END, Arc, Position, choose
from ngramdb.tokens.markers import lines_of
from ngramdb.tokens.spacing import HAN
from ngramdb.tokens.token_ids import sentence_batches
from ngramdb.tokens.tokenizers import Sentence

_BATCH_CHARACTERS = 2**17
_MOST_CACHED_WORDS = 2**17
_MOST_CACHED_GAPS = 2**14
_SHORTLIST_MARGIN = 1.0  # A respelling is searched unless it fits this much worse, in log10, than the typed word.
_LONGEST_ABBREVIATION = 4  # letters

# A word with a capital may be a name, so changing it needs more evidence.
_CAPITAL_COST_SHARE = 0.7  # The cost of the slip grows by this share of itself.
_MID_SENTENCE_COST = 2.0  # This is added too if the word does not start a sentence.

# Only a word that stands free is corrected. One that touches a digit, a hyphen, a slash or the like is part of
# something else. The three lines match a separator and any opening marks, the word, and closing marks and a separator.
_FREE_WORD = regex.compile(
    rf"""(?<=(?:^|[\s,;—–…\p{{Han}}，。])[\p{{Ps}}\p{{Quotation_Mark}}¿¡*]{{0,4}})
         ({SPELLED_WORD})
         (?=[\p{{Pe}}\p{{Quotation_Mark}}\p{{Terminal_Punctuation}}*]{{0,8}}(?:$|[\s,;—–…\p{{Han}}，。]))""",
    regex.VERBOSE | regex.VERSION1,
)
_STOP = regex.compile(r"\p{Sentence_Terminal}")

_Respellings = dict[str, list[Respelling]]  # by folded word


class Correction(NamedTuple):
    text: str
    corrected: str
    changes: list[tuple[str, str]]  # each word as it was typed, and as it was meant


def _ends_sentence(word: str, gap: str) -> bool:
    """Say whether a sentence ends in the gap. A stop after a short word with a capital, as in `Mr.`, ends none."""
    has_stop = bool(_STOP.search(gap)) and (len(word) > _LONGEST_ABBREVIATION or word.islower())
    return has_stop or len(lines_of(gap)) > 1


class Corrector:
    def __init__(self, model: LiveModel) -> None:
        self._model = model
        self._cached_respellings: _Respellings = {}
        self._gap_arcs = lru_cache(_MOST_CACHED_GAPS)(self._make_gap_arcs)

    @cached_property
    def _dictionary(self) -> Dictionary:
        """It is slow to make, and text that is all Chinese never needs it."""
        with self._model.snapshot() as snapshot:
            words, counts = all_followers(snapshot.connection, (), adjusted=False)
        return Dictionary(dict(zip(words, counts.tolist())))

    def correct(self, sentences: Iterable[Sentence], caution: float = 0) -> Iterator[Correction]:
        if not math.isfinite(caution):
            raise UsageError(f"the caution must be a finite number, not {caution}")
        mender = HomophoneMender(self._model)
        for batch in sentence_batches(sentences, self._model.tokenizer, _BATCH_CHARACTERS):
            texts = [sentence if isinstance(sentence, str) else " ".join(sentence) for sentence in batch]
            mended = list(mender.mend(texts, caution))
            respelled = self._respell([text for text, _ in mended], caution)
            for text, (_, homophones), (corrected, changes) in zip(texts, mended, respelled):
                yield Correction(text, corrected, homophones + changes)

    def _respell(self, texts: list[str], caution: float) -> Iterator[Mended]:
        split = [_FREE_WORD.split(text) for text in texts]  # a gap, a word, a gap and so on
        if self._model.tokenizer.splits_words:
            if any(len(line) > 1 and not HAN.search(text) for text, line in zip(texts, split)):
                raise ModelError(
                    f"{self._model.store.path}: its tokens are parts of words, so it can correct only Chinese. "
                    "Ingest the text with the default tokenizer, or use `decode`"
                )
            split = [[text] for text in texts]
        words = {word for line in split for word in line[1::2]}
        respellings = self._respellings({fold(self._model.tokenizer.normalize(word)) for word in words})
        word_arcs = cache(partial(self._make_word_arcs, respellings, caution))
        lines = [list(self._positions(line, word_arcs)) for line in split]
        self._shortlist(lines)
        for line, (arcs, _) in zip(lines, choose(self._model, ([*line, SENTENCE_END] for line in lines))):
            changes = [(typed.text, meant.text) for (typed, *_), meant in zip(line, arcs) if typed.text != meant.text]
            yield "".join(arc.text for arc in arcs), changes

    def _respellings(self, words: set[str]) -> _Respellings:
        """Return the cache, after adding any of these words that it lacks.

        The dictionary is fast only when it gets many words at once. `lru_cache` would ask it for one at a time.
        """
        cached = self._cached_respellings
        if len(cached) >= _MOST_CACHED_WORDS:
            cached = self._cached_respellings = {}  # Another thread may be reading the old one, so it is not cleared.
        if new := [word for word in words if word not in cached]:
            cached |= self._dictionary.respellings(new)
        return cached

    def _positions(self, gaps_and_words: list[str], word_arcs: Callable[[str, bool], Position]) -> Iterator[Position]:
        for place, text in enumerate(gaps_and_words):
            if place % 2 == 0:
                yield self._gap_arcs(text)
            else:
                starts_sentence = place == 1 or _ends_sentence(gaps_and_words[place - 2], gaps_and_words[place - 1])
                yield word_arcs(text, starts_sentence)

    def _make_gap_arcs(self, gap: str) -> Position:
        """A line break in the gap ends a sentence."""
        tokens = [token for line in lines_of(gap) for token in [END, *self._model.tokenizer.tokens(line)]]
        return [Arc(gap, tokens[1:])]

    def _make_word_arcs(self, respellings: _Respellings, caution: float, typed: str, starts_sentence: bool) -> Position:
        """Offer the typed word and its respellings, which take on its capital and its kind of apostrophe."""
        normalize, offered = self._model.tokenizer.normalize, [(typed, 0.0)]
        if len(self._model.tokenizer.phrase(typed)) != 1:  # such as Thai, where the store has only single letters
            return self._gap_arcs(typed)
        if typed[1:] == typed[1:].lower():  # A later capital marks an acronym or a brand, which is left alone.
            has_capital = typed != typed.lower()
            for word, cost, odds in respellings[fold(normalize(typed))]:
                written = word.replace("'", "’") if "’" in typed else word
                weight = odds - caution
                if has_capital:
                    written = written.capitalize()
                    weight -= _CAPITAL_COST_SHARE * cost + (0 if starts_sentence else _MID_SENTENCE_COST)
                offered.append((written, weight))
        return [Arc(text, [self._dictionary.token(normalize(text))], weight) for text, weight in offered]

    def _shortlist(self, lines: list[list[Position]]) -> None:
        """Drop, in place, the respellings that fit badly between the tokens as typed, which is most of them."""
        doubtful, trigrams, weights = [], [], []
        for line in lines:
            typed = [START, *(token for arcs in line for token in arcs[0].tokens), END]
            at = 1  # where the part's tokens start in `typed`
            for place, arcs in enumerate(line):
                if len(arcs) > 1:
                    doubtful.append((line, place))
                    before = START if typed[at - 1] == END else typed[at - 1]
                    trigrams += [(before, arc.tokens[0], typed[at + 1]) for arc in arcs]
                    weights += [arc.weight for arc in arcs]
                at += len(arcs[0].tokens)
        all_fits = iter((self._fits(trigrams) + weights).tolist())
        for line, place in doubtful:
            fits = list(islice(all_fits, len(line[place])))
            typed_arc, *others = line[place]
            line[place] = [typed_arc, *(arc for arc, fit in zip(others, fits[1:]) if fit > fits[0] - _SHORTLIST_MARGIN)]

    def _fits(self, trigrams: list[tuple[str, str, str]]) -> Floats:
        """For each (before, word, after), return log10 P(word | before) + log10 P(after | word)."""
        words, ids = distinct(strings(list(chain.from_iterable(trigrams))))
        keys = ids.reshape(-1, 3)
        bigrams = np.concatenate([keys[:, :2], keys[:, 1:]])
        log10 = self._model.evaluate(words, bigrams[:, -self._model.order :]).log10  # Order 1 takes no context.
        return log10[: len(keys)] + log10[len(keys) :]
