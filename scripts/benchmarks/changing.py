"""Changing, checking, merging, exporting and importing a store."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from statistics import mean

import ngramdb
from benchmarks.corpora import read
from benchmarks.harness import NGRAMDB, WHITESPACE, Bench, Row, Run, must_have_same_counts, run, timed, within

UPSERT = "INSERT INTO ngrams VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1"


def measure(bench: Bench) -> Iterator[Row]:
    corpora, wide = bench.corpora, bench.corpora.wide
    fifth, rest = corpora.part(wide, 1, 1, of=5), bench.store(corpora.part(wide, 2, 5, of=5))
    store = bench.copy(rest)
    added, removed, build, check = bench.best(
        lambda: run(*NGRAMDB, "ingest", store, fifth),
        lambda: run(*NGRAMDB, "remove", store, fifth, "--no-scrub"),
        lambda: bench.ingest(wide, *WHITESPACE),
        lambda: run(*NGRAMDB, "check", bench.new),
    )
    must_have_same_counts(store, rest)
    yield within("`remove --no-scrub` of a fifth of `wide`", removed, "its ingest", added, 1.5)
    yield within("`check` of `wide`", check, "the build", build, 1.5)
    yield _single_add(bench)
    yield from _exchange(bench)


def _single_add(bench: Bench) -> Row:
    """The times are means, since a bare connection copies its log into the store only now and then."""
    store, lines = bench.store(bench.corpora.wide), list(read(bench.corpora.wide_held_out))

    def upsert(line: str) -> None:
        words = ["<s>", "<s>", *line.split(), "</s>"]
        rows = [(n, " ".join(words[end - n + 1 : end]), words[end]) for end in range(2, len(words)) for n in (1, 2, 3)]
        with bare:
            bare.executemany(UPSERT, rows)

    with ngramdb.open(bench.copy(store)) as db, closing(sqlite3.connect(bench.copy(store, "bare.db"))) as bare:
        times = [(timed(db.add, line), timed(upsert, line)) for line in lines[:: len(lines) // 100 + 1]]
    ours, theirs = (Run(mean(each.seconds for each in runs[1:])) for runs in zip(*times))
    return within("`db.add` of a sentence", ours, "a bare upsert and commit", theirs, 2.5)


def _exchange(bench: Bench) -> Iterator[Row]:
    text, store = bench.corpora.text, bench.store(bench.corpora.text)

    def into_new_store(verb: str, *sources: object) -> Run:
        result = run(*NGRAMDB, verb, bench.fresh(bench.new.name), *sources)
        must_have_same_counts(store, bench.new)
        return result

    halves = [bench.store(bench.corpora.part(text, half, half, of=2)) for half in (1, 2)]
    actions = {"merge the two halves of `text`": partial(into_new_store, "merge", *halves)}
    for suffix in (".counts", ".csv", ".parquet"):
        file = bench.folder / f"exported{suffix}"
        actions[f"export to `{suffix}`"] = partial(run, *NGRAMDB, "export", store, file)
        actions[f"import from `{suffix}`"] = partial(into_new_store, "import", file)
    ingest, *runs = bench.best(lambda: bench.ingest(text, *WHITESPACE), *actions.values())
    for what, ours in zip(actions, runs):
        yield within(what, ours, "ingest", ingest, 1.5)
