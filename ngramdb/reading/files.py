"""Read one file as a stream of decompressed bytes, of text or of lines."""

import codecs
import errno
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import IO, Any, NamedTuple

import webencodings

from ngramdb.errors import InputError, NgramdbError, NotTextError, UsageError, cause_of
from ngramdb.reading.compression import COMPRESSIONS, decompressed
from ngramdb.reading.signatures import described, signature_name
from ngramdb.reading.text_digest import TextDigest
from ngramdb.settings import MEGABYTE, AnyPath
from ngramdb.support.budget import Budget
from ngramdb.support.temporary import temporary_copy

STDIN = "-"
MAX_RECORD = 16_000_000  # characters in one record of a table, or one line to score
_FIRST_BYTES = 2**16

# What follows the suffix of a file's format: that of a compression, or the number or date that rotating a log adds.
_AFTER_FORMAT = re.compile("(?:" + "|".join([*map(re.escape, COMPRESSIONS), r"[._-]\d[\d:t]*+(?:(?<=\d\d)z)?"]) + ")+$")

CONTROL = re.compile("[\0-\x08\x0e-\x1a]")  # leaves out tabs, line ends and the escape that starts a colour code
_SAMPLE_CHARACTERS = 1024  # how much of each block is searched for control characters
_MOST_CONTROL_SHARE = 0.3  # English in UTF-16, read as UTF-8, is half NULs
_HARMLESS_CONTROLS = 2  # this many are allowed however short the sample is


def format_suffix(name: str) -> str:
    """The suffix that tells a file's format: `.csv` for `A.CSV.gz`, `a.csv.1` and `a.csv-20270101.gz`."""
    return os.path.splitext(_AFTER_FORMAT.sub("", os.path.basename(name).lower()))[1]


def check_encoding(name: str) -> str:
    """The codec's standard name."""
    try:
        "".encode(name)  # refuses codecs that are not for text, such as base64
        return codecs.lookup(name).name
    except LookupError:
        raise UsageError(f"there is no encoding {name!r}. Use a Python codec's name, like latin-1 or gbk") from None


def _as_control(error: Any) -> tuple[str, int]:
    if (byte := error.object[error.start]) >= 0xA0:
        raise error
    return chr(byte), error.start + 1


codecs.register_error("ngramdb.controls", _as_control)


