"""Kernels that score words, in the terms of `look_up`. Their first three arguments are a model's `Storage`."""

from typing import Any

import numpy as np

from ngramdb.models.tables.compiling import compiled, inlined
from ngramdb.models.tables.hashing import END_HASH, START_HASH, UNKNOWN_HASH, WORD_SEED
from ngramdb.models.tables.look_up import combine, find_words, lengthen
from ngramdb.support.arrays import Floats, Ints, Mask

_PROBABILITY, _BACKOFF = 0, 1  # the columns of the values that are found
_SPACE, _NEWLINE = ord(" "), ord("\n")
_CANDIDATES_AT_A_TIME = 2048  # few enough to stay in the CPU's cache


@inlined
def _match_words(data: Ints, tables: Any, index: Ints, words: Ints, codes: Ints, found: Floats) -> None:
    """Find each word alone, and replace an unknown one by <unk>. The last two arrays need a row more, for that."""
    count = len(words)
    for place in range(count + 1):
        codes[place] = words[place] if place < count else UNKNOWN_HASH
    find_words(data, tables, index, codes, count + 1, found)
    for place in range(count):
        if np.isnan(found[place, _PROBABILITY]):
            words[place], codes[place] = UNKNOWN_HASH, codes[count]
            found[place, _PROBABILITY], found[place, _BACKOFF] = found[count, _PROBABILITY], found[count, _BACKOFF]


@compiled
def words_alone(data: Ints, tables: Any, index: Ints, words: Ints) -> tuple[Ints, Floats]:
    """The code of each word, and its values. An unknown one has those of <unk>."""
    codes, found = np.empty(len(words) + 1, np.uint64), np.empty((len(words) + 1, 2), np.float32)
    _match_words(data, tables, index, words, codes, found)
    return codes[:-1], found[:-1]


@compiled
def score_run(data: Ints, tables: Any, index: Ints, words: Ints, starts: Mask) -> tuple[Floats, Ints]:
    """Score each of `words`, which are hashes, given those before it, back to the last place where `starts` is true.

    A word's *match* is the longest listed n-gram that ends in it. Its score is the probability of the match, plus the
    back-off of each longer context. The results, each of shape (words,), are the log10 scores and the lengths of the
    matches. In `words`, an unknown word is replaced by <unk>.
    """
    count = len(words)
    # The arrays are rows of one. An allocation takes as long as a look-up, which matters for a single word. And if a
    # batch had many, the allocator would give their memory back to the system each time.
    rows = np.empty((9, count + 1), np.int64)
    lengths, log10, backoffs = rows[0, :count], rows[1, :count].view(np.float64), rows[2].view(np.float64)
    codes, matches = rows[3].view(np.uint64), rows[4].view(np.uint64)
    # What is being looked up: the places in `words`, the nodes and the words that go before them, and the answers.
    places, nodes, firsts = rows[5], rows[6].view(np.uint64), rows[7].view(np.uint64)
    found = rows[8].view(np.float32).reshape(count + 1, 2)

    # 1. Match each word alone.
    _match_words(data, tables, index, words, codes, found)
    for place in range(count):
        log10[place], backoffs[place] = found[place, _PROBABILITY], found[place, _BACKOFF]
        matches[place], lengths[place] = codes[place], 1

    # 2. Lengthen the matches a word at a time. The context of an n-gram is the match of the word before.
    for n in range(2, len(tables) + 1):
        tries = 0
        for place in range(1, count):
            has_context = (lengths[place - 1] == n - 1) & (not starts[place])
            log10[place] += backoffs[place - 1] if has_context else 0.0  # a longer match will replace this sum
            places[tries] = place
            tries += has_context & (lengths[place] == n - 1)
        for row in range(tries):
            nodes[row], firsts[row] = matches[places[row]], codes[places[row] - n + 1]
        lengthen(data, tables, n, nodes, firsts, tries, found)
        for row in range(_pack_listed(places, nodes, found, tries)):
            place = places[row]
            log10[place], backoffs[place] = found[row, _PROBABILITY], found[row, _BACKOFF]
            matches[place], lengths[place] = nodes[row], n
    return log10, lengths


