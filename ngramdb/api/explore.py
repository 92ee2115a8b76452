"""Methods for looking at a corpus."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from ngramdb.api.handle import Handle
from ngramdb.errors import require
from ngramdb.settings import AnyPath
from ngramdb.store.store import Store
from ngramdb.text.tokenizers import Sentence

if TYPE_CHECKING:
    from ngramdb.search.collocations import Collocation
    from ngramdb.search.keywords import Keyword
    from ngramdb.search.patterns import Match


class Explore(Handle):
    def search(self, pattern: str, k: int = 20) -> "list[Match]":
        r"""The commonest n-grams that match. `*` is any word or any part of one, and `\*` is a star."""
        from ngramdb.search.patterns import search

        return search(self.store, pattern, k)

    def collocations(
        self, word: str | None = None, *, measure: str = "log-likelihood", min_count: int | None = None, k: int = 20
    ) -> "list[Collocation]":
        """The most strongly associated bigrams, or those that hold `word`, by log-likelihood, pmi, t-score or logdice.

        `min_count` is by default 5 for pmi and logdice, which favour rare pairs, and 1 for the others.
        """
        from ngramdb.search.collocations import collocations

        return collocations(self.store, word, measure, min_count, k, self._resources.memory)

    def compare(self, other: AnyPath | Handle, *, order: int = 1, min_count: int = 1, k: int = 20) -> "list[Keyword]":
        """The k n-grams most typical of this store, then the k most typical of the other, whose scores are negative."""
        from ngramdb.search.keywords import compare

        with closing(Store(other.store.path if isinstance(other, Handle) else other)) as store:
            return compare(self.store, store, order, min_count, k)

    def plot(
        self,
        file: AnyPath,
        *,
        kind: str | None = None,
        order: int | None = None,
        context: Sentence | None = None,
        k: int = 20,
    ) -> None:
        """Draw a chart as .png or .svg: `zipf` (the default), `top`, or `next` (the default with a context)."""
        require("matplotlib", "plot")
        from ngramdb.charts import plot

        plot(self.store, file, kind, order, None if context is None else self.tokenizer.phrase(context), k)

    def serve(
        self, *, host: str = "127.0.0.1", port: int = 8000, allow_hosts: Sequence[str] = (), time_limit: float = 30
    ) -> None:
        """Serve the read-only page and its JSON API until interrupted. Port 0 takes any that is free."""
        for module in ("fastapi", "uvicorn"):
            require(module, "serve")
        from ngramdb.web.server import serve

        serve(self.store.path, host, port, allow_hosts, time_limit)
