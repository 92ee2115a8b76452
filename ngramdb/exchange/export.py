"""Choose what an export is to write, and write a store's counts."""

import os
from dataclasses import replace

from ngramdb.errors import UsageError, at_least
from ngramdb.exchange.count_writer import write_counts
from ngramdb.exchange.exported_settings import import_options
from ngramdb.exchange.output import output_file, refuse_store
from ngramdb.query import order_or_default
from ngramdb.reading.files import format_suffix
from ngramdb.settings import MAX_COUNT, AnyPath, log
from ngramdb.store.store import Store

FORMATS = ("counts", "csv", "parquet", "arpa")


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
    if min_count > MAX_COUNT:
        raise UsageError(f"min-count must be at most {MAX_COUNT:,}, the largest count that a store can hold")
    at_least(1, min_order=min_order, min_count=min_count)
    at_least(min_order, order=order)
    settings = replace(store.settings, order=order)
    with output_file(file, [store]) as stream, store.snapshot() as connection:
        write_counts(connection, stream, format, settings, min_order, min_count)
    if format != "parquet" and (options := import_options(settings)):
        log.warning("this format cannot hold the store's settings, as Parquet does. Import it with %s", options)
