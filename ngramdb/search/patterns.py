"""Patterns such as `strong *`, `* of the` and `un* *ing`. Each is parsed into a `TokenPattern` for each token."""

import re
from typing import NamedTuple

from ngramdb.errors import UsageError, at_least
from ngramdb.settings import START
from ngramdb.store.read.matching import TokenPattern, commonest_matches
from ngramdb.store.store import Store
from ngramdb.text.markers import WORD
from ngramdb.text.tokenizers import Tokenizer

MAX_PATTERN = 1000  # characters
_WILDCARD = re.compile(r"(?<!\\)\*+")  # stars with no backslash before them


class Match(NamedTuple):
    ngram: str
    count: int  # type: ignore[assignment]


def parse(pattern: str, tokenizer: Tokenizer) -> list[TokenPattern]:
    """A word with a wildcard is one token. Any other is tokenized as in a query, and may give several."""
    if len(pattern) > MAX_PATTERN:
        raise UsageError(f"a pattern may have {MAX_PATTERN:,} characters, not {len(pattern):,}. Shorten it")
    token_patterns: list[TokenPattern] = []
    previous = " " if pattern.startswith(" ") else START  # some tokenizers encode a sentence's first word differently
    for word in WORD.findall(pattern):
        if _WILDCARD.search(word):
            literals = _WILDCARD.split(tokenizer.normalize_part(word))
            token_patterns.append(tuple(literal.replace("\\*", "*") for literal in literals))
        else:
            token_patterns += [(token,) for token in tokenizer.phrase(word.replace("\\*", "*"), previous)]
        previous = word
    return token_patterns


def search(store: Store, pattern: str, k: int) -> list[Match]:
    at_least(1, k=k)
    token_patterns, order = parse(pattern, store.tokenizer), store.settings.order
    if not token_patterns:
        raise UsageError('the pattern is empty. Give words and wildcards, as in "strong *"')
    if len(token_patterns) > order:
        raise UsageError(
            f"the pattern has {len(token_patterns)} tokens, and this store's longest n-grams have {order}. "
            "Shorten it (in a shell, put it in quotes), or ingest with a higher --order"
        )
    found = commonest_matches(store, token_patterns, k)
    return [Match(f"{context} {word}".lstrip(" "), count) for context, word, count in found]


def commonest(store: Store, n: int, k: int) -> list[Match]:
    """The commonest n-grams that hold no sentence marker."""
    return search(store, "* " * n, k)
