"""Keep the n-grams of a list that occur in enough documents, and say how evenly they are spread over them.

The counts do not say which documents an n-gram is in, so the kept text is read again, for many n-grams at once. Its
n-grams are compared with them by their 64-bit hashes.

The measure is Gries's DP. If a document has the share s of all the tokens, and the share v of an n-gram's occurrences,
DP is half the sum of |v - s|. That equals 1 less the sum of min(v, s), to which only the n-gram's own documents add.
"""

import pickle
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from sqlalchemy import Connection, select

from ngramdb.errors import StoreError
from ngramdb.kept.occurrences import all_folded
from ngramdb.kept.selection import Selection
from ngramdb.kept.sentences import KeptSentence, require_text, sentences_where
from ngramdb.kept.tables import documents
from ngramdb.query import RANGE_FIELDS, Ngram
from ngramdb.search.scope import Ask
from ngramdb.settings import MAX_COUNT
from ngramdb.store.checksums import Checksums
from ngramdb.store.read.settings import read_generation
from ngramdb.store.sql import stream_rows
from ngramdb.store.store import Store
from ngramdb.support.arrays import Floats, Ints, Strings, distinct, strings
from ngramdb.support.batching import batched
from ngramdb.support.budget import Budget
from ngramdb.support.temporary import TemporaryFile
from ngramdb.support.threads import parallel_map
from ngramdb.tokens.padding import pad, windows_of
from ngramdb.tokens.token_ids import LINE_END_ID, START_ID, encode_sentences, ends_sentence

_SURPLUS = 200  # how many times as many rows to try at first. More cost little beside the reading of the text
_BYTES_A_ROW = 100  # for its hash, its count and its sums, and to sort them


