"""Write a file that is made from stores or files: whole or not at all, as private as they are, and never over them."""

import hashlib
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

from xopen import xopen

from ngramdb.errors import InputError, cause_of
from ngramdb.reading.compression import COMPRESSIONS
from ngramdb.reading.files import STDIN, named_file
from ngramdb.reading.finding import is_part_of_store
from ngramdb.settings import AnyPath
from ngramdb.store.engine import is_database
from ngramdb.store.read.sources import Source, read_sources
from ngramdb.store.store import Store
from ngramdb.support.permissions import create_private
from ngramdb.support.stamps import folded_name, is_same_file
from ngramdb.support.windows import delete, is_closed_pipe, patiently

Origins = Sequence[Store | Path]


@contextmanager
def output_file(name: AnyPath, origins: Origins, also_spare: Origins = ()) -> Iterator[IO[bytes]]:
    """A binary stream, compressed as the suffix says. `-` is standard output."""
    if os.fspath(name) == STDIN:
        with _write_errors("standard output"):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        return
    suffix = Path(name).suffix.lower()
    with output_path(name, origins, also_spare) as path, open(path, "wb") as raw:
        if suffix not in COMPRESSIONS:
            yield raw
            return
        with xopen(raw, "wb", threads=0, format=suffix[1:], compresslevel=3) as compressed:
            yield compressed


@contextmanager
def output_path(name: AnyPath, origins: Origins, also_spare: Origins = ()) -> Iterator[Path]:
    """A temporary path that takes the place of `name` if all goes well. It holds nothing of those in `also_spare`."""
    with _write_errors(name):
        if os.path.exists(name) and not os.path.isfile(name) and not os.path.isdir(name):
            yield Path(name)  # a pipe or a device cannot be replaced
            return
        target = Path(os.path.realpath(name))
        partial = target.parent / f".{target.name}.{uuid4().hex[:8]}"
        refuse_store(name)
        for origin in (*origins, *also_spare):
            if isinstance(origin, Store):
                refuse_store(name, origin)
                _refuse_source(name, origin)
            elif is_same_file(target, origin):
                raise InputError(f"{name}: this is an input, and would be overwritten. Name another file")
        with _removed_at_the_end(partial):
            create_private(
                partial, like=[*(each.path if isinstance(each, Store) else each for each in origins), target]
            )
            yield partial
            patiently(os.replace, partial, target)


@contextmanager
def _write_errors(name: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_closed_pipe(error):
            raise
        is_refused = isinstance(error, PermissionError)
        way_out = "Mend that, or name another file" if is_refused else "Check the folder and its free space"
        raise InputError(f"{name}: cannot write it ({cause_of(error)}). {way_out}") from error


@contextmanager
def _removed_at_the_end(path: Path) -> Iterator[None]:
    """Also if a signal ends the process, which would skip every `finally`. A program's own handlers stay in place."""

    def remove_and_die(number: int, frame: object) -> None:
        delete(path)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    fatal = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    may_handle = threading.current_thread() is threading.main_thread()
    handled = [number for number in fatal if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in handled:
            signal.signal(number, remove_and_die)
        yield
    finally:
        delete(path)
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def refuse_store(name: AnyPath, store: Store | None = None) -> None:
    target = os.path.realpath(name)
    if (store and is_part_of_store(target, store.path)) or is_database(target):
        raise InputError(f"{name}: this is a store, and would be overwritten. Name another file")


def _refuse_source(name: AnyPath, store: Store) -> None:
    """A counted file is known by its path, in case it has grown, and by its content, in case it has moved."""
    if not os.path.isfile(name) or not os.path.getsize(name):
        return
    with store.snapshot() as connection:
        sources = [source for source in read_sources(connection) if source.bytes]
    own_name = folded_name(os.path.realpath(name))
    namesakes = (source.path for source in sources if folded_name(source.path) == own_name)
    if any(is_same_file(path, name) for path in namesakes) or _has_content_of_any(name, sources):
        raise InputError(f"{name}: the store has counted this file, and it would be overwritten. Name another file")


def _has_content_of_any(name: AnyPath, sources: list[Source]) -> bool:
    digest, longest = hashlib.sha256(), max((source.bytes for source in sources), default=0)
    with suppress(InputError):  # what cannot be read was not counted
        for offset, block in named_file(name).blocks():
            if offset > longest:
                return False
            digest.update(block)
    return any(digest.hexdigest() in source.versions for source in sources)
