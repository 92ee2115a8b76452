"""Read a very long run of characters, such as an image in base64, as `<unk>`.

Text enters as blocks that are cut anywhere, and leaves likewise. What leaves does not depend on where the cuts were,
so `remove` finds the same tokens that `ingest` counted.
"""

from collections.abc import Iterable, Iterator
from functools import cache

import regex

from ngramdb.settings import MAX_TOKEN, UNKNOWN
from ngramdb.support.budget import Budget
from ngramdb.tokens.markers import SEPARATORS


class LongRuns:
    """Replaces each run of over `MAX_TOKEN` characters, in bounded memory.

    A run is the text from one separator, or place where the tokenizer allows a cut, to the next.
    """

    def __init__(self, safe_cut: str) -> None:
        self._safe_cut = safe_cut
        self.count, self.first_start = 0, ""  # of the long ones so far

    def replaced(self, blocks: Iterable[str]) -> Iterator[str]:
        """Yields blocks of at most a run plus `Budget.read_bytes` characters."""
        run, previous = "", "\n"  # the run that is still open, and the character before the next block
        for block in _shortened(blocks):
            # A block is too short to hold a whole long run, so only its first and last edges matter.
            text, previous = previous + block, block[-1]
            first = _edges(self._safe_cut, 0).search(text)
            if first and (last := _edges(self._safe_cut, regex.REVERSE).search(text)):
                yield self._finished(run + text[1 : first.start()]) + text[first.start() : last.start()]
                run = text[last.start() :]
            elif len(run) <= MAX_TOKEN:
                run += block
        yield self._finished(run)

    def _finished(self, run: str) -> str:
        if len(run) <= MAX_TOKEN:
            return run
        self.count += 1
        self.first_start = self.first_start or run[:20]
        return f" {UNKNOWN} "


def _shortened(blocks: Iterable[str]) -> Iterator[str]:
    size = Budget.read_bytes
    return (block[start : start + size] for block in blocks for start in range(0, len(block), size))


@cache
def _edges(safe_cut: str, direction: int) -> regex.Pattern[str]:
    """Matches between two characters where one run ends and the next starts."""
    edge = f"(?<=[{SEPARATORS}])|(?=[{SEPARATORS}])|{safe_cut}"
    return regex.compile(f"(?:{edge})(?<=.)(?=.)", regex.DOTALL | regex.VERSION1 | direction)
