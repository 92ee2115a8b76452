"""Files that grow: where to take up the counting again, and what to do with a line that is still being written."""

import codecs
import json
import os
import re
import time
from collections import deque
from dataclasses import replace

from ngramdb.errors import InputError
from ngramdb.ledger.digests import Part, Survey
from ngramdb.reading.files import File
from ngramdb.reading.options import Reading, read_sentences

_ACTIVE_SECONDS = 24 * 3600  # a new file that has lain still for longer is cut short, and not being written
# In Latin-1 this ends a word such as `café`. Read as UTF-8 it would start a character of another script in mid-word.
_ACCENTED_END = re.compile(rb"[A-Za-z][\xe0\xe1\xe3-\xf4]\Z")


def resume_at(file: File, counted: Part, reading: Reading) -> int:
    """Where to start reading a file that has grown. Whatever was counted from there on must be subtracted first.

    Usually that is nothing. But a last line that had no line end may have gone on, and so may a paragraph of prose.
    """
    in_first_bytes = counted.last_line < len(codecs.BOM_UTF8)  # which the decoder reads as one, to look for that mark
    if not reading.grows_by_lines or in_first_bytes or _has_wide_line_ends(file):
        return 0
    is_table = reading.format in ("csv", "tsv")  # whose last line may be only the end of a row
    return 0 if is_table and counted.last_line < counted.size else counted.last_line


def finished_size(survey: Survey, reading: Reading, is_known: bool) -> int:
    """The size of the file without a last line that stops part way through a character, a record or a quoted cell.

    An unfinished line that can be read is counted as it stands, and is counted again when it has grown.
    """
    file, (size, _, last_line) = replace(survey.file, encoding=reading.encoding), survey.whole
    if last_line == size or not survey.stamp or reading.format not in ("text", "jsonl", "csv", "tsv"):
        return size
    if not is_known and os.path.getmtime(file.path) < time.time() - _ACTIVE_SECONDS:
        return size
    if not _looks_unfinished(file, last_line, reading.format) or _has_wide_line_ends(file):
        return size
    return size if reading.format == "csv" and _can_be_read(file, reading) else last_line


def _looks_unfinished(file: File, last_line: int, format: str) -> bool:
    decoder, line, ending = codecs.getincrementaldecoder(file.encoding)(), [], b""
    try:
        for offset, block in replace(file, start=last_line).blocks():
            if offset >= last_line:
                text, ending = decoder.decode(block), ending[-1:] + block[-2:]
                line += [text] if format != "text" else []  # a line of plain text can be larger than memory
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
        deque(read_sentences(file, reading), maxlen=0)
    except InputError:
        return False
    return True


def _has_wide_line_ends(file: File) -> bool:
    """In UTF-16 and UTF-32, a byte that looks like a line end may be a part of another character."""
    start = b"".join(block for _, block in replace(file, start=0, stop=2).blocks())
    is_marked = start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return is_marked or codecs.lookup(file.encoding).name.startswith(("utf-16", "utf-32"))
