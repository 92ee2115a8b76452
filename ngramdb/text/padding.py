"""Pad sentences, so that every window of n ids that ends in a word is an n-gram."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from ngramdb.arrays import Ints, strings
from ngramdb.settings import START
from ngramdb.text.token_ids import BOUNDARY_ID, START_ID, TokenIds


def pad(ids: Ints, history: Ints) -> Ints:
    """`history`, then `ids` with as many `<s>` after each sentence as `history` is long."""
    after_ends = np.flatnonzero(ids <= BOUNDARY_ID) + 1
    return np.concatenate([history, np.insert(ids, after_ends.repeat(len(history)), START_ID)], dtype=np.int32)


def pad_stream(batches: Iterable[TokenIds], order: int) -> Iterator[TokenIds]:
    """Drop empty sentences and pad the rest. A sentence may run on from one batch to the next.

    Each batch starts with the `order - 1` tokens before it, which are context only.
    """
    history, after_end = strings([START] * (order - 1)), True
    for words, ids in batches:
        if not len(ids):
            continue
        ends = ids <= BOUNDARY_ID
        empty = ends & np.concatenate([[after_end], ends[:-1]])
        words = pa.concat_arrays([words, history])
        padded = pad(ids[~empty], np.arange(len(words) - len(history), len(words)))
        history, after_end = words.take(padded[len(padded) - len(history) :]), ends[-1]
        if not empty.all():
            yield TokenIds(words, padded)
