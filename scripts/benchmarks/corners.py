"""Commands that could be far slower than their job calls for."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import NGRAMDB, WHITESPACE, Bench, Row, Run, must_be_same_store, race, run, select, within

import ngramdb


def measure(bench: Bench) -> Iterator[Row]:
    options = bench.options
    store = bench.store(options.corpus)
    build, check, generate = bench.best(
        lambda: bench.ingest(options.corpus, *WHITESPACE),
        lambda: run(*NGRAMDB, "check", store),
        lambda: run(*NGRAMDB, "generate", store, "-n", 100, "--seed", 1),
    )
    yield within("`check`", check, "the store's build", build, 1.5)
    yield within("`generate -n 100`", generate, "the store's build", build, 0.25)
    yield from _remove(bench)

    for word in ("the", "house"):
        queries = (partial(select, store, f"SELECT * FROM {name} WHERE word = '{word}'") for name in ("mle", "ngrams"))
        view, table = race(*queries, rounds=options.runs)
        yield within(f"`SELECT * FROM mle WHERE word = '{word}'`", view, "the same on `ngrams`", table, 2)
    if options.large:
        stores = bench.store(options.large), store
        large, usual = bench.best(*(partial(run, *NGRAMDB, "top", path) for path in stores))
        yield within("`top` on the large store", large, "the usual store", usual, 2)
        with ngramdb.open(stores[0]) as first, ngramdb.open(stores[1]) as second:
            large, usual = race(first.top, second.top)
        yield within("`db.top` on the large store", large, "the usual store", usual, None)


def _remove(bench: Bench) -> Iterator[Row]:
    lines = bench.options.corpus.read_bytes().splitlines(keepends=True)
    fifth, rest = bench.scratch / "fifth.txt", bench.scratch / "rest.txt"
    fifth.write_bytes(b"".join(lines[: len(lines) // 5]))
    rest.write_bytes(b"".join(lines[len(lines) // 5 :]))
    store = bench.copy(bench.store(rest))

    def change(verb: str, *options: str) -> Run:
        return run(*NGRAMDB, verb, store, fifth, *options)

    added, removed = bench.best(partial(change, "ingest"), partial(change, "remove", "--no-scrub"))
    must_be_same_store(store, bench.store(rest))
    yield within("`remove --no-scrub` of a fifth of the store", removed, "its ingest", added, 1.5)
