"""Cut text into chunks.

A *chunk* is a stretch of text that no token crosses, so it can be tokenized without its neighbours. It usually holds
many whole lines, but a huge line is spread over several chunks.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import regex

from ngramdb.budget import Budget
from ngramdb.errors import InputError
from ngramdb.text.markers import SEPARATORS, WORD
from ngramdb.text.tokenizers import MAX_TOKEN, Tokenizer

_LONG_GAP = re.compile(f"[{SEPARATORS}](?<!\n)[{SEPARATORS}]+")  # two or more separators, the first not a newline


def whole_tokens(text: Iterable[str], tokenizer: Tokenizer, name: str) -> Iterator[str]:
    """Turn text that is cut at arbitrary places into chunks. `name` says where it is from, for errors.

    A chunk ends at a line end if it can, and otherwise between two tokens. The newline at a cut goes into both
    chunks, so that each of them shows where its lines start and end. That only adds an empty sentence.
    """
    rest = "\n"
    for block in text:
        for start in range(0, len(block), Budget.read_bytes):
            rest += block[start : start + Budget.read_bytes]
            if len(rest) > MAX_TOKEN:
                _refuse_huge_token(rest, tokenizer, name)
            if (end := rest.rfind("\n")) > 0:
                yield rest[: end + 1]
                rest = rest[end:]
            elif len(rest) > Budget.read_bytes:
                rest = _LONG_GAP.sub(" ", rest)  # or endless white space would fill the memory
                last_cut = _cuts(tokenizer.safe_cut, regex.REVERSE).search(rest)
                if last_cut and last_cut.start() > 1:
                    yield rest[: last_cut.start()]
                    rest = rest[last_cut.start() :]
    yield rest + "\n"


@cache
def _cuts(safe_cut: str, direction: int) -> regex.Pattern[str]:
    """Matches where a line may be cut: before a lone separator between two words, or where the tokenizer allows."""
    gap = f"(?<![{SEPARATORS}])(?=[{SEPARATORS}][^{SEPARATORS}])"
    return regex.compile(f"{gap}|{safe_cut}" if safe_cut else gap, direction)


def _refuse_huge_token(text: str, tokenizer: Tokenizer, name: str) -> None:
    for word in WORD.findall(text):
        if len(word) > MAX_TOKEN and not _cuts(tokenizer.safe_cut, 0).search(word, 1):
            raise InputError(
                f"{name}: a token that starts {word[:20]!r} is over the limit of {MAX_TOKEN:,} characters "
                "without white space. Remove or split it, or leave the file out"
            )
