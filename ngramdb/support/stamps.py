"""Tell whether a file has changed, without reading it."""

import os
from typing import NamedTuple

from ngramdb.settings import AnyPath


class Stamp(NamedTuple):
    """What the file system says of a file. Any change to the file, or another file in its place, changes this."""

    identity: tuple[int, int]  # the device and the inode
    size: int
    modified: int  # in nanoseconds, like the next
    changed: int  # this time moves even when a copy keeps the time of its original

    def __str__(self) -> str:
        """As a store records it."""
        return "{}:{} {} {} {}".format(*self.identity, *self[1:])


def stamp_of(path: AnyPath) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Stamp((status.st_dev, status.st_ino), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
