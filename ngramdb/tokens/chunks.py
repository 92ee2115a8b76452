"""Cut text into chunks.

A *chunk* is a stretch of text that no token crosses, so it can be tokenized without its neighbours. It usually holds
many whole lines, but a huge line is spread over several chunks.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import regex

from ngramdb.settings import MAX_TOKEN, UNKNOWN, log
from ngramdb.support.budget import Budget
from ngramdb.tokens.escape_codes import without_escape_codes
from ngramdb.tokens.long_runs import LongRuns
from ngramdb.tokens.markers import SEPARATORS
from ngramdb.tokens.tokenizers import Tokenizer

_LONG_GAP = re.compile(f"[{SEPARATORS}](?<!\n)[{SEPARATORS}]+")  # two or more separators, the first not a newline


def whole_tokens(text: Iterable[str], tokenizer: Tokenizer, name: str) -> Iterator[str]:
    """Turn text that is cut at arbitrary places into chunks. `name` says where it is from, for notices.

    A chunk ends at a line end if it can, and otherwise between two tokens. The newline at a cut goes into both
    chunks, so that each of them shows where its lines start and end. That only adds an empty sentence.
    """
    runs, rest = LongRuns(tokenizer.safe_cut), "\n"
    for block in runs.replaced(without_escape_codes(text) if tokenizer.drops_escape_codes else text):
        rest += block
        if (end := rest.rfind("\n")) > 0:
            yield rest[: end + 1]
            rest = rest[end:]
        elif len(rest) > Budget.read_bytes:
            rest = _LONG_GAP.sub(" ", rest)  # or endless white space would fill the memory
            last_cut = _last_cut(tokenizer.safe_cut).search(rest)
            if last_cut and last_cut.start() > 1:
                yield rest[: last_cut.start()]
                rest = rest[last_cut.start() :]
    yield rest + "\n"
    if runs.count:
        which = "a run" if runs.count == 1 else f"each of {runs.count:,} runs"
        cause = f"{which} of over {MAX_TOKEN:,} characters without white space is read as {UNKNOWN}"
        log.warning("%s: %s, starting at %r", name, cause, runs.first_start)


@cache
def _last_cut(safe_cut: str) -> regex.Pattern[str]:
    """Matches where a line may be cut: before a lone separator between two words, or where the tokenizer allows."""
    gap = f"(?<![{SEPARATORS}])(?=[{SEPARATORS}][^{SEPARATORS}])"
    return regex.compile(f"{gap}|{safe_cut}", regex.REVERSE | regex.VERSION1)
