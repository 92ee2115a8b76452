"""Wait until what was written is on the disk itself, so that it outlasts a power cut."""

import os
import sys
from contextlib import suppress


def sync_descriptor(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # there, `fsync` only hands the bytes to the drive, which may hold them back
        import fcntl

        with suppress(OSError):  # some file systems cannot do more
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
