"""What all tokenizers share. Each takes marked text (see `markers`), and returns it with a space between tokens.

A subclass gives its rules in `_normal_form` and `_split`. Everything else, for corpora and for queries alike, is built
on those two.
"""

import hashlib
import json
from collections.abc import Iterable
from functools import lru_cache

from ngramdb.errors import InputError, UsageError
from ngramdb.settings import END, MAX_TOKEN, START, Settings
from ngramdb.support.budget import Budget
from ngramdb.tokens.cleaning import clean, clean_utf8
from ngramdb.tokens.escape_codes import ESCAPE, without_escape_codes
from ngramdb.tokens.long_runs import LongRuns
from ngramdb.tokens.markers import (
    ANY_MARKER,
    LINE_END,
    MARKERS,
    SEPARATOR,
    SIGNAL_WORDS,
    WIDE_SEPARATOR,
    WORD,
    lines_of,
    mark,
)
from ngramdb.tokens.tokenizers.normal_forms import composed, lowercased

Sentence = str | Iterable[str]
"""Text, or ready tokens."""

_COST_WITHOUT_PIECES = 8  # a tokenizer that must see the whole text needs about this many times the memory

SPACE_TOKEN = "▁"
BETWEEN_HAN = r"(?<=[\u4e00-\u9fff，。])(?=[\u4e00-\u9fff])"
BETWEEN_CLAUSES = r"(?<=[，。])(?=[\u4e00-\u9fff])"


