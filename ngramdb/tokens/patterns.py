"""Patterns such as `strong *`, `* of the` and `un* *ing`. Each is parsed into a `TokenPattern` for each token."""

import re

from ngramdb.errors import UsageError
from ngramdb.settings import START
from ngramdb.tokens.markers import WORD
from ngramdb.tokens.tokenizers import Tokenizer

TokenPattern = tuple[str, ...]
"""The literal parts of one token, with a wildcard between each two: `un*` is ("un", "")."""

MAX_PATTERN = 1000  # characters
_WILDCARD = re.compile(r"(?<!\\)\*+")  # stars with no backslash before them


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
