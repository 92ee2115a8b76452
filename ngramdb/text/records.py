"""Take the text out of JSON Lines, CSV, TSV and Parquet files."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from ngramdb.text.files import MAX_RECORD, File, format_suffix

FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"}
_PARQUET_BATCH_BYTES = 2**22
_MAX_HEADER = 100_000  # characters
_NO_DELIMITER = "\x1f"


def text_format(name: str) -> str:
    return FORMATS.get(format_suffix(name), "text")


def read_field(file: File, format: str, field: str) -> Iterator[str]:
    """The cells of one field that are not empty or null."""
    if format == "jsonl":
        return _json_cells(file, field)
    if format == "parquet":
        return (cell for batch in parquet_batches(file, [field]) for cell in _parquet_cells(file, batch.column(0)))
    return _table_cells(file, format, field)


def _find(field: str, names: Sequence[str]) -> int | None:
    """Where a field is, preferring its exact spelling to another letter case."""
    for spellings, wanted in ((list(names), field), ([name.strip().casefold() for name in names], field.casefold())):
        if wanted in spellings:
            return spellings.index(wanted)
    return None


def _locate(file: File, fields: Sequence[str], names: Sequence[str]) -> list[int]:
    positions = []
    for field in fields:
        if (position := _find(field, names)) is None:
            listed = ", ".join(repr(name[:40]) for name in names[:30]) or "none"
            way_out = "Choose one with --field" if len(fields) == 1 else f"It needs {', '.join(fields)}"
            raise file.error(f"there is no field {field!r}. Its fields are: {listed}. {way_out}")
        positions.append(position)
    return positions


def _json_cells(file: File, field: str) -> Iterator[str]:
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False).decode
    other_fields: dict[str, Any] = {}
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
        elif (position := _find(field, list(record))) is not None:
            cell = list(record.values())[position]
        else:
            other_fields |= dict.fromkeys(islice(record, max(0, 30 - len(other_fields))))
            continue
        found = True
        if cell is not None and not isinstance(cell, str):
            raise file.error(f"the field {field!r} holds no text. Choose another with --field", number)
        if cell:
            yield cell
    if other_fields and not found and not file.start:
        _locate(file, [field], list(other_fields))


class Header(NamedTuple):
    line: int
    delimiter: str
    width: int
    positions: list[int]  # of the fields that were asked for


def read_header(file: File, format: str, fields: Sequence[str]) -> Header | None:
    """The header of a CSV or TSV file, or None if the file is empty."""
    for line, text in enumerate(replace(file, start=0, on_read=None).lines(), 1):
        if _has_names(text):
            delimiter, names = _split_header(text[:_MAX_HEADER], fields[0], "\t" if format == "tsv" else ",")
            return Header(line, delimiter, len(names), _locate(file, fields, names))
    return None


def _table_cells(file: File, format: str, field: str) -> Iterator[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    if not (header := read_header(file, format, [field])):
        return
    header_line, delimiter, width, (position,) = header
    quoted = format == "csv" or _well_quoted(replace(file, start=0, on_read=None), delimiter)
    reader = _reader(islice(file.lines(), header_line, None), delimiter, quoted)
    line = header_line + 1
    try:
        for row in reader:
            if len(row) > width and any(row[width:]):
                raise file.error(
                    f"this row has {len(row)} cells and the header {width}. Quote cells that hold {delimiter!r}", line
                )
            if position < len(row) and row[position]:
                yield row[position]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise file.error(f'broken CSV ({error}). Close each quote, and write " as "" inside one', line) from None


def _has_names(line: str) -> bool:
    return bool(line.strip(' \t,;"')) and not line.lower().startswith("sep=")  # Excel's hint


def _split_header(header: str, field: str, usual: str) -> tuple[str, list[str]]:
    splits = {mark: next(csv.reader([header], delimiter=mark, skipinitialspace=True)) for mark in (usual, *",;\t")}
    delimiter = max(splits, key=lambda mark: (_find(field, splits[mark]) is not None, len(splits[mark])))
    # With one column, a comma is text.
    return (delimiter if len(splits[delimiter]) > 1 else _NO_DELIMITER), splits[delimiter]


def _reader(lines: Iterable[str], delimiter: str, quoted: bool) -> Any:
    return csv.reader(
        (line + "\n" for line in lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )


def _well_quoted(file: File, delimiter: str) -> bool:
    """Spreadsheets quote TSV cells as in CSV. Most programs do not, and their quotes are text."""
    try:
        return all(True for _ in _reader(file.lines(), delimiter, quoted=True))
    except csv.Error:
        return False


def parquet_batches(file: File, fields: Sequence[str]) -> Iterator[Any]:
    """Arrow record batches of the chosen columns, in the order given."""
    import pyarrow.parquet as pq

    with file.open() as stream, _parquet_errors(file):
        table = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        names, layout = table.schema_arrow.names, table.metadata
        columns = [names[position] for position in _locate(file, fields, names)]
        size = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
        rows = min(2**15, 1 + _PARQUET_BATCH_BYTES * layout.num_rows // (size + 1))
        for batch in table.iter_batches(rows, columns=columns, use_threads=False):
            yield batch.select(columns)


def _parquet_cells(file: File, column: Any) -> list[str]:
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
