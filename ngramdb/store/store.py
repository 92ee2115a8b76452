"""A store as its readers and writers know it: a path, its settings, and read-only connections."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ngramdb.errors import StoreError
from ngramdb.settings import AnyPath, Settings
from ngramdb.store.connection import exists, explain, explained, open_reader, read_settings, side_file
from ngramdb.text.tokenizers import Tokenizer, canonical_name, load_tokenizer


class Store:
    """Threads may share one. The file need not exist yet: the first transaction makes it."""

    def __init__(
        self, path: AnyPath, order: int | None = None, tokenizer: str | None = None, lowercase: bool | None = None
    ) -> None:
        self.path = Path(os.path.realpath(path))
        given = {"order": order, "tokenizer": tokenizer and canonical_name(tokenizer), "lowercase": lowercase}
        self.wanted: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        Settings(**self.wanted)  # refuse impossible ones at once
        self._settings: Settings | None = None
        self._tokenizer: Tokenizer | None = None
        self._idle: list[sqlite3.Connection] = []

    @property
    def exists(self) -> bool:
        return self._settings is not None or exists(self.path)

    @property
    def settings(self) -> Settings:
        if self._settings is None:
            with self.snapshot() as connection:
                self._settings = self._agreed(read_settings(connection))
        return self._settings

    def _agreed(self, settings: Settings) -> Settings:
        for name, value in self.wanted.items():
            if getattr(settings, name) != value:
                raise StoreError(
                    f"{self.path}: this store's {name} is {getattr(settings, name)}, not {value}, and cannot change. "
                    "Leave the option out, or use a new store"
                )
        return settings

    @property
    def tokenizer(self) -> Tokenizer:
        if self._tokenizer is None:
            self._tokenizer = load_tokenizer(self.settings)
        return self._tokenizer

    def tokenizer_to_write(self, defaults: Settings) -> Tokenizer:
        """The store's tokenizer, or a new store's. Its `settings` are the ones to write with."""
        return self.tokenizer if self.exists else load_tokenizer(replace(defaults, **self.wanted))

    def _take(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return open_reader(self.path)

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        """A connection that shows one committed state for as long as it is held."""
        connection = self._take()
        try:
            with explained(self.path):
                connection.execute("BEGIN")
                yield connection
        finally:
            connection.rollback()
            self._idle.append(connection)

    def value(self, sql: str, parameters: Sequence[object]) -> Any:
        """The first cell of one statement's result, or None. It spares look-ups the cost of a snapshot."""
        connection = self._take()
        try:
            rows = connection.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise explain(error, self.path) from error
        finally:
            self._idle.append(connection)
        return rows[0][0] if rows else None

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        log = side_file(self.path, "wal")
        if log.exists() and not exists(log):  # a connection that was opened after a crash cannot clear it
            with suppress(StoreError):
                open_reader(self.path).close()