@inlined
def _pack_listed(places: Ints, nodes: Ints, found: Floats, count: int) -> int:
    """Move the rows that were found to the front, and count them. That is faster than a branch for each."""
    listed = 0
    for row in range(count):
        places[listed], nodes[listed] = places[row], nodes[row]
        found[listed, _PROBABILITY], found[listed, _BACKOFF] = found[row, _PROBABILITY], found[row, _BACKOFF]
        listed += not np.isnan(found[row, _PROBABILITY])
    return listed


@compiled
def score_after(data: Ints, tables: Any, index: Ints, context: Ints, codes: Ints, unigrams: Floats) -> Floats:
    """The log10 score of each of many candidates after one context, given their codes and their scores alone."""
    size = _CANDIDATES_AT_A_TIME
    before, found = np.empty(len(context) + 1, np.uint64), np.empty((size, 2), np.float32)
    places, nodes, firsts = np.empty(size, np.int64), np.empty(size, np.uint64), np.empty(size, np.uint64)

    # 1. Find the back-off of the context's last word, of its last two, and so on for as long as those are listed.
    _match_words(data, tables, index, context, before, found)
    before, backoffs = before[: len(context)][::-1], []
    for length in range(1, len(context) + 1):
        if length == 1:
            nodes[0], found[0, _BACKOFF] = before[0], found[len(context) - 1, _BACKOFF]
        else:
            firsts[0] = before[length - 1]
            lengthen(data, tables, length, nodes, firsts, 1, found)
        if np.isnan(found[0, _PROBABILITY]):
            break
        backoffs.append(found[0, _BACKOFF])

    # 2. Lengthen the candidates' matches by those words.
    log10 = unigrams.astype(np.float64)
    for start in range(0, len(codes), size):
        some = log10[start : start + size]
        count = len(some)
        for place in range(count):
            places[place], nodes[place] = place, codes[start + place]
        for length, backoff in enumerate(backoffs, 1):
            for place in range(len(some)):
                some[place], firsts[place] = some[place] + backoff, before[length - 1]
            lengthen(data, tables, length + 1, nodes, firsts, count, found)
            count = _pack_listed(places, nodes, found, count)
            for row in range(count):
                some[places[row]] = found[row, _PROBABILITY]
    return log10


@compiled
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
def score_words(data: Ints, tables: Any, index: Ints, text: bytes, given: int) -> tuple[float, int, int, int]:
    """See `Model.evaluate_words`."""
    words, starts, _ = _split(text)
    log10, lengths = score_run(data, tables, index, words, starts)
    total, tokens, unknown, length = 0.0, 0, 0, 0
    for place in range(max(given, 0), len(words)):
        if not starts[place]:
            total, tokens, unknown = total + log10[place], tokens + 1, unknown + (words[place] == UNKNOWN_HASH)
            length = lengths[place]
    return total, tokens, unknown, length


@compiled
def score_lines(data: Ints, tables: Any, index: Ints, text: bytes, count: int) -> tuple[Floats, Ints, Mask, Mask, Ints]:
    """Score `count` lines, each padded. The first two results are those of `score_run`, without each <s>.

    Then come which of the words are unknown, which are </s>, and where each line starts among them.
    """
    words, starts, lines = _split(text)
    ends = words == END_HASH
    log10, lengths = score_run(data, tables, index, words, starts)
    unknown = words == UNKNOWN_HASH
    firsts, scored = np.zeros(count + 1, np.int64), 0
    for place in range(1, len(words)):
        log10[scored], lengths[scored], unknown[scored] = log10[place], lengths[place], unknown[place]
        ends[scored] = ends[place]
        scored += not starts[place]
        firsts[lines[place] + 1] = scored
    return log10[:scored], lengths[:scored], unknown[:scored], ends[:scored], firsts[:count]
