"""Merging, export and import, beside an ingest of the same text."""

from collections.abc import Iterator
from functools import partial

from benchmarks.harness import HAS_KENLM, NGRAMDB, WHITESPACE, Bench, Row, Run, faster, must_be_same_store, run, within


def measure(bench: Bench) -> Iterator[Row]:
    corpus, store = bench.options.corpus, bench.store(bench.options.corpus)
    lines = corpus.read_bytes().splitlines(keepends=True)
    halves = [bench.scratch / "first-half.txt", bench.scratch / "second-half.txt"]
    halves[0].write_bytes(b"".join(lines[: len(lines) // 2]))
    halves[1].write_bytes(b"".join(lines[len(lines) // 2 :]))

    def into_new_store(verb: str, *sources: object) -> Run:
        result = run(*NGRAMDB, verb, bench.fresh(), *sources)
        must_be_same_store(store, bench.scratch / "new.db")
        return result

    actions = {"merge of two stores": partial(into_new_store, "merge", *map(bench.store, halves))}
    for suffix in (".counts", ".csv", ".parquet"):
        file = bench.scratch / f"exported{suffix}"
        actions[f"export to `{suffix}`"] = partial(run, *NGRAMDB, "export", store, file)
        actions[f"import from `{suffix}`"] = partial(into_new_store, "import", file)
    ingest, *runs = bench.best(lambda: bench.ingest(corpus, *WHITESPACE), *actions.values())
    for what, ours in zip(actions, runs):
        yield within(what, ours, "ingest", ingest, 1.5)
    if HAS_KENLM:
        export = partial(run, *NGRAMDB, "export", store, bench.scratch / "exported.arpa")
        ours, theirs = bench.best(export, lambda: bench.kenlm(corpus, 3)[0])
        yield faster("ARPA export", ours, "`lmplz` from text", theirs, 1)
