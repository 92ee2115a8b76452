"""A store whose readers give up after a time, so that no question can hold a server for ever."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ngramdb.errors import NgramdbError
from ngramdb.settings import AnyPath
from ngramdb.store.store import Store

_STEPS_BETWEEN_CHECKS = 200_000  # a few milliseconds; each check takes the GIL


class TooSlowError(NgramdbError):
    """A read that ran past its time."""


class TimedStore(Store):
    def __init__(self, path: AnyPath, seconds: float) -> None:
        super().__init__(path)
        self._seconds = seconds

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        deadline = time.monotonic() + self._seconds
        with super().snapshot() as connection:
            connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
            try:
                yield connection
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_INTERRUPT":
                    raise
                raise TooSlowError(
                    f"this took over {self._seconds:g} seconds. Ask for less, or serve with a longer --time-limit"
                ) from None
            finally:
                connection.set_progress_handler(None, 0)
