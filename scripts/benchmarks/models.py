"""Writing, loading and mixing models, and filtering documents with one."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ngramdb
from benchmarks import forms
from benchmarks.corpora import read
from benchmarks.harness import HAS_KENLM, NGRAMDB, PEERS, Bench, Row, faster, in_memory, installed, run


def measure(bench: Bench) -> Iterator[Row]:
    yield from _mixture(bench)
    if not HAS_KENLM:
        return
    text, frozen = bench.corpora.text, bench.folder / "loaded.lm"
    bench.lmplz(text)
    freeze, build_binary = bench.best(partial(run, *NGRAMDB, "freeze", bench.arpa, frozen), bench.build_binary)
    yield faster(f"`freeze` of an ARPA file, in {freeze.megabytes:.0f} MB", freeze, "`build_binary`", build_binary, 1)
    if installed("kenlm"):
        yield from _filter(bench, frozen, bench.folder / "kenlm.bin")


def _filter(bench: Bench, frozen: Path, binary: Path) -> Iterator[Row]:
    other, outputs = bench.corpora.other, [bench.folder / "ours.jsonl", bench.folder / "theirs.jsonl"]
    sentences = sum(1 for _ in read(other))
    for what, size in (("a sentence", 1), ("40 sentences", 40)):
        records = forms.as_documents(bench.corpora, other, sentences // size)
        ours, theirs = bench.best(
            partial(run, *NGRAMDB, "filter", frozen, records, outputs[0], "--best", "1/3"),
            partial(run, *PEERS, "kenlm_filter", records, outputs[1], binary),
        )
        chosen, expected = (set(read(path)) for path in outputs)
        if len(chosen & expected) < 0.999 * len(expected):
            sys.exit("ngramdb and KenLM chose different records")
        yield faster(f"`filter` of records of {what}", ours, "`json.loads` and KenLM's `score`", theirs, 1)


def _mixture(bench: Bench) -> Iterator[Row]:
    """The held-out text is cut into thirds: one for a small model of its domain, one to tune on, and one to test."""
    corpora = bench.corpora
    train, tune, test = (corpora.part(corpora.held_out, third, third, of=3) for third in (1, 2, 3))
    general, domain = bench.store(corpora.training), bench.store(train)
    written, merged = bench.folder / "mixed.lm", bench.copy(general)
    run(*NGRAMDB, "ingest", merged, train)
    yield in_memory("`mix --tune`", run(*NGRAMDB, "mix", written, general, domain, "--tune", tune))
    models = ngramdb.mix([general, domain], tune=tune), ngramdb.load(written), ngramdb.load(merged)
    exact, static, counts = (model.file_perplexity(test).perplexity for model in models)
    yield Row("the exact mixture's perplexity", f"{exact:.1f}", f"merged counts {counts:.1f}", "lower", exact < counts)
    yield Row("the written one's", f"{static:.1f}", "", "within 3% of the exact", abs(static / exact - 1) <= 0.03)
