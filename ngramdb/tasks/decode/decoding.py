"""Read sentences that have alternatives, and choose the likeliest wording of each."""

from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

from ngramdb.errors import InputError
from ngramdb.models.model import Model
from ngramdb.support.batching import batched
from ngramdb.tasks.chinese.pinyin import decode_pinyin
from ngramdb.tasks.decode.alternatives import Alternatives, PositionReader
from ngramdb.tasks.shared.choose import SENTENCE_END, Position, choose
from ngramdb.tokens.spacing import has_space_between
from ngramdb.tokens.tokenizers import Tokenizer

_BATCH_SIZE = 2**21  # in paths that the search may have to weigh
_PATHS_PER_CHARACTER = 8  # what plain text is charged, since it takes memory too


class Decoding(NamedTuple):
    text: str
    score: float  # the sentence's log10 probability, plus the log10 of each chosen weight


def decode(
    model: Model, lattices: Iterable[str | Iterable[Alternatives]], source: str, pinyin: bool
) -> Iterator[Decoding]:
    """The best sentence of each lattice, which is text such as `I {sea|see} you`, or a list of positions."""
    if pinyin:
        yield from starmap(Decoding, decode_pinyin(model, lattices))
        return
    reader = PositionReader(model.tokenizer)

    def read(number: int, lattice: str | Iterable[Alternatives]) -> list[Position]:
        try:
            return [*reader.positions(lattice), SENTENCE_END]
        except InputError as error:
            raise InputError(f"{source}, sentence {number}: {error}") from None

    sentences = starmap(read, enumerate([lattices] if isinstance(lattices, str) else lattices, 1))
    for batch in batched(sentences, _search_size, _BATCH_SIZE):
        for arcs, score in choose(model, batch):
            yield Decoding(_as_written((arc.text for arc in arcs), model.tokenizer), score)


def _as_written(texts: Iterable[str], tokenizer: Tokenizer) -> str:
    """Join the chosen texts. The space before one is dropped where people write none, as before a comma."""
    written = ""
    for text in filter(str.strip, texts):
        is_needless = tokenizer.parts_punctuation and not has_space_between(written, text.split()[0])
        written += text.lstrip() if is_needless else text
    return written.strip()


def _search_size(positions: list[Position]) -> int:
    """Estimate the paths to weigh in a sentence. A trigram search tries the alternatives of three positions at once."""
    return sum(len(position) ** 3 + _PATHS_PER_CHARACTER * len(position[0].text) for position in positions)
