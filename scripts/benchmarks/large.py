"""Ten times the wide corpus: building its store, adding to it, asking it, and writing its models."""

from collections.abc import Iterator
from itertools import islice

from benchmarks import asking, exploring
from benchmarks.building import beside_kenlm
from benchmarks.corpora import read, write_lines
from benchmarks.harness import NGRAMDB, Bench, Row, Run, in_memory, rows_in, run


def measure(bench: Bench) -> Iterator[Row]:
    corpora, large = bench.corpora, bench.corpora.multiple(10)
    yield from beside_kenlm(bench, large, order=3, rounds=1)
    store = bench.new.rename(bench.folder / "large.db")

    copy, increment = bench.copy(store), corpora.increment
    ours, disk = bench.with_peak_disk(lambda: run(*NGRAMDB, "ingest", copy, increment))
    yield Row("add `increment`", f"{ours}, and {disk:,.0f} MB more of disk")
    added = write_lines(bench.folder / "added.txt", islice(read(corpora.wide_held_out), 1000))
    scored = write_lines(bench.folder / "scored.txt", islice(read(corpora.held_out), 1))
    steps = run(*NGRAMDB, "ingest", bench.copy(store), added), run(*NGRAMDB, "score", copy, scored)
    yield Row("add 1,000 sentences, then score one", str(Run(sum(step.seconds for step in steps))))

    yield from asking.commands(bench, store)
    yield asking.predictions(bench, store, milliseconds=30)

    yield in_memory("ARPA export", run(*NGRAMDB, "export", store, bench.folder / "large.arpa"))
    frozen, roomy = bench.folder / "large.lm", ("--memory", "8G")
    yield in_memory("`freeze`", run(*NGRAMDB, "freeze", store, frozen))
    shrinking = run(*NGRAMDB, "freeze", store, frozen, "--max-ngrams", rows_in(store) // 10, *roomy)
    yield in_memory("`freeze --max-ngrams`, to a tenth", shrinking, 8192)
    small, tune = (corpora.part(corpora.wide_held_out, half, half, of=2) for half in (1, 2))
    yield in_memory(
        "`mix --tune`", run(*NGRAMDB, "mix", frozen, store, bench.store(small), "--tune", tune, *roomy), 8192
    )
    for name in ("large.db", "copy.db", "large.arpa", "large.lm"):
        bench.fresh(name)

    yield from exploring.kept_text(bench, large, documents=100_000, rounds=1)
