"""The `orders` table: sizes, counts of counts and checksums, a row for each order."""

import sqlite3
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

HEAVY = 64  # the least total of a context with a stored summary; part of the file format


class OrderStatistics(NamedTuple):
    rows: int = 0
    total: int = 0
    t1: int = 0  # how many n-grams have a count of 1, leaving out those with a second <s>
    t2: int = 0
    t3: int = 0
    t4: int = 0
    adjusted_t1: int = 0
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
        *sums, checksum, below = (mine + theirs for mine, theirs in zip(self, change))
        return OrderStatistics(*sums, *((value + 2**63) % 2**64 - 2**63 for value in (checksum, below)))


def read_orders(connection: sqlite3.Connection, order: int) -> list[OrderStatistics]:
    rows = {n: OrderStatistics(*values) for n, *values in connection.execute("SELECT * FROM orders")}
    return [rows.get(n, OrderStatistics()) for n in range(1, order + 1)]


def write_orders(connection: sqlite3.Connection, orders: Sequence[OrderStatistics]) -> None:
    connection.execute("DELETE FROM orders")
    slots = ", ".join("?" * len(OrderStatistics._fields))
    connection.executemany(f"INSERT INTO orders VALUES (?, {slots})", [(n, *row) for n, row in enumerate(orders, 1)])


def is_complete(orders: Sequence[OrderStatistics]) -> bool:
    """Whether these could be all the counts of some text. Imported counts may be cut off, or lack orders."""
    return all(
        (lower.total, lower.checksum) == (upper.total, upper.checksum_below) for lower, upper in pairwise(orders)
    )
