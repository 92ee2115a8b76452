"""Find where each token lies in the text that it came from.

A tokenizer may change a word's case and form, so tokens and text are both *folded* to a form without such differences.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

from ngramdb.settings import END, START
from ngramdb.tokens.tokenizers import Tokenizer

_LOOK_ALIKES = dict.fromkeys("’‘ʼ´＇", "'") | dict.fromkeys("\u2010\u2011", "-") | dict.fromkeys("\u0640\u07fa", "")
_FURTHEST_SKIP = 40  # characters between two tokens, such as spaces and markers


@cache
def _fold(character: str) -> str:
    parts = unicodedata.normalize("NFKD", _LOOK_ALIKES.get(character, character)).casefold()
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf", "Cc", "Zs"))


def spans_of(tokens: Sequence[str], text: str, tokenizer: Tokenizer) -> list[tuple[int, int]]:
    """Where each token starts and stops. One that cannot be found, such as a marker, gets an empty span."""
    places: Sequence[int]  # for each character of the folded text, and for its end, the place in the text
    if text.isascii():
        folded, places = text.lower(), range(len(text) + 1)
    else:
        parts = [_fold(character) or " " * character.isspace() for character in text]
        folded, places = "".join(parts), [*(place for place, part in enumerate(parts) for _ in part), len(text)]
    spans, cursor = [], 0
    for token in tokens:
        spelling = "" if token in (START, END) else tokenizer.spelling(token)
        key = spelling.lower() if spelling.isascii() else "".join(map(_fold, spelling))
        start = folded.find(key, cursor, cursor + len(key) + _FURTHEST_SKIP)
        start, cursor = (cursor, cursor) if start < 0 else (start, start + len(key))
        spans.append((places[start], places[cursor]))
    return spans
