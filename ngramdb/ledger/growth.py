"""Files that grow: where to take up the counting again, and what to do with a line that is still being written."""

import codecs
import json
import os
import re
import time
from collections import deque

from ngramdb.errors import InputError
from ngramdb.ledger.digests import Digested, Prefix
from ngramdb.reading.files import File
from ngramdb.reading.formats import LINES, TABLES
from ngramdb.reading.options import Reading
from ngramdb.reading.records import read_records

_ACTIVE_SECONDS = 24 * 3600  # nobody is still writing a new file that is older, so an unfinished line is an error
# The end of `café` in Latin-1 looks like half a character of UTF-8. That character would be of another script than the
# letter before it, so a wrong encoding is the likelier cause, and reading the line reports that.
_ACCENTED_END = re.compile(rb"[A-Za-z][\xe0\xe1\xe3-\xf4]\Z")


def resume_at(file: File, counted: Prefix, reading: Reading) -> int:
    """Where to start reading a file that has grown. Whatever was counted from there on must be subtracted first.

    Usually that is nothing. But a last line that had no line end may have gone on, and so may a paragraph of prose.
    """
    # The decoder takes a file's first bytes together, to look for a byte-order mark, so it cannot start among them.
    in_first_bytes = counted.last_line < len(codecs.BOM_UTF8)
    if not reading.grows_by_lines or in_first_bytes or _has_wide_line_ends(file):
        return 0
    is_table = reading.format in TABLES  # whose last line may be only the end of a row
    return 0 if is_table and counted.last_line < counted.size else counted.last_line


def finished_size(found: Digested, reading: Reading, is_known: bool) -> int:
    """The size of the file without a last line that stops part way through a character, a record or a quoted cell.

    An unfinished line that can be read is counted as it stands, and is counted again when it has grown.
    """
    size, _, last_line = found.whole
    if last_line == size or not found.stamp or reading.format not in (*LINES, "jsonl", *TABLES):
        return size
    file = found.file._replace(encoding=reading.encoding, stop=size)
    if not is_known and os.path.getmtime(file.path) < time.time() - _ACTIVE_SECONDS:
        return size
    if not _looks_unfinished(file, last_line, reading.format) or _has_wide_line_ends(file):
        return size
    return size if reading.format == "csv" and _can_be_read(file, reading) else last_line


def _looks_unfinished(file: File, last_line: int, format: str) -> bool:
    decoder, line, ending = codecs.getincrementaldecoder(file.encoding)(), [], b""
    try:
        for offset, block in file._replace(start=last_line).blocks():
            if offset >= last_line:
                text, ending = decoder.decode(block), ending[-1:] + block[-2:]
                line += [text] if format not in LINES else []  # a line of plain text can be larger than memory
    except UnicodeError:  # which reading the file will report
        return False
    undecoded, _ = decoder.getstate()
    if undecoded:
        return not _ACCENTED_END.search(ending)
    text = "".join(line).lstrip("\ufeff \t")
    if format == "jsonl" and text.startswith("{"):
        try:
            json.loads(text, strict=False)
        except (ValueError, RecursionError):
            return True
    return format == "csv" and text.count('"') % 2 == 1


def _can_be_read(file: File, reading: Reading) -> bool:
    """An odd quote in a table's last line may as well close a cell that began on an earlier line, or be an inch."""
    try:
        deque(read_records(file, reading), maxlen=0)
    except InputError:
        return False
    return True


def _has_wide_line_ends(file: File) -> bool:
    """In UTF-16 and UTF-32, a byte that looks like a line end may be a part of another character."""
    start = b"".join(block for _, block in file._replace(start=0, stop=2).blocks())
    is_marked = start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return is_marked or codecs.lookup(file.encoding).name.startswith(("utf-16", "utf-32"))
