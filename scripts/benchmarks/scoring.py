"""Using the model, on text that was not in the corpus."""

import random
import sys
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.harness import (
    HAS_KENLM,
    NGRAMDB,
    Bench,
    Row,
    Run,
    at_most,
    faster,
    installed,
    lines_of,
    race,
    run,
    seconds_each,
    select,
    within,
)

import ngramdb


def measure(bench: Bench) -> Iterator[Row]:
    options = bench.options
    if not options.held_out:
        return
    lines = lines_of(options.held_out)
    store = bench.store(options.corpus)
    yield from _predictions("", store, lines, 10)
    if options.large:
        yield from _predictions(" on the large store", bench.store(options.large), lines, 30)
    with ngramdb.open(bench.copy(store)) as database:
        times = seconds_each(lambda line: (database.add(line), database.model().predict(line.split()[:3])), lines[:50])
        yield at_most("`db.add` of a sentence, then `predict`: median", 1000 * median(times), 50, "ms")
    yield from _heavy_contexts(store)
    if HAS_KENLM and installed("kenlm"):
        yield from _against_kenlm(bench, lines)


def _predictions(where: str, store: Path, lines: list[str], limit: float) -> Iterator[Row]:
    generator = random.Random(0)
    places = [(words, generator.randrange(len(words))) for words in map(str.split, generator.sample(lines, 1000))]
    for what, letters in (("`predict`", [0]), ("`predict` with a prefix", [1, 2, 3])):
        questions = [(" ".join(words[:at]), 5, words[at][: generator.choice(letters)]) for words, at in places]
        with ngramdb.open(store) as database:
            times = seconds_each(lambda question: database.model().predict(*question), questions)
        yield at_most(f"{what}{where}: 99th percentile", 1000 * times[989], limit, "ms")


def _heavy_contexts(store: Path) -> Iterator[Row]:
    heavy = select(store, "SELECT context FROM contexts ORDER BY n1 + n2 + n3plus DESC LIMIT 10") * 50
    light = select(
        store, 'SELECT context FROM ngrams WHERE "order" = 3 GROUP BY context HAVING sum(count) = 1 LIMIT 500'
    )
    with ngramdb.open(store) as database:
        word = database.top(1, order=1)[0].word
        for smoothing in ("mle", "kneser-ney"):

            def ask(row: tuple[str], smoothing: str = smoothing) -> None:
                database.probability(word, row[0], smoothing=smoothing)

            ours, theirs = (Run(1000 * median(seconds_each(ask, contexts))) for contexts in (heavy, light))
            yield within(f"1,000 `db.probability` in the heaviest contexts, {smoothing}", ours, "light ones", theirs, 3)


def _repeated(lines: list[str], tokens: int) -> list[str]:
    return list(islice(cycle(lines), len(lines) * tokens // sum(len(line.split()) + 1 for line in lines)))


def _against_kenlm(bench: Bench, lines: list[str]) -> Iterator[Row]:
    import kenlm

    corpus, frozen = bench.options.corpus, bench.scratch / "frozen.lm"

    def beside(model: ngramdb.Database, peer: kenlm.Model, text: list[str]) -> tuple[Run, str, Run]:
        if abs(model.score_many(text).sum() / sum(map(peer.score, text)) - 1) > 1e-4:
            sys.exit("ngramdb's and KenLM's scores disagree")
        ours, theirs = race(lambda: model.score_many(text), lambda: list(map(peer.score, text)))
        return ours, "KenLM's module", theirs

    for order in (5, 3):
        peer = kenlm.Model(str(bench.kenlm_binary(corpus, order)))
        run(*NGRAMDB, "freeze", bench.store(corpus, order), frozen)
        times = beside(ngramdb.load(frozen), peer, _repeated(lines, 10**6))
        yield faster(f"frozen `score_many`, a million tokens, order {order}", *times, 2.5)
    model = ngramdb.load(frozen)
    ours, theirs = race(lambda: list(map(model.score, lines)), lambda: list(map(peer.score, lines)))
    each = [Run(1e6 * run.seconds / len(lines)) for run in (ours, theirs)]
    yield within("a million frozen `score` calls, a sentence each", each[0], "KenLM's module", each[1], 1.5)
    yield from _sizes(bench, frozen, lines)
    with ngramdb.open(bench.store(corpus)) as database:
        yield faster("live `score_many`, the held-out text", *beside(database.model(), peer, lines), 0.05)

    text = bench.scratch / "nine-million.txt"
    text.write_text("\n".join(_repeated(lines, 9 * 10**6)) + "\n", encoding="utf-8")
    ours, theirs = bench.best(
        lambda: run(*NGRAMDB, "perplexity", frozen, text),
        lambda: run("query", "-v", "summary", bench.kenlm_binary(corpus, 3), stdin=text),
    )
    yield faster("frozen `perplexity`, 9M tokens", ours, "`query -v summary`", theirs, 1)


def _sizes(bench: Bench, frozen: Path, lines: list[str]) -> Iterator[Row]:
    corpus, small, trie = bench.options.corpus, bench.scratch / "small.lm", bench.scratch / "kenlm.trie"
    run(*NGRAMDB, "freeze", bench.store(corpus), small, "--bits", 8)
    bench.kenlm(corpus, 3)
    run("build_binary", "-q", 8, "-b", 8, "trie", bench.scratch / "kenlm.arpa", trie)
    for what, ours, peer, theirs, target in (
        ("a frozen file", frozen, "KenLM's probing file", bench.kenlm_binary(corpus, 3), 0.7),
        ("with `--bits 8`", small, "KenLM's quantized trie", trie, 1.4),
    ):
        mine, other = (path.stat().st_size / 2**20 for path in (ours, theirs))
        size = f"{mine:.1f} MB: {mine / other:.2f}x the size"
        yield what, size, f"{peer} {other:.1f} MB", f"at most {target}x", mine <= target * other
    exact, rounded = (ngramdb.load(path).perplexity(lines).perplexity for path in (frozen, small))
    yield at_most("its change in perplexity", 100 * abs(rounded / exact - 1), 1, "%")
