"""Tell which file a path leads to, however it is spelled, and whether that file has changed, without reading it."""

import os
import stat
import unicodedata
import zlib
from collections.abc import Hashable
from typing import NamedTuple

from ngramdb.settings import AnyPath
from ngramdb.support.windows import change_time

Identity = tuple[int, int]
"""A file's device and inode."""


class Stamp(NamedTuple):
    """What the file system says of a file. Any change to the file, or another file in its place, changes this."""

    identity: Identity
    size: int
    modified: int  # in nanoseconds, like the next
    changed: int  # this time moves even when a copy keeps the time of its original

    def __str__(self) -> str:
        """As a store records it."""
        return "{}:{} {} {} {}".format(*self.identity, *self[1:])


def stamp_of(path: AnyPath, thorough: bool = False) -> Stamp | None:
    """On Windows, only a `thorough` one notices a change that keeps the size and the time. It opens the file."""
    try:
        status = os.stat(path)
        changed = change_time(path, status) if thorough and stat.S_ISREG(status.st_mode) else status.st_ctime_ns
    except OSError:
        return None
    # Some of Windows' network and cloud drives give every file the inode 0.
    inode = status.st_ino or zlib.crc32(os.fsencode(os.path.normcase(os.path.realpath(path))))
    return Stamp((status.st_dev, inode), status.st_size, status.st_mtime_ns, changed)


def identity_of(path: AnyPath) -> Identity | None:
    stamp = stamp_of(path)
    return stamp and stamp.identity


def is_same_file(path: AnyPath, other: AnyPath) -> bool:
    return identity_of(path) == identity_of(other) is not None


def folded_name(path: AnyPath) -> str:
    """The path's last part, without the differences that the file systems of Windows and macOS overlook."""
    return unicodedata.normalize("NFC", os.path.basename(path)).casefold()


def place_of(path: AnyPath) -> Hashable:
    """A value that is equal for every spelling of an absolute path, even if its file is gone.

    Two hard links are one file, but two places.
    """
    folder, name = os.path.split(path)
    if not name or os.path.isdir(path):
        return identity_of(path) or os.path.normcase(path)
    return place_of(folder), folded_name(name), identity_of(path) or os.path.normcase(name)