class File(NamedTuple):
    """A file, or the part of its decompressed content from the byte `start` up to the byte `stop`."""

    name: str  # as the user gave it
    path: str  # absolute, or STDIN
    encoding: str = "utf-8"
    start: int = 0
    stop: int | None = None
    seeks: bool = False  # whether to jump to `start` instead of reading up to it; errors then have wrong line numbers
    spool: IO[bytes] | None = None  # a temporary copy of a pipe or of standard input, so that it can be read again
    temp_dir: AnyPath | None = None  # for any such copy; by default the system's
    content: bytes | None = None  # all of a small file, kept because opening it costs more than reading it
    rest: IO[bytes] | None = None  # of a stream whose first bytes are kept as `content`; it can be read only once
    table: Any = None  # a program's own table, which stands in for a file
    memory: int = 4096 * MEGABYTE  # the most for a reader that must hold a whole document
    decodes_as_browser: bool = False  # whether the bytes that a Windows encoding lacks are control characters
    has_single_breaks: bool = False  # whether CR CR LF, which a program leaves by converting twice, is one line end
    gives_notices: bool = False  # a command may read a file several times, and only one reading speaks
    digest: TextDigest | None = None  # of the text that is counted
    may_be_unfinished: bool = False  # whether to overlook half a character at the end
    on_read: Callable[[int], None] | None = None  # called with the size of each block, to report progress
    # The advice if it is not in `encoding`. That option holds for every file of a command, and would misread others.
    way_to_decode: str = "Give it by itself with its encoding, as in --encoding latin-1 or --encoding gbk"

    @property
    def label(self) -> str:
        return "standard input" if self.name == STDIN else self.name

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.label}{f', line {line}' if line else ''}: {cause}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The whole decompressed content, whatever `start` and `stop` are."""
        if self.content is not None:
            yield io.BytesIO(self.content)
            return
        try:
            with ExitStack() as stack:
                yield stack.enter_context(decompressed(self._raw(stack), self.path))
        except OSError as error:
            raise self.error(f"{cause_of(error)}. Check the file, or leave it out") from error

    def _raw(self, stack: ExitStack) -> Any:
        """The bytes as they are stored, perhaps compressed."""
        if self.spool:
            os.lseek(self.spool.fileno(), 0, os.SEEK_SET)
            return stack.enter_context(open(os.dup(self.spool.fileno()), "rb"))  # closing this leaves the spool open
        return sys.stdin.buffer if self.path == STDIN else stack.enter_context(open(self.path, "rb"))

    @contextmanager
    def for_library(self, kind: str) -> Iterator[IO[bytes]]:
        """The content as a stream that can seek. Whatever a library raises while it reads that becomes our error."""
        with ExitStack() as stack:
            stream = stack.enter_context(self.open())
            if not isinstance(getattr(stream, "raw", stream), io.FileIO | io.BytesIO):
                stream = stack.enter_context(self.decompressed_copy(self.temp_dir))
            try:
                yield stream
            except Exception as error:  # on a damaged file, libraries raise nearly every class of error
                if isinstance(error, NgramdbError) or getattr(error, "errno", None) not in (None, errno.EINVAL):
                    raise  # the system failed, and not the file
                cause = " ".join(str(error).split())[:200] or type(error).__name__
                raise self.error(
                    f"it cannot be read as {kind} ({cause}). Get a whole copy, or correct its suffix"
                ) from None

    def require_memory(self, needed: int) -> None:
        if needed > self.memory:
            raise self.error(
                f"it must be held whole, which would take over the {self.memory // MEGABYTE:,} MB that a document may. "
                "Split it or, to count it, give a larger --memory"
            )

    @contextmanager
    def rereadable(self, whole: bool, temp_dir: AnyPath | None = None) -> Iterator["File"]:
        """This file, such that its first bytes can be read again even if it is a stream. For `whole`, all of it can."""
        if self.path != STDIN and os.path.isfile(self.path):
            yield self._replace(temp_dir=temp_dir)
        elif whole:
            with self.decompressed_copy(temp_dir) as spool:
                yield self._replace(path=STDIN, spool=spool)
        else:
            with self.open() as stream:
                first = self._read(stream, _FIRST_BYTES)
                yield self._replace(content=first, rest=stream if len(first) == _FIRST_BYTES else None)

    def decompressed_copy(self, temp_dir: AnyPath | None) -> AbstractContextManager[IO[bytes]]:
        return temporary_copy((block for _, block in self.blocks()), temp_dir)

    def first_bytes(self) -> bytes:
        """Enough of the content's start to tell what kind of file this is."""
        with self.open() as stream:
            return self._read(stream, _FIRST_BYTES if self.stop is None else min(_FIRST_BYTES, self.stop))

    def first_text(self) -> str:
        """The same as text."""
        start = self._replace(content=self.first_bytes(), rest=None, start=0, on_read=None, may_be_unfinished=True)
        return "".join(start._replace(has_single_breaks=True, decodes_as_browser=True).text())

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """The content up to `stop`, in blocks of bytes, each with its offset.

        Unless `seeks` is set, the content before `start` comes too. A block lies wholly on one side of `start`.
        """
        with self.open() as stream:
            offset = stream.seek(self.start) if self.seeks else 0
            while True:
                edge = self.start if offset < self.start else self.stop
                size = Budget.read_bytes if edge is None else min(Budget.read_bytes, edge - offset)
                block = self._read(stream, size) or (self._read(self.rest, size) if self.rest else b"")
                if not block:
                    return
                if self.on_read:
                    self.on_read(len(block))
                yield offset, block
                offset += len(block)

    def _read(self, stream: IO[bytes], size: int) -> bytes:
        try:
            return stream.read(size)
        except Exception as error:  # each decompressor raises its own class of error
            raise self.error(f"it is damaged or cut short ({error}). Get a whole copy of it") from error

    def text(self) -> Iterator[str]:
        """The content as text with LF line ends, cut at arbitrary places.

        Lines before `start` come as blank lines, so that the later ones keep their numbers.
        """
        decode = self._decoder()
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        line, returns = 1, ""
        try:
            for offset, block in self.blocks():
                if offset == 0:
                    self.refuse_by_signature(block)
                text = decode(block, False)
                if self.has_single_breaks:  # the CRs at the end wait, since an LF may follow
                    text = (returns + text).replace("\r\r\n", "\n")
                    returns = "\r" * (text.endswith("\r") + text.endswith("\r\r"))
                    text = text.removesuffix(returns)
                text = newlines.decode(text)
                self._refuse_binary(text)
                lines = text.count("\n")
                line += lines
                yield text if offset >= self.start else "\n" * lines
            yield newlines.decode(returns + decode(b"", not self.may_be_unfinished), final=True)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += len(re.findall(rb"\r\n?|\n", error.object[: error.start]))
            raise self.error(f"this is not {self.encoding} text. {self.way_to_decode}", line) from None

    def _decoder(self) -> Callable[[bytes, bool], str]:
        codec = codecs.lookup(self.encoding)
        # `webencodings` lets a byte-order mark override the encoding, but would take UTF-32's mark for UTF-16's.
        if codec.name.startswith("utf-32"):
            return codec.incrementaldecoder().decode
        errors = "ngramdb.controls" if self.decodes_as_browser and codec.name.startswith("cp125") else "strict"
        return webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), errors).decode

    def refuse_by_signature(self, first_bytes: bytes, new_format: str | None = None) -> None:
        """Refuse what is plainly not text. A file that has yet to be counted, as `new_format`, must pass more tests."""
        if not (name := signature_name(first_bytes)):
            return
        signature = described(name, os.path.basename(self.name), format_suffix(self.name))
        message = f"this is {signature.kind}, not text. {signature.way_out}"
        if new_format and signature.is_export:
            raise NotTextError(f"{self.label}: {message}", signature.kind)
        if signature.kind and (new_format not in signature.formats if new_format else signature.is_never_read):
            raise self.error(message)

    def _refuse_binary(self, text: str) -> None:
        sample = text[:_SAMPLE_CHARACTERS].strip("\0")  # padding with NULs is harmless
        if len(CONTROL.findall(sample)) > max(_HARMLESS_CONTROLS, _MOST_CONTROL_SHARE * len(sample)):
            raise self.error(
                "it is dense with NULs or control bytes, so it is not text. "
                "If it is UTF-16 with no byte-order mark, add --encoding utf-16-le (or utf-16-be)"
            )

    def lines(self) -> Iterator[str]:
        """Each line, without its end."""
        for block in self.line_blocks():
            yield from block.split("\n")

    def line_blocks(self, pieces: Iterable[str] | None = None) -> Iterator[str]:
        """Many whole lines at a time, joined by newlines, with none after the last.

        They are the file's own, or those of the `pieces` of text that a reader has taken out of it.
        """
        unfinished: list[str] = []  # the parts of a line whose end has not come yet
        unfinished_length = 0
        for text in self.text() if pieces is None else pieces:
            finished, newline, tail = text.rpartition("\n")
            if newline:
                yield "".join([*unfinished, finished])
                unfinished, unfinished_length = [], 0
            unfinished.append(tail)
            unfinished_length += len(tail)
            if unfinished_length > MAX_RECORD:
                raise self.error(f"a line is over the limit of {MAX_RECORD:,} characters. Split it into shorter ones")
        if unfinished_length:
            yield "".join(unfinished)


def named_file(name: AnyPath, encoding: str = "utf-8") -> File:
    """The file of this name, or standard input. No copy is made, so a stream can be read only once."""
    name = os.fspath(name)
    real = os.path.realpath(name)  # that of a pipe, such as /dev/stdin, leads nowhere
    return File(name, real if name != STDIN and os.path.isfile(real) else name, check_encoding(encoding))
