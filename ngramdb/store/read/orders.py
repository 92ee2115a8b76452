"""Read the `orders` table, which has the sizes, counts of counts and checksums of each order."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import select

from ngramdb.store import tables
from ngramdb.store.sql import AnyConnection, Precompiled


class OrderStatistics(NamedTuple):
    """A row of the table, or a change to one."""

    rows: int = 0
    total: int = 0  # the sum of the counts
    t1: int = 0  # how many n-grams have a count of 1. Those with a second <s> are left out, as a model never sees them
    t2: int = 0
    t3: int = 0
    t4: int = 0
    adjusted_t1: int = 0  # the same for Kneser-Ney's adjusted counts
    adjusted_t2: int = 0
    adjusted_t3: int = 0
    adjusted_t4: int = 0
    checksum: int = 0
    checksum_below: int = 0  # what `checksum` of the order below must be, if no row is missing

    @property
    def counts_of_counts(self) -> tuple[int, ...]:
        return self.t1, self.t2, self.t3, self.t4

    @property
    def adjusted_counts_of_counts(self) -> tuple[int, ...]:
        return self.adjusted_t1, self.adjusted_t2, self.adjusted_t3, self.adjusted_t4

    def plus(self, change: "OrderStatistics") -> "OrderStatistics":
        sums = OrderStatistics(*(mine + theirs for mine, theirs in zip(self, change)))
        return sums._replace(checksum=_wrapped(sums.checksum), checksum_below=_wrapped(sums.checksum_below))

    def minus(self, change: "OrderStatistics") -> "OrderStatistics":
        return self.plus(OrderStatistics(*(-value for value in change)))


def _wrapped(checksum: int) -> int:
    """Checksums wrap round, so that they fit SQLite's signed 64-bit integers."""
    return (checksum + 2**63) % 2**64 - 2**63


_ORDERS = Precompiled(select(tables.orders.c.order, *(tables.orders.c[name] for name in OrderStatistics._fields)))


def read_orders(connection: AnyConnection, order: int) -> list[OrderStatistics]:
    """The statistics of orders 1 to `order`."""
    rows = {n: OrderStatistics(*values) for n, *values in _ORDERS.rows(connection, {})}
    return [rows.get(n, OrderStatistics()) for n in range(1, order + 1)]


def is_complete(orders: Sequence[OrderStatistics]) -> bool:
    """Whether these could be all the counts of some text. Imported counts may be cut off, or lack orders."""
    return all(
        (lower.total, lower.checksum) == (upper.total, upper.checksum_below) for lower, upper in pairwise(orders)
    )


def total_count(orders: Sequence[OrderStatistics]) -> int:
    """How many n-grams of the last of these orders the text had. A cut leaves fewer of them than it does unigrams."""
    return max(orders[0].total, orders[-1].total)
