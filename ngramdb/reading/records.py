"""Read a file a record at a time, where each one matters: to score it, to choose it, or to keep it.

A *record* is an object of JSON, a row of a table, or a line of any other file. With `--sentences document`, the whole
of such another file is one. Unlike in counting, a record with no text is not left out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ngramdb.reading.fields import Record
from ngramdb.reading.files import MAX_RECORD, File
from ngramdb.reading.formats import WITH_FIELDS
from ngramdb.reading.options import Reading, read_sentences, records_with_fields
from ngramdb.tokens.markers import lines_of
from ngramdb.tokens.prose import split_lines


def read_records(file: File, reading: Reading, keep: Sequence[str] = ()) -> Iterator[Record]:
    """`keep` names further fields to read. Each text has a sentence on each line, split as `reading` says."""
    file = replace(file, encoding=reading.encoding)
    if keep and reading.format not in WITH_FIELDS:
        raise file.error(
            f"it is read as {reading.format}, which has no fields to keep. Leave out --keep, or give --format"
        )
    records = _as_written(file, reading, keep)
    if reading.sentences == "line":
        return records
    return ((line, _sentences_of(text, reading), kept) for line, text, kept in records)


def _sentences_of(text: str, reading: Reading) -> str:
    lines = lines_of(text)
    return " ".join(lines) if reading.sentences == "document" else split_lines(lines, reading.language, reading.rules)


def _as_written(file: File, reading: Reading, keep: Sequence[str]) -> Iterator[Record]:
    if reading.format in WITH_FIELDS:
        return records_with_fields(file, reading, keep)
    lines = file.lines() if reading.format == "text" else read_sentences(file, replace(reading, sentences="line"))
    if reading.sentences == "document":
        return iter([(1, _joined(file, lines), ())])
    return ((number, line, ()) for number, line in enumerate(lines, 1))


def _joined(file: File, lines: Iterator[str]) -> str:
    kept, length = [], 0
    for line in lines:
        kept.append(line)
        if (length := length + len(line)) > MAX_RECORD:
            raise file.error(
                f"as one record it is over the limit of {MAX_RECORD:,} characters. Use `perplexity` for it"
            )
    return "\n".join(kept)
