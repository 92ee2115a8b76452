"""Temporary files that have no names, so that the system deletes them however the process ends."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import IO

from ngramdb.errors import disk_errors
from ngramdb.settings import AnyPath


class TemporaryFile:
    """Explains its own failures, such as a full disk, and leaves alone those of the code that makes its content."""

    def __init__(self, folder: AnyPath | None) -> None:
        self._folder = folder or tempfile.gettempdir()
        with disk_errors(self._folder):
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 (see `close`)

    def write(self, data: bytes) -> None:
        with disk_errors(self._folder):
            self._file.write(data)

    def from_start(self) -> IO[bytes]:
        """All that was written, to read."""
        with disk_errors(self._folder):
            self._file.seek(0)
        return self._file

    def close(self) -> None:
        self._file.raw.close()  # which skips a last flush that a full disk would fail


@contextmanager
def temporary_copy(blocks: Iterable[bytes], folder: AnyPath | None) -> Iterator[IO[bytes]]:
    with closing(TemporaryFile(folder)) as copy:
        for block in blocks:
            copy.write(block)
        yield copy.from_start()
