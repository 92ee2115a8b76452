"""Which tokens a list may hold, under `--words-only` and `--stopwords`."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from typing import TypeVar

from ngramdb.settings import MAX_COUNT, AnyPath
from ngramdb.tokens.markers import MARKERS, WORD
from ngramdb.tokens.tokenizers import Tokenizer

T = TypeVar("T")

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_SURPLUS = 8  # how many times as many rows to ask for, when some will be left out
_COMMENT = re.compile(r"(^|\s)(\||#\s).*")  # as in Snowball's lists, and in most others


@dataclass(frozen=True)
class WordFilter:
    """It is false if it allows everything."""

    words_only: bool = False
    stopwords: frozenset[str] = frozenset()  # with their case folded
    spared: frozenset[str] = frozenset()  # tokens that the user asked for by name
    spared_places: tuple[bool, ...] = ()  # for each token of an n-gram, whether the user gave it in full

    @classmethod
    def of(cls, tokenizer: Tokenizer, words_only: bool, stopwords: AnyPath | Iterable[str] | None) -> "WordFilter":
        """`stopwords` is the path of a file that lists them, or the words themselves."""
        if isinstance(stopwords, str | os.PathLike):
            stopwords = _read_list(stopwords)
        words = () if stopwords is None else (tokenizer.normalize_part(word.strip(",") or word) for word in stopwords)
        return cls(words_only, frozenset(word.casefold() for word in words))

    def __bool__(self) -> bool:
        return self.words_only or bool(self.stopwords)

    def sparing(self, tokens: Iterable[str]) -> "WordFilter":
        return replace(self, spared=frozenset(tokens))

    def sparing_places(self, places: Iterable[bool]) -> "WordFilter":
        return replace(self, spared_places=tuple(places))

    def allows(self, token: str) -> bool:
        is_word = not self.words_only or (token not in MARKERS and _LETTER_OR_DIGIT.search(token) is not None)
        return (is_word and token.casefold() not in self.stopwords) or token in self.spared

    def allows_all(self, *texts: str) -> bool:
        """The texts are the parts of an n-gram from its start, such as a context and a word."""
        if not self:
            return True
        tokens = (token for text in texts if text for token in text.split(" "))
        return all(
            is_spared or self.allows(token)
            for token, is_spared in zip(tokens, chain(self.spared_places, repeat(False)))
        )

    def best(self, k: int, read: Callable[[int], Sequence[T]], texts_of: Callable[[T], Sequence[str]]) -> list[T]:
        """The first k rows that are allowed. `read` gives the first so many of all the rows."""
        most = min(k * _SURPLUS if self else k, MAX_COUNT)
        while True:
            rows = read(most)
            allowed = list(islice((row for row in rows if self.allows_all(*texts_of(row))), k) if self else rows)
            if len(allowed) == k or len(rows) < most:
                return allowed
            most = min(most * _SURPLUS**2, MAX_COUNT)


def _read_list(path: AnyPath) -> list[str]:
    """The words of a file: a JSON array, or text with white space between them."""
    from ngramdb.reading.files import named_file

    file = named_file(path)._replace(way_to_decode="Save it as UTF-8")
    lines = list(file.lines())
    try:
        listed = json.loads("\n".join(lines))
    except (ValueError, RecursionError):
        listed = None
    if not isinstance(listed, list | dict):
        return [word for line in lines for word in WORD.findall(_COMMENT.sub("", line))]
    if isinstance(listed, dict) or not all(isinstance(item, str) for item in listed):
        raise file.error('this JSON is not an array of words. Save just one list, like ["a", "the"]')
    return WORD.findall(" ".join(listed))


EVERYTHING = WordFilter()
