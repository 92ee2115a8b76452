"""Pad sentences, so that every window of n ids that ends in a word is an n-gram."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from ngramdb.settings import START
from ngramdb.support.arrays import Ints, strings
from ngramdb.tokens.token_ids import START_ID, TokenIds, ends_sentence


def pad(ids: Ints, history: Ints) -> Ints:
    """`history`, then `ids` with padding after each sentence's end, ready for the next sentence.

    `history` holds the `order - 1` ids that come before `ids`, and the padding is that many `<s>`.
    Here the order is 3, `<s>` is 3, a line end is 0, and the sentences are `7 8` and `9`:

    >>> pad(np.array([7, 8, 0, 9, 0]), history=np.array([3, 3])).tolist()
    [3, 3, 7, 8, 0, 3, 3, 9, 0, 3, 3]
    """
    after_ends = np.flatnonzero(ends_sentence(ids)) + 1
    padding_places = after_ends.repeat(len(history))  # `insert` adds one id for each time that a place is listed
    return np.concatenate([history, np.insert(ids, padding_places, START_ID)], dtype=np.int32)


def windows_of(padded: Ints, order: int) -> Ints:
    """The n-gram that ends in each word, with the shape (words, order). The first `order - 1` ids are only context."""
    rows = np.flatnonzero(padded[order - 1 :] != START_ID)
    keys = np.empty((len(rows), order), np.int32)
    for column in range(order):
        keys[:, column] = padded[column:].take(rows)
    return keys


def pad_stream(batches: Iterable[TokenIds], order: int) -> Iterator[TokenIds]:
    """Drop empty sentences and pad the rest, keeping the order of the text.

    A sentence may run on from one batch to the next. So each batch that leaves starts with the `order - 1` tokens that
    came before it. They are only context: the n-grams that end in them belong to the batch before.
    """
    history_words = strings([START] * (order - 1))  # as words, since each batch has its own ids
    between_sentences = True
    for words, ids in batches:
        if not len(ids):
            continue
        ends = np.flatnonzero(ends_sentence(ids))
        end_before = -1 if between_sentences else -2  # only an end just before the batch makes one at 0 empty
        empty_ends = ends[np.diff(ends, prepend=end_before) == 1]

        history = len(words) + np.arange(order - 1, dtype=np.int64)  # new ids, after those of the batch's own words
        words = pa.concat_arrays([words, history_words])
        padded = pad(np.delete(ids, empty_ends) if len(empty_ends) else ids, history)

        history_words = words.take(padded[len(padded) - len(history) :])
        between_sentences = bool(ends_sentence(ids[-1:])[0])
        if len(empty_ends) < len(ids):
            yield TokenIds(words, padded)
