"""A digest of the text that a reader gave, by which `remove` knows that it has read what `ingest` counted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from zlib import crc32


@dataclass(slots=True)
class TextDigest:
    """The sum of each line's CRC-32. So the digests of a file's parts add up, and an empty line adds nothing.

    Stores record it, so it must not change.
    """

    value: int = 0

    def adding(self, pieces: Iterable[str]) -> Iterator[str]:
        """The same text, which is cut at arbitrary places. Each piece is added as it passes."""
        unfinished = 0  # the CRC of the line so far
        for piece in pieces:
            # A decoder drops a byte-order mark only where it starts, which depends on how the file was divided.
            first, *lines = piece.replace("\ufeff", "").encode(errors="surrogatepass").split(b"\n")
            unfinished = crc32(first, unfinished)
            if lines:
                self.value, unfinished = self.value + unfinished + sum(map(crc32, lines[:-1])), crc32(lines[-1])
            yield piece
        self.value += unfinished
