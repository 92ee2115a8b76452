"""What must be done differently on Windows."""

import ctypes
import errno
import glob
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ON_WINDOWS = sys.platform == "win32"
_PAUSES = (0.01, 0.04, 0.15, 0.3, 0.5, 1)  # seconds


def patiently(action: Callable[..., T], *arguments: object) -> T:
    """Windows cannot rename or delete a file that is open, and a virus scanner opens each new one for a moment."""
    for pause in _PAUSES if ON_WINDOWS else ():
        try:
            return action(*arguments)
        except PermissionError:
            time.sleep(pause)
    return action(*arguments)


def delete(path: Path) -> None:
    patiently(path.unlink, True)  # it may be missing


def is_closed_pipe(error: OSError) -> bool:
    """Whether the program that reads our output has gone. Windows calls that an invalid argument."""
    return isinstance(error, BrokenPipeError) or (ON_WINDOWS and error.errno == errno.EINVAL and not error.filename)


def expanded(names: list[str]) -> list[str]:
    """Expand `*` and `?` in the names of files, which Windows' shells leave to each program.

    No name can hold those two there, but it can hold brackets. A pattern that matches nothing stays as it is.
    """
    return [match for name in names for match in (_matches(name) if ON_WINDOWS else ()) or [name]]


def _matches(name: str) -> list[str]:
    drive, rest = os.path.splitdrive(name)  # the drive \\?\C: holds no wildcard
    return sorted(glob.glob(drive + rest.replace("[", "[[]"), recursive=True)) if {"*", "?"} & {*rest} else []


def change_time(path: str | os.PathLike[str], status: os.stat_result) -> int:
    """When a file last changed in any way, in nanoseconds. On Windows, `stat` has the time of creation in its place."""
    if sys.platform == "win32":
        import msvcrt

        times = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO: creation, access, write, change, and the attributes
        with open(path, "rb") as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            ctypes.windll.kernel32.GetFileInformationByHandleEx(handle, 0, times, ctypes.sizeof(times))
        return 100 * times[3] - 11_644_473_600 * 10**9  # it counts tenths of a microsecond, from the year 1601
    return status.st_ctime_ns
