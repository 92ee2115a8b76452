"""Read a sentence with alternatives, such as `I {sea|see:2} you`, into positions that can each be tokenized alone.

A *position* is a place in the sentence with all the texts that may stand there. That example has three.
"""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from ngramdb.errors import InputError
from ngramdb.tasks.shared.choose import Arc, Position
from ngramdb.tokens.tokenizers import Tokenizer

Alternatives = str | Iterable[str] | Mapping[str, float]
"""One position as a caller gives it: a single text, several texts, or several texts with their weights."""

MAX_ALTERNATIVES = 1000

_PART = re.compile(
    r"""(\s*+)                                # any white space, and then one of:
        (?: \{ ((?: \\. | [^\\{}] )*+) \}     # alternatives in braces,
          | ((?: \\\S? | [^\\{}\s] )++)       # plain text up to a space or a brace,
          | [{}] )                            # or a brace that has no partner
    """,
    re.DOTALL | re.VERBOSE,
)
_ALTERNATIVE = re.compile(r"((?:\\.|[^\\|])*+)\|", re.DOTALL)  # the text up to a bar that is not escaped
_WEIGHT = re.compile(
    r"""(?<!\\) (?! (?<=\d):\d+$ )  # an escaped colon is text, and so is the one in 3:30
        :\s*+ ( [-+]? (?:\d++\.?\d*+|\.\d++) (?:[eE][-+]?\d++)? ) $""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\([\\{}|:])")
_JOINT_CHARACTERS = 8  # Where two positions meet, this much of each is enough to show whether a token spans both.
_MOST_CACHED_TEXTS = 2**16


_Texts = list[tuple[str, float]]
"""One position: each text, with the white space before it, and its log10 weight."""


class PositionReader:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        self.tokens = lru_cache(_MOST_CACHED_TEXTS)(self._tokens)

    def _tokens(self, text: str) -> list[str]:
        if not text[:1].isspace():
            return self._tokenizer.tokens(text)
        # Some tokenizers make a token of a space, but not at the start of a text. So put a dummy word before it.
        return self._tokenizer.tokens(f"x{text}")[len(self.tokens("x")) :]

    def positions(self, lattice: str | Iterable[Alternatives]) -> list[Position]:
        """Read one sentence. Positions that share a token are merged, so that `c{a|o}t` becomes `{cat|cot}`."""
        positions: list[_Texts] = []
        for position in _from_text(lattice.strip()) if isinstance(lattice, str) else _from_list(lattice):
            if positions and self._share_a_token(positions[-1], position):
                before = positions.pop()
                _check_size(len(before) * len(position))
                position = [(first + second, weight + more) for first, weight in before for second, more in position]
            _check_size(len(position))
            positions.append(position)
        return [[Arc(text, self.tokens(text), weight) for text, weight in position] for position in positions]

    def _share_a_token(self, before: _Texts, after: _Texts) -> bool:
        """Say whether texts of the two positions give other tokens when they are joined than when they are apart."""
        starts = [text[:_JOINT_CHARACTERS] for text, _ in after if text and not text[0].isspace()]
        ends = [text[-_JOINT_CHARACTERS:] for text, _ in before if text]
        if not starts or not ends:
            return False
        # Each text is tried with just one from the other side, since there may be a million combinations.
        joints = [*((end, starts[0]) for end in ends), *((ends[0], start) for start in starts)]
        return any(self.tokens(end + start) != self.tokens(end) + self.tokens(start) for end, start in joints)


def _check_size(alternatives: int) -> None:
    if not 1 <= alternatives <= MAX_ALTERNATIVES:
        raise InputError(
            f"a position has {alternatives:,} alternatives. Give 1 to {MAX_ALTERNATIVES:,}, with spaces between words"
        )


def _from_text(line: str) -> Iterator[_Texts]:
    for part in _PART.finditer(line):
        space, choice, plain = part.groups()
        if plain:
            yield [(space + _ESCAPE.sub(r"\1", plain), 0)]
        elif choice is None:
            raise InputError(
                f"the brace at character {part.end()} has no partner. Write {{a|b}}, unnested, or \\{{ for a brace"
            )
        else:
            yield [_read_alternative(space, text.strip()) for text in _ALTERNATIVE.findall(f"{choice}|")]


def _read_alternative(space: str, text: str) -> tuple[str, float]:
    weight = _WEIGHT.search(text)
    plain = _ESCAPE.sub(r"\1", text[: weight.start()].rstrip() if weight else text)
    return _weighted(space, plain, float(weight[1]) if weight else 1)


def _from_list(positions: Iterable[Alternatives]) -> Iterator[_Texts]:
    for number, position in enumerate(positions):
        texts = [position] if isinstance(position, str) else position
        weights = texts if isinstance(texts, Mapping) else dict.fromkeys(texts, 1.0)
        yield [_weighted(" " if number else "", text, weight) for text, weight in weights.items()]


def _weighted(space: str, text: str, weight: float) -> tuple[str, float]:
    if not 0 <= weight < math.inf:
        raise InputError(f"the weight of {text!r} is {weight}. Give a probability or a ratio, not its logarithm")
    return space + text, math.log10(weight) if weight else -math.inf
