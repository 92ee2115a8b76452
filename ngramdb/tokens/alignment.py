"""Find where each token lies in the text that it came from.

A tokenizer may change a word's case and form, so tokens and text are both *folded* to a form without such differences.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

from ngramdb.settings import END, START
from ngramdb.tokens.tokenizers import Tokenizer

_LOOK_ALIKES = dict.fromkeys("’‘ʼ´＇", "'") | dict.fromkeys("\u2010\u2011", "-") | dict.fromkeys("\u0640\u07fa", "")
_FURTHEST_SKIP = 40  # characters between two tokens, such as spaces and markers
_CHARACTERS_AT_A_TIME = 4096  # so that a huge sentence takes little memory


@cache
def _fold(character: str) -> str:
    parts = unicodedata.normalize("NFKD", _LOOK_ALIKES.get(character, character)).casefold()
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf", "Cc", "Zs"))


def spans_of(tokens: Iterable[str], text: str, tokenizer: Tokenizer) -> Iterator[tuple[int, int]]:
    """Where each token starts and stops. One that cannot be found, such as a marker, gets an empty span."""
    folded, places = "", [0]  # some of the folded text; for each of its characters and its end, the place in the text
    cursor = 0  # in `folded`
    for token in tokens:
        spelling = "" if token in (START, END) else tokenizer.spelling(token)
        key = spelling.lower() if spelling.isascii() else "".join(map(_fold, spelling))
        while len(folded) <= cursor + len(key) + _FURTHEST_SKIP and places[-1] < len(text):
            more, its_places = _folded_part(text, places[-1])
            folded, places, cursor = folded[cursor:] + more, [*places[cursor:-1], *its_places], 0
        start = folded.find(key, cursor, cursor + len(key) + _FURTHEST_SKIP)
        start, cursor = (cursor, cursor) if start < 0 else (start, start + len(key))
        yield places[start], places[cursor]


def _folded_part(text: str, start: int) -> tuple[str, Iterable[int]]:
    """The next part of the text, folded, and the place in the text of each of its characters and of its end."""
    part = text[start : start + _CHARACTERS_AT_A_TIME]
    if part.isascii():
        return part.lower(), range(start, start + len(part) + 1)
    pieces = [_fold(character) or " " * character.isspace() for character in part]
    return "".join(pieces), [*(place for place, piece in enumerate(pieces, start) for _ in piece), start + len(part)]
