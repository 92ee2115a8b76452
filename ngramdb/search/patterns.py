"""List the n-grams that match a pattern, such as `strong *`."""

from collections.abc import Iterable
from typing import NamedTuple

from ngramdb.errors import UsageError
from ngramdb.store.read.matching import Matches
from ngramdb.store.read.spellings import LooseMatches
from ngramdb.store.store import Store
from ngramdb.tokens.patterns import Pattern
from ngramdb.tokens.word_filter import WordFilter


class Match(NamedTuple):
    ngram: str
    count: int  # type: ignore[assignment]
    per_million: float | None


def searchable(store: Store, text: str, ignore_case: bool = False, regex: bool = False) -> Pattern:
    """Parse a pattern, which must fit in the store's n-grams."""
    pattern, order = Pattern.of(text, store.tokenizer, ignore_case, regex), store.settings.order
    if not pattern.slots:
        raise UsageError('the pattern is empty. Give words and wildcards, as in "strong *"')
    if len(pattern.slots) > order:
        split = " · ".join(map("*".join, pattern.slots))
        raise UsageError(
            f"the pattern has {len(pattern.slots)} tokens ({split}), and this store's longest n-grams "
            f"have {order}. Shorten it (in a shell, put it in quotes), use `concordance`, or count a higher --order"
        )
    return pattern


def search(store: Store, pattern: Pattern, wanted: WordFilter, k: int | None, min_count: int = 1) -> Iterable[Match]:
    """With no k, all the matches are streamed."""
    return _matching(pattern, wanted).commonest(store, k, min_count, _match)


def count_matches(store: Store, pattern: Pattern, wanted: WordFilter) -> int:
    with store.snapshot() as connection:
        return sum(1 for _ in _matching(pattern, wanted).every_row(connection, 1, sort=False))


def _match(context: str, word: str, count: int, per_million: float | None) -> Match:
    return Match(f"{context} {word}".lstrip(" "), count, per_million)


def _matching(pattern: Pattern, wanted: WordFilter) -> Matches:
    is_loose = pattern.ignore_case or pattern.expressions
    return LooseMatches(pattern, wanted) if is_loose else Matches(pattern.slots, wanted)