class Tokenizer:
    """Text that is already tokenized: only white space separates tokens."""

    piece_starts: tuple[range, ...] = (range(0x21),)
    """Bytes of UTF-8 before which a token always ends: here, the space and the signals.

    `token_ids.encode_text` cuts text into pieces before them, and tokenizes each distinct piece only once.
    A tokenizer that must see whole lines has none.
    """

    safe_cut = "(?!)"
    """A pattern for places besides white space where a huge line may be cut: here, none.

    It may look at one character on each side, and no further.
    """

    splits_at_spaces = False  # whether a space is all that separates two tokens
    parts_punctuation = False  # whether it cuts punctuation from words, and leaves no trace of the spaces
    splits_words = False  # whether its tokens are parts of words
    drops_escape_codes = False
    depends_on = "ngramdb"  # what to put back if the fingerprint changes

    _probe = (
        "It's a well-known 'Fact': Émile paid $3.14, e.g. x_1 👍🏽 Привет "
        "我们在北京大学研究自然语言处理，他来到了网易杭研大厦。"
    )
    """The fingerprint comes from the tokens of this text.

    It has only characters whose properties Unicode settled long ago, so that a newer Python gives the same tokens.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._word_tokens = lru_cache(2**14)(self._tokenize_word)

    def batch_characters(self, most: int) -> int:
        """How much text to encode at a time. A larger batch is faster, since more of its pieces are repeats."""
        return min(most, Budget.most_batch_characters // (1 if self.piece_starts else _COST_WITHOUT_PIECES))

    def _normal_form(self, text: str) -> str:
        """The one spelling that the store keeps of each word. It adds no white space, and is its own normal form."""
        return lowercased(text) if self.settings.lowercase else composed(text)

    def _split(self, text: str) -> str:
        for signal in SIGNAL_WORDS:
            text = text.replace(signal, f" {signal} ")
        return text

    def spaced(self, marked: str) -> str:
        """Put spaces between the tokens and signals of marked text. A NUL, which separates pieces, is kept."""
        return self._split(self._normal_form(WIDE_SEPARATOR.sub(" ", marked)))

    def _list(self, marked: str) -> list[str]:
        return [SIGNAL_WORDS.get(token, token) for token in self.spaced(marked).split(" ") if token]

    def lines(self, text: str) -> list[str]:
        """The lines of a string that a program gave, cleaned as those of a file are."""
        if self.drops_escape_codes and ESCAPE in text:
            text = "".join(without_escape_codes([text]))
        if len(text) > MAX_TOKEN:
            text = "".join(LongRuns(self.safe_cut).replaced([text]))
        return lines_of(text)

    def tokens(self, sentence: Sentence) -> list[str]:
        """The tokens of a sentence, without padding. If it is really several, one `</s>` stands between each two."""
        if isinstance(sentence, str):
            found = self._list(mark(LINE_END.join(["", *self.lines(sentence), ""]), self.settings.lowercase).decode())
        else:
            found = self.ready(sentence)
        tokens: list[str] = []
        for token in found:
            if token not in (START, END):
                tokens.append(token)
            elif tokens and tokens[-1] != END:
                tokens.append(END)
        return tokens[:-1] if tokens[-1:] == [END] else tokens

    def padded(self, sentence: Sentence) -> str:
        """The tokens as a model sees them, with spaces between them: `<s> a b </s>`, or `<s> a </s> <s> b </s>`."""
        tokens = " ".join(self.tokens(sentence)).replace(f" {END} ", f" {END} {START} ")
        return f"{START} {tokens} {END}"

    def opening(self, text: Sentence) -> list[str]:
        """The tokens of the sentence that a text leaves unfinished, which is on its last line."""
        return self.tokens(lines_of(text)[-1] if isinstance(text, str) else text)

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
        return self.normalize(clean(" ".join(tokens))).split(" ") if tokens else []

    def normalize(self, tokens: str) -> str:
        """Give the store's case and normal form to ready tokens with spaces between them. None is split or lost."""
        return self._normal_form(tokens)

    def normalize_part(self, part: str) -> str:
        """The same for part of a token, such as a prefix, or a pattern with wildcards."""
        return self._normal_form(clean(part))

    def phrase(self, words: Sentence, previous: str = START) -> list[str]:
        """The tokens of a query's words. Markers are literal words, and nothing is padded.

        `previous` is the word before them, since some tokenizers treat the first word of a sentence differently.
        """
        if not isinstance(words, str):
            return self.ready(words)
        if words.isprintable() and len(words) <= MAX_TOKEN:  # the usual query is one clean line
            return self._line_phrase(words, previous)
        tokens: list[str] = []
        for line in self.lines(words):
            if more := self._line_phrase(line, START if tokens else previous):
                tokens += [END, *more] if tokens else more
        return tokens

    def _line_phrase(self, line: str, previous: str) -> list[str]:
        tokens: list[str] = []
        for word in line.split() if line.isprintable() else WORD.findall(line):  # the first is faster
            tokens += self._word_tokens(word)
        return tokens

    def _tokenize_word(self, word: str) -> tuple[str, ...]:
        return (word,) if word in MARKERS else tuple(self._list(clean(word)))

    def context(self, given: Sentence) -> list[str]:
        """The tokens of a query's context. After a line break, they start a sentence."""
        if not isinstance(given, str) or given.isprintable() or len(lines := lines_of(given)) == 1:
            return self.phrase(given)
        tokens = self.phrase(lines[-1])
        return tokens if tokens[:1] == [START] else [START, *tokens]

    def last_word_apart(self, words: Sentence) -> tuple[Sentence, Sentence]:
        """A query's last word, and all that is before it, both still as they were given."""
        if not isinstance(words, str):
            tokens = list(words)
            return tokens[-1:], tokens[:-1]
        if words.isprintable() and len(words) <= MAX_TOKEN:  # the usual query, in which only spaces part words
            before, space, _ = words.rstrip(" ").rpartition(" ")
            if before.strip(" "):
                return words[len(before) + 1 :], before + space
        text = LINE_END.join(self.lines(words))
        starts = [word.start() for word in WORD.finditer(text)]
        cut = starts[-1] if len(starts) > 1 else 0
        return text[cut:], text[:cut]

    def question(self, word: Sentence, given: Sentence, may_be_blank: bool = False) -> tuple[list[str], list[str]]:
        """The tokens of a context, and of the word after it."""
        context = self.context(given)
        target = self.phrase(word, context[-1] if context else START)
        if not (target or may_be_blank):
            raise UsageError("give at least one word")
        return context, target

    def detokenize(self, tokens: Iterable[str]) -> str:
        """Turn tokens back into text. More tokens only add to the end of it."""
        if not self.parts_punctuation:
            return " ".join(tokens)
        from ngramdb.tokens.spacing import joined  # its patterns are slow to compile, and a query has no use for them

        return joined(tokens)

    def spelling(self, token: str) -> str:
        """The characters that one token stands for."""
        return token

    def fingerprint(self) -> str:
        """A digest of how this tokenizer behaves. A store keeps it, to notice when the rules change.

        Two editions that behave alike have the same one, so their stores can be merged and compared.
        """
        return hashlib.sha256(json.dumps(self._behaviour()).encode()).hexdigest()[:16]

    def _behaviour(self) -> object:
        tokens = self.tokens(self._probe)
        return [*tokens, "İ"] if self._normal_form("İ") == "i" else tokens  # the editions lower-case it differently


class Whitespace(Tokenizer):
    splits_at_spaces = True

    def padded(self, sentence: Sentence) -> str:
        if not isinstance(sentence, str):
            return super().padded(sentence)
        # No separator but the space is printable, so the usual sentence is already in its final form.
        has_marker = "<" in sentence and ANY_MARKER.search(clean_utf8(sentence))
        if sentence.isprintable() and len(sentence) <= MAX_TOKEN and not has_marker:
            return f"{START} {self._normal_form(sentence)} {END}"
        if LINE_END not in sentence:
            return super().padded(sentence)
        lines = (line for line in map(self.padded, lines_of(sentence)) if line[len(START) : -len(END)].strip(" "))
        return " ".join(lines) or self.padded("")

    def _line_phrase(self, line: str, previous: str) -> list[str]:
        return self._normal_form(line).split() if line.isprintable() else super()._line_phrase(line, previous)

    def _normal_form(self, text: str) -> str:
        """The tokens must match the user's lexicon, code point for code point."""
        return text.lower() if self.settings.lowercase else text
