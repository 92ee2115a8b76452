"""`--max-ngrams` beside other ways to shrink a model, each of which is then matched in size.

Peers: IRSTLM's prune-lm, and OpenGrm's ngramread, ngramshrink and ngramprint, on the PATH.
"""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import ngramdb
from benchmarks.harness import NGRAMDB, Bench, Row, arpa_sizes, in_memory, run

SHARES = (0.5, 0.15, 0.03)
THRESHOLDS = ("0,0,1", "0,1,1", "0,1,2", "0,2,2", "0,3,3", "0,9,9", "0,20,20", "0,40,40", "0,60,60")


def size_of(arpa: Path) -> int:
    return sum(arpa_sizes(arpa))


def measure(bench: Bench) -> Iterator[Row]:
    store, whole = bench.store(bench.corpora.training), bench.folder / "whole.arpa"
    ours, theirs = bench.folder / "ours.arpa", bench.folder / "theirs.arpa"
    run(*NGRAMDB, "export", store, whole)
    peers: dict[str, Callable[[int], object]] = {"count thresholds": lambda size: _by_counts(store, theirs, size)}
    if shutil.which("prune-lm"):
        peers["IRSTLM"] = lambda size: _by_irstlm(whole, theirs, size)
    if shutil.which("ngramshrink"):
        run("ngramread", "--ARPA", whole, bench.folder / "whole.fst")
        peers["OpenGrm"] = lambda size: _by_opengrm(bench.folder / "whole.fst", theirs, size)
    held_out, runs = bench.corpora.held_out, []
    for share in SHARES:
        for peer, shrink in peers.items():
            shrink(int(share * size_of(whole)))
            size = size_of(theirs)
            runs.append(run(*NGRAMDB, "export", whole, ours, "--max-ngrams", size))
            mine, other = (ngramdb.load(path).file_perplexity(held_out).perplexity for path in (ours, theirs))
            what = f"perplexity with {size:,} n-grams, {size / size_of(whole):.1%} of all"
            yield Row(what, f"{mine:.1f}", f"{peer} {other:.1f}", "no worse", mine <= other)
    yield in_memory("the slowest `--max-ngrams`", max(runs))


def _by_counts(store: Path, out: Path, size: int) -> None:
    """The thresholds that come nearest to the size."""
    with ngramdb.open(store) as database:
        rows = list(database.sql('SELECT "order", min(count, 99), count(*) FROM ngrams GROUP BY 1, 2').rows)

    def size_with(thresholds: str) -> int:
        return sum(number for n, count, number in rows if count > int(thresholds.split(",")[n - 1]))

    run(*NGRAMDB, "export", store, out, "--prune", min(THRESHOLDS, key=lambda each: abs(size_with(each) - size)))


def _by_irstlm(whole: Path, out: Path, size: int) -> None:
    """It takes a threshold and not a size. The size falls steadily as that rises, so a few tries come close."""
    threshold = 0.3 / size
    for _ in range(3):
        run("prune-lm", f"--threshold={threshold},{threshold}", whole, out)
        if abs(size_of(out) / size - 1) < 0.1:
            return
        threshold *= (size_of(out) / size) ** 1.5


def _by_opengrm(whole: Path, out: Path, size: int) -> None:
    shrunk = out.with_suffix(".fst")
    run("ngramshrink", "--method=relative_entropy", f"--target_number_of_ngrams={size}", whole, shrunk)
    run("ngramprint", "--ARPA", shrunk, out)
