"""Text straight to a model, and into a store that is cut, beside KenLM."""

import math
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ngramdb
from benchmarks.harness import HAS_KENLM, NGRAMDB, WHITESPACE, Bench, Row, Run, faster, in_memory, megabytes_of, run

BOTH_STEPS = "`lmplz` + `build_binary`"


def measure(bench: Bench) -> Iterator[Row]:
    wide, large, rounds = bench.corpora.wide, bench.corpora.multiple(10), bench.options.runs
    if not HAS_KENLM:
        return
    for corpus, times in ((wide, rounds), (large, 1)):
        yield from _unpruned(bench, corpus, times)
        yield from _pruned(bench, corpus, 3, "0,1,1", times, target=2)
    yield from _pruned(bench, large, 5, "0,0,1", 1, target=1.5)


def _train(bench: Bench, name: str, corpus: Path, *options: object) -> Run:
    return run(*NGRAMDB, "train", bench.fresh(name), corpus, *WHITESPACE, *options)


def _unpruned(bench: Bench, corpus: Path, rounds: int) -> Iterator[Row]:
    what, is_small = f"`{corpus.stem}`", corpus == bench.corpora.wide
    frozen, arpa, cut, lmplz, build_binary, *export = bench.best(
        partial(_train, bench, "trained.lm", corpus),
        partial(_train, bench, "trained.arpa", corpus),
        partial(bench.ingest, corpus, *WHITESPACE, "--min-count", 2),
        partial(bench.lmplz, corpus),
        bench.build_binary,
        *[lambda: run(*NGRAMDB, "export", bench.store(corpus), bench.fresh("trained.arpa"))] * is_small,
        rounds=rounds,
    )
    _must_score_alike(bench)
    kenlm = Run(lmplz.seconds + build_binary.seconds)
    yield faster(f"{what}: `train` to a frozen model, in {frozen.megabytes:.0f} MB", frozen, BOTH_STEPS, kenlm, 2.5)
    yield faster(f"{what}: `train` to ARPA", arpa, "`lmplz`", lmplz, 1.5)
    yield from (faster(f"{what}: ARPA export of its store", each, "`lmplz` from text", lmplz, 1) for each in export)
    size = f"{megabytes_of(bench.new):.0f} MB"
    yield faster(f"{what}: `ingest --min-count 2`, into {size}", cut, BOTH_STEPS, kenlm, 3)
    if is_small:
        whole = bench.store(corpus)
        (ours,) = bench.best(lambda: run(*NGRAMDB, "prune", bench.copy(whole), "--min-count", 2))
        yield in_memory(f"{what}: `prune --min-count 2` of {megabytes_of(whole):.0f} MB", ours)
    bench.fresh("trained.arpa")


def _pruned(bench: Bench, corpus: Path, order: int, prune: str, rounds: int, target: float) -> Iterator[Row]:
    ours, *theirs = bench.best(
        partial(_train, bench, "trained.lm", corpus, "--order", order, "--prune", prune),
        partial(bench.lmplz, corpus, order, prune),
        bench.build_binary,
        rounds=rounds,
    )
    _must_score_alike(bench)
    what = f"`{corpus.stem}`: `train --order {order} --prune {prune}`"
    yield faster(what, ours, BOTH_STEPS, Run(sum(step.seconds for step in theirs)), target)
    yield in_memory(what, ours)


def _must_score_alike(bench: Bench) -> None:
    held_out, report = bench.corpora.wide_held_out, bench.folder / "query.out"
    run("query", "-v", "summary", bench.folder / "kenlm.bin", stdin=held_out, stdout=report)
    theirs = float(re.findall(r"including OOVs:\s*(\S+)", report.read_text())[0])
    ours = ngramdb.load(bench.folder / "trained.lm").file_perplexity(held_out).perplexity
    if not math.isclose(ours, theirs, rel_tol=1e-5):
        sys.exit(f"the perplexities disagree: {ours} and KenLM's {theirs}")
