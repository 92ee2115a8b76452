"""Scoring held-out text with a model of the wide corpus, and the model's size, beside KenLM."""

import math
import sys
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import ngramdb
import ngramdb.kenlm
from benchmarks.corpora import read
from benchmarks.harness import (
    HAS_KENLM,
    NGRAMDB,
    Bench,
    Row,
    Run,
    at_most,
    faster,
    installed,
    megabytes_of,
    race,
    run,
    within,
)


def measure(bench: Bench) -> Iterator[Row]:
    if not (HAS_KENLM and installed("kenlm")):
        return
    import kenlm

    corpus, lines = bench.corpora.wide, list(read(bench.corpora.wide_held_out))
    for order in (5, 3):  # The rows after this loop use the models of order 3.
        frozen, binary = bench.folder / f"frozen{order}.lm", bench.folder / f"kenlm{order}.bin"
        run(*NGRAMDB, "freeze", bench.store(corpus, order), frozen)
        bench.lmplz(corpus, order)
        bench.build_binary(name=binary.name)
        model, peer = ngramdb.load(frozen), kenlm.Model(str(binary))
        times = _score_many(model, peer, _repeated(lines, tokens=10**6))
        yield faster(f"frozen `score_many`, a million tokens, order {order}", *times, 2.5)
    with ngramdb.open(bench.store(corpus)) as db:
        yield faster("live `score_many`, the held-out text", *_score_many(db.model(), peer, lines), 0.05)

    ours, theirs = race(lambda: list(map(model.score, lines)), lambda: list(map(peer.score, lines)))
    yield within("frozen `score`", ours.each(len(lines)), "KenLM's module", theirs.each(len(lines)), 1.5)

    sentences = [line.split() for line in lines[:4000]]
    sides = (ngramdb.kenlm, ngramdb.kenlm.Model(frozen)), (kenlm, peer)
    walks = [partial(_base_scores, *side, sentences) for side in sides]
    _must_be_close(*(walk() for walk in walks))
    ours, theirs = (total.each(sum(map(len, sentences))) for total in race(*walks))
    yield within("frozen `BaseScore`", ours, "KenLM's module", theirs, 5)

    text = bench.corpora.file("nine-million.txt", _repeated(lines, tokens=9 * 10**6))
    ours, theirs = bench.best(
        lambda: run(*NGRAMDB, "perplexity", frozen, text), lambda: run("query", "-v", "summary", binary, stdin=text)
    )
    yield faster("frozen `perplexity`, 9M tokens", ours, "`query -v summary`", theirs, 1)
    yield from _kenlm_files(bench, binary, _repeated(lines, tokens=10**6))
    yield _distribution(model, peer, [" ".join(words[:2]) for words in sentences[:10]])
    yield from _sizes(bench, frozen, binary, lines)


def _kenlm_files(bench: Bench, binary: Path, lines: list[str]) -> Iterator[Row]:
    import kenlm

    for what, options, target in (
        ("hash tables", None, 2),
        ("trie", ["trie"], 1.5),
        ("smallest trie", ["-q", 8, "-b", 8, "-a", 22, "trie"], 1.5),
    ):
        if options:
            bench.build_binary(*options, name="other.bin")
        path = bench.folder / "other.bin" if options else binary
        times = _score_many(ngramdb.load(path), kenlm.Model(str(path)), lines)
        yield faster(f"`score_many` on KenLM's {what}", *times, target)
    many, few = race(partial(ngramdb.load, bench.folder / "kenlm5.bin"), partial(ngramdb.load, binary))
    yield within("opening KenLM's file of order 5", many, "order 3, with the same words", few, 1.2)


def _distribution(model, peer, texts: list[str]) -> Row:
    import kenlm

    words = model.vocabulary()

    def by_kenlm(text: str) -> list[float]:
        state, after, score = kenlm.State(), kenlm.State(), peer.BaseScore
        peer.BeginSentenceWrite(state)
        for word in text.split():
            score(state, word, after)
            state, after = after, state
        return [score(state, word, after) for word in words]

    _must_be_close(model.distribution(texts).sum(), sum(map(sum, map(by_kenlm, texts))))
    runs = race(lambda: [model.distribution(text) for text in texts], lambda: list(map(by_kenlm, texts)))
    ours, theirs = (each.each(len(texts)) for each in runs)
    return faster(f"frozen `distribution` over {len(words):,} words", ours, "a loop over `BaseScore`", theirs, 10)


def _repeated(lines: list[str], tokens: int) -> list[str]:
    return list(islice(cycle(lines), len(lines) * tokens // sum(len(line.split()) + 1 for line in lines)))


def _must_be_close(ours: float, theirs: float) -> None:
    if not math.isclose(ours, theirs, rel_tol=1e-4):
        sys.exit(f"ngramdb's score is {ours}, and KenLM's is {theirs}")


def _score_many(model, peer, lines: list[str]) -> tuple[Run, str, Run]:
    _must_be_close(model.score_many(lines).sum(), sum(map(peer.score, lines)))
    ours, theirs = race(lambda: model.score_many(lines), lambda: list(map(peer.score, lines)))
    return ours, "KenLM's module", theirs


def _base_scores(module, model, sentences: list[list[str]]) -> float:
    """Step through the sentences a word at a time, as a decoder does."""
    total, state, after = 0.0, module.State(), module.State()
    for words in sentences:
        model.BeginSentenceWrite(state)
        for word in words:
            total += model.BaseScore(state, word, after)
            state, after = after, state
    return total


def _sizes(bench: Bench, frozen: Path, binary: Path, lines: list[str]) -> Iterator[Row]:
    small, trie = bench.folder / "small.lm", bench.folder / "kenlm.trie"
    run(*NGRAMDB, "freeze", bench.store(bench.corpora.wide), small, "--bits", 8)
    bench.build_binary("-q", 8, "-b", 8, "trie", name=trie.name)
    for what, ours, peer, theirs, target in (
        ("a frozen file", megabytes_of(frozen), "KenLM's probing file", megabytes_of(binary), 0.6),
        ("with `--bits 8`", megabytes_of(small), "KenLM's quantized trie", megabytes_of(trie), 1.4),
    ):
        size = f"{ours:.1f} MB: {ours / theirs:.2f}x the size"
        yield Row(what, size, f"{peer} {theirs:.1f} MB", f"at most {target}x", ours <= target * theirs)
    exact, rounded = (ngramdb.load(path).perplexity(lines).perplexity for path in (frozen, small))
    yield at_most("its change in perplexity", 100 * abs(rounded / exact - 1), 1, "%")
