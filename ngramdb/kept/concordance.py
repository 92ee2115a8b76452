"""Each occurrence of a phrase in its context, as it was written."""

import heapq
import json
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection

from ngramdb.errors import UsageError, at_least
from ngramdb.kept.occurrences import Occurrences, find
from ngramdb.kept.selection import Selection
from ngramdb.kept.sentences import name_and_fields, require_text, text_after, text_before
from ngramdb.store.sorting import sorted_on_disk
from ngramdb.store.store import Store
from ngramdb.support.arrays import Ints
from ngramdb.tokens.alignment import spans_of
from ngramdb.tokens.patterns import Pattern
from ngramdb.tokens.tokenizers import Tokenizer
from ngramdb.tokens.word_filter import WordFilter

_TOKENS_AT_A_TIME = 4096


class Line(NamedTuple):
    left: str
    match: str
    right: str
    document: str
    fields: dict[str, Any]  # those that are kept with the document


_Row = tuple[str, str, str, str, str]
"""A line whose fields are still JSON."""

_SORT_KEYS: dict[str, Callable[[Tokenizer, _Row], str]] = {
    "left": lambda tokenizer, row: " ".join(reversed(tokenizer.phrase(row[0]))).casefold(),  # the nearest token first
    "right": lambda tokenizer, row: row[2].casefold(),
}


def concordance(
    store: Store,
    pattern: Pattern,
    wanted: WordFilter,
    selection: Selection,
    k: int | None,
    sort: str | None,
    width: int,
) -> list[Line] | Iterator[Line]:
    at_least(0, width=width)
    if sort not in (None, *_SORT_KEYS):
        raise UsageError(f"lines can be sorted by what is to their left or right, not by {sort!r}")
    require_text(store, "a concordance")
    tokenizer = store.tokenizer

    def read(connection: Connection) -> Generator[_Row, None, None]:
        for found in find(connection, tokenizer, pattern, wanted, selection, threads=0):
            yield from _rows(connection, tokenizer, found, len(pattern.slots), width)

    if k is None and not sort:
        return map(_line, store.stream(read))
    with store.snapshot() as connection, closing(read(connection)) as rows:
        if not sort:
            return list(map(_line, islice(rows, k)))
        key = partial(_SORT_KEYS[sort], tokenizer)
        if k is not None:
            return list(map(_line, heapq.nsmallest(k, rows, key)))
        return (_line(row[1:]) for row in sorted_on_disk(((key(row), *row) for row in rows), keys=1))


def _line(row: Sequence[str]) -> Line:
    return Line._make([*row[:-1], json.loads(row[-1])])


def _rows(connection: Connection, tokenizer: Tokenizer, found: Occurrences, length: int, width: int) -> Iterator[_Row]:
    rows, firsts = np.unique(found.rows, return_index=True)
    for row, places in zip(rows.tolist(), np.split(found.places, firsts[1:])):
        sentence = found.sentences[row]
        text, (name, fields) = sentence.text, name_and_fields(connection, sentence.document)
        for start, end in _spans(found, row, places, length, tokenizer):
            left, right = text[max(start - 2 * width - 1, 0) : start], text[end : end + 2 * width + 1]
            if start <= width:
                left = f"{text_before(connection, sentence)[-2 * width - 1 :]} {left}"
            if len(text) - end <= width:
                right = f"{right} {text_after(connection, sentence)[: 2 * width + 1]}"
            yield _cut(left[::-1], width)[::-1], " ".join(text[start:end].split()), _cut(right, width), name, fields


def _spans(found: Occurrences, row: int, places: Ints, length: int, tokenizer: Tokenizer) -> Iterator[tuple[int, int]]:
    """Where in one sentence's text each occurrence starts and stops. A huge sentence is read only as far as needed."""
    first = int(found.edges[row])
    ids = found.ids[first : places[-1] + length]
    slices = (ids[start : start + _TOKENS_AT_A_TIME] for start in range(0, len(ids), _TOKENS_AT_A_TIME))
    tokens = chain.from_iterable(found.words.take(some).to_pylist() for some in slices)
    spans, latest = spans_of(tokens, found.sentences[row].text, tokenizer), deque[tuple[int, int]](maxlen=length)
    done = first  # the place of the next token in `spans`
    for place in map(int, places):
        latest.extend(islice(spans, place + length - done))
        done = place + length
        yield latest[0][0], latest[-1][1]


def _cut(text: str, width: int) -> str:
    """The first `width` characters, with single spaces. A word that would be cut is left out, unless it is long."""
    text = " ".join(text.split())
    if len(text) <= width:
        return text
    space = text.rfind(" ", width // 2, width + 1)
    return text[: width if space < 0 else space]
