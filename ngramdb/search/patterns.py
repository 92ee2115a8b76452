"""List the n-grams that match a pattern, such as `strong *`."""

from collections.abc import Iterable
from typing import NamedTuple

from ngramdb.errors import UsageError
from ngramdb.store.read.matching import Matches
from ngramdb.store.store import Store
from ngramdb.tokens.patterns import parse
from ngramdb.tokens.word_filter import EVERYTHING, WordFilter


class Match(NamedTuple):
    ngram: str
    count: int  # type: ignore[assignment]
    per_million: float | None


def search(store: Store, pattern: str, k: int | None, wanted: WordFilter = EVERYTHING) -> Iterable[Match]:
    """With no k, all the matches are streamed."""
    return _matching(store, pattern, wanted).commonest(store, k, _match)


def count_matches(store: Store, pattern: str, wanted: WordFilter) -> int:
    matches = _matching(store, pattern, wanted)
    with store.snapshot() as connection:
        return sum(1 for _ in matches.every_row(connection, sort=False))


def _match(context: str, word: str, count: int, per_million: float | None) -> Match:
    return Match(f"{context} {word}".lstrip(" "), count, per_million)


def _matching(store: Store, pattern: str, wanted: WordFilter) -> Matches:
    token_patterns, order = parse(pattern, store.tokenizer), store.settings.order
    if not token_patterns:
        raise UsageError('the pattern is empty. Give words and wildcards, as in "strong *"')
    if len(token_patterns) > order:
        split = " · ".join(map("*".join, token_patterns))
        raise UsageError(
            f"the pattern has {len(token_patterns)} tokens ({split}), and this store's longest n-grams "
            f"have {order}. Shorten it (in a shell, put it in quotes), use `concordance`, or count a higher --order"
        )
    return Matches(token_patterns, wanted)
