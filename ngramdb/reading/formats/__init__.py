"""The formats that text comes in, and a reader for each one but plain text.

A format with fields has a reader that yields each record's text, in order. Any other has a reader that yields the
file's running text, cut at arbitrary places, with a blank line after each block.
"""

from ngramdb.reading.files import File, format_suffix

TABLES = ("csv", "tsv")
WITH_FIELDS = ("jsonl", "json", *TABLES, "parquet")
FORMATS = ("text", *WITH_FIELDS, "html", "xml", "srt", "vtt", "conllu")

_BY_SUFFIX = {f".{format}": format for format in FORMATS} | {".ndjson": "jsonl", ".htm": "html", ".xhtml": "xml"}


def format_by_name(file: File) -> str:
    """A link whose own name tells no format has that of the file it points at."""
    return _BY_SUFFIX.get(format_suffix(file.name)) or _BY_SUFFIX.get(format_suffix(file.path), "text")
