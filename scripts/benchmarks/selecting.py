"""Look-ups in bulk, loose searches, and questions about some of a store's documents."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import ngramdb
from benchmarks import forms
from benchmarks.corpora import read
from benchmarks.harness import NGRAMDB, WHITESPACE, Bench, Row, Run, best, in_memory, must_agree, race, run, within

PHRASES, DOCUMENTS = 50_000, 10_000
COUNT = 'SELECT count FROM ngrams WHERE "order" = 3 AND context = ? AND word = ?'
TENTH = "--where", "year>=1990"


def measure(bench: Bench) -> Iterator[Row]:
    words, store = bench.corpora.words, bench.fresh("kept.db")
    questions = {
        "`top --where` on a tenth of the documents": (("top", store, *TENTH), 0.25),
        "`top --min-documents 5`": (("top", store, "--min-documents", 5), 1),
        "`compare --where --min-documents 5`": (("compare", store, *TENTH, "--min-documents", 5), None),
        "`search --regex` with no fixed word": (("search", store, "--regex", r"\w+ly .+ing"), None),
        "`search --ignore-case` that starts with a star": (("search", store, "--ignore-case", f"* {words.pair}"), None),
    }

    def timings(corpus: Path, documents: int, rounds: int) -> list[Run]:
        source = forms.as_documents(bench.corpora, corpus, documents)
        ingest = partial(bench.ingest, source, *WHITESPACE, "--keep-text", "--keep", "year", name=store.name)
        return best([ingest, *(partial(run, *NGRAMDB, *arguments) for arguments, _ in questions.values())], rounds)

    ingest, *small = timings(bench.corpora.text, DOCUMENTS, bench.options.runs)
    for (what, (_, target)), ours in zip(questions.items(), small):
        yield within(what, ours, "the store's ingest", ingest, target)
    yield from _look_ups(bench, store)
    for pattern in (f"{words.middling} *", f"{words.commonest} *", f"{words.commonest} * *"):
        yield from _any_case(bench, store, pattern)
    _, *large = timings(bench.corpora.multiple(10), 10 * DOCUMENTS, rounds=1)
    for what, ours, smaller in zip(questions, large, small):
        yield within(f"{what}, on ten times the text", ours, "on the text", smaller, 12)
    yield in_memory("the largest of those", max(large, key=lambda each: each.megabytes))
    bench.fresh(store.name)


def _look_ups(bench: Bench, store: Path) -> Iterator[Row]:
    lines = (line.split() for line in read(bench.corpora.held_out))
    trigrams = [" ".join(line[start : start + 3]) for line in lines for start in range(len(line) - 2)]
    phrases = list(islice(cycle(trigrams), PHRASES))
    with ngramdb.open(store) as db, closing(sqlite3.connect(store)) as connection:

        def in_bulk() -> list[int]:
            return [answer.count for answer in db.queries(phrases)]

        def by_sql() -> list[int]:
            return [(connection.execute(COUNT, each.rsplit(" ", 1)).fetchone() or (0,))[0] for each in phrases]

        must_agree("the counts", in_bulk() == by_sql(), True)
        ours, by_count, bare = race(in_bulk, lambda: list(map(db.count, phrases)), by_sql, rounds=3)
    yield within(f"`db.queries` of {PHRASES:,} phrases", ours, "a loop of `db.count`", by_count, 2)
    yield within("the same", ours, "a loop of `sqlite3` look-ups of the count alone", bare, 2)


def _any_case(bench: Bench, store: Path, pattern: str) -> Iterator[Row]:
    command = partial(run, *NGRAMDB, "search", store, pattern)
    loose, exact = bench.best(partial(command, "--ignore-case"), command)
    yield within(f'`search "{pattern}" --ignore-case`', loose, "without it", exact, 3)
    with ngramdb.open(store) as db:
        loose, exact = race(partial(db.search, pattern, ignore_case=True), partial(db.search, pattern))
    yield within("the same, as a call", loose, "without it", exact, 3)
