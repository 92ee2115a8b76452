"""Write a store out: its counts, an ARPA model or a frozen one."""

import os
from collections.abc import Sequence
from dataclasses import replace

from ngramdb.budget import Budget
from ngramdb.errors import InputError, UsageError, at_least
from ngramdb.exchange.arpa import write_arpa
from ngramdb.exchange.count_writer import write_counts
from ngramdb.exchange.exported_settings import import_options
from ngramdb.exchange.output import output_file, output_path, refuse_store
from ngramdb.models.backoff import BackoffModel
from ngramdb.models.estimate import estimate
from ngramdb.models.kinds import is_frozen
from ngramdb.models.live import LiveModel
from ngramdb.query import order_or_default
from ngramdb.settings import FROZEN_BITS, MAX_COUNT, AnyPath, log
from ngramdb.store.store import Store
from ngramdb.text.files import STDIN, format_suffix, named_file
from ngramdb.text.markers import WORD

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
            "Counts take --min-count and --min-order; a model takes --prune and --vocab"
        )


def export_counts(store: Store, file: AnyPath, format: str, min_order: int, order: int | None, min_count: int) -> None:
    order = order_or_default(store, order)
    if min_count > MAX_COUNT:
        raise UsageError(f"min-count must be at most {MAX_COUNT:,}, the largest count that a store can hold")
    at_least(1, min_order=min_order, min_count=min_count)
    at_least(min_order, order=order)
    settings = replace(store.settings, order=order)
    with output_file(file, store) as stream, store.snapshot() as connection:
        write_counts(connection, stream, format, settings, min_order, min_count)
    if format != "parquet" and (options := import_options(settings)):
        log.warning("this format cannot hold the store's settings, as Parquet does. Import it with %s", options)


def export_arpa(model: LiveModel, file: AnyPath, prune: Sequence[int], vocab: AnyPath | None, budget: Budget) -> None:
    with output_file(file, model.store) as stream:
        write_arpa(_estimate(model, prune, vocab, budget), stream)


def freeze(
    model: LiveModel, file: AnyPath, prune: Sequence[int], vocab: AnyPath | None, bits: int, budget: Budget
) -> None:
    if bits not in FROZEN_BITS:
        raise UsageError(f"a probability takes 32 bits, or 8 when it is quantized, not {bits}")
    if os.fspath(file) == STDIN:
        raise UsageError("a frozen model is mapped from a file. Name one")
    with output_path(file, model.store) as path:
        # A frozen model may have any name, so a slip such as `freeze corpus.db corpus.txt` would destroy that file.
        if os.path.isfile(file) and os.path.getsize(file) and not (is_frozen(file) or os.fspath(file).endswith(".lm")):
            raise InputError(
                f"{file}: this is not a frozen model, and would be overwritten. Name another file, or delete this one"
            )
        estimated = _estimate(model, prune, vocab, budget)
        from ngramdb.models.frozen import write_frozen  # Numba is slow to import, and takes memory

        write_frozen(estimated, model.store.settings, bits, path, budget.table_piece)


def _estimate(model: LiveModel, prune: Sequence[int], vocab: AnyPath | None, budget: Budget) -> BackoffModel:
    if vocab is None:
        return estimate(model, budget, prune)
    words = (word for line in named_file(vocab).lines() for word in WORD.findall(line))
    return estimate(model, budget, prune, model.tokenizer.ready(words))
