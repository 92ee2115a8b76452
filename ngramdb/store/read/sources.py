"""Read the `sources` table, which has a row for each copy of each text that was counted."""

import json
import sys
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from ngramdb.store.read.settings import read_revision
from ngramdb.store.sql import stream_rows
from ngramdb.store.tables import columns_at, sources

FROM_API = ("added", "merged")
"""The kinds of source that stand for the sentences that programs gave to `add`."""


class Source(NamedTuple):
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
    rules: int = 1  # as in the oldest stores, which lack the column
    kept: str = ""  # the fields of its records that are kept with their text, as a JSON list
    text_digest: str = ""  # of the text that was counted, in decimal. Sources from before format 0003 have none

    @property
    def versions(self) -> list[str]:
        return [self.digest, *self.earlier_digests.split()]


def now() -> str:
    return sys.intern(datetime.now(UTC).isoformat(timespec="seconds"))  # thousands of sources may share it


def read_sources(connection: Connection, *kinds: str) -> list[Source]:
    """The sources of these kinds, or of all, as they were counted. Columns that an older store lacks get defaults."""
    statement = select(*columns_at(read_revision(connection), sources)).order_by(sources.c.id)
    rows = stream_rows(connection, statement.where(sources.c.kind.in_(kinds)) if kinds else statement)
    shared = lru_cache(typed=True)(lambda value: value)  # neighbours have most values in common, so hold each once
    return [Source(*map(shared, row)) for row in rows]


def kept_fields(connection: Connection) -> list[str]:
    lists = connection.scalars(select(sources.c.kept).where(sources.c.kept != "").distinct())
    return list({name: None for names in lists for name in json.loads(names)})


def latest_kept_fields(connection: Connection) -> str:
    """As a JSON list, the fields that are kept of the latest source that has any. It is "" if there is none."""
    return connection.scalar(select(sources.c.kept).where(sources.c.kept != "").order_by(sources.c.id.desc())) or ""
