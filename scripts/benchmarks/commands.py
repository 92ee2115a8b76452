"""Each reading command, as a process and as a call, on stores of several sizes. There are no targets."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import NGRAMDB, Bench, Row, run, seconds_each

import ngramdb

SAMPLE = Path(__file__).parent.parent / "sample.txt"
LINES = SAMPLE.read_text().splitlines()
CALLS = {
    "query of the": lambda db: db.query("of the"),
    "stats": lambda db: db.stats(),
    "top": lambda db: db.top(),
    "score FILE": lambda db: db.model().score_many(LINES),
    "predict the": lambda db: db.model().predict("the"),
    "generate --seed 1": lambda db: db.model().generate(seed=1),
    "search '* the'": lambda db: db.search("* the"),
    "collocations": lambda db: db.collocations(),
    "correct FILE": lambda db: list(db.correct(LINES)),
    "rerank FILE": lambda db: list(db.rerank(LINES)),
    "decode FILE": lambda db: list(db.decode(LINES)),
    "similar the": lambda db: db.similar("the"),
}


def measure(bench: Bench) -> Iterator[Row]:
    options = bench.options
    corpora = [corpus for corpus in (SAMPLE, options.corpus, options.large, options.unlike) if corpus]
    stores = [bench.store(corpus) for corpus in corpora]
    yield "on " + " / ".join(corpus.name for corpus in corpora), "the command, s", "the API's first call, s", "", None
    for command, call in CALLS.items():
        verb, *arguments = (SAMPLE if word == "FILE" else word for word in shlex.split(command))
        processes, calls = [], []
        for store in stores:
            processes.append(run(*NGRAMDB, verb, store, *arguments).seconds)
            with ngramdb.open(store) as database:
                calls += seconds_each(call, [database])
        yield f"`{command}`", *(" / ".join(f"{time:.2g}" for time in times) for times in (processes, calls)), "", None
