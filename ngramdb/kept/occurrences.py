"""Find every occurrence of a pattern in kept text.

1. The index gives the sentences that may hold it, by the pattern's fixed words.
2. Those are tokenized again, a batch at a time, and the pattern is compared with their tokens.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from sqlalchemy import Connection

from ngramdb.errors import UsageError
from ngramdb.kept.selection import Selection
from ngramdb.kept.sentences import KeptSentence, matching, phrase_query
from ngramdb.kept.tables import sentences as sentence_table
from ngramdb.settings import END, START
from ngramdb.store.read.spellings import spellings
from ngramdb.store.sql import unindexed
from ngramdb.support.arrays import Ints, Mask, Strings, as_mask, strings
from ngramdb.support.budget import Budget
from ngramdb.support.threads import THREADS, parallel_map
from ngramdb.tokens.markers import WORD
from ngramdb.tokens.padding import pad
from ngramdb.tokens.patterns import Pattern, TokenPattern, folded
from ngramdb.tokens.token_ids import LINE_END_ID, START_ID, encode_sentences
from ngramdb.tokens.tokenizers import Tokenizer
from ngramdb.tokens.word_filter import WordFilter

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


def parse_phrase(phrase: str, tokenizer: Tokenizer, ignore_case: bool = False, regex: bool = False) -> Pattern:
    while (words := WORD.findall(phrase))[:2] == [START] * 2:  # as the longer n-grams are padded
        phrase = " ".join(words[1:])
    slots = (pattern := Pattern.of(phrase, tokenizer, ignore_case, regex)).slots
    if not set(slots) - set(_MARKERS):
        raise UsageError('the phrase has no words. Give some, with any wildcards, as in "a * deal of"')
    if (START,) in slots[1:] or (END,) in slots[:-1]:
        raise UsageError("a phrase cannot cross the end of a sentence. Put <s> only first, and </s> only last")
    return pattern


def find(
    connection: Connection,
    tokenizer: Tokenizer,
    pattern: Pattern,
    wanted: WordFilter,
    selection: Selection,
    threads: int = THREADS,
) -> Iterator[Occurrences]:
    """`wanted` says which tokens a wildcard may stand for."""
    is_selected = selection.test(connection, unindexed(sentence_table.c.document))
    batches = _growing_batches(matching(connection, _query(connection, pattern), is_selected), tokenizer)
    tested = (place for place in range(len(pattern.slots)) if wanted or place in pattern.expressions)
    tests = {place: pattern.test(place, wanted.allows) for place in tested}
    return parallel_map(partial(_occurrences, tokenizer, pattern, tests), batches, threads)


def _query(connection: Connection, pattern: Pattern) -> str:
    """Each run of fixed words as a phrase, and the start of each word that has a wildcard as a prefix."""

    def spelled(start: str) -> list[str]:
        """The index itself ignores the case of ASCII letters, as `bytes.lower` does."""
        found = spellings(connection, start) if pattern.ignore_case else []
        return sorted({each.encode().lower().decode() for each in found}) or [start]

    parts = []
    slots = [(spelled(slot[0]), len(slot) == 1) for slot in pattern.slots if slot not in _MARKERS]
    for is_phrase, run in groupby(slots, lambda slot: slot[1] and len(slot[0]) == 1):
        if is_phrase:
            parts.append(phrase_query([starts[0] for starts, _ in run]))
            continue
        for starts, is_whole in run:
            if is_whole or len(starts[0]) > 1:
                parts.append(f"({' OR '.join(phrase_query([each]) + ' *' * (not is_whole) for each in starts)})")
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


def _occurrences(
    tokenizer: Tokenizer, pattern: Pattern, tests: dict[int, Callable[[str], bool]], sentences: list[KeptSentence]
) -> Occurrences:
    words, ids = encode_sentences([sentence.given for sentence in sentences], tokenizer)
    ids = pad(ids, np.array([START_ID], np.int64))[:-1]
    compared = all_folded(words) if pattern.ignore_case else words
    starts_match = np.ones(max(len(ids) - len(pattern.slots) + 1, 0), bool)
    for offset, slot in enumerate(pattern.slots):
        starts_match &= _fits(compared, slot)[ids[offset : offset + len(starts_match)]]
    places = np.flatnonzero(starts_match)
    for offset, test in tests.items():  # in Python, so only of the words that are still in question
        asked, asked_at = np.unique(ids[places + offset], return_inverse=True)
        places = places[np.fromiter(map(test, words.take(asked).to_pylist()), bool)[asked_at]]
    return Occurrences(sentences, words, ids, np.append(0, np.flatnonzero(ids == LINE_END_ID) + 1), places)


def all_folded(words: Strings) -> Strings:
    return strings(folded("\n".join(words.to_pylist())).split("\n"))


def _fits(words: Strings, token: TokenPattern) -> Mask:
    if len(token) == 1:
        return as_mask(pc.equal(words, token[0]))
    like = "%".join(re.sub(r"[%_\\]", r"\\\g<0>", part) for part in token)
    return as_mask(pc.match_like(words, like)) & ~_fits(words, (START,)) & ~_fits(words, (END,))
