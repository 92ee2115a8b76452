"""How common a phrase is in the documents of each year, author, file or the like."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from ngramdb.errors import UsageError
from ngramdb.kept.occurrences import find, parse_phrase
from ngramdb.kept.sentences import require_text
from ngramdb.kept.tables import documents
from ngramdb.reading.fields import find_field
from ngramdb.store.read.sources import kept_fields, read_sources
from ngramdb.store.sql import Expression, listed
from ngramdb.store.store import Store

_PLACES: dict[str, Callable[[str], str]] = {"file": str, "folder": os.path.dirname}
_NUMBER = re.compile(r"-?[1-9]\d{0,14}|0")


class Point(NamedTuple):
    ngram: str
    value: Any  # of the field; None for the documents that lack it
    count: int  # type: ignore[assignment]
    per_million: float  # of the tokens in the documents with this value
    documents: int  # how many of those hold the phrase


def trend(store: Store, phrases: Iterable[str], by: str) -> list[Point]:
    """For each phrase, a point for every value, in order, even where the phrase does not occur."""
    require_text(store, "a trend")
    patterns = {phrase: parse_phrase(phrase, store.tokenizer) for phrase in phrases}
    points = []
    with store.snapshot() as connection:
        column, value_of = _grouping(connection, by)
        sizes: Counter[Any] = Counter()
        for key, tokens in connection.execute(select(column, func.sum(documents.c.tokens)).group_by(column)):
            sizes[value_of(key)] += tokens
        for phrase, pattern in patterns.items():
            by_document: Counter[int] = Counter()
            for found in find(connection, store.tokenizer, pattern):
                by_document.update(np.array([each.document for each in found.sentences], np.int64)[found.rows].tolist())
            counts, holding = Counter[Any](), Counter[Any]()
            for id_, key in connection.execute(
                select(documents.c.id, column).where(documents.c.id.in_(listed(by_document)))
            ):
                counts[value_of(key)] += by_document[id_]
                holding[value_of(key)] += 1
            points += [
                Point(phrase, value, counts[value], 1e6 * counts[value] / (sizes[value] or 1), holding[value])
                for value in sorted(sizes, key=_natural_order)
            ]
    return points


def _grouping(connection: Connection, by: str) -> tuple[Expression, Callable[[Any], Any]]:
    """What to group the documents by in SQL, and how to turn that into a value."""
    names = kept_fields(connection)
    if (place := find_field(by, names)) is not None:
        fields = func.json_each(documents.c.fields).table_valued("key", "value")
        return select(fields.c.value).where(fields.c.key == names[place]).scalar_subquery(), _plain_value
    if by not in _PLACES:
        choices = ", ".join([*names, *_PLACES])
        raise UsageError(f"the store keeps no field {by!r}. Choose from {choices}, or ingest with --keep {by}")
    return documents.c.source, {source.id: _PLACES[by](source.path) for source in read_sources(connection)}.get


def _plain_value(value: Any) -> Any:
    """The year 1999 is one value, whether it came from JSON as a number or from CSV as text."""
    if isinstance(value, str):
        return int(value) if _NUMBER.fullmatch(value.strip()) else value.strip() or None
    return value


def _natural_order(value: Any) -> tuple[Any, ...]:
    """Numbers, then text, in which `part 2` comes before `part 10`, and last None."""
    if isinstance(value, str):
        return 1, re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold()), value
    return (2,) if value is None else (0, value)
