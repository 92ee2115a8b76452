"""Find the user's files, and stream each as bytes, text or lines."""

import codecs
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any

import webencodings
from xopen import xopen

from ngramdb.budget import Budget
from ngramdb.errors import InputError, UsageError
from ngramdb.settings import AnyPath

STDIN = "-"
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
MAX_RECORD = 16_000_000  # characters in one record of a table, or one line to score

_STORE_SUFFIXES = ("", "-wal", "-shm", "-journal", "-lock", "-new")
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
_BINARY_KINDS = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a ZIP archive, as .docx and .xlsx files are",
    b"\xd0\xcf\x11\xe0": "an old Office document",
    b"SQLite format 3\0": "an SQLite database",
}
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")


def format_suffix(name: str) -> str:
    """The suffix that tells a file's format: `.csv` for `A.CSV.gz`."""
    stem, suffix = os.path.splitext(name.lower())
    return os.path.splitext(stem)[1] if suffix in COMPRESSIONS else suffix


def check_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise UsageError(f"there is no encoding {name!r}. Use a Python codec's name, like latin-1 or gbk") from None


@dataclass(frozen=True)
class File:
    """A file, or the part of its decompressed content from `start` to `stop`."""

    name: str  # as the user gave it
    path: str  # absolute, or STDIN
    encoding: str = "utf-8"
    start: int = 0
    stop: int | None = None
    seeks: bool = False  # whether to jump to `start`, which loses the line numbers
    spool: IO[bytes] | None = None  # a copy of a stream, which can be read again
    content: bytes | None = None  # a small file is kept, since opening it costs more than reading it
    on_read: Callable[[int], None] | None = None  # told the size of each block

    @property
    def label(self) -> str:
        return "standard input" if self.name == STDIN else self.name

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.label}{f', line {line}' if line else ''}: {cause}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        if self.content is not None:
            yield io.BytesIO(self.content)
            return
        try:
            with ExitStack() as stack:
                raw: IO[bytes] = sys.stdin.buffer if self.path == STDIN and not self.spool else self._raw(stack)
                yield stack.enter_context(xopen(raw, "rb", threads=0))
        except OSError as error:
            raise self.error(f"{error.strerror or error}. Check the file, or leave it out") from error

    def _raw(self, stack: ExitStack) -> IO[bytes]:
        if self.spool:
            os.lseek(self.spool.fileno(), 0, os.SEEK_SET)
        return stack.enter_context(open(os.dup(self.spool.fileno()) if self.spool else self.path, "rb"))

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """The content up to `stop`, each block with its offset. No block straddles `start`."""
        with self.open() as stream:
            offset = stream.seek(self.start) if self.seeks else 0
            while True:
                edge = self.start if offset < self.start else self.stop
                try:
                    block = stream.read(Budget.read_bytes if edge is None else min(Budget.read_bytes, edge - offset))
                except Exception as error:  # each decompressor has its own
                    raise self.error(f"it is damaged or cut short ({error}). Get a whole copy of it") from error
                if not block:
                    return
                if self.on_read:
                    self.on_read(len(block))
                yield offset, block
                offset += len(block)

    def text(self) -> Iterator[str]:
        """The content as text with LF line ends. Lines before `start` come blank, which keeps the line numbers."""
        decode = self._decoder()
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line = 1
        try:
            for offset, block in self.blocks():
                if offset == 0:
                    self._refuse_documents(block)
                text = newlines.decode(decode(block, False))
                self._refuse_binary(text)
                lines = text.count("\n")
                line += lines
                yield text if offset >= self.start else "\n" * lines
            yield newlines.decode(decode(b"", True), final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += len(re.findall(rb"\r\n?|\n", error.object[: error.start]))
            raise self.error(
                f"this is not {self.encoding} text. Name its encoding, as in --encoding latin-1 or --encoding gbk", line
            ) from None

    def _decoder(self) -> Callable[[bytes, bool], str]:
        codec = codecs.lookup(self.encoding)
        if codec.name.startswith("utf-32"):  # its byte-order mark starts like that of UTF-16
            return codec.incrementaldecoder().decode
        return webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), "strict").decode

    def _refuse_documents(self, head: bytes) -> None:
        for magic, kind in _BINARY_KINDS.items():
            if head.startswith(magic):
                raise self.error(f"this is {kind}, not text. Save it as plain text, or leave it out")

    def _refuse_binary(self, text: str) -> None:
        sample = text[:1024].strip("\0")  # padding with NULs is harmless
        if len(_CONTROL.findall(sample)) > max(2, 0.3 * len(sample)):
            raise self.error(
                "it is dense with NULs or control bytes, so it is not text. "
                "If it is UTF-16 with no byte-order mark, add --encoding utf-16-le (or utf-16-be)"
            )

    def lines(self) -> Iterator[str]:
        """Each line, without its end."""
        for block in self.line_blocks():
            yield from block.split("\n")

    def line_blocks(self) -> Iterator[str]:
        """Runs of whole lines, each without its last line end."""
        partial: list[str] = []
        waiting = 0
        for text in self.text():
            head, newline, tail = text.rpartition("\n")
            if newline:
                yield "".join([*partial, head])
                partial, waiting = [], 0
            partial.append(tail)
            waiting += len(tail)
            if waiting > MAX_RECORD:
                raise self.error(f"a line is over the limit of {MAX_RECORD:,} characters. Split it into shorter ones")
        if waiting:
            yield "".join(partial)


