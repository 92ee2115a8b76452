"""Read an order by its counts: the rows within a band of them, the highest, and how many rows have each."""

import sqlite3
from collections.abc import Iterator, Sequence

from ngramdb.store.orders import read_orders
from ngramdb.store.scan import ONE_START, Page, scan


def scan_counts(connection: sqlite3.Connection, n: int, least: int, most: int, word: str | None) -> Iterator[Page]:
    """The rows whose counts are from `least` to `most`. With `word`, only the bigrams that hold it."""
    holds_word = "" if word is None else "(+word = :word OR +context = :word) AND "
    where = f"{holds_word}count BETWEEN :least AND :most"
    return scan(connection, n, where=where, parameters={"least": least, "most": most, "word": word})


def likeliest(connection: sqlite3.Connection, context: Sequence[str], k: int) -> list[tuple[str, int, float, int]]:
    """The commonest words after a context, each with its count, its probability and the context's count."""
    sql = """SELECT word, count, probability, context_count FROM mle WHERE "order" = ? AND context = ?
             ORDER BY count DESC, word LIMIT ?"""
    return connection.execute(sql, (len(context) + 1, " ".join(context), k)).fetchall()


def spectrum(connection: sqlite3.Connection, n: int) -> list[tuple[int, int]]:
    """Each count at order n, highest first, with the number of n-grams that have it."""
    small = list(enumerate(read_orders(connection, n)[-1].counts_of_counts, 1))  # nearly all rows: these need no sort
    sql = f"""SELECT count, count(*) FROM ngrams WHERE "order" = ? AND count > ? AND {ONE_START}
              GROUP BY count ORDER BY count DESC"""
    return [*connection.execute(sql, (n, len(small))), *((count, rows) for count, rows in reversed(small) if rows)]
