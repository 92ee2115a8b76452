"""One handle on a store. It follows whichever file is at its path, and always shows the latest commit."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection

from ngramdb.errors import StoreError
from ngramdb.settings import AnyPath, Settings
from ngramdb.store.cache import Cache
from ngramdb.store.connect import has_content
from ngramdb.store.engine import Description, StoreFile, store_file
from ngramdb.store.read.settings import read_generation
from ngramdb.store.sql import AnyConnection, driver_of
from ngramdb.support.stamps import stamp_of
from ngramdb.tokens.tokenizers import Tokenizer, canonical_name, load_tokenizer

T = TypeVar("T")

_STEPS_BETWEEN_CLOCK_CHECKS = 200_000  # of SQLite's own steps: a few milliseconds


class Opened:
    """The file that was at a store's path when that was last looked at."""

    def __init__(self, file: StoreFile, description: Description, earlier: "Opened | None") -> None:
        self.file, self.description, self.settings = file, description, description.settings
        # Every commit makes a new one of these, and a tokenizer can be slow to load.
        if earlier and earlier.settings == self.settings and "tokenizer" in vars(earlier):
            self.tokenizer = earlier.tokenizer

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return load_tokenizer(self.settings)


class Store:
    """Threads may share one, and it can be pickled."""

    def __init__(
        self,
        path: AnyPath,
        order: int | None = None,
        tokenizer: str | None = None,
        lowercase: bool | None = None,
        create: bool = False,
        time_limit: float | None = None,
        keep_text: bool | None = None,
    ) -> None:
        """Each setting that is given must be the store's. `time_limit` is the most seconds that one read may take."""
        self.name = os.fspath(Path(path).absolute())  # links are not resolved, since one may later lead elsewhere
        given = {"order": order, "tokenizer": tokenizer and canonical_name(tokenizer), "lowercase": lowercase}
        given["keep_text"] = keep_text
        self.wanted: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        Settings(**self.wanted)  # refuse impossible ones at once
        self._to_create, self.time_limit = create, time_limit
        self._file = store_file(self.name)
        self._opened: Opened | None = None
        self.last_cache = Cache()

    def __reduce__(self) -> tuple[Any, ...]:
        settings = (self.wanted.get(name) for name in ("order", "tokenizer", "lowercase"))
        return Store, (self.name, *settings, self.is_new, self.time_limit, self.wanted.get("keep_text"))

    @property
    def path(self) -> Path:
        return self._file.path

    @property
    def title(self) -> str:
        """What a list or a chart calls these counts."""
        return self.path.name

    @property
    def is_new(self) -> bool:
        """Whether the store is still to be created. One that has existed is never created again by this handle."""
        if self._to_create and has_content(self.path):
            self._to_create = False
        return self._to_create

    def opened(self) -> Opened:
        """The file that is at the path now. Finding that out costs a system call, so a hot path asks only once."""
        opened = self._opened
        if opened is None or not opened.description.still_describes(self.name):
            self._file = store_file(self.name)
            opened = self._opened = Opened(self._file, self._agreed(self._file.description()), opened)
        return opened

    def _agreed(self, description: Description) -> Description:
        for name, value in self.wanted.items():
            if not description.settings.has(name, value):
                actual = getattr(description.settings, name)
                cause, way_out = "and cannot change", "Leave the option out, or use a new store"
                if self._opened:
                    cause, way_out = "since the file was replaced", "Reopen it with the new settings"
                raise StoreError(f"{self.path}: this store's {name} is {actual}, not {value}, {cause}. {way_out}")
        return description

    @property
    def file(self) -> StoreFile:
        """Where connections come from."""
        return self._file if self.is_new else self.opened().file

    @property
    def settings(self) -> Settings:
        """The store's settings, or those that a new store would get from text."""
        return self.tokenizer.settings if self.is_new else self.opened().settings

    @property
    def tokenizer(self) -> Tokenizer:
        return self._first_tokenizer if self.is_new else self.opened().tokenizer

    @cached_property
    def _first_tokenizer(self) -> Tokenizer:
        return self.new_tokenizer(Settings())

    def new_tokenizer(self, defaults: Settings) -> Tokenizer:
        """The tokenizer for a new store, with the user's settings in place of these defaults."""
        return load_tokenizer(defaults.overridden(**self.wanted))

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection that shows one commit for as long as it is held. Use it only on the thread that asked for it."""
        description = self.opened().description
        with self._file.reader() as connection, ExitStack() as stack:
            if self.time_limit is not None:
                deadline, driver = time.monotonic() + self.time_limit, driver_of(connection)
                driver.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCK_CHECKS)
                stack.callback(driver.set_progress_handler, None, 0)
            yield connection
        if description.unwatched_wal and description.stamp.modified != getattr(stamp_of(self.path), "modified", None):
            raise StoreError(
                f"{self.path}: it was changed during this read, and only a user who may write to it can lock it. "
                "Run the command again"
            )

    def stream(self, read: Callable[[Connection], Iterator[T]]) -> Iterator[T]:
        """Yield what `read` yields, all from one commit. This handle lasts as long as the stream does."""
        yield from self.file.stream(read)

    def cache(self, connection: AnyConnection | None = None) -> Cache:
        """The cache for the commit that a snapshot shows, or else for the latest commit."""
        generation = read_generation(connection) if connection else self.file.look_up(read_generation)
        stamp, cache = self._opened and self._opened.description.stamp, self.last_cache
        if (cache.stamp, cache.generation) != (stamp, generation):
            cache = self.last_cache = Cache(stamp, generation)
        return cache

    def close(self) -> None:
        self.last_cache = Cache()
        self._file.close()
