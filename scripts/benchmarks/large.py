"""A corpus ten times the size: building it, adding to it, and reading it out."""

from collections.abc import Iterator

from benchmarks.harness import HAS_KENLM, NGRAMDB, WHITESPACE, Bench, Row, Run, at_most, faster, run, within


def measure(bench: Bench) -> Iterator[Row]:
    options = bench.options
    if not options.large:
        return
    (small,) = bench.best(lambda: bench.ingest(options.corpus, *WHITESPACE))
    store = bench.scratch / f"{options.large.stem}.3.db"
    build, disk = bench.with_peak_disk(lambda: bench.ingest(options.large, *WHITESPACE, name=store.name))
    yield within("ingest", build, "a tenth of the text", small, 12)
    yield at_most("its peak memory", build.megabytes, 1024, "MB")
    yield "its peak disk", f"{disk:,.0f} MB", f"the store is {store.stat().st_size / 2**20:,.0f} MB", "", None
    if options.increment:
        copy = bench.copy(store)
        ours, disk = bench.with_peak_disk(lambda: run(*NGRAMDB, "ingest", copy, options.increment))
        yield within("a 1% increment", ours, "the build", build, 0.15)
        yield "its peak disk", f"{disk:,.0f} MB more", "", "", None
    arpa = run(*NGRAMDB, "export", store, bench.scratch / "large.arpa")
    bench.fresh("large.arpa")
    yield at_most("ARPA export, peak memory", arpa.megabytes, 1024, "MB")
    frozen = run(*NGRAMDB, "freeze", store, bench.scratch / "large.lm")
    bench.fresh("large.lm")
    yield at_most(f"`freeze`, in {frozen}: peak memory", frozen.megabytes, 1024, "MB")
    if not HAS_KENLM:
        return
    estimate, rebuild = bench.kenlm(options.large, 3)
    bench.check_against_kenlm(store)
    yield faster("ingest", build, "`lmplz` + `build_binary`", rebuild, 2)
    yield faster("ARPA export", arpa, "`lmplz` from text", estimate, 1)
    if options.held_out:
        lines = options.held_out.read_bytes().splitlines(keepends=True)
        added, scored = bench.scratch / "added.txt", bench.scratch / "scored.txt"
        added.write_bytes(b"".join(lines[:1000]))
        scored.write_bytes(lines[-1])

        def add_then_score() -> Run:
            copy = bench.copy(store)
            return Run(run(*NGRAMDB, "ingest", copy, added).seconds + run(*NGRAMDB, "score", copy, scored).seconds)

        yield faster("add 1,000 sentences, then score one", *bench.best(add_then_score), "KenLM's rebuild", rebuild, 40)
