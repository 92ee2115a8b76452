"""One call at a time on a live store, beside the least that SQLite needs for it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from statistics import mean

from benchmarks.harness import Bench, Row, Run, lines_of, race, seconds_each, within

import ngramdb

LOOK_UP = 'SELECT count FROM ngrams WHERE "order" = 3 AND context = ? AND word = ?'
UPSERT = "INSERT INTO ngrams VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1"


def measure(bench: Bench) -> Iterator[Row]:
    if bench.options.held_out:
        lines = lines_of(bench.options.held_out)
        yield from _probability(bench, lines)
        yield from _changes(bench, lines[:: len(lines) // 100])


def _probability(bench: Bench, lines: list[str]) -> Iterator[Row]:
    store = bench.store(bench.options.corpus)
    questions = [(" ".join(words[2:4]), words[4]) for words in map(str.split, lines) if len(words) > 4]
    with ngramdb.open(store) as database, closing(sqlite3.connect(store)) as bare:
        model = database.model()
        times = race(
            lambda: [model.probability(word, context) for context, word in questions],
            lambda: [bare.execute(LOOK_UP, question).fetchone() for question in questions],
        )
    ours, theirs = (Run(1e6 * run.seconds / len(questions)) for run in times)
    yield within("a million Kneser-Ney `probability` calls", ours, "bare look-ups", theirs, 6)


def _changes(bench: Bench, lines: list[str]) -> Iterator[Row]:
    """The times are means, since a bare connection copies its log into the store only now and then."""
    store = bench.store(bench.options.corpus)
    copies = [shutil.copy(store, bench.fresh(f"{name}.db")) for name in ("ours", "bare", "copied")]

    def upsert(connection: sqlite3.Connection, line: str) -> None:
        words = ["<s>", "<s>", *line.split(), "</s>"]
        ends = range(2, len(words))
        with connection:
            connection.executemany(
                UPSERT, [(n, " ".join(words[end - n + 1 : end]), words[end]) for end in ends for n in (1, 2, 3)]
            )

    with (
        ngramdb.open(copies[0]) as database,
        closing(sqlite3.connect(copies[1])) as bare,
        closing(sqlite3.connect(copies[2])) as copying,
    ):
        actions = (
            database.add,
            partial(database.subtract, scrub=False),
            partial(upsert, bare),
            lambda line: (upsert(copying, line), copying.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()),
        )
        times = [[seconds_each(action, [line])[0] for action in actions] for line in lines]
    add, subtract, floor, with_copy = (Run(1000 * mean(each[1:])) for each in zip(*times))
    yield within("1,000 `db.add` of a sentence", add, "a bare upsert and commit", floor, 2.5)
    yield within("1,000 `db.subtract`, with no scrub", subtract, "the same", floor, 2.5)
    yield within("1,000 `db.add` of a sentence", add, "the same, with the log copied into the store", with_copy, None)
