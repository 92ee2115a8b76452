"""Kernels that score words with hash tables. `data` is the tables' bytes, and `tables` their layout."""

from typing import Any

import numpy as np

from ngramdb.models.tables.compiling import compiled, inlined
from ngramdb.models.tables.hashing import END_HASH, START_HASH, UNKNOWN_HASH, WORD_SEED
from ngramdb.models.tables.kernels import combine, look_up
from ngramdb.support.arrays import Floats, Ints, Mask

_PROBABILITY, _BACKOFF = 0, 1  # the columns that `look_up` fills
_SPACE, _NEWLINE = ord(" "), ord("\n")


@compiled
def score_run(data: Ints, tables: Any, words: Ints, starts: Mask) -> tuple[Floats, Ints]:
    """Score each of `words`, which are hashes, given those before it, back to the last place where `starts` is true.

    A word's *match* is the longest listed n-gram that ends in it. Its score is the probability of the match, plus the
    back-off of each longer context. The results, each of shape (words,), are the log10 scores and the lengths of the
    matches. In `words`, an unknown word is replaced by <unk>.
    """
    count = len(words)
    # Each allocation takes as long as a look-up, which matters for a single word. So the arrays are rows of a few.
    whole, hashes, real = np.ones((2, count), np.int64), np.empty((2, count + 1), np.uint64), np.empty((2, count))
    lengths, matches, log10, backoffs = whole[0], hashes[0], real[0], real[1]
    # What is being looked up: the places in `words`, the hashes of the n-grams that end there, and the answers.
    places, wanted, found = whole[1], hashes[1], np.empty((count + 1, 2), np.float32)

    # 1. Match each word alone. <unk> is looked up too, in the last row.
    for place in range(count + 1):
        wanted[place] = words[place] if place < count else UNKNOWN_HASH
    look_up(data, tables[0], wanted, count + 1, found)
    for place in range(count):
        row = count if np.isnan(found[place, _PROBABILITY]) else place
        words[place], log10[place], backoffs[place] = wanted[row], found[row, _PROBABILITY], found[row, _BACKOFF]
        matches[place] = words[place]  # the hash of its match

    # 2. Lengthen the matches a word at a time. The context of an n-gram is the match of the word before.
    for n in range(2, len(tables) + 1):
        tries = 0
        for place in range(1, count):
            has_context = (lengths[place - 1] == n - 1) & (not starts[place])
            log10[place] += backoffs[place - 1] if has_context else 0.0  # a longer match will replace this sum
            places[tries] = place
            tries += has_context & (lengths[place] == n - 1)
        for row in range(tries):
            place = places[row]
            wanted[row] = matches[place] = combine(matches[place], words[place - n + 1])
        look_up(data, tables[n - 1], wanted, tries, found)
        listed = 0
        for row in range(tries):  # Packing these at the front is faster than a branch that is hard to predict.
            places[listed], found[listed, 0], found[listed, 1] = places[row], found[row, 0], found[row, 1]
            listed += not np.isnan(found[row, _PROBABILITY])
        for row in range(listed):
            place = places[row]
            log10[place], backoffs[place], lengths[place] = found[row, _PROBABILITY], found[row, _BACKOFF], n
    return log10, lengths


@inlined
def _split(text: bytes) -> tuple[Ints, Mask, Ints]:
    """For each word of the text: its hash, whether it is a <s> that starts a later sentence, and its line."""
    most = len(text) // 2 + 1
    words, lines = np.empty(most, np.uint64), np.empty(most, np.int32)
    count, line, state, in_word = 0, 0, WORD_SEED, False
    for byte in text:
        # Words end at unforeseeable places, so this is written without a branch. A place is filled until it is kept.
        is_letter = (byte != _SPACE) & (byte != _NEWLINE)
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
    log10, lengths = score_run(data, tables, words, starts)
    total, tokens, unknown, length = 0.0, 0, 0, 0
    for place in range(max(given, 0), len(words)):
        if not starts[place]:
            total, tokens, unknown = total + log10[place], tokens + 1, unknown + (words[place] == UNKNOWN_HASH)
            length = lengths[place]
    return total, tokens, unknown, length


@compiled
def score_lines(data: Ints, tables: Any, text: bytes, count: int) -> tuple[Floats, Ints, Mask, Mask, Ints]:
    """Score `count` lines, each padded. The first two results are those of `score_run`, without each <s>.

    Then come which of the words are unknown, which are </s>, and where each line starts among them.
    """
    words, starts, lines = _split(text)
    ends = words == END_HASH
    log10, lengths = score_run(data, tables, words, starts)
    unknown = words == UNKNOWN_HASH
    firsts, scored = np.zeros(count + 1, np.int64), 0
    for place in range(1, len(words)):
        log10[scored], lengths[scored], unknown[scored] = log10[place], lengths[place], unknown[place]
        ends[scored] = ends[place]
        scored += not starts[place]
        firsts[lines[place] + 1] = scored
    return log10[:scored], lengths[:scored], unknown[:scored], ends[:scored], firsts[:count]
