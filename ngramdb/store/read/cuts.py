"""How far a store's counts may be from the true ones, since rare n-grams were cut off."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Integer, cast, select

from ngramdb.errors import StoreError, UsageError, at_least
from ngramdb.settings import MAX_COUNT
from ngramdb.store import tables
from ngramdb.store.read.orders import OrderStatistics, is_complete
from ngramdb.store.read.settings import read_revision
from ngramdb.store.sql import Precompiled
from ngramdb.store.store import Store


class Cut(NamedTuple):
    is_cut: bool = False  # by `prune` or `--min-count`, so that the store lacks rows of its own sources
    max_undercount: int | None = 0  # the most by which a count can be too low, or None if that is not known

    @classmethod
    def at(cls, min_count: int) -> "Cut":
        return cls(min_count > 1, min_count - 1)

    def plus(self, other: "Cut") -> "Cut":
        if self.max_undercount is None or other.max_undercount is None:
            return Cut(self.is_cut or other.is_cut, None)
        return Cut(self.is_cut or other.is_cut, min(self.max_undercount + other.max_undercount, MAX_COUNT))


_CUT = Precompiled(select(tables.settings.c.is_cut, cast(tables.settings.c.max_undercount, Integer)))  # it may be NULL


def read_cut(connection: Connection, orders: Sequence[OrderStatistics]) -> Cut:
    """`orders` are all the store's. Counts that were imported in parts are exact once they are complete."""
    is_recorded = tables.settings.c.is_cut.info["since"] <= read_revision(connection)
    ((is_cut, bound),) = _CUT.rows(connection, {}) if is_recorded else [(False, None)]
    only_seems_complete = len(orders) == 1 and bound  # a single order has no other to disagree with
    return Cut() if is_complete(orders) and not (is_cut or only_seems_complete) else Cut(bool(is_cut), bound)


def require_count(min_count: int) -> None:
    at_least(1, min_count=min_count)
    if min_count > MAX_COUNT:
        raise UsageError(f"min-count must be at most {MAX_COUNT:,}, the largest count that a store can hold")


def require_cuttable(store: Store, min_count: int) -> None:
    require_count(min_count)
    if min_count > 1 and store.settings.order == 1:
        raise UsageError(f"{store.path}: its order is 1, and a cut leaves all unigrams. Leave out --min-count")
    if min_count > 1 and store.settings.keep_text:
        raise StoreError(
            f"{store.path}: it keeps its text, which its counts must agree with, so none can be cut off. For a small "
            f"copy, `export` to Parquet with --min-count {min_count}, and `import` that into a new store"
        )
