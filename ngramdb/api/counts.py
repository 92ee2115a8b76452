"""Methods that read counts."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ngramdb.api.handle import Handle
from ngramdb.errors import at_least
from ngramdb.store import adhoc, queries
from ngramdb.store.sources import Source, read_sources
from ngramdb.text.markers import WORD
from ngramdb.text.tokenizers import Sentence

if TYPE_CHECKING:
    pass


class Counts(Handle):
    def count(self, ngram: Sentence) -> int:
        store = self.store
        return queries.count(store, store.tokenizer.phrase(ngram))

    def probability(
        self, word: Sentence, given: Sentence = "", *, smoothing: str = "mle", order: int | None = None, k: float = 1
    ) -> float | None:
        """P(word | given). Under MLE it is None where the context was never seen."""
        if smoothing != "mle":
            return self.model(smoothing, order=order, k=k).probability(word, given)
        return self._answer(word, given, order).probability

    def query(
        self, words: Sentence, *, smoothing: str = "mle", order: int | None = None, k: float = 1
    ) -> queries.Answer:
        """The probability of the last word given those before it, with the counts behind it."""
        split = WORD.findall(words) if isinstance(words, str) else list(words)
        word, given = (" ".join(part) if isinstance(words, str) else part for part in (split[-1:], split[:-1]))
        answer = self._answer(word, given, order)
        if smoothing == "mle":
            return answer
        return answer._replace(probability=self.probability(word, given, smoothing=smoothing, order=order, k=k))

    def _answer(self, word: Sentence, given: Sentence, order: int | None) -> queries.Answer:
        store = self.store
        context, target = store.tokenizer.question(word, given)
        return queries.maximum_likelihood(store, context, target, queries.order_or_default(store, order))

    def top(self, k: int = 20, *, order: int | None = None, context: Sentence | None = None) -> list[queries.Ngram]:
        """The commonest n-grams of an order, by default the highest, or the commonest words after a context."""
        at_least(1, k=k)
        return queries.top(self.store, k, order, None if context is None else self.tokenizer.phrase(context))

    def stats(self) -> dict[str, Any]:
        return queries.stats(self.store)

    def sources(self) -> list[Source]:
        with self.store.snapshot() as connection:
            return read_sources(connection)

    def sql(self, statement: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> adhoc.Result:
        """Run one statement that only reads."""
        return adhoc.run(self.store.path, statement, parameters)
