"""Each occurrence of a phrase in its context, as it was written."""

import heapq
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from ngramdb.errors import UsageError, at_least
from ngramdb.kept.occurrences import Occurrences, find, parse_phrase
from ngramdb.kept.sentences import document_name, require_text, text_after, text_before
from ngramdb.store.sorting import sorted_on_disk
from ngramdb.store.store import Store
from ngramdb.support.arrays import Ints
from ngramdb.tokens.alignment import spans_of
from ngramdb.tokens.patterns import TokenPattern
from ngramdb.tokens.tokenizers import Tokenizer

_TOKENS_AT_A_TIME = 4096


class Line(NamedTuple):
    left: str
    match: str
    right: str
    document: str


_SORT_KEYS: dict[str, Callable[[Line], str]] = {
    "left": lambda line: " ".join(reversed(line.left.casefold().split())),  # by the nearest word first
    "right": lambda line: line.right.casefold(),
}


def concordance(store: Store, phrase: str, k: int | None, sort: str | None, width: int) -> list[Line] | Iterator[Line]:
    at_least(0, width=width)
    if sort not in (None, *_SORT_KEYS):
        raise UsageError(f"lines can be sorted by what is to their left or right, not by {sort!r}")
    require_text(store, "a concordance")
    read = partial(_lines, store.tokenizer, parse_phrase(phrase, store.tokenizer), width)
    if k is None and not sort:
        return store.file.stream(read)
    with store.snapshot() as connection, closing(read(connection)) as lines:  # type: ignore[type-var]
        if not sort:
            return list(islice(lines, k))
        key = _SORT_KEYS[sort]
        if k is not None:
            return heapq.nsmallest(k, lines, key)
        return (Line(*row[1:]) for row in sorted_on_disk(((key(line), *line) for line in lines), keys=1))


def _lines(tokenizer: Tokenizer, pattern: list[TokenPattern], width: int, connection: Connection) -> Iterator[Line]:
    for found in find(connection, tokenizer, pattern, threads=0):
        rows, firsts = np.unique(found.rows, return_index=True)
        for row, places in zip(rows.tolist(), np.split(found.places, firsts[1:])):
            sentence = found.sentences[row]
            text, name = sentence.text, document_name(connection, sentence.document)
            for start, end in _spans(found, row, places, len(pattern), tokenizer):
                left, right = text[max(start - 2 * width - 1, 0) : start], text[end : end + 2 * width + 1]
                if start <= width:
                    left = f"{text_before(connection, sentence)[-2 * width - 1 :]} {left}"
                if len(text) - end <= width:
                    right = f"{right} {text_after(connection, sentence)[: 2 * width + 1]}"
                yield Line(_cut(left[::-1], width)[::-1], " ".join(text[start:end].split()), _cut(right, width), name)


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
