"""Read tables: CSV, TSV and Parquet."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count, islice, repeat
from typing import Any

from ngramdb.reading.delimited import Dialect, Quoting, read_header, read_rows
from ngramdb.reading.fields import Record, locate_fields, locate_kept
from ngramdb.reading.files import File

_PARQUET_BUFFER_BYTES = 2**20
_PARQUET_BATCH_BYTES = 2**22
_MOST_PARQUET_BATCH_ROWS = 2**15


def delimited_records(file: File, field: str, keep: Sequence[str], dialect: Dialect, rules: int) -> Iterator[Record]:
    """A row may be shorter than the header. Text beyond the header's last column is an error."""
    width, (position,) = read_header(file, dialect, [field])
    kept = read_header(file, dialect, keep, locate_kept).positions if keep else []
    blank = [] if dialect.quoting == Quoting.STRICT else [""]  # the cells of a blank line, which is no record
    # What edition 1 has counted must stay readable, but rows that are added to it are checked like any others.
    checks_short_rows = dialect.quoting in (Quoting.NONE, Quoting.WITHIN_LINES) and (rules > 1 or file.start > 0)
    for line, cells in read_rows(file, dialect):
        if len(cells) > width and any(cells[width:]):
            model = "header" if dialect.header_line else "first"
            way_out = f"Quote cells that hold {dialect.delimiter!r}"
            raise file.error(f"this row has {len(cells)} cells and the {model} {width}. {way_out}", line)
        if len(cells) < width and checks_short_rows and position and _closes_quote(cells[0]):
            raise file.error(
                "a quoted cell with a line break ends here, but this file is read with a row on each line. If it has "
                'grown, `remove` it and ingest it again. Otherwise quote each cell that holds a ", and double that "',
                line,
            )
        if cells and cells != blank:
            others = tuple(cells[place] if place < len(cells) else None for place in kept) if kept else ()
            yield line, cells[position] if position < len(cells) else "", others


def _closes_quote(cell: str) -> bool:
    return cell.endswith('"') and cell.count('"') % 2 == 1


def parquet_schema(file: File) -> Any:
    with _parquet_table(file) as table:
        return table.schema_arrow


def parquet_records(file: File, field: str, keep: Sequence[str] = ()) -> Iterator[Record]:
    names = parquet_schema(file).names
    columns = [names[place] for place in (*locate_fields(file, [field], names), *locate_kept(file, keep, names))]
    rows = count(1)
    for batch in parquet_batches(file, list(dict.fromkeys(columns))):
        kept = zip(*(_values(batch.column(name)) for name in columns[1:])) if keep else repeat(())
        yield from zip(islice(rows, len(batch)), _column_texts(file, batch.column(0)), kept)


def _values(column: Any) -> list[Any]:
    try:
        return column.to_pylist()
    except (ValueError, OverflowError):
        return list(map(_value, column))


def _value(scalar: Any) -> Any:
    """Python's times have no room for nanoseconds or for the year 10000, so such a time becomes text."""
    import pyarrow as pa

    try:
        return scalar.as_py()
    except (ValueError, OverflowError):
        if isinstance(scalar, pa.StructScalar):
            return {name: _value(item) for name, item in scalar.items()}
        if isinstance(scalar, pa.ListScalar):
            return _values(scalar.values)
        return scalar.cast(pa.string()).as_py()


def parquet_batches(file: File, fields: Sequence[str] | None) -> Iterator[Any]:
    """Arrow record batches of the chosen columns, in the order given, or of all."""
    with _parquet_table(file) as table:
        names, layout = table.schema_arrow.names, table.metadata
        columns = fields and [names[position] for position in locate_fields(file, fields, names)]
        size = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))
        rows = min(_MOST_PARQUET_BATCH_ROWS, 1 + _PARQUET_BATCH_BYTES * layout.num_rows // (size + 1))
        for batch in table.iter_batches(rows, columns=columns, use_threads=False):
            yield batch.select(columns) if columns else batch


@contextmanager
def _parquet_table(file: File) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with ExitStack() as stack, _parquet_errors(file):
        stream = stack.enter_context(file.open())
        if not stream.seekable():  # Parquet is read from its end
            stream = stack.enter_context(file.decompressed_copy(file.temp_dir))
        yield pq.ParquetFile(
            stream, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )


def _column_texts(file: File, column: Any) -> list[str]:
    import pyarrow as pa

    if pa.types.is_nested(column.type):
        raise file.error(f"the field holds {column.type}, not text. Choose another with --field")
    return as_text(file, column).to_pylist()


def as_text(file: File, column: Any) -> Any:
    """An Arrow column of strings, with "" for each null."""
    import pyarrow as pa

    try:
        text = column.cast(pa.large_string()).fill_null("")
        text.validate(full=True)  # reading Parquet does not check that its strings are UTF-8
    except pa.ArrowException:
        raise file.error(f"a column of {column.type} is not UTF-8 text. Save it as that, or get a sound copy") from None
    return text


@contextmanager
def _parquet_errors(file: File) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:  # a damaged page gives the second, a name the third
        if getattr(error, "errno", None):  # the system failed, and not the file
            raise
        cause = " ".join(str(error).split())
        raise file.error(f"it cannot be read as Parquet ({cause}). Get a whole copy, or correct its suffix") from None
