"""A store's counts in the form that the counter gives, so that one estimator serves both."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import Connection

from ngramdb.counting.rows import NgramArray
from ngramdb.counting.vocabulary import Vocabulary, unite
from ngramdb.store.faults import damaged
from ngramdb.store.read.scan import Page, scan
from ngramdb.support.arrays import strings
from ngramdb.support.batching import batched
from ngramdb.support.threads import parallel_map

_LEAST_GROUP_TOKENS = 2**20


class StoredCounts:
    """Use it on the thread that owns the connection, which is a snapshot."""

    is_whole_corpus = True

    def __init__(self, connection: Connection, order: int, complete: bool) -> None:
        self._connection, self._order, self._complete = connection, order, complete

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Counts that are not complete may have words that no unigram has."""
        words = strings([])
        for n in range(1, 2 if self._complete else self._order + 1):
            for pages in self._groups(n, len(words)):
                words, _ = unite([words, *(page.tokens() for page in pages)])
        return Vocabulary.of([words])[0]

    def rows(self, n: int) -> Iterator[NgramArray]:
        for blocks in parallel_map(self._numbered, self._groups(n, len(self.vocabulary)), threads=1):
            yield from blocks

    def _groups(self, n: int, words: int) -> Iterator[list[Page]]:
        """Finding the ids of words hashes the whole vocabulary anew, so that is done for many pages at once."""
        return batched(scan(self._connection, n), lambda page: page.size * n, max(2 * words, _LEAST_GROUP_TOKENS))

    def _numbered(self, pages: list[Page]) -> list[NgramArray]:
        tokens = pa.chunked_array([page.tokens() for page in pages])
        ids = pc.index_in(tokens, self.vocabulary.words)
        if ids.null_count:
            raise damaged(pages[0].path, "some of its unigrams are gone")
        ends = np.cumsum([len(chunk) for chunk in tokens.chunks], dtype=np.int64)
        return [NgramArray(page.keys(own), page.numbers()) for page, own in zip(pages, np.split(ids.to_numpy(), ends))]
