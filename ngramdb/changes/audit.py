"""Check a store against the rules that its tables must obey.

The statistics are defined here a second time, in plain SQL, so that the audit does not trust the code that keeps them.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np
import pyarrow.compute as pc
from sqlalchemy import (
    Connection,
    Integer,
    Select,
    Subquery,
    Table,
    and_,
    bindparam,
    case,
    cast,
    func,
    literal,
    or_,
    select,
)

from ngramdb.errors import StoreError
from ngramdb.kept.audit import text_faults
from ngramdb.kept.tables import refresh_index
from ngramdb.settings import END, START
from ngramdb.store import tables
from ngramdb.store.checksums import Checksums
from ngramdb.store.read.counts import order_of
from ngramdb.store.read.cuts import read_cut
from ngramdb.store.read.followers import counts_of_counts
from ngramdb.store.read.orders import OrderStatistics, is_complete, read_orders
from ngramdb.store.read.scan import Page, scan
from ngramdb.store.read.settings import read_revision
from ngramdb.store.read.sources import read_sources
from ngramdb.store.sql import CrossJoin, Expression, glob
from ngramdb.store.store import Store
from ngramdb.store.tables import HEAVY, ngrams
from ngramdb.support.arrays import exact_sum
from ngramdb.support.threads import parallel_map

_order, _context, _word, _count = ngrams.c.order, ngrams.c.context, ngrams.c.word, ngrams.c.count

Check = Callable[[Connection, int], Iterable[str]]
"""Says what is wrong with one side of a store, given the store's order."""


def problems(store: Store) -> list[str]:
    """What is wrong with the store. Damage also upsets the statistics, so where there is any, only that is listed."""
    differences = (partial(_differences, *each) for each in derived_tables().items())
    # A row with bad text would change a checksum, so the slow tests of its text can wait until something is found.
    checks: list[Check] = [_order_faults, *differences, _file_faults, partial(_row_faults, _TYPE_FAULTS)]
    if store.settings.keep_text:
        checks.insert(1, partial(text_faults, store.tokenizer))
    try:
        with ThreadPoolExecutor(len(checks)) as threads:  # all at once, so that no core idles while the last one runs
            findings = list(chain.from_iterable(threads.map(partial(_run, store), checks)))
    except StoreError:
        if faults := damage(store):
            return faults
        raise
    return findings and (damage(store) or findings)


def damage(store: Store) -> list[str]:
    """Faults of the file, of its schema and of single rows, which no repair can undo."""
    return _run(store, _file_faults) or _run(store, partial(_row_faults, _TYPE_FAULTS | _TEXT_FAULTS))


def _run(store: Store, check: Check) -> list[str]:
    """Each check holds for any commit, so each has a snapshot of its own."""
    with store.snapshot() as connection:
        return list(check(connection, store.settings.order))


def _file_faults(connection: Connection, order: int) -> list[str]:
    refresh_index(connection)
    reports = connection.exec_driver_sql("PRAGMA integrity_check(10)").scalars().all()
    if reports != ["ok"]:
        return [f"SQLite finds damage: {report}. Restore a backup, or count the corpus again" for report in reports]
    return [f"{name} is missing, or its columns were altered. Restore a backup" for name in _altered_tables(connection)]


_unigram = ngrams.alias("unigram")
_word_count = select(_unigram.c.count).filter_by(order=1, context="", word=_word).scalar_subquery()
_MORE_THAN_THEIR_WORDS = select(func.count()).where(_order > 1, _count > func.coalesce(_word_count, 0))
"""A cut leaves the unigrams exact, so this much can still be known of the longer n-grams."""


def _order_faults(connection: Connection, order: int) -> Iterator[str]:
    stored, actual = read_orders(connection, order), measure_orders(connection, order)
    if stored != actual:
        yield "the orders table differs from the counts. `check --repair` rebuilds it"
    has_imports, is_cut = bool(read_sources(connection, "counts")), read_cut(connection, stored).is_cut
    may_be_incomplete = (has_imports or is_cut) and not is_complete(stored)
    if is_cut and not has_imports and (rows := connection.scalar(_MORE_THAN_THEIR_WORDS)):
        yield f"{rows:,} n-grams have a higher count than their last word. Restore a backup, or count the corpus again"
    if not is_complete(actual) and not may_be_incomplete:
        sums = ", ".join(f"{order.total:,}" for order in actual)
        yield (
            f"the orders do not agree with each other (their sums are {sums}), so rows of ngrams were changed or lost. "
            "Restore a backup, or count the corpus again"
        )


def _altered_tables(connection: Connection) -> list[str]:
    def found(name: str) -> list[tuple[Any, ...]]:
        columns = func.pragma_table_info(name).table_valued("name", "type", "pk")
        return list(map(tuple, connection.execute(select(columns.c.name, columns.c.type, columns.c.pk > 0))))

    def declared(table: Table) -> list[tuple[Any, ...]]:
        return [(column.name, str(column.type), column.primary_key) for column in tables.columns_at(revision, table)]

    revision = read_revision(connection)
    altered = [name for name, table in tables.metadata.tables.items() if found(name) != declared(table)]
    return altered + [name for name in tables.VIEWS if tables.LATER_VIEWS.get(name, "") <= revision and not found(name)]


