"""Questions to a store: single calls beside the least that SQLite needs for them, and whole commands."""

import random
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import ngramdb
from benchmarks.corpora import read
from benchmarks.harness import NGRAMDB, Bench, Row, at_most, best, in_memory, race, run, select, timed, within

SAMPLE = Path(__file__).parent.parent / "sample.txt"
LOOK_UP = 'SELECT count FROM ngrams WHERE "order" = 3 AND context = ? AND word = ?'


def measure(bench: Bench) -> Iterator[Row]:
    store, words = bench.store(bench.corpora.wide), bench.corpora.words
    query = partial(run, *NGRAMDB, "query", bench.store(bench.corpora.text), words.pair)
    ours, theirs = best([query, partial(run, sys.executable, "-c", "import typer, sqlalchemy")], rounds=5)
    yield within("`ngramdb query`, on `text`", ours, "`import typer, sqlalchemy`", theirs, 1.3)
    yield from _look_ups(bench, store)
    yield predictions(bench, store, milliseconds=10)
    queries = (f"SELECT * FROM {name} WHERE word = '{words.commonest}'" for name in ("mle", "ngrams"))
    view, table = race(*(partial(select, store, sql) for sql in queries), rounds=bench.options.runs)
    yield within(f"`SELECT * FROM mle WHERE word = '{words.commonest}'`", view, "the same on `ngrams`", table, 2)
    yield from commands(bench, store)


def _look_ups(bench: Bench, store: Path) -> Iterator[Row]:
    sentences = map(str.split, read(bench.corpora.wide_held_out))
    keys = [(" ".join(words[2:4]), words[4]) for words in sentences if len(words) > 4]
    trigrams = list(map(" ".join, keys))
    with ngramdb.open(store) as db, closing(sqlite3.connect(store)) as bare:
        model = db.model()
        runs = race(
            lambda: list(map(db.count, trigrams)),
            lambda: [model.probability(word, context) for context, word in keys],
            lambda: [bare.execute(LOOK_UP, key).fetchone() for key in keys],
        )
    count, probability, look_up = (total.each(len(keys)) for total in runs)
    yield within("`db.count`", count, "a bare look-up", look_up, 3)
    yield within("a Kneser-Ney `probability`", probability, "a bare look-up", look_up, 6)


def predictions(bench: Bench, store: Path, milliseconds: float) -> Row:
    """At a thousand places in the held-out text, with up to three letters of the next word typed."""
    generator, times = random.Random(0), []
    with ngramdb.open(store) as db:
        for words in map(str.split, generator.choices(list(read(bench.corpora.wide_held_out)), k=1000)):
            at = generator.randrange(len(words))
            times.append(timed(db.model().predict, " ".join(words[:at]), 5, words[at][: generator.randrange(4)]))
    return at_most("`predict`, 99th percentile", 1000 * sorted(times)[989].seconds, milliseconds, "ms")


def commands(bench: Bench, store: Path) -> Iterator[Row]:
    words = bench.corpora.words
    for verb, *arguments in (
        ["query", words.pair],
        ["top"],
        ["score", SAMPLE],
        ["predict", words.commonest],
        ["generate", "--seed", "1"],
        ["search", f"* {words.commonest}"],
        ["search", f"* * {words.rare}"],
        ["collocations"],
        ["compare", bench.store(SAMPLE)],
        ["plot", bench.folder / "zipf.png"],
        ["correct", SAMPLE],
        ["rerank", SAMPLE],
        ["similar", words.commonest],
    ):
        shown = " ".join([verb, *(Path(argument).name for argument in arguments)])
        yield in_memory(f"`{shown}`", *bench.best(partial(run, *NGRAMDB, verb, store, *arguments)))
