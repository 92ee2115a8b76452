"""Read tables of columns: Parquet files, Arrow's own files, and a program's pandas, Polars or Arrow table."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count, islice, repeat
from typing import Any

from ngramdb.errors import InputError
from ngramdb.reading.fields import Record, find_field, locate_fields, missing_field
from ngramdb.reading.files import File
from ngramdb.reading.formats.objects import records_of_objects, splits_of
from ngramdb.support.batching import batched

_PARQUET_BUFFER_BYTES = 2**20
_BATCH_BYTES = 2**22
_MOST_BATCH_ROWS = 2**15


def table_file(table: Any, field: str) -> File:
    """A program's table as a file. The store knows it by the text of this field, whatever its other columns are."""
    name, digest = f"the {type(table).__name__}", hashlib.sha256()
    texts = (text for _, text, _ in column_records(File(name, name, table=table), "arrow", field))
    for batch in batched(texts, len, _BATCH_BYTES):
        digest.update("\0".join([*batch, ""]).encode())
    return File(name, f"table:{digest.hexdigest()[:16]}", content=digest.hexdigest().encode(), table=table)


def column_records(file: File, format: str, field: str, keep: Sequence[str] = ()) -> Iterator[Record]:
    import pyarrow as pa

    with (_parquet if format == "parquet" else _arrow if file.table is None else _in_memory)(file) as (names, read):
        columns = [_column_of(file, field, names), *(_column_of(file, name, names, is_kept=True) for name in keep)]
        wanted, rows = list(dict.fromkeys(columns)), count(1)
        batches = read(wanted)
        for batch in batches:
            is_flat = all(find_field(path, wanted) is not None for path in (field, *keep))
            if pa.types.is_nested(batch.column(0).type) or not is_flat:
                objects = (each for part in chain([batch], batches) for each in _objects(part))
                yield from records_of_objects(file, field, keep, enumerate(objects, 1))
                return
            kept = zip(*(_values(batch.column(name)) for name in columns[1:])) if keep else repeat(())
            yield from zip(islice(rows, len(batch)), as_text(file, batch.column(0)).to_pylist(), kept)


def _column_of(file: File, path: str, names: list[str], is_kept: bool = False) -> str:
    for key, _ in splits_of(path):
        if (position := find_field(key, names)) is not None:
            return names[position]
    raise missing_field(file, path, names, "Choose among them with --keep" * is_kept)


def _objects(batch: Any) -> Iterator[dict[str, Any]]:
    names = batch.schema.names
    return (dict(zip(names, row)) for row in zip(*map(_values, batch.columns)))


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


def as_text(file: File, column: Any) -> Any:
    """An Arrow column of strings, with "" for each null."""
    import pyarrow as pa

    try:
        text = column.cast(pa.large_string()).fill_null("")
        text.validate(full=True)  # reading Parquet does not check that its strings are UTF-8
    except pa.ArrowException:
        raise file.error(f"a column of {column.type} is not UTF-8 text. Save it as that, or get a sound copy") from None
    return text


# Each of the next three gives a table's names, and a function that reads some of its columns, in small batches.
_Opened = Iterator[tuple[list[str], Callable[[list[str]], Iterator[Any]]]]


@contextmanager
def _parquet(file: File) -> _Opened:
    with _parquet_file(file) as table:
        layout = table.metadata
        size = sum(layout.row_group(group).total_byte_size for group in range(layout.num_row_groups))

        def read(columns: list[str]) -> Iterator[Any]:
            batches = table.iter_batches(_batch_rows(layout.num_rows, size), columns=columns, use_threads=False)
            return (batch.select(columns) for batch in batches)

        yield table.schema_arrow.names, read


@contextmanager
def _arrow(file: File) -> _Opened:
    """Feather is Arrow's format for files. Hugging Face's datasets are saved in its format for streams."""
    import pyarrow as pa

    with file.for_library("Arrow") as stream:
        is_feather = stream.read(6) == b"ARROW1"
        stream.seek(0)
        reader = (pa.ipc.open_file if is_feather else pa.ipc.open_stream)(stream)

        def read(columns: list[str]) -> Iterator[Any]:
            for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_feather else reader:
                file.require_memory(2 * batch.get_total_buffer_size())
                batch.select(columns).validate(full=True)  # a damaged offset would otherwise be followed
                yield from _in_small_batches(batch.select(columns))

        yield reader.schema.names, read


@contextmanager
def _in_memory(file: File) -> _Opened:
    import pyarrow as pa

    table = file.table
    keys = {str(key): key for key in getattr(table, "column_names", None) or table.columns}

    def read(columns: list[str]) -> Iterator[Any]:
        try:
            arrays = [as_arrow(table[keys[name]]) for name in columns]
        except (pa.ArrowException, ValueError, TypeError) as error:
            raise InputError(f'{file.name}: a column has mixed types ({error}). Give it .astype("string")') from None
        return (part for batch in pa.table(arrays, columns).to_batches() for part in _in_small_batches(batch))

    yield list(keys), read


def as_arrow(column: Any) -> Any:
    """A column of pandas, Polars or Arrow. To pandas, NaN is a null."""
    import pyarrow as pa

    if isinstance(column, pa.ChunkedArray | pa.Array):
        return column
    return column.to_arrow() if hasattr(type(column), "to_arrow") else pa.array(column, from_pandas=True)


def _batch_rows(rows: int, size: int) -> int:
    return min(_MOST_BATCH_ROWS, 1 + _BATCH_BYTES * rows // (size + 1))


def _in_small_batches(batch: Any) -> Iterator[Any]:
    rows = _batch_rows(len(batch), batch.get_total_buffer_size())
    return (batch.slice(start, rows) for start in range(0, len(batch), rows))


def parquet_schema(file: File) -> Any:
    with _parquet_file(file) as table:
        return table.schema_arrow


def parquet_batches(file: File, fields: Sequence[str] | None) -> Iterator[Any]:
    """Arrow record batches of the chosen columns, in the order given, or of all."""
    with _parquet(file) as (names, read):
        yield from read([names[position] for position in locate_fields(file, fields, names)] if fields else names)


@contextmanager
def _parquet_file(file: File) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with file.for_library("Parquet") as stream:
        yield pq.ParquetFile(
            stream, buffer_size=_PARQUET_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
        )
