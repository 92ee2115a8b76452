"""Refuse a file whose start shows that it is not the plain text that its name suggests.

Each test is narrow, since a false alarm on ordinary text would be a fault too.
"""

import codecs
import re
from collections.abc import Sequence

from ngramdb.errors import NotTextError
from ngramdb.reading.files import CONTROL, File, check_encoding, format_suffix
from ngramdb.reading.formats.json_records import has_object_on_each_line, starts_as_json
from ngramdb.reading.formats.subtitles import TIMES
from ngramdb.reading.formats.treebanks import WORD_ROW

_EXPORT_COLUMNS = ["order", "context", "word", "count"]
_OTHER_BYTES = bytes(code for code in range(256) if not CONTROL.match(chr(code)))  # all but the control bytes
# Compressed data has all 22 kinds of control byte, and they make up a twelfth of it.
_MOST_KINDS_IN_TEXT, _MOST_SHARE_IN_TEXT = 7, 0.02
_AS_TEXT = "If it is plain text after all, give --format text"

# What the file is, the format that reads it, and how it starts.
_OPENINGS = [
    ("HTML", "html", re.compile(r"\s*+(?><!--.*?-->\s*)*+<(!doctype\s+html|html)[\s>]", re.IGNORECASE | re.DOTALL)),
    ("XML", "xml", re.compile(r"\s*<\?xml\s")),
    ("WebVTT subtitles", "vtt", re.compile(r"WEBVTT([ \t].*)?\n")),
    ("SRT subtitles", "srt", re.compile(rf"\s*+\d+ *\n{TIMES.pattern}")),
    ("CoNLL-U", "conllu", re.compile(rf"\s*+(#.*\n)*+(?=1[-\t])(?=.*\t_[\t\n]){WORD_ROW.pattern}\n")),
]
_ARPA_HEADER = re.compile(r"^\\data\\\s+ngram +1 *= *\d", re.MULTILINE)
_ARPA_LINE = re.compile(r"\s*(\\end\\|\\\d+-grams:|ngram +\d|-?(\d[\d.e+-]*|inf)\s)")
_COUNTS_ROW = re.compile(
    r"""
      [^\t]+ (\t\d+(,\d+,\d+)?)+ \s*   # an n-gram and then figures, as SRILM, Web 1T and Google Books have them
    | (?=[ \d]{7}[ ]\S) [ ]*\d+[ ].+   # a count in seven places and then an n-gram, as `uniq -c` writes them
    """,
    re.VERBOSE,
)
_NUMBERED_ROW = re.compile(r" *\d+\t")
_FEWEST_ROWS = 2  # one line that looks like a row proves nothing


def refuse_binary_data(file: File, start: bytes) -> None:
    """Refuse an image, a sound or the like. An encoding such as Latin-1 would make words of any bytes."""
    is_wide = check_encoding(file.encoding).startswith(("utf-16", "utf-32"))  # such text can have any bytes
    if is_wide or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return
    controls = start.translate(None, _OTHER_BYTES)
    has_many = len(controls) > _MOST_SHARE_IN_TEXT * len(start) and len(set(controls)) > _MOST_KINDS_IN_TEXT
    if has_many and not is_utf8(start):
        raise file.error(
            "this is an image or other binary data, not text. Leave it out, as with --exclude '*.png'. "
            "If it is UTF-16 with no byte-order mark, add --encoding utf-16-le (or utf-16-be)"
        )


def is_utf8(start: bytes) -> bool:
    return "\ufffd" not in start.decode(errors="replace").rstrip("\ufffd")  # the last character may be cut in two


def refuse_export(file: File, columns: Sequence[str], field: str) -> None:
    """Refuse a table of counts, unless one of its columns was asked for."""
    if list(columns) == _EXPORT_COLUMNS and field.casefold() not in _EXPORT_COLUMNS:
        raise _not_text(file, "a file of counts", "Add it to a store with `ngramdb import`")


def refuse_other_formats(file: File, start: str) -> None:
    """`start` is the text at the start of a file whose name tells no format."""
    if _ARPA_HEADER.search(start) and _ARPA_LINE.match(_rows(start)[-1]):
        raise _not_text(file, "an ARPA model", f"Give the text that it was made from. {_AS_TEXT}")
    if starts_as_json(start):
        kind, format = ("JSON Lines", "jsonl") if has_object_on_each_line(start) else ("JSON", "json")
        raise file.error(f"this looks like {kind}. Give --format {format}, and perhaps --field. {_AS_TEXT}")
    for kind, format, opening in _OPENINGS:
        if opening.match(start):
            raise file.error(f"this looks like {kind}. Give --format {format}. {_AS_TEXT}")


def refuse_rows(file: File, start: str) -> None:
    """Refuse a table that has no header, whose numbers would be counted as words."""
    rows = _rows(start)
    if rows:
        refuse_export(file, rows[0].split(","), "")
    is_table = len(rows) >= _FEWEST_ROWS
    if (rows and format_suffix(file.name) == ".counts") or (is_table and all(map(_COUNTS_ROW.fullmatch, rows))):
        way_out = "Add it to a store with `ngramdb import`. If it is text with a figure beside it, give --column"
        raise _not_text(file, "a file of counts", f"{way_out}. {_AS_TEXT}")
    if is_table and all(map(_NUMBERED_ROW.match, rows)):
        raise file.error(
            f"each line starts with a number and a tab. Say which column holds the text, as in --column 2. {_AS_TEXT}"
        )


def _rows(start: str) -> list[str]:
    """The lines that are not blank. The last may be cut short, so it is left out if there are enough without it."""
    *finished, last = start.split("\n")
    rows = [line for line in finished if line.strip()]
    return [*rows, last] if len(rows) < _FEWEST_ROWS and last.strip() else rows


def _not_text(file: File, kind: str, way_out: str) -> NotTextError:
    return NotTextError(f"{file.label}: this is {kind}, not text. {way_out}", kind)
