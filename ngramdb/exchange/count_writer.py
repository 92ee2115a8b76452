"""Export counts in SRILM's format, as CSV or as Parquet."""

from collections.abc import Iterator
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection, and_, true

from ngramdb.exchange.exported_settings import as_metadata
from ngramdb.settings import END, START, Settings
from ngramdb.store.read.counts import count_of
from ngramdb.store.read.scan import ONE_START, Page, scan
from ngramdb.store.sql import Expression
from ngramdb.store.tables import ngrams
from ngramdb.support.arrays import TEXT, Strings, join, text_bytes
from ngramdb.support.spreadsheets import GUARD, NEEDS_GUARD
from ngramdb.support.threads import parallel_map

_SCHEMA = pa.schema([("order", pa.int64()), ("context", TEXT), ("word", TEXT), ("count", pa.int64())])


def write_counts(
    connection: Connection, stream: IO[bytes], format: str, settings: Settings, min_order: int, min_count: int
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

        schema = _SCHEMA.with_metadata(as_metadata(settings))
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
