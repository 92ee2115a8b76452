"""Questions about a few rows. Nothing here needs NumPy, so that a query starts quickly."""

import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from ngramdb.errors import UsageError
from ngramdb.settings import END, MAX_COUNT, START
from ngramdb.store.orders import is_complete, read_orders
from ngramdb.store.store import Store

COUNT = 'SELECT count FROM ngrams WHERE "order" = ? AND context = ? AND word = ?'
_RATIO = """
    SELECT count, total, 1.0 * count / total FROM (SELECT
        coalesce((SELECT count FROM ngrams WHERE "order" = :n AND context = :context AND word = :word), 0) AS count,
        coalesce((SELECT total FROM contexts WHERE context = :context),
                 (SELECT sum(count) FROM ngrams WHERE "order" = :n AND context = :context), 0) AS total
        LIMIT 1 OFFSET 0)"""  # the offset keeps SQLite from running each subquery twice


class Ngram(NamedTuple):
    context: str
    word: str
    count: int  # type: ignore[assignment]


class Answer(NamedTuple):
    context: str
    word: str
    count: int | None  # type: ignore[assignment]  # None if the context and a word of several tokens exceed the order
    context_count: int
    probability: float | None  # None if the context was never seen


def last(tokens: Sequence[str], most: int) -> Sequence[str]:
    return tokens[max(len(tokens) - most, 0) :]


def count(store: Store, tokens: Sequence[str]) -> int:
    if not 1 <= len(tokens) <= store.settings.order:
        raise UsageError(f"this store counts 1 to {store.settings.order} tokens in a row, not {len(tokens)}: {tokens}")
    return store.value(COUNT, _key(tokens)) or 0


def _key(tokens: Sequence[str]) -> tuple[int, str, str]:
    if tokens[-1] == START and set(tokens) == {START}:
        return 1, "", END  # no row counts <s>, but there is one for each </s>
    return len(tokens), " ".join(tokens[:-1]), tokens[-1]


def row_count(connection: sqlite3.Connection, tokens: Sequence[str]) -> int:
    row = connection.execute(COUNT, _key(tokens)).fetchone()
    return row[0] if row else 0


def maximum_likelihood(store: Store, given: Sequence[str], target: Sequence[str], order: int) -> Answer:
    """P(target | given) as a ratio of counts, by the chain rule if the target is several tokens."""
    context = last(given, order - 1)
    with store.snapshot() as connection:
        steps = []
        for position, word in enumerate(target):
            history = last([*context, *target[:position]], order - 1)
            parameters = {"n": len(history) + 1, "context": " ".join(history), "word": word}
            steps.append(connection.execute(_RATIO, parameters).fetchone())
        whole = [*context, *target]
        together = row_count(connection, whole) if len(whole) <= store.settings.order else None
    _, context_count, probability = steps[0]
    for _, _, factor in steps[1:]:
        if probability:
            probability = None if factor is None else probability * factor
    return Answer(" ".join(context), " ".join(target), together, context_count, probability)


def top(store: Store, k: int, order: int | None, context: Sequence[str] | None) -> list[Ngram]:
    n = order_or_default(store, order)
    if context is not None:
        context = last(context, n - 1)
        if order and len(context) < n - 1:
            raise UsageError(f"a context of order {n} has {n - 1} tokens, not {len(context)}. Leave out the order")
        n = len(context) + 1
    sql = f"""SELECT context, word, count FROM ngrams WHERE "order" = :n {"" if context is None else "AND context = :c"}
              ORDER BY count DESC, context, word LIMIT :k"""
    with store.snapshot() as connection:
        rows = connection.execute(sql, {"n": n, "c": " ".join(context or ()), "k": min(k, MAX_COUNT)})
        return list(map(Ngram._make, rows))


def order_or_default(store: Store, order: int | None) -> int:
    if order is not None and not 1 <= order <= store.settings.order:
        raise UsageError(f"{store.path} holds orders 1 to {store.settings.order}, not {order}")
    return order or store.settings.order


def generation(connection: sqlite3.Connection) -> int:
    """A number that every commit changes."""
    return connection.execute("SELECT generation FROM settings").fetchone()[0]


def stats(store: Store) -> dict[str, Any]:
    settings = store.settings
    with store.snapshot() as connection:
        orders = read_orders(connection, settings.order)
        sentences = row_count(connection, [END])
        return {
            "order": settings.order,
            "tokenizer": settings.tokenizer,
            "lowercase": settings.lowercase,
            "sentences": sentences,
            "tokens": orders[0].total - sentences,
            "vocabulary": orders[0].rows - (sentences > 0),
            "rows": sum(order.rows for order in orders),
            "rows_by_order": {n: order.rows for n, order in enumerate(orders, 1)},
            "complete": is_complete(orders),
            "sources": connection.execute("SELECT count(*) FROM sources").fetchone()[0],
            "bytes": store.path.stat().st_size,
        }
