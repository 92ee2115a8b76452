"""Clear text of what is not language: a terminal's escape codes, and blobs such as an image in base64.

Text enters as blocks that are cut anywhere, and leaves likewise. What leaves does not depend on where the cuts were,
so `remove` finds the same tokens that `ingest` counted.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import regex

from ngramdb.settings import MAX_TOKEN, UNKNOWN
from ngramdb.support.budget import Budget
from ngramdb.tokens.markers import SEPARATORS

ESCAPE = "\x1b"
_LONGEST_CODE = 2100  # characters; more than the pattern below can match
_CODE = r"""\x1b (?:
      (?P<style> \[ [0-?]{0,64} [mK] | \(B      # a colour or a font
               | \]8; [!-~]{0,2048} \x07? | \\  # the hidden address of a link, and the code that ends it
      )
    | \[ [0-?]{0,64} [@-~]                      # any other command, such as a move of the cursor
    )?"""


def without_escape_codes(blocks: Iterable[str]) -> Iterator[str]:
    """A change of style may fall inside a word, so it leaves nothing behind. Any other code leaves a space."""

    def cleared(text: str) -> str:
        return re.sub(_CODE, lambda code: "" if code["style"] else " ", text, flags=re.VERBOSE)

    held = ""  # the last code, which may go on in the next block
    for block in blocks:
        text, held = held + block, ""
        if (start := text.rfind(ESCAPE, -_LONGEST_CODE)) >= 0:
            text, held = text[:start], text[start:]
        yield cleared(text) if ESCAPE in text else text
    if held:
        yield cleared(held)


class Blobs:
    """Replaces each *blob* by `<unk>`, in bounded memory.

    A *stretch* is the text from one separator, or place where the tokenizer allows a cut, to the next.
    A blob is a stretch of over `MAX_TOKEN` characters.
    """

    def __init__(self, safe_cut: str) -> None:
        self._safe_cut = safe_cut
        self.count, self.first_start = 0, ""  # of the blobs so far

    def replaced(self, blocks: Iterable[str]) -> Iterator[str]:
        """Yields blocks of at most a stretch plus `Budget.read_bytes` characters."""
        stretch, previous = "", "\n"  # the stretch that is still open, and the character before the next block
        for block in _shortened(blocks):
            # A block is too short to hold a whole blob, so only its first and last edges matter.
            text, previous = previous + block, block[-1]
            first = _edges(self._safe_cut, 0).search(text)
            if first and (last := _edges(self._safe_cut, regex.REVERSE).search(text)):
                yield self._finished(stretch + text[1 : first.start()]) + text[first.start() : last.start()]
                stretch = text[last.start() :]
            elif len(stretch) <= MAX_TOKEN:
                stretch += block
        yield self._finished(stretch)

    def _finished(self, stretch: str) -> str:
        if len(stretch) <= MAX_TOKEN:
            return stretch
        self.count += 1
        self.first_start = self.first_start or stretch[:20]
        return f" {UNKNOWN} "


def _shortened(blocks: Iterable[str]) -> Iterator[str]:
    size = Budget.read_bytes
    return (block[start : start + size] for block in blocks for start in range(0, len(block), size))


@cache
def _edges(safe_cut: str, direction: int) -> regex.Pattern[str]:
    """Matches between two characters where one stretch ends and the next starts."""
    edge = f"(?<=[{SEPARATORS}])|(?=[{SEPARATORS}])|{safe_cut}"
    return regex.compile(f"(?:{edge})(?<=.)(?=.)", regex.DOTALL | regex.VERSION1 | direction)