# Comparisons take half the time of `typeof`. A column of text can hold only text and blobs, and blobs sort last.
_TYPE_FAULTS: dict[str, Expression] = {
    "a count that is not a positive integer": (_count != cast(_count, Integer)) | (_count <= 0),
    "an order that the store does not hold": ~_order.between(1, bindparam("order")),
    "a context or word that is not text": (_context >= literal(b"")) | (_word >= literal(b"")),
    "an empty word": _word == "",
}
_TEXT_FAULTS: dict[str, Expression] = {
    "a context whose length does not fit its order": _order != order_of(_context),
    "a word that is <s> or holds a space": (_word == START) | (func.instr(_word, " ") > 0),
    "a context that crosses a sentence": func.instr(" " + _context + " ", f" {END} ") > 0,
}


def _row_faults(faults: dict[str, Expression], connection: Connection, order: int) -> list[str]:
    fault = case(*((test, description) for description, test in faults.items())).label("fault")
    examples = select(fault, func.count(), _context, _word).where(or_(*faults.values())).group_by(fault)
    rows = connection.execute(examples, {"order": order})
    return [
        f"{count:,} rows of ngrams have {description}, such as ({context!r}, {word!r})"
        for description, count, context, word in rows
    ]


def derived_tables() -> dict[Table, Select[Any]]:
    """What `repeats` and `contexts` must hold, worked out from `ngrams` alone."""
    without_first_word = func.iif(_order == 2, "", func.substr(_context, func.instr(_context, " ") + 1))
    longer = select(without_first_word.label("context"), _word, _count).where(_order > 1, _count > 1).subquery()
    repeats = (
        select(longer.c.context, longer.c.word, func.sum(longer.c.count - 1).label("repeats"))
        .where(~glob(longer.c.context.concat(" "), f"{START} *"))
        .group_by(longer.c.context, longer.c.word)
    )

    # Most rows have no repeats. So sum up the raw counts in one sweep, and then correct for the few that have.
    raw = select(_context, *_summary(_count)).group_by(_order, _context).having(func.sum(_count) >= HEAVY).subquery()
    context, *sums = raw.c
    repeated = _with_repeats()
    changes = (new - old for new, old in zip(_summary(repeated.c.adjusted), _summary(repeated.c.count)))
    corrections = select(repeated.c.context, *(change.label(None) for change in changes)).group_by(repeated.c.context)
    corrected_context, *by = (correction := corrections.subquery()).c
    adjusted = (total + func.coalesce(change, 0) for total, change in zip(sums, by))
    columns = (column.label(name) for column, name in zip((context, *sums, *adjusted), tables.contexts.c.keys()))
    contexts = select(*columns).select_from(raw.outerjoin(correction, corrected_context == context))
    return {tables.repeats: repeats, tables.contexts: contexts}


def _with_repeats() -> Subquery:
    """The rows of `ngrams` whose adjusted counts are not their raw ones, with both."""
    context, word, repeats = tables.repeats.c
    same_ngram = (_order == order_of(context)) & (_context == context) & (_word == word)
    rows = select(_order, context, _count, func.max(_count - repeats, 1).label("adjusted"))
    return rows.select_from(CrossJoin(tables.repeats, ngrams, same_ngram)).where(_count > 1).subquery()


def _summary(count: Expression) -> list[Expression]:
    return [func.sum(count), *(func.count().filter(test) for test in (count == 1, count == 2, count > 2))]


def _differences(table: Table, definition: Select[Any], connection: Connection, order: int) -> Iterator[str]:
    expected = definition.subquery()
    is_same = and_(*(table.c[name] == column for name, column in expected.c.items()))
    found = select(func.count(), func.count(table.c.context)).select_from(expected.outerjoin(table, is_same))
    wanted, same = connection.execute(found).one()
    stored = connection.execute(select(func.count()).select_from(table)).scalar_one()
    if wrong := wanted + stored - 2 * same:
        yield f"the {table.name} table differs from the counts in {wrong:,} rows. `check --repair` rebuilds it"


def measure_orders(connection: Connection, order: int) -> list[OrderStatistics]:
    """What the `orders` table must hold."""
    rows = _with_repeats()
    changes = (func.count().filter(rows.c.adjusted == k) - func.count().filter(rows.c.count == k) for k in (1, 2, 3, 4))
    corrections = {n: by for n, *by in connection.execute(select(rows.c.order, *changes).group_by(rows.c.order))}
    orders = []
    for n in range(1, order + 1):
        pages = parallel_map(_measure_page, scan(connection, n), threads=1)
        raw = reduce(OrderStatistics.plus, pages, OrderStatistics())
        adjusted = np.add(raw.counts_of_counts, corrections.get(n, 0)).tolist()
        orders.append(raw.plus(OrderStatistics(0, 0, 0, 0, 0, 0, *adjusted)))
    return orders


def _measure_page(page: Page) -> OrderStatistics:
    """All that the rows add to their order, but for the adjusted counts."""
    words, keys, counts = page.ngrams()
    checksum, below = Checksums(words).of(keys, counts)
    with_one_start = counts[keys[:, 1] != pc.index(words, START).as_py()] if page.order > 2 else counts
    t1, t2, t3, t4 = counts_of_counts(with_one_start)
    return OrderStatistics(page.size, exact_sum(counts), t1, t2, t3, t4, checksum=checksum, checksum_below=below)
