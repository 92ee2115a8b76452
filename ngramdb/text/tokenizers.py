"""The tokenizers. Each takes marked text (see `markers`), and returns it with a space between tokens.

A subclass gives its rules in `_split`. Everything else, for corpora and for queries alike, is built on that.
"""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import regex

from ngramdb.errors import InputError, StoreError, UsageError, require
from ngramdb.settings import END, START, UNKNOWN, Settings
from ngramdb.text.cleaning import clean
from ngramdb.text.markers import (
    BOUNDARY_SIGNAL,
    LINE_END,
    MARKERS,
    SEPARATOR,
    SIGNAL_WORDS,
    UNKNOWN_SIGNAL,
    WIDE_SEPARATOR,
    WORD,
    mark,
)

Sentence = str | Iterable[str]
"""Text, or ready tokens."""

SPACE_TOKEN = "▁"
MAX_TOKEN = 1_000_000  # characters

# A tokenizer's fingerprint comes from its tokens for this sentence. It has only characters whose properties Unicode
# settled long ago, so that a newer Python gives the same fingerprint.
_PROBE = (
    "It's a well-known 'Fact': Émile paid $3.14, e.g. x_1 👍🏽 Привет "
    "我们在北京大学研究自然语言处理，他来到了网易杭研大厦。"
)


class Tokenizer:
    """Text that is already tokenized: only white space separates tokens."""

    piece_starts: tuple[range, ...] = (range(0x21),)
    """Bytes of UTF-8 before which a token always ends: here, the space and the signals.

    `token_ids.encode_text` cuts text into pieces before them, and tokenizes each distinct piece only once.
    A tokenizer that must see whole lines has none.
    """

    safe_cut = ""
    """A pattern for places besides white space where a huge line may be cut."""

    composes = True
    """Whether text is normalized to NFC, in which a letter and its accent are one code point."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._word_tokens = lru_cache(2**14)(self._tokenize_word)

    def _split(self, text: str) -> str:
        for signal in SIGNAL_WORDS:
            text = text.replace(signal, f" {signal} ")
        return text

    def normalize(self, text: str) -> str:
        if self.settings.lowercase:
            text = text.lower()
        return unicodedata.normalize("NFC", text) if self.composes else text

    def spaced(self, marked: str) -> str:
        """Put spaces between the tokens and signals of marked text. A NUL, which separates pieces, is kept."""
        return self._split(self.normalize(WIDE_SEPARATOR.sub(" ", marked)))

    def _list(self, marked: str) -> list[str]:
        return [SIGNAL_WORDS.get(token, token) for token in self.spaced(marked).split(" ") if token]

    def tokens(self, sentence: Sentence) -> list[str]:
        """The tokens of one sentence, without padding. Markers inside it become one `</s>` at each boundary."""
        if isinstance(sentence, str):
            line = LINE_END + sentence.replace(LINE_END, " ") + LINE_END
            return self._list(mark(line, self.settings.lowercase).decode())[1:-1]
        tokens: list[str] = []
        for token in self.ready(sentence):
            if token not in (START, END):
                tokens.append(token)
            elif tokens and tokens[-1] != END:
                tokens.append(END)
        return tokens[:-1] if tokens[-1:] == [END] else tokens

    def ready(self, tokens: Iterable[str]) -> list[str]:
        """Check tokens that the caller has split, and give them the store's case and normal form."""
        tokens = list(tokens)
        for token in tokens:
            if not isinstance(token, str) or not token:
                raise InputError(f"a token must be text that is not empty, not {token!r}")
            if len(token) > MAX_TOKEN:
                raise InputError(f"the token {token[:20]!r}... is over the limit of {MAX_TOKEN:,} characters")
            if SEPARATOR.search(token):
                raise InputError(
                    f"the token {token!r} holds white space or a control character. Split it, or join its parts with _"
                )
        return clean(self.normalize(" ".join(tokens))).split(" ") if tokens else []

    def phrase(self, words: Sentence, previous: str = START) -> list[str]:
        """The tokens of a query's words. Markers are literal words, and nothing is padded.

        `previous` is the word before them, since some tokenizers treat the first word of a sentence differently.
        """
        if not isinstance(words, str):
            return self.ready(words)
        tokens: list[str] = []
        for word in WORD.findall(words):
            tokens += self._word_tokens(word, previous == START)
            previous = word
        return tokens

    def question(self, word: Sentence, given: Sentence) -> tuple[list[str], list[str]]:
        """The tokens of a context, and of the word after it."""
        context = self.phrase(given)
        target = self.phrase(word, context[-1] if context else START)
        if not target:
            raise UsageError("give at least one word")
        return context, target

    def _tokenize_word(self, word: str, first: bool) -> tuple[str, ...]:
        if word in MARKERS:
            return (word,)
        return tuple(self._list(clean(word if first else f" {word}")))

    def detokenize(self, tokens: Iterable[str]) -> str:
        return " ".join(tokens)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of how this tokenizer behaves. A store keeps it, to notice when a library's rules change."""
        return hashlib.sha256(json.dumps(self._behaviour()).encode()).hexdigest()[:16]

    def _behaviour(self) -> object:
        return self.tokens(_PROBE)


class Whitespace(Tokenizer):
    composes = False  # the tokens must match the user's lexicon, code point for code point


_BETWEEN_HAN = r"(?<=[\u4e00-\u9fff，。])(?=[\u4e00-\u9fff])"


