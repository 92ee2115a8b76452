"""Choose what an export is to write, and write a store's counts in SRILM's format, as CSV or as Parquet."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection, and_, true

from ngramdb.errors import UsageError, at_least
from ngramdb.exchange.exported_settings import as_metadata, import_options
from ngramdb.exchange.output import output_file, refuse_store
from ngramdb.query import order_or_default
from ngramdb.reading.files import format_suffix
from ngramdb.settings import END, START, AnyPath, Settings, log
from ngramdb.store.read.counts import count_of
from ngramdb.store.read.cuts import Cut, read_cut, require_count
from ngramdb.store.read.orders import read_orders
from ngramdb.store.read.scan import ONE_START, Page, scan
from ngramdb.store.sql import Expression
from ngramdb.store.store import Store
from ngramdb.store.tables import ngrams
from ngramdb.support.arrays import TEXT, Strings, join, text_bytes
from ngramdb.support.spreadsheets import GUARD, NEEDS_GUARD
from ngramdb.support.threads import parallel_map

FORMATS = ("counts", "csv", "parquet", "arpa")
_SCHEMA = pa.schema([("order", pa.int64()), ("context", TEXT), ("word", TEXT), ("count", pa.int64())])


def format_for(store: Store, file: AnyPath, format: str | None) -> str:
    """The format that was asked for, or else the one that the file's suffix names."""
    refuse_store(file, store)
    format = format or format_suffix(os.fspath(file))[1:]
    if format not in FORMATS:
        raise UsageError(f"{file}: cannot tell what to write. Use a suffix or a --format, one of {', '.join(FORMATS)}")
    return format


def refuse_unused(what: str, **given: bool) -> None:
    """`given` says of each option that does not apply to `what` whether the user gave it."""
    for name in (name for name in given if given[name]):
        raise UsageError(
            f"--{name.replace('_', '-')} does not apply to {what}. "
            "Counts take --min-count and --min-order; a model takes --prune, --vocab and --max-ngrams"
        )


def export_counts(store: Store, file: AnyPath, format: str, min_order: int, order: int | None, min_count: int) -> None:
    order = order_or_default(store, order)
    require_count(min_count)
    at_least(1, min_order=min_order)
    at_least(min_order, order=order)
    settings = replace(store.settings, order=order)
    with output_file(file, [store]) as stream, store.snapshot() as connection:
        cut = read_cut(connection, read_orders(connection, store.settings.order)).plus(Cut.at(min_count))
        _write_counts(connection, stream, format, settings, min_order, min_count, cut)
    if format != "parquet" and (options := import_options(settings)):
        log.warning("this format cannot hold the store's settings, as Parquet does. Import it with %s", options)


def _write_counts(
    connection: Connection, stream: IO[bytes], format: str, settings: Settings, min_order: int, min_count: int, cut: Cut
) -> None:
    """Write the orders up to `settings.order`, each in key order. Threads format a page while the next is read."""
    orders = range(min_order, settings.order + 1)

    def pages(*tests: Expression) -> Iterator[Page]:
        where = and_(true(), *tests, ngrams.c.count >= min_count if min_count > 1 else true())
        return chain.from_iterable(scan(connection, n, where) for n in orders)

    if format == "counts":
        # SRILM pads with a single <s>, and counts it as a unigram. So add that row, and leave out rows with more <s>.
        if 1 in orders and (sentences := count_of(connection, [END])) >= min_count:
            stream.write(f"{START}\t{sentences}\n".encode())
        for text in parallel_map(_srilm_lines, pages(ONE_START), 1):
            stream.write(text)
    elif format == "csv":
        stream.write(",".join(_SCHEMA.names).encode() + b"\n")
        for text in parallel_map(_csv_lines, pages()):
            stream.write(text)
    else:
        import pyarrow.parquet as pq

        schema = _SCHEMA.with_metadata(as_metadata(settings, cut.max_undercount if min_order == 1 else None))
        with pq.ParquetWriter(stream, schema, compression="zstd", write_page_checksum=True) as writer:
            for table in parallel_map(_table, pages(), 1):
                writer.write_table(table)


def _table(page: Page) -> pa.Table:
    return pa.table([pa.repeat(page.order, page.size), *page.columns(), page.numbers()], schema=_SCHEMA)


def _counts_as_text(page: Page) -> Strings:
    return pa.array(page.numbers()).cast(TEXT)


def _srilm_lines(page: Page) -> memoryview:
    contexts, words = page.columns()
    return text_bytes(join(contexts, " " if page.order > 1 else "", words, "\t", _counts_as_text(page), "\n"))


def _csv_lines(page: Page) -> memoryview:
    """Text cells are always quoted. One that a spreadsheet would run as a formula also gets a leading `'`."""
    contexts, words = (
        pc.replace_substring(pc.replace_substring_regex(column, NEEDS_GUARD, GUARD), '"', '""')
        for column in page.columns()
    )
    return text_bytes(join(f'{page.order},"', contexts, '","', words, '",', _counts_as_text(page), "\n"))
