"""Turn tokens back into text, with spaces where people write them: `Wentworth, however,` and `他说：“我们`."""

from collections.abc import Iterable

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{WB=Katakana}\p{Line_Break=Complex_Context}\u3001-\u303f\uff01-\uff60"
"""The scripts that have no spaces between words, and their punctuation, for the inside of a character class."""

HAN = regex.compile(r"(\p{Han}+)")  # a run of Chinese characters

_UNSPACED = regex.compile(f"[{UNSPACED}]")
_CLINGS_TO_LEFT = regex.compile(r"[\p{Terminal_Punctuation}\p{Pe}”’»›…%]+")
_CLINGS_TO_RIGHT = regex.compile(r"[\p{Ps}“‘«‹¿¡$£#]")
_DASHES = "—-/"
_EITHER_WAY = "\"'_"  # the same mark opens and closes
_REACH = 400  # characters; how far back to look for the mark that opened a quotation


def joined(tokens: Iterable[str]) -> str:
    parts, recent = [], ""
    for token in tokens:
        parts.append(" " * has_space_between(recent, token) + token)
        recent = (recent + parts[-1])[-_REACH:]
    return "".join(parts)


def has_space_between(before: str, token: str) -> bool:
    """Whether a space belongs between some text, which does not end in one, and the next token."""
    if not before or _CLINGS_TO_LEFT.fullmatch(token) or _opens(before, len(before) - 1):
        return False
    # Some marks, such as curly quotes, belong to no script, so the letter before them decides.
    last_letter = before[-8:].rstrip("”’…—\"')")[-1:]
    if _UNSPACED.match(token) or _UNSPACED.match(last_letter) or before[-1] in _DASHES or token in ("—", "-", "/"):
        return False
    if token in tuple(_EITHER_WAY):
        earlier = before.rfind(token, -_REACH)
        while earlier > 0 and before[earlier - 1].isalnum() and before[earlier + 1 : earlier + 2].isalnum():
            earlier = before.rfind(token, 0, earlier)  # that one is inside a word, as in don't
        return not ((earlier >= 0 and _opens(before, earlier)) or (token == "'" and before[-1] == "s"))
    return not (token == "“" and before.rfind("„", -_REACH) > before.rfind("“", -_REACH))  # German closes with it


def _opens(text: str, place: int) -> bool:
    """Whether the character there is a mark that clings to what follows it."""
    mark, previous = text[place], text[place - 1 : place]
    if mark in _EITHER_WAY or mark == "“":
        return not previous.strip() or (
            previous != mark and bool(_CLINGS_TO_RIGHT.match(previous) or _UNSPACED.match(previous))
        )
    return bool(_CLINGS_TO_RIGHT.match(mark))
