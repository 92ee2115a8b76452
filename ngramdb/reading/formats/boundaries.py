"""Decide what a tag between two pieces of text stands for: nothing, a space, or the end of a line.

That can depend on the characters on both sides. So the readers of HTML and XML leave one of these marks in the text,
and `resolved` replaces them. They are control characters, which are never part of a token.
"""

import re
from functools import cache

import regex

LINE_END = "\x01"
BLOCK_END = 2 * LINE_END
# Each of the next three gives a space in more cases than the one before.
BEFORE_CAPITAL = "\x02"  # only between a small letter and a capital
UNLESS_SUFFIX = "\x03"  # also round a number, so `stress|12` is two words, but `2|nd` is one
APART = "\x04"  # between any two words
JOIN = "\x05"  # the word goes on, despite any hyphen or white space

_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]]"  # in spaced scripts
_WORD_END = rf"[{_LETTER}.,;:!?)\]]"
_ROUND_JOIN = f" \t\n{BEFORE_CAPITAL}{UNLESS_SUFFIX}{APART}"


@cache
def _needs_space() -> regex.Pattern[str]:
    return regex.compile(
        rf"""[\x02-\x04] (?:
              (?<= \p{{Ll}} . ) (?= \p{{Lu}} )
            | (?<= {_WORD_END} \x03 ) (?= \d ) | (?<= \d \x03 ) (?= \p{{Lu}} )
            | (?<= {_WORD_END} \x04 ) (?= {_LETTER} ) )""",
        regex.VERBOSE | regex.VERSION1,
    )


def resolved(marked: str) -> str:
    """The text as it is shown, in which the source's own line breaks are spaces."""
    if JOIN in marked:
        first, *others = marked.split(JOIN)
        *starts, last = [first, *(part.lstrip(_ROUND_JOIN) for part in others)]
        marked = "".join(part.rstrip(_ROUND_JOIN).rstrip("-¬\u00ad") for part in starts) + last
    if any(mark in marked for mark in (BEFORE_CAPITAL, UNLESS_SUFFIX, APART)):
        marked = _needs_space().sub(" ", re.sub("[\x02-\x04]{2,}", lambda marks: max(marks[0]), marked))
        marked = marked.replace(BEFORE_CAPITAL, "").replace(UNLESS_SUFFIX, "").replace(APART, "")
    return marked.replace("\n", " ").replace(LINE_END, "\n")


def last_safe_cut(marked: str) -> int:
    """The last place before which the text can be resolved without what follows it."""
    found = regex.search(r"(?r)(?<=\x01)|(?<=\w)(?=\w)", marked)
    return found.start() if found else 0
