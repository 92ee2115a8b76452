"""The query layer: counts, and probabilities as ratios of counts in SQL.

Each question is split by the store's own tokenizer, and is answered from one commit. From top to bottom:

    count        how often an n-gram occurred
    probability  count(context, word) / count(context), which is the maximum-likelihood estimate (MLE)
    queries      the same for each of many phrases
    followers    the same ratio for the commonest words after a context
    top          the commonest n-grams
    stats        the store's settings and sizes

Smoothed probabilities are built on the same counts, in `models/`. Nothing here needs NumPy, so a query starts quickly.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Float, case, cast, func, literal_column, select

from ngramdb.errors import UsageError
from ngramdb.kept.tables import documents
from ngramdb.settings import END, START, UNKNOWN
from ngramdb.store.connect import DriverConnection
from ngramdb.store.read.counts import (
    CONTEXT_COUNT,
    COUNT,
    IN_CONTEXT,
    commonest_first,
    context_count_parameters,
    count_of,
    count_tokens,
    known_or_unknown,
)
from ngramdb.store.read.cuts import read_cut
from ngramdb.store.read.matching import Matches
from ngramdb.store.read.orders import is_complete, read_orders
from ngramdb.store.sql import Expression, Precompiled
from ngramdb.store.store import Store
from ngramdb.store.tables import ngrams, sources
from ngramdb.tokens.patterns import ANY_WORD
from ngramdb.tokens.tokenizers import Sentence
from ngramdb.tokens.word_filter import WordFilter


def count(store: Store, ngram: Sentence) -> int:
    """One look-up in the primary key of `ngrams`."""
    opened = store.opened()
    tokens, order = opened.tokenizer.phrase(ngram), opened.settings.order
    if not 1 <= len(tokens) <= order:
        raise UsageError(f"this store counts 1 to {order} tokens in a row, not {len(tokens)}: {tokens}")
    return opened.file.look_up(lambda connection: count_of(connection, tokens))


class Answer(NamedTuple):
    context: str
    word: str
    count: int | None  # type: ignore[assignment]  # None if the context and a word of several tokens exceed the order
    context_count: int
    probability: float | None  # None if the context was never seen


_NO_WORD = Answer("", "", 0, 0, None)  # for a blank phrase, so that answers stay in step with their phrases
_PHRASES_TOGETHER = 256


def _ratio(part: Expression, whole: Expression) -> Expression:
    """SQL gives NULL for a division by zero, which is the right answer for a context that was never seen."""
    return cast(part, Float).op("/")(whole)


_counts = (
    select(
        func.coalesce(COUNT.scalar_subquery(), 0).label("count"),
        CONTEXT_COUNT.label("context_count"),
    )
    .offset(0)  # this stops SQLite from running each look-up a second time for the ratio
    .subquery()
)
_unknown_row = select(ngrams.c.count).filter_by(order=1, context=literal_column("''"), word=literal_column("'<unk>'"))
_MLE = Precompiled(
    select(
        _counts, _ratio(_counts.c.count, _counts.c.context_count), case((_counts.c.count == 0, _unknown_row.exists()))
    )
)
"""Its last column says, of an n-gram that was never seen, whether the store has counted <unk>."""


def probability(store: Store, word: Sentence, given: Sentence, order: int | None) -> Answer:
    """P(word | given). Only as much of `given` is used as fits in an n-gram of that order."""
    opened = store.opened()
    longest = opened.settings.order
    n = longest if order is None else order_or_default(store, order)
    before, target = opened.tokenizer.question(word, given)
    context = last(before, n - 1)
    answer = opened.file.look_up(lambda connection: _in_one_statement(connection, context, target))
    return answer or opened.file.look_up_together(lambda connection: _in_full(connection, context, target, n, longest))


def queries(store: Store, phrases: Iterable[Sentence], order: int | None) -> Iterator[Answer]:
    """For each phrase, the probability of its last word. Each batch is answered from one commit."""
    phrases = iter(phrases)
    while batch := list(islice(phrases, _PHRASES_TOGETHER)):
        opened, n = store.opened(), order_or_default(store, order)
        tokenizer = opened.tokenizer
        questions = [tokenizer.question(*tokenizer.last_word_apart(phrase), may_be_blank=True) for phrase in batch]
        yield from opened.file.look_up_together(partial(_answers, questions, n, opened.settings.order))


def _answers(
    questions: list[tuple[list[str], list[str]]], n: int, longest: int, connection: DriverConnection
) -> list[Answer]:
    def answer(context: Sequence[str], target: Sequence[str]) -> Answer:
        return _in_one_statement(connection, context, target) or _in_full(connection, context, target, n, longest)

    return [answer(last(before, n - 1), target) if target else _NO_WORD for before, target in questions]


def _in_one_statement(connection: DriverConnection, context: Sequence[str], target: Sequence[str]) -> Answer | None:
    """The answer to the usual question, which is about one token. It is None if more look-ups are needed."""
    if len(target) > 1 or target[0] == START:
        return None
    ((count, total, ratio, has_unknown),) = _MLE.rows(connection, context_count_parameters(context, word=target[0]))
    return None if has_unknown else Answer(" ".join(context), target[0], count, total, ratio)


def _in_full(
    connection: DriverConnection, context: Sequence[str], target: Sequence[str], n: int, longest: int
) -> Answer:
    answer = _chain_rule(connection, context, target, n, longest)
    if not answer.probability and count_of(connection, [UNKNOWN]):
        # The text had <unk> in it, so that stands for every new word, as it does in a model.
        known_context, known_target = (known_or_unknown(connection, words) for words in (context, target))
        return _chain_rule(connection, known_context, known_target, n, longest)
    return answer


def _chain_rule(
    connection: DriverConnection, context: Sequence[str], target: Sequence[str], n: int, longest: int
) -> Answer:
    """A word can be several tokens. Then P(a b | context) is P(a | context) * P(b | context a)."""
    count, context_count, product, _ = _MLE.rows(connection, context_count_parameters(context, word=target[0]))[0]
    for position in range(1, len(target)):
        if product:
            history = last([*context, *target[:position]], n - 1)
            _, _, factor, _ = _MLE.rows(connection, context_count_parameters(history, word=target[position]))[0]
            product = None if factor is None else product * factor
    if len(target) > 1 or target[0] == START:  # the row that was read is not the whole n-gram's
        whole = [*context, *target]
        count = count_of(connection, whole) if len(whole) <= longest else None
    return Answer(" ".join(context), " ".join(target), count, context_count, product)


class Follower(NamedTuple):
    word: str
    count: int  # type: ignore[assignment]
    probability: float


class Followers(NamedTuple):
    context: str  # as much of it as the order has room for
    context_count: int
    followers: list[Follower]


_CONTEXT_COUNT = Precompiled(select(CONTEXT_COUNT))
_followers = select(CONTEXT_COUNT, ngrams.c.word, ngrams.c.count, _ratio(ngrams.c.count, CONTEXT_COUNT))
_FOLLOWERS = Precompiled(commonest_first(_followers.where(IN_CONTEXT)))


def followers(store: Store, given: Sentence, k: int, order: int | None, wanted: WordFilter) -> Followers:
    context, _ = _context_and_order(store, given, order)
    parameters = context_count_parameters(context)
    with store.snapshot() as connection:
        rows = wanted.best(k, lambda most: _FOLLOWERS.rows(connection, parameters | {"k": most}), lambda row: row[1:2])
        total = (rows or _CONTEXT_COUNT.rows(connection, parameters))[0][0]
    return Followers(" ".join(context), total, [Follower._make(row[1:]) for row in rows])


class Ngram(NamedTuple):
    context: str
    word: str
    count: int  # type: ignore[assignment]
    per_million: float | None


RANGE_FIELDS = ("documents", "dispersion")
"""What the rows of a list gain when they must be in some number of documents. See search/dispersion.py."""


def top(
    store: Store, order: int | None, given: Sentence | None, wanted: WordFilter, k: int | None, min_count: int
) -> Iterable[Ngram]:
    """The commonest n-grams of an order, or with `given` only those that start with it. With no k, all are streamed."""
    if given is None:
        pattern = [ANY_WORD] * order_or_default(store, order)
    else:
        context, n = _context_and_order(store, given, order)
        if given:
            require_room_for_context(n)
        if order and len(context) < n - 1:
            raise UsageError(f"a context of order {n} has {n - 1} tokens, not {len(context)}. Leave out the order")
        pattern = [*((token,) for token in context), ANY_WORD]
    return Matches(pattern, wanted, markers=True).commonest(store, k, min_count, Ngram)


def stats(store: Store) -> dict[str, Any]:
    """The sizes come from the `orders` table, which every change keeps up to date, so nothing is scanned."""
    settings = store.settings
    with store.snapshot() as connection:
        orders = read_orders(connection, settings.order)
        sentences = count_of(connection, [END])
        return {
            "order": settings.order,
            "tokenizer": settings.tokenizer,
            "lowercase": settings.lowercase,
            "rules": settings.rules,
            "sentences": sentences,
            "tokens": count_tokens(connection),
            "vocabulary": orders[0].rows - (sentences > 0),
            "rows": sum(order.rows for order in orders),
            "rows_by_order": {n: order.rows for n, order in enumerate(orders, 1)},
            "complete": is_complete(orders),
            "max_undercount": read_cut(connection, orders).max_undercount,
            "sources": connection.scalar(select(func.count()).select_from(sources)),
            "documents": connection.scalar(select(func.count()).select_from(documents)) if settings.keep_text else None,
            "bytes": store.opened().description.stamp.size,
        }


def order_or_default(store: Store, order: int | None) -> int:
    highest = store.settings.order
    if order is not None and not 1 <= order <= highest:
        raise UsageError(f"{store.path} holds orders 1 to {highest}, not {order}")
    return order or highest


def _context_and_order(store: Store, given: Sentence, order: int | None) -> tuple[Sequence[str], int]:
    """As much of the context as fits in an n-gram of the order, which is by default the store's."""
    opened = store.opened()
    n = opened.settings.order if order is None else order_or_default(store, order)
    return last(opened.tokenizer.context(given), n - 1), n


def require_room_for_context(n: int) -> None:
    if n == 1:
        raise UsageError("at order 1 a word has no context. Leave out --context, or use a higher order")


def last(tokens: Sequence[str], most: int) -> Sequence[str]:
    return tokens[-most:] if most > 0 else tokens[:0]
