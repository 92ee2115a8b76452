"""Write a file whole or not at all, and never over a store."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from xopen import xopen

from ngramdb.errors import InputError
from ngramdb.settings import AnyPath
from ngramdb.text.files import COMPRESSIONS, STDIN
from ngramdb.text.finding import is_part_of_store


@contextmanager
def output_file(name: AnyPath, store: Path) -> Iterator[IO[bytes]]:
    """A binary stream, compressed as the suffix says. `-` is standard output."""
    if os.fspath(name) == STDIN:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    suffix = Path(name).suffix.lower()
    with output_path(name, store) as path, open(path, "wb") as raw:
        if suffix not in COMPRESSIONS:
            yield raw
            return
        with xopen(raw, "wb", threads=0, format=suffix[1:], compresslevel=3) as compressed:
            yield compressed


@contextmanager
def output_path(name: AnyPath, store: Path) -> Iterator[Path]:
    """A temporary path that takes the place of `name` if all goes well."""
    target = Path(os.path.realpath(name))
    draft = target.with_name(f".{target.name}.{uuid4().hex[:8]}")
    try:
        if os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name):
            yield Path(name)  # a pipe or a device cannot be replaced
            return
        refuse_store(name, store)
        try:
            yield draft
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"{name}: cannot write it ({error.strerror or error}). Check the folder and its free space"
        ) from error


def refuse_store(name: AnyPath, store: Path) -> None:
    target = Path(os.path.realpath(name))
    if is_part_of_store(str(target), store) or (target.is_file() and (target.samefile(store) or _is_database(target))):
        raise InputError(f"{name}: this is a store, and would be overwritten. Name another file")


def _is_database(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.read(16) == b"SQLite format 3\0"
