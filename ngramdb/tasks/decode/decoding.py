"""The best sentence through alternatives."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ngramdb.batching import batched
from ngramdb.errors import InputError
from ngramdb.models.model import Model
from ngramdb.tasks.decode.alternatives import Alternatives, Position, Reader
from ngramdb.tasks.shared.lattice import Option, best_options

_BATCH_PATHS = 2**21


class Decoding(NamedTuple):
    text: str
    score: float  # the sentence's log10 probability, plus the log10 of each chosen weight


def decode(
    model: Model, lattices: Iterable[str | Iterable[Alternatives]], source: str = "the text"
) -> Iterator[Decoding]:
    """The best sentence of each lattice, which is text such as `I {sea|see} you`, or a list of positions."""
    reader = Reader(model.tokenizer)
    for batch in batched(_read(reader, lattices, source), _paths, _BATCH_PATHS):
        sentences = (
            [[Option(reader.tokens(text), weight) for text, weight in position] for position in positions]
            for positions in batch
        )
        for positions, (choices, score) in zip(batch, best_options(model, sentences)):
            texts = (position[choice].text for position, choice in zip(positions, choices))
            yield Decoding("".join(text for text in texts if not text.isspace()).strip(), score)


def _read(reader: Reader, lattices: Iterable[str | Iterable[Alternatives]], source: str) -> Iterator[list[Position]]:
    for number, lattice in enumerate([lattices] if isinstance(lattices, str) else lattices, 1):
        try:
            yield reader.positions(lattice)
        except InputError as error:
            raise InputError(f"{source}, sentence {number}: {error}") from None


def _paths(positions: list[Position]) -> int:
    """At most how many a trigram search weighs, and an allowance for plain text."""
    return sum(len(position) ** 3 + 8 * len(position[0].text) for position in positions)
