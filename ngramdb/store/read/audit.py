"""Check a store against the rules that its tables must obey.

The statistics are defined here a second time, in plain SQL, so that the audit does not trust the code that keeps them.
"""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, Select, Table, case, except_, func, select

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.settings import END, START, Settings
from ngramdb.store import tables
from ngramdb.store.checksums import Checksums
from ngramdb.store.read.counts import count_column
from ngramdb.store.read.orders import OrderStatistics, is_complete, read_orders
from ngramdb.store.read.scan import Page, scan
from ngramdb.store.read.settings import read_revision
from ngramdb.store.read.sources import read_sources
from ngramdb.store.sql import CrossJoin, Expression, glob
from ngramdb.store.tables import HEAVY, ngrams
from ngramdb.threads import parallel_map

_order, _context, _word, _count = ngrams.c.order, ngrams.c.context, ngrams.c.word, ngrams.c.count


def problems(connection: Connection, settings: Settings) -> Iterator[str]:
    """What is wrong with the store. Later checks rest on earlier ones, so the list ends at the first kind of damage."""
    if faults := damage(connection, settings):
        yield from faults
        return
    for table, definition in derived_tables().items():
        if wrong := _differences(connection, table, definition):
            yield f"the {table.name} table differs from the counts in {wrong:,} rows. `check --repair` rebuilds it"
    stored, actual = read_orders(connection, settings.order), measure_orders(connection, settings.order)
    if stored != actual:
        yield "the orders table differs from the counts. `check --repair` rebuilds it"
    may_be_incomplete = bool(read_sources(connection, "counts")) and not is_complete(stored)
    if not is_complete(actual) and not may_be_incomplete:
        sums = ", ".join(f"{order.total:,}" for order in actual)
        yield (
            f"the orders do not agree with each other (their sums are {sums}), so rows of ngrams were changed or lost. "
            "Restore a backup, or count the corpus again"
        )


def damage(connection: Connection, settings: Settings) -> list[str]:
    """Faults of the file, of its schema and of single rows, which no repair can undo."""
    reports = connection.exec_driver_sql("PRAGMA integrity_check(10)").scalars().all()
    if reports != ["ok"]:
        return [f"SQLite finds damage: {report}. Restore a backup, or count the corpus again" for report in reports]
    if altered := _altered_tables(connection):
        return [f"{name} is missing, or its columns were altered. Restore a backup" for name in altered]
    faults = _row_faults(settings.order)
    fault = case(*((test, description) for description, test in faults.items())).label("fault")
    rows = connection.execute(select(fault, func.count(), _context, _word).where(fault.is_not(None)).group_by(fault))
    return [
        f"{count:,} rows of ngrams have {description}, such as ({context!r}, {word!r})"
        for description, count, context, word in rows
    ]


def _altered_tables(connection: Connection) -> list[str]:
    def found(name: str) -> list[tuple[Any, ...]]:
        columns = func.pragma_table_info(name).table_valued("name", "type", "pk")
        return list(map(tuple, connection.execute(select(columns.c.name, columns.c.type, columns.c.pk > 0))))

    def declared(table: Table) -> list[tuple[Any, ...]]:
        return [(column.name, str(column.type), column.primary_key) for column in tables.columns_at(revision, table)]

    revision = read_revision(connection)
    altered = [name for name, table in tables.metadata.tables.items() if found(name) != declared(table)]
    return altered + [name for name in tables.VIEWS if not found(name)]


def _row_faults(order: int) -> dict[str, Expression]:
    spaces = func.length(_context) - func.length(func.replace(_context, " ", ""))
    ends_sentence = (func.instr(_context, END) > 0) & (func.instr(" " + _context + " ", f" {END} ") > 0)
    return {
        "a count that is not a positive integer": (func.typeof(_count) != "integer") | (_count <= 0),
        "an order that the store does not hold": ~_order.between(1, order),
        "a context or word that is not text": (func.typeof(_context) != "text") | (func.typeof(_word) != "text"),
        "a context whose length does not fit its order": _order != func.iif(_context == "", 1, 2 + spaces),
        "a word that is empty, is <s> or holds a space": _word.in_(["", START]) | (func.instr(_word, " ") > 0),
        "a context that crosses a sentence": ends_sentence,
    }


def derived_tables() -> dict[Table, Select[Any]]:
    """What `repeats` and `contexts` must hold, worked out from `ngrams` alone."""
    without_first_word = func.iif(_order == 2, "", func.substr(_context, func.instr(_context, " ") + 1))
    longer = select(without_first_word.label("context"), _word, _count).where(_order > 1, _count > 1).subquery()
    repeats = (
        select(longer.c.context, longer.c.word, func.sum(longer.c.count - 1).label("repeats"))
        .where(~glob(longer.c.context.concat(" "), f"{START} *"))
        .group_by(longer.c.context, longer.c.word)
    )

    heavy = select(_order, _context).group_by(_order, _context).having(func.sum(_count) >= HEAVY).subquery()
    rows = select(_order, _context, _count, count_column(adjusted=True).label("adjusted")).subquery()
    sums = [*_summary(rows.c.count, tables.SUMMARY), *_summary(rows.c.adjusted, tables.ADJUSTED_SUMMARY)]
    heavy_rows = CrossJoin(heavy, rows, (rows.c.order == heavy.c.order) & (rows.c.context == heavy.c.context))
    contexts = select(heavy.c.context, *sums).select_from(heavy_rows).group_by(heavy.c.context)
    return {tables.repeats: repeats, tables.contexts: contexts}


def _summary(count: Expression, names: tuple[str, ...]) -> list[Expression]:
    tallies = (func.count().filter(test) for test in (count == 1, count == 2, count > 2))
    return [column.label(name) for column, name in zip((func.sum(count), *tallies), names)]


def _differences(connection: Connection, table: Table, definition: Select[Any]) -> int:
    """How many rows are in the table or in its definition, but not in both."""
    stored, expected = select(table), select(definition.cte("expected").prefix_with("MATERIALIZED"))
    extra, missing = (
        select(func.count()).select_from(except_(these, those).subquery()).scalar_subquery()
        for these, those in ((stored, expected), (expected, stored))
    )
    return connection.execute(select(extra + missing)).scalar_one()


def measure_orders(connection: Connection, order: int) -> list[OrderStatistics]:
    """What the `orders` table must hold."""
    return [_measure_order(connection, n) for n in range(1, order + 1)]


def _measure_order(connection: Connection, n: int) -> OrderStatistics:
    sizes = select(func.count(), func.coalesce(func.sum(_count), 0)).where(_order == n)
    rows = (
        select(_count, count_column(adjusted=True).label("adjusted"))
        .where(_order == n, ~glob(_context + " ", f"{START} {START} *"))
        .offset(0)  # this stops SQLite from working out the adjusted count again for each tally
        .subquery()
    )
    tallies = (func.count().filter(count == k) for count in (rows.c.count, rows.c.adjusted) for k in (1, 2, 3, 4))
    measured = OrderStatistics(*[*connection.execute(sizes).one(), *connection.execute(select(*tallies)).one()])
    for checksums in parallel_map(_checksums, scan(connection, n)):
        measured = measured.plus(checksums)
    return measured


def _checksums(page: Page) -> OrderStatistics:
    words, keys, counts = page.ngrams()
    vocabulary, (ids,) = Vocabulary.of([words])
    checksum, below = Checksums(vocabulary).of(ids[keys], counts)
    return OrderStatistics(checksum=checksum, checksum_below=below)
