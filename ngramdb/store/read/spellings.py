"""Match n-grams in any case, or by regular expressions, which the table's key cannot do by itself.

1. Find where in the key the matches may lie: one range for each way in which the store spells the pattern's start.
2. SQLite reads those ranges, and tests the pattern's literal parts. It gives each context with all its followers.
3. If case is ignored, a sort on disk brings the spellings of each context together, and their followers are summed.
4. Python tests the expressions, and the rows that are left are ranked.

No n-gram is commoner than its context. So if only common n-grams are wanted, the same search is first made for their
contexts, one order lower, and step 2 reads just those that are common enough.
"""

import heapq
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, compress, groupby, repeat, takewhile

from sqlalchemy import Text, bindparam, cast, func, select

from ngramdb.settings import MAX_COUNT
from ngramdb.store.read.matching import Matches, Row, between, glob_pattern, rank
from ngramdb.store.read.orders import is_complete, read_orders
from ngramdb.store.sorting import sorted_on_disk
from ngramdb.store.sql import PAST_ALL, AnyConnection, Expression, Precompiled, glob, unindexed
from ngramdb.store.tables import HEAVY, ngrams
from ngramdb.tokens.patterns import ANY_WORD, Pattern, cases_of, folded
from ngramdb.tokens.word_filter import WordFilter

_SURPLUS = 4  # how many times as many followers to test as are wanted, in the hope that enough pass
_MOST_CONTEXTS = 100_000  # that may be listed in memory


_Followed = tuple[str, str, str, int]
"""A context, its followers with spaces between them, their counts with commas, and the sum of those."""


def _followed(*tests: Expression) -> Precompiled:
    context, word, count = ngrams.c["context", "word", "count"]
    globs = ((column, bindparam(column.name, type_=Text)) for column in (word, context))
    fits = ((pattern == "") | glob(unindexed(column), pattern) for column, pattern in globs)
    lists = select(context, func.group_concat(word, " "), func.group_concat(count), func.sum(count))
    return Precompiled(lists.where(ngrams.c.order == bindparam("n"), *tests, *fits).group_by(context))


_NO_CONTEXT = ngrams.c.context == cast("", Text)
_WORDS, _NGRAMS = _followed(_NO_CONTEXT, between(ngrams.c.word)), _followed(between(ngrams.c.context))
_ANY_WORD, _ANY_NGRAM = (
    Precompiled(select(ngrams.c.count).where(ngrams.c.order == bindparam("n"), *tests).limit(1))
    for tests in ([_NO_CONTEXT, between(ngrams.c.word)], [between(ngrams.c.context)])
)


def spellings(connection: AnyConnection, start: str, n: int = 1) -> list[str]:
    """The ways in which the n-grams of an order spell this folded start of a word, or above order 1 of a context."""

    def occurs(prefix: str) -> bool:
        bounds = {"n": n, "low": prefix, "high": prefix.encode() + PAST_ALL}
        return bool((_ANY_WORD if n == 1 else _ANY_NGRAM).rows(connection, bounds))

    found = [""]
    for character in start:
        found = list(filter(occurs, (prefix + case for prefix in found for case in cases_of(character))))
    return found


