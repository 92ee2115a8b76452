"""What a list is made of: some or all of a store's documents, and some or all of their words."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, cast

from ngramdb.errors import at_least
from ngramdb.kept.selection import Selection
from ngramdb.query import order_or_default
from ngramdb.settings import MAX_COUNT
from ngramdb.store.store import Store
from ngramdb.support.budget import Budget
from ngramdb.tokens.word_filter import WordFilter

Limit = TypeVar("Limit", bound=int | None)

Ask = Callable[[int | None, int], Iterable[Any]]
"""Lists the first k rows, or all, of those with at least some count."""


class Scope(NamedTuple):
    """The methods import what needs NumPy only when it is used, so that a plain `top` starts quickly."""

    store: Store
    selection: Selection
    wanted: WordFilter
    budget: Budget

    def counts(self, order: int | None) -> Store:
        """The counts of the selected documents, at least up to an order."""
        if not self.selection.conditions:
            return self.store
        from ngramdb.kept.part import part_of

        with self.store.snapshot() as connection:
            return part_of(self.store, connection, self.selection, order_or_default(self.store, order), self.budget)

    def listed(
        self,
        ask: Ask,
        k: int | None,
        min_count: int,
        min_documents: int | None,
        ignore_case: bool = False,
        count_field: str = "count",
    ) -> Iterable[Any]:
        """The first k rows, or all, that reach both thresholds. `count_field` has a row's count in this scope."""
        k, min_count = limit(k), limit(min_count, "min_count")
        if min_documents is None:
            return ask(k, min_count)
        from ngramdb.search.dispersion import Range

        least = limit(min_documents, "min_documents")
        in_documents = Range(self.store, self.selection, least, self.budget, ignore_case)
        return in_documents.filtered(ask, k, min_count, count_field)


def limit(number: Limit, name: str = "k") -> Limit:
    """A limit that SQLite can take, or None."""
    if number is None or 1 <= number <= MAX_COUNT:
        return number
    at_least(1, **{name: number})
    return cast(Limit, MAX_COUNT)
