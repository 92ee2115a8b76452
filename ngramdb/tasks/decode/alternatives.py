"""Read alternatives, written as in `I {sea|see:2} you`, into positions that can each be tokenized alone."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from ngramdb.errors import InputError
from ngramdb.text.tokenizers import Tokenizer

Alternatives = str | Iterable[str] | Mapping[str, float]
"""One position: its only text, its alternatives, or its alternatives with their weights."""

MAX_ALTERNATIVES = 1000

_PART = re.compile(r"(\s*+)(?:\{((?:\\.|[^\\{}])*+)\}|((?:\\\S?|[^\\{}\s])++)|[{}])", re.DOTALL)
_ALTERNATIVE = re.compile(r"((?:\\.|[^\\|])*+)\|", re.DOTALL)
_WEIGHT = re.compile(
    r"""(?<!\\) (?! (?<=\d):\d+$ )  # an escaped colon is text, and so is the one in 3:30
        :\s*+ ( [-+]? (?:\d++\.?\d*+|\.\d++) (?:[eE][-+]?\d++)? ) $""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\([\\{}|:])")
_EDGE = 8  # characters on each side of a joint that show whether a token spans it


class Alternative(NamedTuple):
    text: str  # with the white space before it
    log10_weight: float = 0


Position = list[Alternative]


class Reader:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.tokens = lru_cache(2**16)(self._tokens)

    def _tokens(self, text: str) -> list[str]:
        if not text[:1].isspace():
            return self._tokenizer.tokens(text)
        # Some tokenizers count a space, but none does at the start of a sentence.
        return self._tokenizer.tokens(f"x{text}")[len(self.tokens("x")) :]

    def positions(self, lattice: str | Iterable[Alternatives]) -> list[Position]:
        """Parts of one token, as in `c{a|o}t`, become one position."""
        positions: list[Position] = []
        for position in _parsed(lattice.strip()) if isinstance(lattice, str) else _listed(lattice):
            if positions and self._share_a_token(positions[-1], position):
                before = positions.pop()
                _check_size(len(before) * len(position))
                position = [Alternative(a + b, first + second) for a, first in before for b, second in position]
            _check_size(len(position))
            positions.append(position)
        return positions

    def _share_a_token(self, before: Position, after: Position) -> bool:
        starts = [text[:_EDGE] for text, _ in after if text and not text[0].isspace()]
        ends = [text[-_EDGE:] for text, _ in before if text]
        if not starts or not ends:
            return False
        joints = [*((end, starts[0]) for end in ends), *((ends[0], start) for start in starts)]
        return any(self.tokens(end + start) != self.tokens(end) + self.tokens(start) for end, start in joints)


def _check_size(alternatives: int) -> None:
    if not 1 <= alternatives <= MAX_ALTERNATIVES:
        raise InputError(
            f"a position has {alternatives:,} alternatives. Give 1 to {MAX_ALTERNATIVES:,}, with spaces between words"
        )


def _parsed(line: str) -> Iterator[Position]:
    for part in _PART.finditer(line):
        space, choice, plain = part.groups()
        if plain:
            yield [Alternative(space + _ESCAPE.sub(r"\1", plain))]
        elif choice is None:
            raise InputError(
                f"the brace at character {part.end()} has no partner. Write {{a|b}}, unnested, or \\{{ for a brace"
            )
        else:
            yield [_written(space, text.strip()) for text in _ALTERNATIVE.findall(f"{choice}|")]


def _written(space: str, text: str) -> Alternative:
    weight = _WEIGHT.search(text)
    plain = _ESCAPE.sub(r"\1", text[: weight.start()].rstrip() if weight else text)
    return _weighted(space, plain, float(weight[1]) if weight else 1)


def _listed(positions: Iterable[Alternatives]) -> Iterator[Position]:
    for number, position in enumerate(positions):
        texts = [position] if isinstance(position, str) else position
        weights = texts if isinstance(texts, Mapping) else dict.fromkeys(texts, 1.0)
        yield [_weighted(" " if number else "", text, weight) for text, weight in weights.items()]


def _weighted(space: str, text: str, weight: float) -> Alternative:
    if not 0 <= weight < math.inf:
        raise InputError(f"the weight of {text!r} is {weight}. Give a probability or a ratio, not its logarithm")
    return Alternative(space + text, math.log10(weight) if weight else -math.inf)
