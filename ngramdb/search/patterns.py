"""List the n-grams that match a pattern, such as `strong *`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ngramdb.errors import UsageError
from ngramdb.rates import with_rates
from ngramdb.store.read.counts import count_tokens
from ngramdb.store.read.heaviest import Row
from ngramdb.store.read.matching import all_matches, commonest_matches
from ngramdb.store.store import Store
from ngramdb.tokens.patterns import TokenPattern, parse
from ngramdb.tokens.word_filter import EVERYTHING, WordFilter


class _MatchTuple(NamedTuple):
    ngram: str
    count: int  # type: ignore[assignment]


class Match(_MatchTuple):
    per_million: float | None = None  # see rates.py


def search(store: Store, pattern: str, k: int, wanted: WordFilter = EVERYTHING) -> list[Match]:
    tokens, wanted = _checked(store, pattern, wanted)
    found = commonest_matches(store, tokens, k, wanted)
    return list(_as_matches(found, store.file.look_up_together(count_tokens)))


def search_all(store: Store, pattern: str, wanted: WordFilter) -> Iterator[Match]:
    tokens, wanted = _checked(store, pattern, wanted)
    return store.stream(
        lambda connection: _as_matches(all_matches(tokens, wanted, connection, sort=True), count_tokens(connection))
    )


def count_matches(store: Store, pattern: str, wanted: WordFilter) -> int:
    tokens, wanted = _checked(store, pattern, wanted)
    with store.snapshot() as connection:
        return sum(1 for _ in all_matches(tokens, wanted, connection, sort=False))


def _as_matches(rows: Iterable[Row], tokens: int) -> Iterator[Match]:
    return with_rates((Match._make((f"{context} {word}".lstrip(" "), count)) for context, word, count in rows), tokens)


def _checked(store: Store, pattern: str, wanted: WordFilter) -> tuple[list[TokenPattern], WordFilter]:
    """The pattern's tokens, and the filter, which must not leave out a word that the pattern names."""
    token_patterns, order = parse(pattern, store.tokenizer), store.settings.order
    if not token_patterns:
        raise UsageError('the pattern is empty. Give words and wildcards, as in "strong *"')
    if len(token_patterns) > order:
        split = " · ".join(map("*".join, token_patterns))
        raise UsageError(
            f"the pattern has {len(token_patterns)} tokens ({split}), and this store's longest n-grams "
            f"have {order}. Shorten it (in a shell, put it in quotes), use `concordance`, or count a higher --order"
        )
    return token_patterns, wanted.sparing_places(len(token) == 1 for token in token_patterns)
