"""Read the `sources` table, which has a row for each copy of each text that was counted."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from ngramdb.store.read.settings import read_revision
from ngramdb.store.tables import columns_at, sources


@dataclass(frozen=True)
class Source:
    id: int | None  # None until it is saved
    kind: str  # text, counts (imported), added (through this store's API) or merged (through another's)
    path: str
    digest: str  # the SHA-256 of the decompressed content
    bytes: int
    format: str = ""
    encoding: str = ""
    field: str = ""
    sentences: str = ""
    language: str = ""
    counted_at: str = ""
    earlier_digests: str = ""  # of what the source held before it grew, with spaces between them
    dialect: str = ""
    head: str = ""  # a digest of the content's start, which finds the file again if it grows and moves
    stamp: str = ""  # what the file system said of the file; while that holds, the file need not be read
    twins: str = ""  # the digests of compressed copies that lay beside the file, with spaces between them
    displaced: int = 0  # 1 if another text has since been seen at its path
    rules: int = 1
    kept: str = ""  # the fields of its records that are kept with their text, as a JSON list

    @property
    def versions(self) -> list[str]:
        return [self.digest, *self.earlier_digests.split()]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def read_sources(connection: Connection, kind: str | None = None) -> list[Source]:
    """The sources in the order that they were counted. Columns that an older store lacks get their defaults."""
    statement = select(*columns_at(read_revision(connection), sources)).order_by(sources.c.id)
    rows = connection.execute(statement.where(sources.c.kind == kind) if kind else statement)
    names = list(rows.keys())
    return [Source(**dict(zip(names, row))) for row in rows]


def kept_fields(connection: Connection) -> list[str]:
    lists = connection.scalars(select(sources.c.kept).where(sources.c.kept != "").distinct())
    return list({name: None for names in lists for name in json.loads(names)})
