"""A folder of files, about forty times the usual corpus. Each command runs once, since each takes minutes."""

import shutil
from collections.abc import Iterator

from benchmarks.harness import HAS_KENLM, WHITESPACE, Bench, Row, at_most, faster, select, within


def measure(bench: Bench) -> Iterator[Row]:
    options, store = bench.options, bench.scratch / "huge.db"
    if not options.huge:
        return
    build, disk = bench.with_peak_disk(lambda: bench.ingest(options.huge, *WHITESPACE, name=store.name))
    (words, tokens), *_ = orders = select(store, 'SELECT rows, total FROM orders ORDER BY "order"')
    yield "the corpus", f"{tokens:,} tokens, {words:,} words, {sum(rows for rows, _ in orders):,} rows", "", "", None
    yield at_most("ingest, peak memory", build.megabytes, 1024, "MB")
    yield "its peak disk", f"{disk:,.0f} MB", f"the store is {store.stat().st_size / 2**20:,.0f} MB", "", None
    if options.large:
        large = bench.ingest(options.large, *WHITESPACE, name=f"{options.large.stem}.3.db")
        yield within("ingest", build, "the large corpus", large, 5)
    if HAS_KENLM:
        joined = bench.scratch / "huge.txt"
        with open(joined, "wb") as text:
            for path in sorted(options.huge.iterdir()):
                with open(path, "rb") as part:
                    shutil.copyfileobj(part, text)
        estimate, rebuild = bench.kenlm(joined, 3)
        bench.check_against_kenlm(store)
        yield faster("ingest", build, "`lmplz` + `build_binary`", rebuild, 1.8)
        yield faster("ingest", build, "`lmplz` alone", estimate, None)
    for name in ("huge.db", "huge.txt", "huge.3.bin", "kenlm.arpa"):
        bench.fresh(name)