class LooseMatches(Matches):
    def __init__(self, pattern: Pattern, wanted: WordFilter) -> None:
        self._pattern, self._wanted = pattern, wanted
        self._tests = {at: pattern.test(at, wanted.allows) for at, slot in enumerate(pattern.slots) if len(slot) > 1}

    def every_row(self, connection: AnyConnection, floor: int, sort: bool = True) -> Iterator[Row]:
        rows = map(_summed, self._reaching(connection, floor))
        return (row[1:] for row in sorted_on_disk(((-row[2], *row) for row in rows), keys=3)) if sort else rows

    def _reaching(self, connection: AnyConnection, floor: int) -> Iterator[list[Row]]:
        """The spellings of each match whose count is at least the floor."""
        is_high = floor >= self._high_floor(connection)
        groups = self._common_groups(connection, floor) if is_high else self._groups(connection)
        return (rows for group in groups for rows in self._after(group, floor, None))

    def _best(self, connection: AnyConnection, k: int, floor: int) -> list[Row]:
        def best_of(groups: Iterable[list[_Followed]], floor: int, commonest_first: bool = False) -> list[Row]:
            rows: list[Row] = []
            for group in groups:
                if sum(each[3] for each in group) >= floor:  # nearly all contexts are too rare to be worth splitting
                    rows += map(_summed, self._after(group, floor, k))
                elif commonest_first:
                    break
                if len(rows) > 2 * k:
                    rows = sorted(rows, key=rank)[:k]
                    floor = rows[-1][2]
            return sorted(rows, key=rank)[:k]

        if (high := max(floor, self._high_floor(connection))) <= MAX_COUNT:
            rows = best_of(self._common_groups(connection, high), high, commonest_first=True)
            if len(rows) == k or high == floor:
                return rows
        return best_of(self._groups(connection), floor)

    def _high_floor(self, connection: AnyConnection) -> int:
        """The count from which it pays to find the contexts first. It is out of reach where that never pays."""
        *context, word = self._pattern.slots
        if word != ANY_WORD or all(len(slot) == 1 for slot in context):  # SQLite then leaves few rows by itself
            return MAX_COUNT + 1
        orders = read_orders(connection, len(context) + 1)
        return max(HEAVY, orders[0].total // _MOST_CONTEXTS) if is_complete(orders) else MAX_COUNT + 1

    def _common_groups(self, connection: AnyConnection, floor: int) -> Iterator[list[_Followed]]:
        """Like `_groups`, but only the contexts whose counts reach the floor, and the commonest first."""
        shorter = LooseMatches(self._pattern._replace(slots=self._pattern.slots[:-1]), self._wanted)
        parameters = {"n": len(self._pattern.slots), "word": "", "context": ""}
        for rows in sorted(shorter._reaching(connection, floor), key=lambda rows: -_summed(rows)[2]):
            contexts = sorted(f"{context} {word}".lstrip(" ") for context, word, _ in rows)
            ranges = (parameters | {"low": context, "high": f"{context}!".encode()} for context in contexts)
            yield [row for each in ranges for row in _NGRAMS.rows(connection, each)]

    def _after(self, group: list[_Followed], floor: int, k: int | None) -> Iterable[list[Row]]:
        """The spellings of each match after one context. With k, most that cannot be among the best k are left out."""
        contexts, word_lists, count_lists, _ = zip(*group)
        words, counts = " ".join(word_lists), json.loads(f"[{','.join(count_lists)}]")
        keys = (folded(words) if self._pattern.ignore_case else words).split(" ")
        totals = dict.fromkeys(keys, 0)
        for key, count in zip(keys, counts):
            totals[key] += count
        fits = self._tests.get(len(self._pattern.slots) - 1, bool)

        def reaching(least: int) -> list[str]:
            return [key for key, total in totals.items() if total >= least and fits(key)]

        best = reaching(max(floor, heapq.nlargest(_SURPLUS * k, totals.values())[-1])) if k else []
        if not (wanted := set(best if k and len(best) >= k else reaching(floor))):
            return ()
        context_of_row = chain.from_iterable(map(repeat, contexts, (each.count(" ") + 1 for each in word_lists)))
        rows = compress(zip(context_of_row, words.split(" "), counts, keys), map(wanted.__contains__, keys))
        by_key = defaultdict[str, list[Row]](list)
        for context, word, count, key in rows:
            by_key[key].append((context, word, count))
        return by_key.values()

    def _groups(self, connection: AnyConnection) -> Iterator[list[_Followed]]:
        """For each context that fits, its spellings."""
        (*context, word), n = self._pattern.slots, len(self._pattern.slots)
        # An empty glob is not tested. If the context has no wildcard, the ranges hold nothing else.
        globs = {
            "context": context if max(map(len, context), default=1) > 1 else [],
            "word": [word] if word != ANY_WORD else [],
        }
        parameters = {"n": n} | {name: glob_pattern(slots, self._pattern.ignore_case) for name, slots in globs.items()}
        statement, tests = _NGRAMS if context else _WORDS, [each for each in self._tests.items() if each[0] < n - 1]
        ranges = (parameters | {"low": low, "high": high} for low, high in self._ranges(connection))
        found: Iterator[_Followed] = chain.from_iterable(statement.stream(connection, each) for each in ranges)
        for place, test in tests:
            found = _passing(test, place, found)
        if not self._pattern.ignore_case:
            return ([row] for row in found)
        by_key = groupby(sorted_on_disk(((folded(row[0]), *row) for row in found), keys=1), lambda row: row[0])
        return ([row[1:] for row in rows] for _, rows in by_key)

    def _ranges(self, connection: AnyConnection) -> Iterator[tuple[str, bytes]]:
        """The bounds of the contexts to read, or at order 1 of the words."""
        (slots, expressions, ignore_case), n = self._pattern, len(self._pattern.slots)
        orders = read_orders(connection, n)
        if n > 1 and 0 in expressions and orders[0].total >= orders[-1].total:  # imported counts may lack unigrams
            every = _WORDS.rows(connection, {"n": 1, "low": "", "high": PAST_ALL, "word": "", "context": ""})
            words = filter(self._tests[0], (word for row in every for word in row[1].split(" ")))
            return ((word, f"{word}!".encode()) for word in words)  # only a space sorts before `!`
        leading = slots[: max(n - 1, 1)]
        fixed = len(list(takewhile(lambda slot: len(slot) == 1, leading)))
        start = " ".join(slot[0] for slot in leading[: fixed + 1])
        after = b"!" if fixed == len(leading) else PAST_ALL
        return ((each, each.encode() + after) for each in (spellings(connection, start, n) if ignore_case else [start]))


def _summed(rows: list[Row]) -> Row:
    """The commonest spelling stands for all. Of those that tie, it is the last in key order."""
    context, word, _ = max(rows, key=lambda row: (row[2], row))
    return context, word, sum(row[2] for row in rows)


def _passing(test: Callable[[str], bool], place: int, rows: Iterable[_Followed]) -> Iterator[_Followed]:
    return (row for row in rows if test(row[0].split(" ")[place]))
