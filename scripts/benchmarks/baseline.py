"""This checkout beside another installation of ngramdb, such as the last release. Their counts must be identical."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import NGRAMDB, WHITESPACE, Bench, Row, Run, must_agree, run, select, within

ONE_CALL = Path(__file__).with_name("one_call.py")


def measure(bench: Bench) -> Iterator[Row]:
    options = bench.options
    if not options.baseline:
        return
    old = (options.baseline, "-P", "-m", "ngramdb")  # -P, so that it does not find this checkout instead
    stores = bench.scratch / "new.db", bench.scratch / "old.db"
    ours, theirs = bench.best(
        lambda: run(*NGRAMDB, "ingest", bench.fresh("new.db"), options.corpus, *WHITESPACE),
        lambda: run(*old, "ingest", bench.fresh("old.db"), options.corpus, *WHITESPACE),
    )
    for table in ("ngrams", "repeats", "contexts", "orders"):
        must_agree(f"the two {table} tables", *(hash(tuple(select(path, f"SELECT * FROM {table}"))) for path in stores))
    yield within("ingest", ours, "the baseline", theirs, 1.05)

    if options.held_out:
        ours, theirs = (
            subprocess.check_output([python, "-P", ONE_CALL, store, options.held_out], text=True).splitlines()
            for python, store in zip((sys.executable, options.baseline), stores)
        )
        for mine, other in zip(ours, theirs):
            (what, seconds), (_, baseline) = mine.split("\t"), other.split("\t")
            yield within(
                f"1,000 `{what}`", Run(1000 * float(seconds)), "the baseline", Run(1000 * float(baseline)), None
            )
