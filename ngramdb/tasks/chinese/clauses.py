"""Find the best wording of Chinese texts, which may be only clauses."""

from collections.abc import Iterable, Iterator, Sequence

from ngramdb.models.model import Model
from ngramdb.settings import END
from ngramdb.tasks.shared.choose import SENTENCE_END, UNSCORED, Arc, HiddenArc, Position, choose
from ngramdb.tasks.shared.viterbi import Beam

BATCH_CHARACTERS = 2**14  # how much text to search at a time; each character has dozens of arcs
_BEAM = Beam(margin=5, width=16)

Part = str | Iterable[Position]
"""Text that stays as it is, or a stretch with choices."""


def best_wordings(model: Model, texts: Sequence[Sequence[Part]]) -> Iterator[list[Arc]]:
    # Few words start or end a whole paragraph. So a comma may stand before a text, and a comma or a stop after it.
    opening = [HiddenArc("", []), HiddenArc("", [UNSCORED + "，"] * (model.order - 1))]
    clause_end = [HiddenArc("", [mark]) for mark in (END, "，", "。", ",")]

    def positions(parts: Sequence[Part]) -> Iterator[Position]:
        yield opening
        for part in filter(None, parts):
            yield from [[Arc(part, model.tokenizer.tokens(part))]] if isinstance(part, str) else part
        last = next((part for part in reversed(parts) if not isinstance(part, str) or part.strip()), "")
        yield SENTENCE_END if isinstance(last, str) else clause_end

    return (arcs for arcs, _ in choose(model, map(positions, texts), _BEAM))
