"""How common a phrase is in the documents of each year, author, file or the like."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, func, select

from ngramdb.kept.occurrences import find
from ngramdb.kept.selection import PLACES, Selection, kept_name
from ngramdb.kept.sentences import require_text
from ngramdb.kept.tables import documents
from ngramdb.store.read.sources import read_sources
from ngramdb.store.sql import Expression, listed
from ngramdb.store.store import Store
from ngramdb.tokens.patterns import ANY_WORD, Pattern
from ngramdb.tokens.word_filter import WordFilter

_NUMBER = re.compile(r"-?[1-9]\d{0,14}|0")


class Point(NamedTuple):
    ngram: str
    value: Any  # of the field; None for the documents that lack it
    count: int  # type: ignore[assignment]
    per_million: float  # of the tokens, or only the words, in the documents with this value
    documents: int  # how many of those hold the phrase


def trend(
    store: Store, patterns: Mapping[str, Pattern], by: str, wanted: WordFilter, selection: Selection
) -> list[Point]:
    """For each phrase, a point for every value, in order, even where the phrase does not occur."""
    require_text(store, "a trend")
    with store.snapshot() as connection:
        column, value_of = _grouping(connection, by)

        def by_value(pattern: Pattern, wanted: WordFilter) -> tuple[Counter[Any], Counter[Any]]:
            """How often the pattern occurs, and in how many documents."""
            by_document, counts, holding = Counter[int](), Counter[Any](), Counter[Any]()
            for found in find(connection, store.tokenizer, pattern, wanted, selection):
                of_sentences = np.array([each.document for each in found.sentences], np.int64)
                ids, numbers = np.unique(of_sentences[found.rows], return_counts=True)
                by_document.update(dict(zip(ids.tolist(), numbers.tolist())))
            found_in = select(documents.c.id, column).where(documents.c.id.in_(listed(by_document)))
            for id_, key in connection.execute(found_in):
                counts[value_of(key)] += by_document[id_]
                holding[value_of(key)] += 1
            return counts, holding

        sizes: Counter[Any] = Counter()
        tokens_by_key = select(column, func.sum(documents.c.tokens)).where(selection.test(connection, documents.c.id))
        for key, tokens in connection.execute(tokens_by_key.group_by(column)):
            sizes[value_of(key)] += tokens
        values = sorted(sizes, key=_natural_order)
        if wanted.words_only:  # the store does not keep how many words a document has, so they are counted once
            count_words = partial(by_value, Pattern([ANY_WORD], {}), WordFilter(words_only=True))
            sizes, _ = store.cache(connection).get((trend, by, selection), count_words)
        found = {phrase: by_value(pattern, wanted) for phrase, pattern in patterns.items()}
    return [
        Point(phrase, value, counts[value], 1e6 * counts[value] / (sizes[value] or 1), holding[value])
        for phrase, (counts, holding) in found.items()
        for value in values
    ]


def _grouping(connection: Connection, by: str) -> tuple[Expression, Callable[[Any], Any]]:
    """What to group the documents by in SQL, and how to turn that into a value."""
    if (name := kept_name(connection, by)) is None:
        return documents.c.source, {source.id: PLACES[by](source.path) for source in read_sources(connection)}.get
    fields = func.json_each(documents.c.fields).table_valued("key", "value")
    # Files that were ingested apart may spell a field's name in different cases.
    named = select(fields.c.value).where(func.lower(fields.c.key) == func.lower(name)).order_by(fields.c.key != name)
    return named.scalar_subquery(), _plain_value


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
