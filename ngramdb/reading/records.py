"""Read a file in any format as a stream of records, or as its running text. Only LF ends a line in either.

A *record* is an object of JSON, a row of a table, an element that `--field` names, a treebank's document, or a line of
any other file. With `--sentences document`, the whole of such another file is one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ngramdb.reading.delimited import Dialect, decide_dialect
from ngramdb.reading.fields import Record
from ngramdb.reading.files import File
from ngramdb.reading.formats import LINES, TABLES
from ngramdb.reading.formats.arrow import column_records
from ngramdb.reading.formats.html import html_records, html_text
from ngramdb.reading.formats.json_records import json_lines_records, json_records
from ngramdb.reading.formats.office import epub_text, sheet_records, word_text
from ngramdb.reading.formats.pdf import pdf_text
from ngramdb.reading.formats.subtitles import subtitle_text
from ngramdb.reading.formats.tables import delimited_records
from ngramdb.reading.formats.treebanks import treebank_records, treebank_text
from ngramdb.reading.formats.xml import xml_records, xml_text
from ngramdb.reading.options import Reading
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget


def read_records(file: File, reading: Reading, keep: Sequence[str] = ()) -> Iterator[Record]:
    """Each record in order, even if it has no text. `keep` names further fields to read."""
    if reading.has_fields:
        records = _records_with_fields(file._replace(encoding=reading.encoding), reading, keep)
        return ((line, _with_line_ends(text, reading), kept) for line, text, kept in records)
    if keep:
        cause = f"it is read as {reading.format}, which has no fields to keep"
        raise file.error(f"{cause}. Leave out --keep, or give --format")
    lines = (line for block in file.line_blocks(read_text(file, reading)) for line in block.split("\n"))
    if reading.format not in LINES:  # the readers of the other formats choose their own blank lines and spaces
        lines = (" ".join(words) for line in lines if (words := line.split()))
    return ((number, line, ()) for number, line in enumerate(lines, 1))


def read_text(file: File, reading: Reading) -> Iterator[str]:
    """All the text, cut at arbitrary places, so a line of plain text may have any length.

    A blank line follows each record that has fields, and each block of markup, to keep paragraphs of prose apart.
    """
    file = file._replace(encoding=reading.encoding)
    if reading.has_fields:
        return _joined(text + "\n\n" for _, text, _ in read_records(file, reading) if text)
    return (_with_line_ends(piece, reading) for piece in _running_text(file, reading))


def _with_line_ends(text: str, reading: Reading) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n", " ") if reading.sentences == "document" else text


def _running_text(file: File, reading: Reading) -> Iterable[str]:
    match reading.format:
        case "html":
            return html_text(file)
        case "xml":
            return xml_text(file)
        case "srt" | "vtt":
            return _joined(subtitle_text(file, reading.format))
        case "conllu":
            return _joined(treebank_text(file, reading.field))
        case "kaldi":  # each line starts with the id of an utterance
            return (re.sub(r"(?m)^[^\S\n]*\S+[^\S\n]*", "", lines) + "\n" for lines in file.line_blocks())
        case "docx":
            return _joined(word_text(file))
        case "epub":
            return epub_text(file)
        case "pdf":
            return pdf_text(file)
    return file.text()


def _joined(pieces: Iterable[str]) -> Iterator[str]:
    """The later stages are much faster on long pieces."""
    return map("".join, batched(pieces, len, Budget.read_bytes))


def _records_with_fields(file: File, reading: Reading, keep: Sequence[str]) -> Iterator[Record]:
    match reading.format:
        case "jsonl":
            return json_lines_records(file, reading.field, keep)
        case "json":
            return json_records(file, reading.field, keep)
        case "parquet" | "arrow":
            return column_records(file, reading.format, reading.field, keep)
        case "xlsx":
            return sheet_records(file, reading.field, keep)
        case "html":
            return html_records(file, reading.field, keep)
        case "xml":
            return xml_records(file, reading.field, keep)
        case "conllu":
            return treebank_records(file, reading.field, keep)
    if not (dialect := with_dialect(file, reading).dialect):
        return iter(())
    return delimited_records(file, reading.field, keep, Dialect.from_json(dialect), reading.rules)


def with_dialect(file: File, reading: Reading) -> Reading:
    """The reading with the dialect of a CSV or TSV file filled in, from all its content up to `file.stop`.

    It comes back unchanged for other formats, if it has a dialect already, or if the file has no header yet.
    """
    if reading.dialect or reading.format not in TABLES:
        return reading
    dialect = decide_dialect(file, reading.format, reading.field, reading.rules)
    return replace(reading, dialect=dialect.to_json()) if dialect else reading
