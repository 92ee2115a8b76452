"""Methods that put the model to work. Those that take many sentences stream, and take a bare string as one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from ngramdb.api.handle import Handle
from ngramdb.errors import UsageError
from ngramdb.store.queries import generation
from ngramdb.text.tokenizers import Sentence

if TYPE_CHECKING:
    from ngramdb.tasks.classify import Classification
    from ngramdb.tasks.correct import Correction
    from ngramdb.tasks.decode import Alternatives, Decoding
    from ngramdb.tasks.rerank import Candidate, Ranked
    from ngramdb.tasks.similar import Neighbour, Similarity
    from ngramdb.tasks.tag import Tagging

T = TypeVar("T")


class Tasks(Handle):
    @cached_property
    def _tools(self) -> dict[str, tuple[int, Any]]:
        return {}

    def _tool(self, name: str, make: Callable[[], T]) -> T:
        """Something that is slow to make from the counts, kept until they change."""
        with self.store.snapshot() as connection:
            now = generation(connection)
        if name not in self._tools or self._tools[name][0] != now:
            self._tools[name] = now, make()
        return self._tools[name][1]

    def correct(
        self, sentences: Iterable[Sentence], *, caution: float = 0, smoothing: str = "kneser-ney"
    ) -> Iterator["Correction"]:
        """Correct spelling in context. Each unit of `caution` asks for ten times the evidence for a change."""
        from ngramdb.tasks.correct import Corrector

        return self._tool(f"correct {smoothing}", lambda: Corrector(self.model(smoothing))).correct(sentences, caution)

    def rerank(
        self,
        candidates: Iterable["Sentence | Candidate"],
        *,
        weight: float = 1,
        class_weight: float = 0.5,
        length_power: float = 1,
        smoothing: str = "kneser-ney",
    ) -> Iterator["Ranked"]:
        """Order candidates, best first. Each is a sentence, (sentence, outside score) or (sentence, score, group)."""
        from ngramdb.tasks.rerank import ScoreFormula, WordClasses, rerank

        classes = partial(self._tool, "classes", partial(WordClasses, self.store))
        return rerank(self.model(smoothing), classes, candidates, ScoreFormula(weight, class_weight, length_power))

    def decode(
        self, lattices: Iterable["str | Iterable[Alternatives]"], *, smoothing: str = "kneser-ney"
    ) -> Iterator["Decoding"]:
        """The best path through each of `"I {sea|see:2} you"` or `["I", {"sea": 1, "see": 2}, "you"]`."""
        from ngramdb.tasks.decode import decode

        return decode(self.model(smoothing), lattices)

    def tag(self, sentences: Iterable[Sentence]) -> Iterator["Tagging"]:
        """Tag each word. The store must hold `word/TAG` text, under the whitespace tokenizer."""
        from ngramdb.tasks.tag import Tagger

        return self._tool("tag", lambda: Tagger(self.store)).tag(sentences)

    def similar(self, word: str, k: int = 10) -> list["Neighbour"]:
        """The words used most like this one. An unknown word gives just itself, with a score of None."""
        from ngramdb.tasks.similar import neighbours

        return neighbours(self.store, word, k)

    def similarities(self, pairs: Iterable[tuple[str, str]], *, window: int | None = None) -> Iterator["Similarity"]:
        """How alike each pair's contexts are, from 0 to 1. Pass all the pairs at once: a call reads a whole order."""
        from ngramdb.tasks.similar import similarities

        return similarities(self.store, pairs, window)


def classify(
    texts: Iterable[Sentence],
    stores: Iterable[Handle] | Mapping[str, Handle],
    *,
    order: int | None = None,
    evidence: int = 5,
) -> Iterator["Classification"]:
    """Label each text with the open store that it is most like. A label is a file's stem, or a key of the mapping."""
    from ngramdb.tasks.classify import Classifier

    labelled = dict(stores) if isinstance(stores, Mapping) else by_label((each.path.stem, each) for each in stores)
    return Classifier({label: each.store for label, each in labelled.items()}, order, evidence).classify(texts)


def by_label(stores: Iterable[tuple[str, Handle]]) -> dict[str, Handle]:
    labelled: dict[str, Handle] = {}
    for label, store in stores:
        if label in labelled:
            raise UsageError(f"{labelled[label].path} and {store.path} would both be the label {label!r}. Rename one")
        labelled[label] = store
    return labelled
