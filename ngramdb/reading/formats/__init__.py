"""The formats that text comes in, and a reader for each one but plain text.

A reader yields either each record, in order, or the file's running text. That is cut at arbitrary places, and has a
blank line after each block.
"""

from ngramdb.reading.files import File, format_suffix

LINES = ("text", "kaldi")  # in these, each line is a record
TABLES = ("csv", "tsv")
WITH_FIELDS = ("jsonl", "json", *TABLES, "parquet", "arrow", "xlsx")
MARKUP = ("html", "xml")
WITH_OPTIONAL_FIELD = (*MARKUP, "conllu")  # without one, these give all their running text
BINARY = ("parquet", "arrow", "xlsx", "docx", "epub", "pdf")
FORMATS = tuple(dict.fromkeys([*LINES, *WITH_FIELDS, *WITH_OPTIONAL_FIELD, "srt", "vtt", *BINARY]))
_BY_SUFFIX = {f".{format}": format for format in FORMATS}
_BY_SUFFIX |= {".ndjson": "jsonl", ".htm": "html", ".xhtml": "xml", ".feather": "arrow", ".arrows": "arrow"}


def format_by_name(file: File) -> str:
    """A link whose own name tells no format has that of the file it points at."""
    if file.table is not None:
        return "arrow"
    return _BY_SUFFIX.get(format_suffix(file.name)) or _BY_SUFFIX.get(format_suffix(file.path), "text")
