"""What smoothing needs to know about the words that follow a context."""

import json
import sqlite3

import numpy as np

from ngramdb.arrays import Ints
from ngramdb.store.bulk import ADJUSTED_COUNT, CONTEXTS, Bulk
from ngramdb.store.orders import HEAVY
from ngramdb.store.statistics import summarize

_IN_CONTEXT = 'FROM ngrams WHERE "order" = :n AND context = :context'


def count_column(adjusted: bool) -> str:
    return ADJUSTED_COUNT if adjusted else "count"


def _summary_columns(adjusted: bool) -> tuple[str, ...]:
    return CONTEXTS.values[4:] if adjusted else CONTEXTS.values[:4]


def summaries(bulk: Bulk, contexts: Ints, adjusted: bool) -> Ints:
    """`summarize` of each context's followers: stored if the context is heavy, and else soon counted."""
    summary = bulk.get(CONTEXTS, contexts, _summary_columns(adjusted))
    light = np.flatnonzero(summary[:, 0] == 0)
    groups, counts = bulk.followers(contexts[light], (count_column(adjusted),))
    summary[light] = summarize(counts[:, 0], groups, len(light))
    return summary


def summary_of(connection: sqlite3.Connection, context: tuple[str, ...], adjusted: bool) -> Ints:
    """`summaries` for one context."""
    sql = f"SELECT {', '.join(_summary_columns(adjusted))} FROM contexts WHERE context = ?"
    if stored := connection.execute(sql, [" ".join(context)]).fetchall():
        return np.array(stored)
    _, counts = all_followers(connection, context, adjusted)
    return summarize(counts, np.zeros_like(counts), 1)


def counts_after(
    connection: sqlite3.Connection, context: tuple[str, ...], words: list[str], adjusted: bool
) -> dict[str, int]:
    """The counts of those words that follow the context."""
    sql = f"SELECT word, {count_column(adjusted)} {_IN_CONTEXT} AND word IN (SELECT value FROM json_each(:words))"
    parameters = {"n": len(context) + 1, "context": " ".join(context), "words": json.dumps(words, ensure_ascii=False)}
    return dict(connection.execute(sql, parameters))


def commonest(
    connection: sqlite3.Connection, context: tuple[str, ...], prefix: str, most: int, adjusted: bool, complete: bool
) -> list[tuple[str, int, int]]:
    """Followers that start with `prefix`, by falling raw count: each word, its raw count, and the count in use."""
    parameters = {"n": len(context) + 1, "context": " ".join(context), "prefix": prefix, "most": most}

    def among(words: str) -> list[tuple[str, int, int]]:
        sql = f"""SELECT word, count, {count_column(adjusted)} FROM (
                      SELECT :context AS context, word, count {_IN_CONTEXT} AND {words} ORDER BY count DESC LIMIT :most
                  ) AS ngrams ORDER BY count DESC, word"""
        return connection.execute(sql, parameters).fetchall()

    if prefix:
        return among("word >= :prefix AND word < :prefix || CAST(x'ff' AS TEXT)")  # no UTF-8 holds FF
    if complete and not context:  # the commonest words are heavy contexts too, and there are far fewer of those
        heavy = "SELECT context FROM contexts WHERE NOT instr(context, ' ') ORDER BY total DESC LIMIT :most + 2"
        rows = among(f"word IN (SELECT '</s>' UNION ALL SELECT * FROM ({heavy}))")
        if len(rows) == most and rows[-1][1] >= HEAVY:
            return rows
    return among("true")


def all_followers(connection: sqlite3.Connection, context: tuple[str, ...], adjusted: bool) -> tuple[list[str], Ints]:
    sql = f"SELECT group_concat(word, ' '), group_concat({count_column(adjusted)}) {_IN_CONTEXT}"
    words, counts = connection.execute(sql, {"n": len(context) + 1, "context": " ".join(context)}).fetchone()
    return (words.split(" "), np.fromstring(counts, np.int64, sep=",")) if words else ([], np.zeros(0, np.int64))
