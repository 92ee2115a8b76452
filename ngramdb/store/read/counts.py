"""The expressions that most statements about counts share, and the count of one n-gram."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import FromClause, Select, bindparam, func, select

from ngramdb.settings import END, START, UNKNOWN
from ngramdb.store.sql import AnyConnection, Expression, Precompiled
from ngramdb.store.tables import contexts, ngrams, orders, repeats

IN_CONTEXT = (ngrams.c.order == bindparam("n")) & (ngrams.c.context == bindparam("context"))
"""The rows after one context. `context_parameters` gives its two parameters."""

COUNT = select(ngrams.c.count).where(IN_CONTEXT, ngrams.c.word == bindparam("word"))
_COUNT = Precompiled(COUNT)
_TOKENS = Precompiled(select(orders.c.total - func.coalesce(COUNT.scalar_subquery(), 0)).where(orders.c.order == 1))


def context_parameters(context: Sequence[str]) -> dict[str, object]:
    return {"n": len(context) + 1, "context": " ".join(context)}


def commonest_first(rows: Select[Any]) -> Select[Any]:
    """The first `:k` of these rows of `ngrams`, by falling count and then by key."""
    return rows.order_by(ngrams.c.count.desc(), ngrams.c.context, ngrams.c.word).limit(bindparam("k"))


def order_of(context: Expression) -> Expression:
    """The order of the n-grams that have this context."""
    spaces = func.length(context) - func.length(func.replace(context, " ", ""))
    return func.iif(context == "", 1, 2 + spaces)


def context_total(context: Expression) -> Expression:
    """The sum of the counts after a context of order `:n`. A heavy context has it stored, and others have few rows."""
    stored = select(contexts.c.total).where(contexts.c.context == context)
    summed = select(func.sum(ngrams.c.count)).where(ngrams.c.order == bindparam("n"), ngrams.c.context == context)
    return func.coalesce(
        stored.correlate_except(contexts).scalar_subquery(), summed.correlate_except(ngrams).scalar_subquery(), 0
    )


_own = ngrams.alias("own")
_OWN_COUNT = select(_own.c.count).where(*(part == bindparam(f"own_{part.name}") for part in _own.primary_key))
CONTEXT_COUNT = func.max(func.coalesce(_OWN_COUNT.scalar_subquery(), 0), context_total(bindparam("context")))
"""How often a context occurred: the count of its own row, or the sum of its followers if that is larger.

In the counts of a text the two are equal. Once rare n-grams are cut off, only the row is still right. Imported counts
may lack the row instead. `context_count_parameters` gives the parameters.
"""


def context_count_parameters(context: Sequence[str], **parameters: object) -> dict[str, object]:
    # Nothing follows </s>, however often it occurred. Like the empty context, it is given a key that no row has.
    own = _key_of(context) if context and context[-1] != END else (0, "", "")
    parameters["n"], parameters["context"] = len(context) + 1, " ".join(context)
    parameters["own_order"], parameters["own_context"], parameters["own_word"] = own
    return parameters


def _key_of(tokens: Sequence[str]) -> tuple[int, str, str]:
    """The key of the row that says how often these tokens occurred."""
    if tokens[-1] == START and set(tokens) == {START}:
        return 1, "", END  # no row counts <s>, but each sentence has one, as it has one </s>
    return len(tokens), " ".join(tokens[:-1]), tokens[-1]


def count_column(adjusted: bool, rows: FromClause = ngrams) -> Expression:
    """A row's count, or Kneser-Ney's adjusted count: the number of distinct words seen before the n-gram."""
    if not adjusted:
        return rows.c.count
    stored = select(repeats.c.repeats).where(repeats.c.context == rows.c.context, repeats.c.word == rows.c.word)
    repeated = func.coalesce(stored.correlate_except(repeats).scalar_subquery(), 0)
    # An n-gram that was seen once has no repeats, which saves most of the look-ups.
    return func.iif(rows.c.count > 1, func.max(rows.c.count - repeated, 1), 1)


def count_of(connection: AnyConnection, tokens: Sequence[str]) -> int:
    n, context, word = _key_of(tokens)
    rows = _COUNT.rows(connection, {"n": n, "context": context, "word": word})
    return rows[0][0] if rows else 0


def count_tokens(connection: AnyConnection) -> int:
    """How many tokens the store has counted, leaving out the ends of sentences."""
    rows = _TOKENS.rows(connection, context_parameters([]) | {"word": END})
    return rows[0][0] if rows else 0


def per_million(count: int, tokens: int) -> float | None:
    """None if the store has no tokens, as when only longer n-grams were imported."""
    return 1e6 * count / tokens if tokens else None


def known_or_unknown(connection: AnyConnection, tokens: Sequence[str]) -> list[str]:
    """The tokens, with <unk> in place of each that the store has never counted."""
    return [token if token == START or count_of(connection, [token]) else UNKNOWN for token in tokens]
