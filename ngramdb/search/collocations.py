"""Pairs of words that stand side by side, or near each other, more often than chance would have it."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from ngramdb.counting.vocabulary import BLANK, Vocabulary
from ngramdb.errors import ModelError, UsageError, at_least
from ngramdb.kept.occurrences import find
from ngramdb.kept.part import part_of
from ngramdb.kept.sentences import require_text
from ngramdb.search.measures import measure_named
from ngramdb.search.ranking import best_ngrams
from ngramdb.search.scope import Scope
from ngramdb.settings import MEGABYTE, log
from ngramdb.store.read.counts import count_of, count_tokens
from ngramdb.store.read.lookup import Lookup
from ngramdb.store.read.orders import is_complete, read_orders, total_count
from ngramdb.store.read.scan import scan
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints, distinct, strings
from ngramdb.tokens.patterns import Pattern
from ngramdb.tokens.token_ids import START_ID, ends_sentence
from ngramdb.tokens.word_filter import EVERYTHING

MAX_WINDOW = 100
_BYTES_A_WORD = 400  # the memory to allow for each word in `_sums_by_second_word`


class Collocation(NamedTuple):
    ngram: str
    count: int  # type: ignore[assignment]
    score: float
    first_count: int  # how often the first word occurred
    second_count: int


def collocations(
    scope: Scope, word: str | None, measure_name: str, min_count: int | None, k: int | None
) -> Iterable[Collocation]:
    store, wanted = scope.counts(min(scope.store.settings.order, 2)), scope.wanted
    measure = measure_named(measure_name)
    least = measure.min_count if min_count is None else min_count
    at_least(1, min_count=least)
    token = None if word is None else _one_token(store, word)
    with store.snapshot() as connection:
        orders = read_orders(connection, 2)
        if store.settings.order < 2 or (orders[0].rows and not orders[1].rows):
            raise ModelError(f"{store.path}: collocations need bigrams, and it has none. Ingest with --order 2 or more")
        if not orders[1].total:
            return []
        # In the counts of a text, the bigrams that start with a word sum to its count, as do those that end with it.
        # Imported counts may lack rare bigrams, or else unigrams, so then each total is the larger of the two.
        total = float(total_count(orders))
        sums = None if is_complete(orders) else _sums_by_second_word(connection, scope.budget.memory)

        def score(vocabulary: Vocabulary, keys: Ints, counts: Ints) -> dict[str, Any]:
            """`keys` has the shape (rows, 2). Each distinct word is looked up once, and then spread to its rows."""
            lookup = Lookup(vocabulary, connection)
            (firsts, first_at), (seconds, second_at) = (np.unique(ids, return_inverse=True) for ids in keys.T)
            first, second = lookup.counts(firsts[:, None]), lookup.counts(seconds[:, None])
            if sums is not None:
                contexts = np.column_stack([firsts, np.full_like(firsts, BLANK)])  # keys with no last word
                ending = [sums[word] for word in vocabulary.words.take(seconds).to_pylist()]
                first = np.maximum(first, lookup.totals(contexts))
                second = np.maximum(second, np.array(ending, np.int64))
            first, second = first[first_at], second[second_at]
            scores = measure.score(counts.astype(float), first.astype(float), second.astype(float), total)
            return {"score": scores, "first_count": first, "second_count": second}

        def ceiling(counts: Floats) -> Floats:
            return measure.score(counts, counts, counts, total)  # the best case: neither word occurs without the other

        rows = best_ngrams(connection, 2, k, least, wanted.sparing([token or ""]), score, ceiling, token)
    if not rows and min_count is None and least > 1:
        log.info("No pair occurs %d times, the least that %s lists by default. Lower --min-count", least, measure_name)
    return (Collocation(**row) for row in rows)


def collocates(
    scope: Scope, word: str | None, window: int, measure_name: str, min_count: int | None
) -> list[Collocation]:
    """All the words within a window of this one, best first. A window stops at the edges of its sentence."""
    store, selection, wanted, budget = scope
    measure = measure_named(measure_name)
    if word is None or not 1 <= window <= MAX_WINDOW:
        raise UsageError(f"a window goes round one WORD, and has from 1 to {MAX_WINDOW} tokens on each side")
    require_text(store, "a window")
    token, together = _one_token(store, word), Counter[str]()
    with store.snapshot() as connection, ExitStack() as stack:
        for found in find(connection, store.tokenizer, Pattern([(token,)], {}), EVERYTHING, selection):
            is_marker = ends_sentence(found.ids) | (found.ids == START_ID)
            counts = np.zeros(len(found.words), np.int64)
            for step in (-1, 1):
                places = found.places
                for _ in range(window):
                    places = places[~is_marker.take(places + step, mode="clip")] + step
                    np.add.at(counts, found.ids[places], 1)
            seen = np.flatnonzero(counts)
            together.update(dict(zip(found.words.take(seen).to_pylist(), counts[seen].tolist())))
        if selection.conditions:  # the words' own counts must be those of the same documents
            connection = stack.enter_context(part_of(store, connection, selection, 1, budget).snapshot())
        least = measure.min_count if min_count is None else min_count
        others = [other for other, count in together.items() if count >= least and wanted.allows(other)]
        vocabulary, (ids,) = Vocabulary.of([strings(others)])
        own, theirs = count_of(connection, [token]), Lookup(vocabulary, connection).counts(ids[:, None])
        tokens = count_tokens(connection)

    # The observations are pairs of a token and a place in its window, so each word's total grows with the window.
    both, span = np.array([together[other] for other in others], float), 2.0 * window
    scores = measure.score(both, np.full(len(others), span * own, float), span * theirs, span * tokens)
    rows = zip(others, both.astype(np.int64).tolist(), scores.tolist(), theirs.tolist())
    listed = [
        Collocation(f"{token} {other}", count, score, own, its) for other, count, score, its in rows if score == score
    ]
    return sorted(listed, key=lambda row: (-row.score, -row.count, row.ngram))


def _one_token(store: Store, word: str) -> str:
    tokens = store.tokenizer.phrase(word)
    if len(tokens) != 1:
        raise UsageError(
            f"collocations go round one token, and to this store {word!r} is {len(tokens)}. "
            'Give one, or find the neighbours of a phrase with a search such as "of the *"'
        )
    return tokens[0]


def _sums_by_second_word(connection: Connection, memory: int) -> Counter[str]:
    """For each word, the sum of the counts of the bigrams that end in it."""
    sums: Counter[str] = Counter()
    for page in scan(connection, 2):
        words, ids = distinct(page.columns()[1])
        counts = np.zeros(len(words), np.int64)
        np.add.at(counts, ids, page.numbers())
        sums.update(dict(zip(words.to_pylist(), counts.tolist())))
        if len(sums) * _BYTES_A_WORD > memory:
            raise ModelError(
                f"these imported bigrams end in over {memory // _BYTES_A_WORD:,} different words, too many to sum in "
                f"{memory // MEGABYTE:,} MB. Give more --memory"
            )
    return sums
