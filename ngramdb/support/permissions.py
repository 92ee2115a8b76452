"""Create files that give away no more than the files that they are made from."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path


def create_private(path: Path, like: Iterable[Path], mode: int = 0o666) -> None:
    """Create an empty file that lets no group or other user do what any of the existing files in `like` forbids."""
    models = [file.stat() for file in like if file.is_file()]
    for model in models:
        mode &= model.st_mode | stat.S_IRWXU
    path.touch(mode, exist_ok=False)
    created = path.stat()
    for group in {model.st_gid for model in models} - {created.st_gid}:
        if not _group_is_like_others(mode):  # the group's rights must go to the same people
            try:
                os.chown(path, -1, group)
            except PermissionError:
                path.chmod(created.st_mode & ~stat.S_IRWXG)


def _group_is_like_others(mode: int) -> bool:
    return (mode & stat.S_IRWXG) >> 3 == mode & stat.S_IRWXO
