"""Check a store against its invariants, and rebuild what is derived from its counts.

The statistics are defined here a second time, in plain SQL, so that the audit does not trust the code that keeps them.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from ngramdb.counting.vocabulary import Vocabulary
from ngramdb.settings import Settings
from ngramdb.store.bulk import ADJUSTED_COUNT
from ngramdb.store.checksums import Checksums
from ngramdb.store.migrate import upgrade
from ngramdb.store.orders import HEAVY, OrderStatistics, is_complete, read_orders
from ngramdb.store.scan import Page, scan
from ngramdb.store.schema import columns, definitions
from ngramdb.store.sources import read_sources
from ngramdb.threads import parallel_map

_ROW_FAULTS = {
    "a count that is not a positive integer": "typeof(count) != 'integer' OR count <= 0",
    "an order that the store does not hold": '"order" NOT BETWEEN 1 AND :order',
    "a context or word that is not text": "typeof(context) != 'text' OR typeof(word) != 'text'",
    "a context whose length does not fit its order": """
        "order" != iif(context = '', 1, 2 + length(context) - length(replace(context, ' ', '')))""",
    "a word that is empty, is <s> or holds a space": "word IN ('', '<s>') OR instr(word, ' ')",
    "a context that crosses a sentence": "instr(context, '</s>') AND instr(' ' || context || ' ', ' </s> ')",
}
_WITH_ADJUSTED = f'SELECT "order", context, count, {ADJUSTED_COUNT} AS adjusted FROM ngrams'
_DERIVED = {
    "repeats": """
        SELECT rest, word, sum(count - 1) FROM (
            SELECT iif("order" = 2, '', substr(context, instr(context, ' ') + 1)) AS rest, word, count
            FROM ngrams WHERE "order" > 1 AND count > 1)
        WHERE rest || ' ' NOT GLOB '<s> *' GROUP BY rest, word""",
    "contexts": f"""
        SELECT context, sum(count), sum(count = 1), sum(count = 2), sum(count > 2),
               sum(adjusted), sum(adjusted = 1), sum(adjusted = 2), sum(adjusted > 2)
        FROM (SELECT "order", context FROM ngrams GROUP BY "order", context HAVING sum(count) >= {HEAVY})
        CROSS JOIN ({_WITH_ADJUSTED}) USING ("order", context) GROUP BY context""",
}


def problems(connection: sqlite3.Connection, settings: Settings) -> Iterator[str]:
    """What is wrong with the store. Later checks rest on earlier ones, so the list ends at the first kind of damage."""
    if faults := damage(connection, settings):
        yield from faults
        return
    for table, definition in _DERIVED.items():
        (wrong,) = connection.execute(
            f"""WITH expected AS MATERIALIZED ({definition})
                SELECT (SELECT count(*) FROM (SELECT * FROM {table} EXCEPT SELECT * FROM expected))
                     + (SELECT count(*) FROM (SELECT * FROM expected EXCEPT SELECT * FROM {table}))"""
        ).fetchone()
        if wrong:
            yield f"the {table} table differs from the counts in {wrong:,} rows. `check --repair` rebuilds it"
    stored, actual = read_orders(connection, settings.order), measure_orders(connection, settings.order)
    if stored != actual:
        yield "the orders table differs from the counts. `check --repair` rebuilds it"
    imported = any(source.kind == "counts" for source in read_sources(connection))
    if not is_complete(actual) and (is_complete(stored) or not imported):
        sums = ", ".join(f"{order.total:,}" for order in actual)
        yield (
            f"the orders do not agree with each other (their sums are {sums}), so rows of ngrams were changed or lost. "
            "Restore a backup, or count the corpus again"
        )


def damage(connection: sqlite3.Connection, settings: Settings) -> list[str]:
    """Faults of the file and of single rows, which no repair can undo."""
    reports = [report for (report,) in connection.execute("PRAGMA integrity_check(10)") if report != "ok"]
    if reports:
        return [f"SQLite finds damage: {report}. Restore a backup, or count the corpus again" for report in reports]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as sound:
        upgrade(sound)
        if altered := [name for name in definitions(sound) if columns(sound, name) != columns(connection, name)]:
            return [f"{name} is missing, or its columns were altered. Restore a backup" for name in altered]
    fault = "CASE " + " ".join(f"WHEN {test} THEN {index}" for index, test in enumerate(_ROW_FAULTS.values())) + " END"
    rows = connection.execute(
        f"SELECT {fault} AS fault, count(*), context, word FROM ngrams WHERE fault IS NOT NULL GROUP BY fault",
        {"order": settings.order},
    )
    return [
        f"{count:,} rows of ngrams have {list(_ROW_FAULTS)[index]}, such as ({context!r}, {word!r})"
        for index, count, context, word in rows
    ]


def rebuild(connection: sqlite3.Connection) -> None:
    for table, definition in _DERIVED.items():
        connection.execute(f"DELETE FROM {table}")
        connection.execute(f"INSERT INTO {table} {definition}")


def measure_orders(connection: sqlite3.Connection, order: int) -> list[OrderStatistics]:
    orders = []
    for n in range(1, order + 1):
        sizes = connection.execute('SELECT count(*), coalesce(sum(count), 0) FROM ngrams WHERE "order" = ?', [n])
        tallies = ", ".join(f"count(*) FILTER (WHERE {of} = {k})" for of in ("count", "adjusted") for k in range(1, 5))
        counts_of_counts = connection.execute(
            f"""SELECT {tallies} FROM ({_WITH_ADJUSTED}
                WHERE "order" = ? AND context || ' ' NOT GLOB '<s> <s> *' LIMIT -1 OFFSET 0)""",
            [n],
        )
        measured = OrderStatistics(*sizes.fetchone(), *counts_of_counts.fetchone())
        for checksums in parallel_map(_checksums, scan(connection, n)):
            measured = measured.plus(checksums)
        orders.append(measured)
    return orders


def _checksums(page: Page) -> OrderStatistics:
    words, keys, counts = page.ngrams()
    vocabulary, (ids,) = Vocabulary.of([words])
    checksum, below = Checksums(vocabulary).of(ids[keys], counts)
    return OrderStatistics(checksum=checksum, checksum_below=below)