class Words(Tokenizer):
    piece_starts = (range(0x21), range(0xE4, 0xEA))  # E4 to E9 start U+4000 to U+9FFF, which is mostly Han
    safe_cut = _BETWEEN_HAN

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        letter = r"[[\p{L}\p{N}\p{M}_]--\p{Han}]"
        extension = r"[\p{M}\p{Emoji_Modifier}\U000E0020-\U000E007F]"
        return regex.compile(
            rf"""
              [a-zA-Z]++(?=[\0\ ])                                  # the common case, first for speed
            | [\0-\2\n]                                             # a signal
            | {letter}++ (?:
                  (?: ['’\-\u2010\u2011]                            # it's, well-known
                    | (?<=\d)[.,](?=\d)                             # 3.14, 1,000
                    | [\u00ad\u200c\u200d]                          # soft hyphens; Persian and Indic joiners
                  ) {letter}++ )*+
            | \p{{Regional_Indicator}}{{2}}                         # a flag
            | [^\ \p{{Cf}}] {extension}*+                           # a Han character, mark or emoji; nothing invisible
              (?: \u200d \p{{Extended_Pictographic}} {extension}*+ )*+
            """,
            regex.VERBOSE | regex.VERSION1,
        )

    def _split(self, text: str) -> str:
        return " ".join(self._pattern.findall(text, concurrent=False))


class Chars(Tokenizer):
    piece_starts = ()
    safe_cut = _BETWEEN_HAN
    _EDGE_SPACE = re.compile(f" ?([{LINE_END}{BOUNDARY_SIGNAL}]) ?")  # a space at a sentence's edge is no token

    def _split(self, text: str) -> str:
        text = self._EDGE_SPACE.sub(r"\1", re.sub("  +", " ", text))
        return " ".join(text.replace(" ", SPACE_TOKEN))

    def _tokenize_word(self, word: str, first: bool) -> tuple[str, ...]:
        return super()._tokenize_word(word, first=True)  # in a query, spaces only separate arguments

    def detokenize(self, tokens: Iterable[str]) -> str:
        return "".join(tokens).replace(SPACE_TOKEN, " ")


class Jieba(Tokenizer):
    piece_starts = ()
    safe_cut = r"(?<=[，。])(?=[\u4e00-\u9fff])"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._cut = require("rjieba", "jieba").cut

    def _split(self, text: str) -> str:
        return " ".join([" ".join(self._cut(line)) for line in text.splitlines(keepends=True)])


class HuggingFace(Tokenizer):
    piece_starts = ()
    safe_cut = Jieba.safe_cut
    _SIGNAL = re.compile(f" *([{LINE_END}{BOUNDARY_SIGNAL}{UNKNOWN_SIGNAL}]) *")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        library, name = require("tokenizers", "hf").Tokenizer, settings.tokenizer.removeprefix("hf:")
        try:
            self._model = self._encoder((library.from_file if Path(name).is_file() else library.from_pretrained)(name))
        except Exception as error:  # the library and its hub client share no exception class
            raise InputError(
                f"cannot load the tokenizer {name}: {error}. Give a tokenizer.json file, or a model's name on the hub"
            ) from error
        self._ids: dict[str, int] = self._model.get_vocab()
        self._spellings = {id_: SEPARATOR.sub(SPACE_TOKEN, token) for token, id_ in self._ids.items()}
        # The model's own <s> inside a word is no sentence boundary.
        self._spellings |= {self._ids[marker]: UNKNOWN for marker in (START, END) if marker in self._ids}

    @staticmethod
    def _encoder(model: Any) -> Any:
        """Make a loaded tokenizer ready to encode. Its file may ask to cut or pad each text, which would miscount."""
        if hasattr(model, "compile"):  # tokenizers 1.0 and later
            model.truncation = model.padding = None
            return model.compile()
        model.no_truncation()
        model.no_padding()
        return model

    def _split(self, text: str) -> str:
        parts = self._SIGNAL.split(re.sub("  +", " ", text))
        encodings = self._model.encode_batch(parts[::2], add_special_tokens=False)
        parts[::2] = [" ".join(map(self._spellings.__getitem__, encoding.ids)) for encoding in encodings]
        return " ".join(parts)

    def detokenize(self, tokens: Iterable[str]) -> str:
        return self._model.decode([self._ids[token] for token in tokens if token in self._ids])

    def _behaviour(self) -> object:
        return super()._behaviour(), sorted(self._ids)


_BY_NAME = {"words": Words, "whitespace": Whitespace, "chars": Chars, "jieba": Jieba}


def canonical_name(name: str) -> str:
    """Check a tokenizer's name. A file in it becomes absolute, so that the store works from any folder."""
    if name.startswith("hf:") and name != "hf:":
        file = Path(name.removeprefix("hf:"))
        return f"hf:{file.resolve()}" if file.is_file() else name
    if name not in _BY_NAME:
        raise UsageError(f"there is no tokenizer {name!r}. Choose {', '.join(_BY_NAME)} or hf:NAME_OR_FILE")
    return name


def load_tokenizer(settings: Settings) -> Tokenizer:
    """The tokenizer that `settings` name. Its own `settings` carry its fingerprint."""
    tokenizer = _BY_NAME.get(canonical_name(settings.tokenizer), HuggingFace)(settings)
    if settings.fingerprint not in ("", tokenizer.fingerprint):
        raise StoreError(
            f"the tokenizer {settings.tokenizer} has changed since the text was counted, so new text would not match. "
            "Put back the earlier version of it, or count the corpus into a new store"
        )
    tokenizer.settings = replace(settings, fingerprint=tokenizer.fingerprint)
    return tokenizer
