"""Patterns such as `strong *`, `* of the` and `un* *ing`. Each is parsed into a `TokenPattern` for each token."""

import math
import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ngramdb.errors import UsageError
from ngramdb.settings import END, START
from ngramdb.tokens.markers import WORD
from ngramdb.tokens.tokenizers import Tokenizer

TokenPattern = tuple[str, ...]
"""The literal parts of one token, with a wildcard between each two: `un*` is ("un", "")."""

ANY_WORD: TokenPattern = ("", "")

MAX_PATTERN = 1000  # characters
_WILDCARD = re.compile(r"(?<!\\)\*+")  # stars with no backslash before them
_SPECIAL = re.compile(r"[.^$*+?{}[\]\\|()]")  # in a regular expression
_MOST_REPEATS = 100_000  # in one expression, multiplied together. Compiling it writes them all out
_SECONDS, _SECONDS_A_TOKEN = 3, 1e-4  # for one expression; a usual one takes a hundredth of the second figure
_OTHER_CAPITALS = {"i": "\u0130", "k": "\u212a", "ß": "\u1e9e", "å": "\u212b", "θ": "\u03f4", "ω": "\u2126", "σ": "ς"}


class Pattern(NamedTuple):
    """A slot for each token. A token fits one if it fits its literal parts, and any expression that the slot has."""

    slots: list[TokenPattern]  # with `ignore_case`, they are folded
    expressions: dict[int, Callable[[str], bool]]  # by place
    ignore_case: bool = False

    @classmethod
    def of(cls, text: str, tokenizer: Tokenizer, ignore_case: bool = False, regex: bool = False) -> "Pattern":
        slots, expressions = [] if regex else parse(text, tokenizer), {}
        for place, word in enumerate(_words(text) if regex else ()):
            is_literal = not _SPECIAL.search(word)
            slots.append((tokenizer.normalize_part(word),) if is_literal else ANY_WORD)
            if not is_literal:
                expressions[place] = _expression(word, ignore_case or tokenizer.settings.lowercase)
        return cls(slots, expressions).in_any_case() if ignore_case else cls(slots, expressions)

    def in_any_case(self) -> "Pattern":
        return Pattern([tuple(map(folded, slot)) for slot in self.slots], self.expressions, ignore_case=True)

    def test(self, place: int, allows: Callable[[str], bool]) -> Callable[[str], bool]:
        """What is left to ask of a token that fits a slot's literal parts. `allows` filters what wildcards match."""
        if len(self.slots[place]) == 1:
            return lambda token: True
        fits, spelled = self.expressions.get(place, lambda token: True), folded if self.ignore_case else str

        def passes(token: str) -> bool:
            spelling = spelled(token)
            return spelling not in (START, END) and allows(token) and fits(spelling)

        return lru_cache(2**17)(passes)


def folded(text: str) -> str:
    """The text in lower case, a character at a time, so that it keeps its length."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def cases_of(character: str) -> list[str]:
    """All the characters that are folded to this one."""
    others = {character, character.upper(), character.title(), _OTHER_CAPITALS.get(character, "")}
    return sorted(other for other in others if folded(other) == character)


def _words(pattern: str) -> list[str]:
    if len(pattern) > MAX_PATTERN:
        raise UsageError(f"a pattern may have {MAX_PATTERN:,} characters, not {len(pattern):,}. Shorten it")
    return WORD.findall(pattern)


def _expression(text: str, ignore_case: bool) -> Callable[[str], bool]:
    """A test of whole tokens, which may take a few seconds in all, and a little more for each token."""
    import regex

    if math.prod(int(least) or 1 for least in re.findall(r"(?<!\\[xuU])\{(\d+)", text)) > _MOST_REPEATS:
        raise UsageError(f"the expression {text!r} repeats things over {_MOST_REPEATS:,} times. Use + or *")
    try:
        compiled = regex.compile(text, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise UsageError(
            f"{text!r} is not a regular expression: {error}. Each token has its own, with no spaces; .+ is any token"
        ) from None
    left: float = _SECONDS

    def fits(token: str) -> bool:
        nonlocal left
        start = time.thread_time()
        try:
            return compiled.fullmatch(token, timeout=max(left, 0) + _SECONDS_A_TOKEN) is not None
        except TimeoutError:
            raise UsageError(
                f"the expression {text!r} takes too long, on {token[:40]!r}. Avoid one repeat inside another"
            ) from None
        finally:
            left = min(left + _SECONDS_A_TOKEN - (time.thread_time() - start), _SECONDS)

    return fits


def parse(pattern: str, tokenizer: Tokenizer) -> list[TokenPattern]:
    """A word with a wildcard is one token. Any other is tokenized as in a query, and may give several."""
    token_patterns: list[TokenPattern] = []
    previous = " " if pattern.startswith(" ") else START  # some tokenizers encode a sentence's first word differently
    for word in _words(pattern):
        if _WILDCARD.search(word):
            literals = _WILDCARD.split(tokenizer.normalize_part(word))
            token_patterns.append(tuple(literal.replace("\\*", "*") for literal in literals))
        else:
            token_patterns += [(token,) for token in tokenizer.phrase(word.replace("\\*", "*"), previous)]
        previous = word
    return token_patterns
