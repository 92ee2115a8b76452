"""Patterns such as `strong *`, `* of the` and `un* *ing`: a slot for each token."""

import re
from typing import NamedTuple

from ngramdb.errors import UsageError, at_least
from ngramdb.settings import START
from ngramdb.store.read.matching import TokenPattern, commonest_matches
from ngramdb.store.store import Store
from ngramdb.text.markers import WORD
from ngramdb.text.tokenizers import Tokenizer

MAX_PATTERN = 1000  # characters
_WILDCARD = re.compile(r"(?<!\\)\*+")


class Match(NamedTuple):
    ngram: str
    count: int  # type: ignore[assignment]


def parse(pattern: str, tokenizer: Tokenizer) -> list[TokenPattern]:
    """A word with a wildcard is one token. Any other is tokenized as in a query, and may give several."""
    if len(pattern) > MAX_PATTERN:
        raise UsageError(f"a pattern may have {MAX_PATTERN:,} characters, not {len(pattern):,}. Shorten it")
    slots: list[TokenPattern] = []
    previous = START
    for word in WORD.findall(pattern):
        pieces = [piece.replace("\\*", "*") for piece in _WILDCARD.split(word)]
        if len(pieces) == 1:
            slots += [(token,) for token in tokenizer.phrase(pieces[0], previous)]
        else:
            slots.append(tuple(piece and tokenizer.ready([piece])[0] for piece in pieces))
        previous = word
    return slots


def search(store: Store, pattern: str, k: int) -> list[Match]:
    at_least(1, k=k)
    slots, order = parse(pattern, store.tokenizer), store.settings.order
    if not slots:
        raise UsageError('the pattern is empty. Give words and wildcards, as in "strong *"')
    if len(slots) > order:
        raise UsageError(
            f"the pattern has {len(slots)} tokens, and this store's longest n-grams have {order}. "
            "Shorten it (in a shell, put it in quotes), or ingest with a higher --order"
        )
    return [
        Match(f"{context} {word}".lstrip(" "), count) for context, word, count in commonest_matches(store, slots, k)
    ]


def commonest(store: Store, n: int, k: int) -> list[Match]:
    """The commonest n-grams that hold no sentence marker."""
    return search(store, "* " * n, k)
