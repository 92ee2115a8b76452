"""Take the text out of formats that hold records with fields: JSON Lines, CSV, TSV and Parquet.

Each format has a reader, which yields one field's text from each record, in order. Empty and null cells are skipped.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from ngramdb.text.delimited import Dialect, read_header, read_rows
from ngramdb.text.fields import MOST_NAMES_LISTED, find_field, locate_fields
from ngramdb.text.files import File, format_suffix

FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"}  # by suffix
_PARQUET_BUFFER_BYTES = 2**20
_PARQUET_BATCH_BYTES = 2**22
_MOST_PARQUET_BATCH_ROWS = 2**15


def text_format(name: str) -> str:
    return FORMATS.get(format_suffix(name), "text")


def json_lines_cells(file: File, field: str) -> Iterator[str]:
    """A record may lack the field, as long as some record has it. A number counts as the text that spells it."""
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False).decode
    other_fields: dict[str, None] = {}  # in order of appearance, for the error if no record has the field
    found = False
    for number, line in enumerate(file.lines(), 1):
        if not line or line.isspace():
            continue
        try:
            record = decode(line.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise file.error(f"broken JSON ({cause}). Each line must hold one whole object", number) from None
        if not isinstance(record, dict):
            raise file.error('this is not a JSON object. Each line must hold one, like {"text": "..."}', number)
        if field in record:
            cell = record[field]
        elif (position := find_field(field, list(record))) is not None:
            cell = list(record.values())[position]
        else:
            other_fields |= dict.fromkeys(islice(record, max(0, MOST_NAMES_LISTED - len(other_fields))))
            continue
        found = True
        if cell is not None and not isinstance(cell, str):
            raise file.error(f"the field {field!r} holds no text. Choose another with --field", number)
        if cell:
            yield cell
    if other_fields and not found and not file.start:  # the lines before `start` may have had the field
        locate_fields(file, [field], list(other_fields))


def delimited_cells(file: File, field: str, dialect: Dialect) -> Iterator[str]:
    """A row may be shorter than the header. Text beyond the header's last column is an error."""
    width, (position,) = read_header(file, dialect, [field])
    for line, cells in read_rows(file, dialect):
        if len(cells) > width and any(cells[width:]):
            way_out = f"Quote cells that hold {dialect.delimiter!r}"
            raise file.error(f"this row has {len(cells)} cells and the header {width}. {way_out}", line)
        if position < len(cells) and cells[position]:
            yield cells[position]


def parquet_cells(file: File, field: str) -> Iterator[str]:
    return (cell for batch in parquet_batches(file, [field]) for cell in _column_texts(file, batch.column(0)))


def parquet_batches(file: File, fields: Sequence[str]) -> Iterator[Any]:
    """Arrow record batches of the chosen columns, in the order given."""
    import pyarrow.parquet as pq

    with file.open() as stream, _parquet_errors(file):
        table = pq.ParquetFile(stream, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False)
        names, layout = table.schema_arrow.names, table.metadata
        columns = [names[position] for position in locate_fields(file, fields, names)]
        size = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
        rows = min(_MOST_PARQUET_BATCH_ROWS, 1 + _PARQUET_BATCH_BYTES * layout.num_rows // (size + 1))
        for batch in table.iter_batches(rows, columns=columns, use_threads=False):
            yield batch.select(columns)


def parquet_metadata(file: File) -> dict[bytes, bytes]:
    import pyarrow.parquet as pq

    with file.open() as stream, _parquet_errors(file):
        return pq.read_schema(stream).metadata or {}


def _column_texts(file: File, column: Any) -> list[str]:
    import pyarrow as pa

    if pa.types.is_nested(column.type):
        raise file.error(f"the field holds {column.type}, not text. Choose another with --field")
    with _parquet_errors(file):
        return [cell for cell in column.cast(pa.large_string()).to_pylist() if cell]


@contextmanager
def _parquet_errors(file: File) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except pa.ArrowException as error:
        raise file.error(f"it cannot be read as Parquet ({error}). Get a whole copy, or correct its suffix") from None
