"""Kernels that score words with hash tables. `data` is the tables' bytes, and `tables` their layout."""

from typing import Any

import numpy as np

from ngramdb.arrays import Floats, Ints, Mask
from ngramdb.models.tables.compiling import compiled, inlined
from ngramdb.models.tables.hashing import END_HASH, START_HASH, UNKNOWN_HASH, WORD_SEED, combine
from ngramdb.models.tables.layout import Table, bucket_of, find, first_record, value_of

_BLOCK = 128  # This many n-grams are looked up together, so that their waits for memory overlap.
_PROBABILITY, _BACKOFF = 0, 1
_SPACE, _NEWLINE = ord(" "), ord("\n")


@inlined
def _find_all(data: Ints, table: Table, hashes: Ints, count: int, records: Ints) -> None:
    """Set the first `count` records to what `find` gives for those hashes."""
    for first in range(0, count, _BLOCK):
        block = range(first, min(first + _BLOCK, count))
        for place in block:  # This only brings the buckets into the cache. It has no branch to wait for.
            bucket = np.int64(bucket_of(hashes[place], table["buckets"]))
            records[place] = data[np.uint64(min(first_record(data, table, bucket) + 8, table["end"] - 1))]
        for place in block:
            records[place] = find(data, table, hashes[place])


@compiled
def score_run(data: Ints, tables: Any, words: Ints, starts: Mask) -> tuple[Floats, Ints, Mask]:
    """Score each of `words`, which are hashes, given those before it, back to the last place where `starts` is true.

    A word's *match* is the longest listed n-gram that ends in it. Its score is the probability of the match, plus the
    back-off of each longer context. The results, each of shape (words,), are the log10 scores, the lengths of the
    matches, and whether each word is unknown. In `words`, an unknown word is replaced by <unk>.
    """
    count, order = len(words), len(tables)
    log10, lengths, backoffs = np.empty(count), np.ones(count, np.int64), np.zeros(count, np.float32)
    records, places, wanted = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.uint64)

    # 1. Match each word alone.
    table = tables[0]
    _find_all(data, table, words, count, records)
    for place in range(count):
        record = records[place]
        if not record:
            words[place], record = UNKNOWN_HASH, find(data, table, UNKNOWN_HASH)
        log10[place] = value_of(data, table, record, _PROBABILITY)
        if order > 1:
            backoffs[place] = value_of(data, table, record, _BACKOFF)

    # 2. Lengthen the matches a word at a time. The context of an n-gram is the match of the word before.
    matches = words.copy()  # their hashes
    for n in range(2, order + 1):
        table, tries = tables[n - 1], 0
        for place in range(1, count):
            has_context = (lengths[place - 1] == n - 1) & (not starts[place])
            log10[place] += backoffs[place - 1] if has_context else 0.0  # a longer match will replace this sum
            places[tries] = place
            tries += has_context & (lengths[place] == n - 1)
        for attempt in range(tries):
            place = places[attempt]
            wanted[attempt] = matches[place] = combine(matches[place], words[place - n + 1])
        _find_all(data, table, wanted, tries, records)
        for attempt in range(tries):
            place, record = places[attempt], records[attempt]
            if record:
                log10[place], lengths[place] = value_of(data, table, record, _PROBABILITY), n
                if n < order:
                    backoffs[place] = value_of(data, table, record, _BACKOFF)
    return log10, lengths, words == UNKNOWN_HASH


@inlined
def _split(text: bytes) -> tuple[Ints, Mask, Ints]:
    """For each word of the text: its hash, whether it is a <s> that starts a later sentence, and its line."""
    most = len(text) // 2 + 1
    words, lines = np.empty(most, np.uint64), np.empty(most, np.int32)
    count, line, state, in_word = 0, 0, WORD_SEED, False
    for byte in text:
        # Words end at unforeseeable places, so this is written without a branch. A place is filled until it is kept.
        is_letter = byte > _SPACE
        words[count], lines[count] = state, line
        count += in_word & (not is_letter)
        state, in_word = combine(state, np.uint64(byte)) if is_letter else WORD_SEED, is_letter
        line += byte == _NEWLINE
    words[count], lines[count] = state, line
    count += in_word
    starts = np.zeros(count, np.bool_)
    for place in range(1, count):
        starts[place] = (words[place] == START_HASH) & (words[place - 1] == END_HASH)
    return words[:count], starts, lines


@compiled
def score_words(data: Ints, tables: Any, text: bytes, given: int) -> tuple[float, int, int, int]:
    """See `Model.evaluate_words`."""
    words, starts, _ = _split(text)
    log10, lengths, is_unknown = score_run(data, tables, words, starts)
    total, tokens, unknown, length = 0.0, 0, 0, 0
    for place in range(given, len(words)):
        if not starts[place]:
            total, tokens, unknown = total + log10[place], tokens + 1, unknown + is_unknown[place]
            length = lengths[place]
    return total, tokens, unknown, length


@compiled
def score_lines(data: Ints, tables: Any, text: bytes, totals: Floats, tokens: Ints, unknown: Ints) -> None:
    """Add each line's log10 probability, tokens and unknown words to the three arrays. Each line must be padded."""
    words, starts, lines = _split(text)
    log10, _, is_unknown = score_run(data, tables, words, starts)
    for place in range(1, len(words)):
        if not starts[place]:
            totals[lines[place]] += log10[place]
            tokens[lines[place]] += 1
            unknown[lines[place]] += is_unknown[place]
