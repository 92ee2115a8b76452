"""The `sources` table: a row for each copy of each text that was counted."""

import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple


class Source(NamedTuple):
    id: int | None
    kind: str  # text, counts (imported), added (through this store's API) or merged (through another's)
    path: str
    digest: str  # SHA-256 of the decompressed content
    bytes: int
    format: str = ""
    encoding: str = ""
    field: str = ""
    sentences: str = ""
    language: str = ""
    counted_at: str = ""
    earlier_digests: str = ""  # of what the source held before it grew, between spaces

    @property
    def versions(self) -> list[str]:
        return [self.digest, *self.earlier_digests.split()]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_sources(connection: sqlite3.Connection, kind: str | None = None) -> list[Source]:
    rows = connection.execute("SELECT * FROM sources WHERE kind = coalesce(?, kind) ORDER BY id", [kind])
    return list(map(Source._make, rows))


def save_sources(connection: sqlite3.Connection, sources: Iterable[Source]) -> None:
    """Add those with no id, and update the others."""
    connection.executemany(f"REPLACE INTO sources VALUES ({', '.join('?' * len(Source._fields))})", sources)


def delete_sources(connection: sqlite3.Connection, sources: Iterable[Source]) -> None:
    connection.executemany("DELETE FROM sources WHERE id = ?", [(source.id,) for source in sources])
