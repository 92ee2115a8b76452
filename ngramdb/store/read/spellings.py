"""Match n-grams in any case, or by regular expressions, which the table's key cannot do by itself.

1. Find where in the key the matches may lie: one range for each way in which the store spells the pattern's start.
2. SQLite reads those ranges, and tests the pattern's literal parts. Python tests the rest.
3. Rows that differ only in case are summed, if case is ignored, and all are sorted. That is done on disk.
"""

from collections.abc import Iterator
from itertools import islice, takewhile

from sqlalchemy import Text, bindparam, cast, select

from ngramdb.store.read.matching import Matches, Row, between, glob_pattern
from ngramdb.store.read.orders import read_orders
from ngramdb.store.sorting import summed_on_disk
from ngramdb.store.sql import AnyConnection, Expression, Precompiled, glob, unindexed
from ngramdb.store.tables import ngrams
from ngramdb.tokens.patterns import Pattern, cases_of, folded
from ngramdb.tokens.word_filter import WordFilter

_PAST_ALL = b"\xff"  # no UTF-8 holds this byte


def _rows(*tests: Expression) -> Precompiled:
    return Precompiled(select(*ngrams.c["context", "word", "count"]).where(ngrams.c.order == bindparam("n"), *tests))


_FITS = [glob(unindexed(ngrams.c[name]), bindparam(name)) for name in ("word", "context")]
_NO_CONTEXT = ngrams.c.context == cast("", Text)
_WORDS, _NGRAMS = _rows(_NO_CONTEXT, between(ngrams.c.word), *_FITS), _rows(between(ngrams.c.context), *_FITS)
_ANY_WORD, _ANY_NGRAM = (
    Precompiled(select(ngrams.c.count).where(ngrams.c.order == bindparam("n"), *tests).limit(1))
    for tests in ([_NO_CONTEXT, between(ngrams.c.word)], [between(ngrams.c.context)])
)


def spellings(connection: AnyConnection, start: str, n: int = 1) -> list[str]:
    """The ways in which the n-grams of an order spell this folded start of a word, or above order 1 of a context."""

    def occurs(prefix: str) -> bool:
        bounds = {"n": n, "low": prefix, "high": prefix.encode() + _PAST_ALL}
        return bool((_ANY_WORD if n == 1 else _ANY_NGRAM).rows(connection, bounds))

    found = [""]
    for character in start:
        found = list(filter(occurs, (prefix + case for prefix in found for case in cases_of(character))))
    return found


class LooseMatches(Matches):
    """Of spellings that are summed, the commonest stands for all."""

    def __init__(self, pattern: Pattern, wanted: WordFilter) -> None:
        self._pattern, self._wanted = pattern, wanted
        self._tests = {at: pattern.test(at, wanted.allows) for at, slot in enumerate(pattern.slots) if len(slot) > 1}

    def every_row(self, connection: AnyConnection, floor: int, sort: bool = True) -> Iterator[Row]:
        key = folded if self._pattern.ignore_case else str
        return summed_on_disk(((key(f"{row[0]} {row[1]}"), *row) for row in self._fitting(connection)), floor)

    def _best(self, connection: AnyConnection, k: int, floor: int) -> list[Row]:
        return list(islice(self.every_row(connection, floor), k))

    def _fitting(self, connection: AnyConnection) -> Iterator[Row]:
        (*context, word), n = self._pattern.slots, len(self._pattern.slots)
        parts = {"context": context, "word": [word]}
        globs = {name: glob_pattern(slots, self._pattern.ignore_case) for name, slots in parts.items()}
        word_fits = self._tests.get(n - 1, bool)
        context_tests = [(place, test) for place, test in self._tests.items() if place < n - 1]
        latest, context_fits = "", True
        for low, high in self._ranges(connection):
            for row in (_NGRAMS if context else _WORDS).stream(connection, {"n": n, "low": low, "high": high} | globs):
                if context_tests and row[0] != latest:
                    latest, tokens = row[0], row[0].split(" ")
                    context_fits = all(test(tokens[place]) for place, test in context_tests)
                if context_fits and word_fits(row[1]):
                    yield row

    def _ranges(self, connection: AnyConnection) -> Iterator[tuple[str, bytes]]:
        """The bounds of the contexts to read, or at order 1 of the words."""
        (slots, expressions, ignore_case), n = self._pattern, len(self._pattern.slots)
        orders = read_orders(connection, n)
        if n > 1 and 0 in expressions and orders[0].total >= orders[-1].total:  # imported counts may lack unigrams
            every = {"n": 1, "low": "", "high": _PAST_ALL, "word": "*", "context": "*"}
            words = (word for _, word, _ in _WORDS.stream(connection, every) if self._tests[0](word))
            return ((word, f"{word}!".encode()) for word in words)  # only a space sorts before `!`
        leading = slots[: max(n - 1, 1)]
        fixed = len(list(takewhile(lambda slot: len(slot) == 1, leading)))
        start = " ".join(slot[0] for slot in leading[: fixed + 1])
        after = b"!" if fixed == len(leading) else _PAST_ALL
        return ((each, each.encode() + after) for each in (spellings(connection, start, n) if ignore_case else [start]))
