"""The commonest n-grams that fit a pattern, found with no index but the table's own key.

No n-gram is commoner than its context's summary allows. So a few heavy contexts give a count that the answer must
reach, and if no light context can reach it, they are never read. Only a pattern with rare matches needs a scan.
"""

import re
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ngramdb.settings import END, MAX_COUNT, START
from ngramdb.store.orders import HEAVY
from ngramdb.store.queries import Ngram, generation
from ngramdb.store.store import Store

Slot = tuple[str, ...]
"""The literal pieces of one token, with a wildcard between each two: `un*` is ("un", "")."""

_HIGHEST_COUNT = "total - n1 - 2 * n2 - 3 * n3plus + 3"  # what one follower has, if the others have the least they can
_SAMPLED_CONTEXTS = 16  # beyond k
_CONTEXTS_TO_SHARE = 100  # a range with fewer heavy contexts is read sooner than a thread starts
_IN_RANGE = "context >= CAST(:low AS TEXT) AND context < CAST(:high AS TEXT)"


def _glob(slots: Sequence[Slot]) -> str:
    """No star can take in a space, since a context of the right order has only those that the pattern has."""
    return " ".join("*".join(re.sub(r"[*?[]", r"[\g<0>]", piece) for piece in slot) for slot in slots)


class _Query(NamedTuple):
    context_test: str
    word_test: str
    values: dict[str, Any]

    @classmethod
    def of(cls, slots: Sequence[Slot], k: int) -> "_Query":
        *context, word = slots
        values: dict[str, Any] = {"n": len(slots), "k": min(k, MAX_COUNT - _SAMPLED_CONTEXTS), "floor": 1}
        values |= {"context": _glob(context), "word": _glob([word]) if len(word) > 1 else word[0]}
        word_test = "word = :word" if len(word) == 1 else f"word != '{END}'"
        if len(word) > 1 and any(word):  # a bare star is spared the cost of a GLOB
            word_test = f"+word GLOB :word AND {word_test}"
        wild = [place for place, slot in enumerate(context) if len(slot) > 1]
        fixed = [slot[0] for slot in context[: wild[0] + 1 if wild else None]]
        values["low"] = low = " ".join(fixed).encode()
        values["high"] = low + (b"\xff" if wild else b"\x01")  # no token holds either byte
        tests = ["+context GLOB :context"] if wild else ["true"]
        for place in wild:
            padding = " ".join(START if other == place else "*" for other in range(len(context)))
            tests.append(f"context NOT GLOB '{padding}'")
        return cls(" AND ".join(tests), word_test, values)

    def _rows(self, connection: sqlite3.Connection, where: str, values: dict[str, Any]) -> list[Ngram]:
        sql = f"""SELECT context, word, count FROM ngrams WHERE "order" = :n AND {where}
                  ORDER BY count DESC, context, word LIMIT :k"""
        return list(map(Ngram._make, connection.execute(sql, self.values | values)))

    def in_heavy(self, connection: sqlite3.Connection, floor: int, most: int = -1, skip: int = 0) -> list[Ngram]:
        """Matches in the heavy contexts that could reach `floor`, which are taken most promising first."""
        heavy = f"""SELECT context FROM contexts WHERE {_IN_RANGE} AND {_HIGHEST_COUNT} >= :floor
                    AND length(context) - length(replace(context, ' ', '')) = :n - 2 AND {self.context_test}
                    ORDER BY {_HIGHEST_COUNT} DESC, context LIMIT :most OFFSET :skip"""
        where = f"context IN ({heavy}) AND count >= :floor AND {self.word_test}"
        return self._rows(connection, where, {"floor": floor, "most": most, "skip": skip})

    def in_range(self, connection: sqlite3.Connection, floor: int, **bounds: bytes) -> list[Ngram]:
        """Matches among all the rows that start as the pattern does."""
        tests = [self.word_test, self.context_test]
        if not self.values["word"].strip("*"):  # a test that nearly all rows pass goes last
            tests.reverse()
        where = " AND ".join([_IN_RANGE, *["count >= :floor"] * (floor > 1), *tests])
        return self._rows(connection, where, {"floor": floor, **bounds})

    def middle(self, connection: sqlite3.Connection) -> bytes | None:
        """A context about half way through the range, if that is long."""
        (heavy,) = connection.execute(f"SELECT count(*) FROM contexts WHERE {_IN_RANGE}", self.values).fetchone()
        if heavy < _CONTEXTS_TO_SHARE:
            return None
        sql = f"SELECT context FROM contexts WHERE {_IN_RANGE} ORDER BY context LIMIT 1 OFFSET {heavy // 2}"
        return connection.execute(sql, self.values).fetchone()[0].encode()


def commonest_matches(store: Store, slots: Sequence[Slot], k: int) -> list[Ngram]:
    query = _Query.of(slots, k)
    with store.snapshot() as connection:
        sampled, many_contexts = query.values["k"] + _SAMPLED_CONTEXTS, any(len(slot) > 1 for slot in slots[:-1])
        sample = query.in_heavy(connection, 1, most=sampled) if many_contexts else []
        floor = sample[-1].count if len(sample) == k else 1
        if floor >= HEAVY:
            return _best(sample + query.in_heavy(connection, floor, skip=sampled), k)
        if middle := query.middle(connection):
            with store.snapshot() as other, ThreadPoolExecutor(1) as helper:
                if generation(other) == generation(connection):  # else a commit came between the two
                    later = helper.submit(query.in_range, other, floor, low=middle)
                    return _best(query.in_range(connection, floor, high=middle) + later.result(), k)
        return query.in_range(connection, floor)


def _best(rows: list[Ngram], k: int) -> list[Ngram]:
    return sorted(rows, key=lambda row: (-row.count, row))[:k]
