"""Copy some records of a file, just as they are written there."""

import codecs
import io
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain, compress, islice, repeat
from typing import IO

import numpy as np

from ngramdb.errors import UsageError
from ngramdb.reading.files import File, named_file
from ngramdb.reading.formats import LINES, TABLES, format_by_name
from ngramdb.reading.formats.arrow import parquet_batches, parquet_schema
from ngramdb.reading.formats.json_records import json_as_written
from ngramdb.reading.options import Reading
from ngramdb.settings import AnyPath
from ngramdb.support.arrays import Ints, Mask
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget

Choices = Iterable[tuple[Ints, Mask]]
"""For each block of records in turn: the lines on which they start, and which are chosen."""

_UTF16_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def refuse_other_format(file: File, reading: Reading, out: AnyPath) -> None:
    if reading.format not in (*LINES, *TABLES, "jsonl", "json", "parquet"):
        raise file.error(f"{reading.format} has no records that can be copied alone. Save its text as JSON Lines first")
    named = format_by_name(named_file(out))
    if named not in ("text", reading.format, format_by_name(file)):
        raise UsageError(f"{out}: records keep their format, which is {reading.format}. Give the output that suffix")


def copy_records(file: File, reading: Reading, choices: Choices, stream: IO[bytes]) -> None:
    file = file._replace(encoding=reading.encoding)
    by_record = chain.from_iterable(chosen.tolist() for _, chosen in choices)
    if reading.format == "parquet":
        _copy_rows(file, by_record, stream)
    elif reading.format == "json":
        _copy_json(file, by_record, stream)
    else:
        _copy_lines(file, choices, stream)


def _copy_lines(file: File, choices: Choices, stream: IO[bytes]) -> None:
    """Lines keep their bytes and their ends. Latin-1 does that for any encoding in which a line ends as in ASCII."""
    head, name = file.first_bytes(), codecs.lookup(file.encoding).name
    codec = name if name.startswith("utf-32") else _UTF16_MARKS.get(head[:2], name if "utf-16" in name else "latin-1")
    mark = head[:2] if head[:2] in _UTF16_MARKS and codec.startswith("utf-16") else b""
    mark = codecs.BOM_UTF8 if head.startswith(codecs.BOM_UTF8) else mark
    stream.write(mark)  # it belongs to the file, and not to the first record

    def lines() -> Generator[str, None, None]:
        """Only the reading is inside `open`, which blames every error on the input."""
        with file.open() as content:
            content.read(len(mark))
            text = io.TextIOWrapper(content, codec, newline="")
            try:
                yield from iter(text.readline, "")
            finally:
                text.detach()

    encode = codecs.getincrementalencoder(codec)().encode
    with closing(lines()) as source:
        for some in batched(compress(source, chain.from_iterable(_by_line(choices))), len, Budget.read_bytes):
            stream.write(encode("".join(some)))


def _by_line(choices: Choices) -> Iterator[Iterable[bool]]:
    """Whether to copy each line. A record runs up to the next, and a header before the first is always copied."""
    line, is_chosen = 1, True
    for lines, chosen in choices:
        yield np.append(is_chosen, chosen[:-1]).repeat(np.diff(lines, prepend=line)).tolist()
        line, is_chosen = int(lines[-1]), bool(chosen[-1])
    yield repeat(is_chosen)


def _copy_json(file: File, chosen: Iterator[bool], stream: IO[bytes]) -> None:
    is_array, records = json_as_written(file)
    opening, separator, closing = ("[\n", ",\n", "\n]\n") if is_array else ("", "\n", "\n")
    stream.write(opening.encode())
    for number, record in enumerate(compress(records, chosen)):
        stream.write((separator * bool(number) + record).encode())
    stream.write(closing.encode())


def _copy_rows(file: File, chosen: Iterator[bool], stream: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(stream, parquet_schema(file)) as writer:
        for batch in parquet_batches(file, None):
            if len(rows := batch.filter(np.fromiter(islice(chosen, len(batch)), bool))):
                writer.write_batch(rows)
