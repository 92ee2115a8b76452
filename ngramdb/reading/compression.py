"""Decompress a file, whichever of gzip, bzip2, xz and Zstandard it is in."""

import bz2
import io
import lzma
from collections.abc import Callable
from typing import IO, Any, Literal

from xopen import xopen

from ngramdb.reading.signatures import signature_name

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")

_MAGIC_BYTES = 10
_READ_BYTES = 2**16


def decompressed(stored: io.BufferedReader, name: str) -> IO[bytes]:
    """The content of an open file. Its first bytes tell the compression, or else its name does."""
    start = stored.peek(_MAGIC_BYTES)
    suffix = f".{signature_name(start)}"
    suffix = suffix if suffix in COMPRESSIONS else name[name.rfind(".") :]
    if not start or suffix not in COMPRESSIONS:
        return stored
    if suffix == ".bz2":
        return io.BufferedReader(_AllStreams(stored, bz2.BZ2Decompressor))
    if suffix == ".xz":
        return io.BufferedReader(_AllStreams(stored, lzma.LZMADecompressor))
    format: Literal["gz", "zst"] = "gz" if suffix == ".gz" else "zst"
    return xopen(stored, "rb", threads=0, format=format)


class _AllStreams(io.RawIOBase):
    """The content of compressed streams that follow one another, perhaps with NULs between them.

    `bz2.open` and `lzma.open` stop without a word at padding, or at a later stream whose start is damaged.
    """

    def __init__(self, stored: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._stored, self._new_decompressor, self._decompressor = stored, new_decompressor, new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            data = b""
            if self._decompressor.eof:
                data = self._decompressor.unused_data
                while not (data := data.lstrip(b"\0")):
                    if not (data := self._stored.read(_READ_BYTES)):
                        return 0
                self._decompressor = self._new_decompressor()
            elif self._decompressor.needs_input and not (data := self._stored.read(_READ_BYTES)):
                raise EOFError("it ends inside a compressed stream")
            content = self._decompressor.decompress(data, len(buffer))
        buffer[: len(content)] = content
        return len(content)