class Range(NamedTuple):
    """Which documents to look in, and how many of them an n-gram must be in."""

    store: Store
    selection: Selection
    least: int
    budget: Budget
    ignore_case: bool = False

    def filtered(self, ask: Ask, k: int | None, min_count: int, count_field: str) -> Iterable[Any]:
        """The first k rows that are in enough documents, or with no k a stream of all. Each gains `RANGE_FIELDS`."""
        require_text(self.store, "--min-documents")

        def measured(most: int | None) -> Iterator[Any]:
            return self.store.stream(
                partial(self._measure, partial(ask, most, max(min_count, self.least)), count_field)
            )

        def enough(rows: Iterable[Any]) -> Iterator[Any]:
            return (row for row in rows if row.documents >= self.least)

        if k is None:
            return enough(measured(None))
        tried = list(measured(min(k * _SURPLUS, MAX_COUNT)))
        first = list(islice(enough(tried), k))
        return first if len(first) == k or len(tried) < k * _SURPLUS else list(islice(enough(measured(None)), k))

    def _measure(self, ask: Callable[[], Iterable[Any]], count_field: str, connection: Connection) -> Iterator[Any]:
        """The rows wait on disk while the text is read. It is read again only if even their hashes fill the memory."""
        generation, blocks = read_generation(connection), batched(ask(), lambda row: 0, Budget.statement_rows)
        first = next(blocks, None)
        if generation != self.store.file.look_up(read_generation):  # the rows may then be of a later commit
            raise StoreError(f"{self.store.path}: it was changed during this question. Ask again")
        while first:
            with closing(TemporaryFile(self.budget.named_temp_dir)) as waiting:
                hashes, counts, more = [], [], self.budget.counting // _BYTES_A_ROW // Budget.statement_rows
                for block in chain([first], islice(blocks, more)):
                    words, keys = _as_keys(block)
                    hashes.append(self._hashes(words, keys))
                    counts.append(np.array([getattr(row, count_field) for row in block], np.int64))
                    waiting.write(pickle.dumps(list(map(tuple, block))))
                sums = self._sums(connection, np.concatenate(hashes), np.concatenate(counts), keys.shape[1])
                make, saved, done = _with_range(first[0].__class__), waiting.from_start(), 0
                for size in map(len, hashes):
                    added = (column[done : done + size].tolist() for column in sums)
                    yield from (make(*row, *figures) for row, *figures in zip(pickle.load(saved), *added))
                    done += size
            first = next(blocks, None)

    def _hashes(self, words: Strings, keys: Ints) -> Ints:
        return Checksums(all_folded(words) if self.ignore_case else words).hashes(keys)

    def _sums(self, connection: Connection, hashes: Ints, counts: Ints, n: int) -> tuple[Ints, Floats]:
        """For each n-gram, how many documents hold it, and its DP."""
        is_selected, tokenizer = self.selection.test(connection, documents.c.id), self.store.tokenizer
        in_order = select(documents.c.id, documents.c.tokens).where(is_selected).order_by(documents.c.id)
        ids, sizes = np.fromiter(stream_rows(connection, in_order), np.dtype((np.int64, 2))).T
        shares, by_hash = sizes / sizes.sum(), np.argsort(hashes)
        find = partial(self._pairs, n, hashes[by_hash], ids)
        size = tokenizer.batch_characters(self.budget.batch_characters)
        batches = batched(sentences_where(connection, is_selected), lambda row: len(row.text), size)
        holding, overlap = np.zeros(len(hashes), np.int64), np.zeros(len(hashes))
        for pairs, times in _whole_documents(parallel_map(find, batches), len(hashes)):
            document, place = np.divmod(pairs, len(hashes))
            rows = by_hash[place]
            np.add.at(holding, rows, 1)
            np.add.at(overlap, rows, np.minimum(times / counts[rows], shares[document]))
        return holding, np.maximum(1 - overlap, 0).round(12)

    def _pairs(self, n: int, wanted: Ints, document_ids: Ints, batch: list[KeptSentence]) -> tuple[Ints, int]:
        """A pair for each occurrence of a wanted n-gram, and the batch's last document.

        A pair is one number: the document's place in `document_ids`, times `len(wanted)`, plus the place in `wanted`.
        """
        words, ids = encode_sentences([row.given for row in batch], self.store.tokenizer)
        is_line_end, is_end = ids == LINE_END_ID, ends_sentence(ids)
        is_counted = ~(is_end & np.append(True, is_end[:-1]))  # an empty sentence is not
        sentence_of = (np.cumsum(is_line_end, dtype=np.int64) - is_line_end)[is_counted]  # shape (n-grams,)
        hashes = self._hashes(words, windows_of(pad(ids[is_counted], np.full(n - 1, START_ID, np.int32)), n))
        places = wanted.searchsorted(hashes)
        found = np.flatnonzero(wanted.take(places, mode="clip") == hashes)
        document_of = document_ids.searchsorted([row.document for row in batch]).astype(np.int64)
        return document_of[sentence_of[found]] * len(wanted) + places[found], int(document_of[-1])


def _whole_documents(batches: Iterable[tuple[Ints, int]], ngrams: int) -> Iterator[tuple[Ints, Ints]]:
    """Each pair once, with how often it occurred. Those of a batch's last document wait, since it may go on."""
    held = held_times = np.zeros(0, np.int64)
    for new, last_document in batches:
        pairs, pair_of = np.unique(np.concatenate([held, new]), return_inverse=True)
        times = np.bincount(pair_of, np.concatenate([held_times, np.ones(len(new), np.int64)]), len(pairs))
        goes_on = pairs // ngrams == last_document
        yield pairs[~goes_on], times[~goes_on]
        held, held_times = pairs[goes_on], times[goes_on]
    yield held, held_times


def _as_keys(rows: list[Any]) -> tuple[Strings, Ints]:
    """The rows' words, and their n-grams as ids, in the shape (rows, order)."""
    texts = [f"{row.context} {row.word}".lstrip(" ") if isinstance(row, Ngram) else row.ngram for row in rows]
    words, ids = distinct(pc.split_pattern(strings(texts), " ").flatten())
    return words, ids.reshape(len(rows), -1)


@cache
def _with_range(kind: Any) -> Any:
    """A named tuple like this one, with more fields. It is pickled as a call of `_row`, since it has no fixed name."""
    wider = namedtuple(kind.__name__, [*kind._fields, *RANGE_FIELDS])  # type: ignore[misc]
    wider.__reduce__ = lambda row: (_row, (kind, *row))  # type: ignore[method-assign, assignment, misc]
    return wider


def _row(kind: Any, *values: Any) -> Any:
    return _with_range(kind)(*values)
