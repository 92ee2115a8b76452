"""Loading, mixing and shrinking models, and filtering documents with one."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    HAS_KENLM,
    NGRAMDB,
    WHITESPACE,
    Bench,
    Row,
    Run,
    at_most,
    faster,
    installed,
    lines_of,
    race,
    run,
    within,
)

import ngramdb
import ngramdb.kenlm

PEERS = Path(__file__).with_name("peers.py")


def measure(bench: Bench) -> Iterator[Row]:
    options = bench.options
    if not (options.held_out and HAS_KENLM and installed("kenlm")):
        return
    bench.kenlm(options.corpus, 3)
    arpa, frozen, binary = bench.scratch / "kenlm.arpa", bench.scratch / "loaded.lm", bench.scratch / "loaded.bin"
    ours, theirs = bench.best(lambda: run(*NGRAMDB, "freeze", arpa, frozen), lambda: run("build_binary", arpa, binary))
    yield faster("`freeze` of an ARPA file", ours, "`build_binary`", theirs, 1)
    yield at_most("its peak memory", ours.megabytes, 1024, "MB")
    yield from _filter(bench, frozen, binary)
    yield from _mixture(bench)
    yield from _base_score(frozen, binary, lines_of(options.held_out))


def _base_score(frozen: Path, binary: Path, lines: list[str]) -> Iterator[Row]:
    import kenlm

    sentences = [line.split() for line in lines[:4000]]

    def step_through(module, model) -> float:
        total, state, after = 0.0, module.State(), module.State()
        for words in sentences:
            model.BeginSentenceWrite(state)
            for word in words:
                total += model.BaseScore(state, word, after)
                state, after = after, state
        return total

    ours = partial(step_through, ngramdb.kenlm, ngramdb.kenlm.Model(frozen))
    theirs = partial(step_through, kenlm, kenlm.Model(str(binary)))
    if abs(ours() / theirs() - 1) > 1e-6:
        sys.exit("ngramdb's and KenLM's scores disagree")
    mine, other = (Run(1e6 * each.seconds / sum(map(len, sentences))) for each in race(ours, theirs))
    yield within("a million `BaseScore` calls", mine, "KenLM's module", other, 5)


def _filter(bench: Bench, frozen: Path, binary: Path) -> Iterator[Row]:
    lines, records = lines_of(bench.options.other or bench.options.corpus), bench.scratch / "records.jsonl"
    outputs = bench.scratch / "ours.jsonl", bench.scratch / "theirs.jsonl"
    for what, size in (("a sentence", 1), ("40 sentences", 40)):
        texts = ("\n".join(lines[start : start + size]) for start in range(0, len(lines), size))
        records.write_text("".join(json.dumps({"id": id_, "text": text}) + "\n" for id_, text in enumerate(texts)))
        ours, theirs = bench.best(
            lambda: run(*NGRAMDB, "filter", frozen, records, outputs[0], "--best", "1/3"),
            lambda: run(sys.executable, PEERS, "kenlm_filter", records, outputs[1], binary),
        )
        mine, other = (set(lines_of(path)) for path in outputs)
        if len(mine & other) < 0.999 * len(other):
            sys.exit("ngramdb and KenLM chose different records")
        yield faster(f"`filter` of records of {what}", ours, "`json.loads` and KenLM's `score`", theirs, 1)


def _mixture(bench: Bench) -> Iterator[Row]:
    """The held-out text is cut into thirds: one for a small model of its domain, one to tune on, and one to test."""
    lines, general = lines_of(bench.options.held_out), bench.store(bench.options.corpus)
    train, tune, test = (bench.scratch / f"{name}.txt" for name in ("train", "tune", "test"))
    for third, path in enumerate((train, tune, test)):
        path.write_text("\n".join(lines[third * len(lines) // 3 : (third + 1) * len(lines) // 3]), encoding="utf-8")
    domain, written, merged = bench.fresh("domain.db"), bench.scratch / "mixed.lm", bench.copy(general)
    for store in (domain, merged):
        run(*NGRAMDB, "ingest", store, train, *WHITESPACE)
    mixing = run(*NGRAMDB, "mix", written, general, domain, "--tune", tune)
    yield at_most(f"`mix --tune`, in {mixing}: peak memory", mixing.megabytes, 1024, "MB")
    models = ngramdb.mix([general, domain], tune=tune), ngramdb.load(written), ngramdb.load(merged)
    exact, static, counts = (model.file_perplexity(test).perplexity for model in models)
    yield "a tuned mixture's perplexity", f"{exact:.1f}", f"merged counts {counts:.1f}", "lower", exact < counts
    yield (
        "the written mixture's",
        f"{static:.1f}",
        f"the exact one {exact:.1f}",
        "within 3%",
        abs(static / exact - 1) <= 0.03,
    )
