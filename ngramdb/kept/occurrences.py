"""Find every occurrence of a pattern in kept text.

1. The index gives the sentences that may hold it, by the pattern's fixed words.
2. Those are tokenized again, a batch at a time, and the pattern is compared with their tokens.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from sqlalchemy import Connection

from ngramdb.errors import UsageError
from ngramdb.kept.sentences import KeptSentence, matching, phrase_query
from ngramdb.settings import END, START
from ngramdb.support.arrays import Ints, Mask, Strings, as_mask
from ngramdb.support.budget import Budget
from ngramdb.support.threads import THREADS, parallel_map
from ngramdb.tokens.padding import pad
from ngramdb.tokens.patterns import TokenPattern, parse
from ngramdb.tokens.token_ids import LINE_END_ID, START_ID, encode_sentences
from ngramdb.tokens.tokenizers import Tokenizer

_FIRST_BATCH = 4000  # characters. Batches start small, since a concordance may want only its first lines
_GROWTH = 4
_MARKERS = ((START,), (END,))


class Occurrences(NamedTuple):
    """Those in one batch of sentences."""

    sentences: list[KeptSentence]
    words: Strings  # by id
    ids: Ints  # the tokens of all the sentences, each between <s> and </s>
    edges: Ints  # shape (sentences + 1,): where each sentence starts in `ids`
    places: Ints  # where each occurrence starts in `ids`, in order

    @property
    def rows(self) -> Ints:
        """For each occurrence, its sentence's place in `sentences`."""
        return self.edges.searchsorted(self.places, "right") - 1


def parse_phrase(phrase: str, tokenizer: Tokenizer) -> list[TokenPattern]:
    pattern = parse(phrase, tokenizer)
    while pattern[:2] == [(START,)] * 2:  # as the longer n-grams are padded
        del pattern[0]
    if not set(pattern) - set(_MARKERS):
        raise UsageError('the phrase has no words. Give some, with any wildcards, as in "a * deal of"')
    if (START,) in pattern[1:] or (END,) in pattern[:-1]:
        raise UsageError("a phrase cannot cross the end of a sentence. Put <s> only first, and </s> only last")
    return pattern


def find(
    connection: Connection, tokenizer: Tokenizer, pattern: Sequence[TokenPattern], threads: int = THREADS
) -> Iterator[Occurrences]:
    batches = _growing_batches(matching(connection, _query(pattern)), tokenizer)
    return parallel_map(partial(_occurrences, tokenizer, pattern), batches, threads)


def _query(pattern: Sequence[TokenPattern]) -> str:
    """Each run of fixed words as a phrase, and the start of each word that has a wildcard as a prefix."""
    parts = []
    for is_fixed, tokens in groupby((each for each in pattern if each not in _MARKERS), lambda token: len(token) == 1):
        starts = [token[0] for token in tokens]
        parts += [phrase_query(starts)] if is_fixed else [f"{phrase_query([start])} *" for start in starts if start[1:]]
    return " AND ".join(parts)


def _growing_batches(sentences: Iterator[KeptSentence], tokenizer: Tokenizer) -> Iterator[list[KeptSentence]]:
    batch, size, limit = [], 0, _FIRST_BATCH
    for sentence in sentences:
        batch.append(sentence)
        if (size := size + len(sentence.text)) >= limit:
            yield batch
            batch, size = [], 0
            limit = tokenizer.batch_characters(min(_GROWTH * limit, Budget.most_batch_characters // 2))
    if batch:
        yield batch


def _occurrences(tokenizer: Tokenizer, pattern: Sequence[TokenPattern], sentences: list[KeptSentence]) -> Occurrences:
    words, ids = encode_sentences([sentence.given for sentence in sentences], tokenizer)
    ids = pad(ids, np.array([START_ID], np.int64))[:-1]
    starts_match = np.ones(max(len(ids) - len(pattern) + 1, 0), bool)
    for offset, token in enumerate(pattern):
        starts_match &= _fits(words, token)[ids[offset : offset + len(starts_match)]]
    places = np.flatnonzero(starts_match)
    return Occurrences(sentences, words, ids, np.append(0, np.flatnonzero(ids == LINE_END_ID) + 1), places)


def _fits(words: Strings, token: TokenPattern) -> Mask:
    if len(token) == 1:
        return as_mask(pc.equal(words, token[0]))
    like = "%".join(re.sub(r"[%_\\]", r"\\\g<0>", part) for part in token)
    return as_mask(pc.match_like(words, like)) & ~_fits(words, (START,)) & ~_fits(words, (END,))