def named_file(name: AnyPath, encoding: str = "utf-8") -> File:
    """One file, or standard input, that is read once."""
    name = os.fspath(name)
    return File(name, name, check_encoding(encoding))


def find_files(
    sources: Iterable[AnyPath], *, exclude: Sequence[str], store: Path, temp_dir: Path, stack: ExitStack
) -> list[File]:
    """Every file that `sources` name, once. Streams are copied to temporary files that last as long as `stack`."""
    found: dict[str, File] = {}
    for source in (os.fspath(source) for source in sources):
        if os.path.isdir(source):
            inside = [(name, path) for name, path in _walk(source, exclude) if not is_part_of_store(path, store)]
            if not inside:
                raise InputError(f"{source}: this folder holds no files to read. Check the path and any --exclude")
            for name, path in inside:
                found.setdefault(path, File(name, path))
        elif _excluded(source, exclude):
            continue
        elif source == STDIN or (os.path.exists(source) and not os.path.isfile(source)):
            if source not in found:
                found[source] = File(source, STDIN, spool=stack.enter_context(_spool(source, temp_dir)))
        elif is_part_of_store(path := os.path.realpath(source), store):
            raise InputError(f"{source}: this is the store itself. Name the store first, then the other files")
        else:
            found.setdefault(path, File(source, path))
    return list(found.values())


def is_part_of_store(path: str, store: Path) -> bool:
    return path.startswith(str(store)) and path.removeprefix(str(store)) in _STORE_SUFFIXES


def _walk(folder: str, exclude: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each file's name as the user would write it, and its real path."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}. Check the folder, or --exclude it")

    def wanted(parent: str, names: list[str]) -> list[str]:
        visible = (name for name in sorted(names) if not name.startswith(".") and name.lower() not in _CLUTTER)
        return [name for name in visible if not _excluded(os.path.join(parent, name), exclude)]

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:  # links can form a loop
            folders.clear()
            continue
        visited.add(real)
        folders[:] = wanted(parent, folders)
        for name in wanted(parent, names):
            path = os.path.join(real, name)
            if os.path.isfile(path) or not os.path.exists(path):  # no sockets or pipes; a broken link is reported
                yield os.path.join(parent, name), os.path.realpath(path) if os.path.islink(path) else path


def _excluded(name: str, patterns: Sequence[str]) -> bool:
    """Whether a pattern is this path, or a glob for its last parts."""
    if not patterns:
        return False
    path = Path(os.path.abspath(name)).as_posix()
    return any(
        os.path.abspath(pattern) == os.path.abspath(name) or fnmatchcase(path, "*/" + pattern.strip("/"))
        for pattern in patterns
    )


@contextmanager
def _spool(source: str, temp_dir: Path) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile(dir=temp_dir) as copy, ExitStack() as stack:
        stream: Any = sys.stdin.buffer if source == STDIN else stack.enter_context(open(source, "rb"))
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield copy
