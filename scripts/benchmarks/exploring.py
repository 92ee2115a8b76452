"""Kept text, search, collocations, and the page's suggestions."""

import http.client
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlencode

import ngramdb
from benchmarks import forms
from benchmarks.corpora import read
from benchmarks.harness import (
    NGRAMDB,
    WHITESPACE,
    Bench,
    Row,
    at_most,
    best,
    faster,
    installed,
    megabytes_of,
    must_have_same_counts,
    race,
    timed,
    within,
)

# Each list ends with the hardest patterns, which have so few matches that every row in their range is read.
FIXED_FIRST = ["{middling} *", "{commonest} *", "{commonest} * *", "{commonest} * {rare}", "{commonest} *ing *ly"]
OPEN_FIRST = ["* {pair}", "un* *", "* * *", "* * {rare}", "* {rare} *", "*zz* * *", "*a*e* *e*i* *ly"]
PHRASES = ["{pair}", "{middling}", "{commonest} * {pair}", "un* {commonest}", "no such phrase anywhere"]
CLIENTS = 8
KEYSTROKE_SECONDS = 0.05  # between an answer and a client's next key, on average


def measure(bench: Bench) -> Iterator[Row]:
    corpus, store, rounds = bench.corpora.wide, bench.store(bench.corpora.wide), bench.options.runs
    yield from kept_text(bench, corpus, 10_000, rounds)
    with ngramdb.open(store) as db:
        yield _slowest(bench, "`search` that starts with a word", db.search, FIXED_FIRST, milliseconds=20)
        yield _slowest(bench, "`search` that does not", db.search, OPEN_FIRST, milliseconds=700)
        by_pmi = partial(db.collocations, measure="pmi")
        usual, common, every = race(db.collocations, by_pmi, partial(by_pmi, min_count=1), rounds=rounds)
        clean, top = race(partial(db.top, words_only=True), db.top)
    yield within("`top --words-only`, as a call", clean, "without it", top, 2)
    yield at_most("collocations", usual.seconds, 1.5, "s")
    yield at_most("collocations by PMI", common.seconds, 1.5, "s")
    yield at_most("the same, with `--min-count 1`", every.seconds, 1.5, "s")
    if installed("nltk"):
        yield faster("collocations", usual, "NLTK", timed(_nltk_collocations, corpus), 10)
    yield _suggestions(bench, store)


def kept_text(bench: Bench, corpus: Path, documents: int, rounds: int) -> Iterator[Row]:
    ingest = partial(bench.ingest, forms.as_documents(bench.corpora, corpus, documents), *WHITESPACE)
    kept, plain = best([partial(ingest, "--keep-text", "--keep", "year", name="kept.db"), ingest], rounds)
    store, words = bench.folder / "kept.db", bench.corpora.words
    must_have_same_counts(store, bench.new)
    what = f"`ingest --keep-text` of {documents:,} documents, in {kept.megabytes:.0f} MB"
    yield within(what, kept, "without it", plain, 1.7)
    yield at_most("its space", megabytes_of(store) / megabytes_of(bench.new), 1.5, "times as much")
    with ngramdb.open(store) as db:
        yield _slowest(bench, "the first 20 concordance lines", db.concordance, PHRASES, milliseconds=30)
        trend, window = race(partial(db.trend, words.pair, "year"), partial(db.collocations, words.middling, window=5))
    yield Row(f"a trend of `{words.pair}`", str(trend))
    yield Row(f"collocates within 5 words of `{words.middling}`", str(window))
    bench.fresh(store.name)


def _slowest(bench: Bench, what: str, call: Callable[[str], object], templates: list[str], milliseconds: int) -> Row:
    patterns = [template.format(**bench.corpora.words._asdict()) for template in templates]
    slowest, pattern = max(zip(race(*(partial(call, each) for each in patterns), rounds=3), patterns))
    return at_most(f"{what}: the slowest of {len(patterns)}, `{pattern}`", 1000 * slowest.seconds, milliseconds, "ms")


def _nltk_collocations(corpus: Path) -> object:
    from nltk.collocations import BigramAssocMeasures, BigramCollocationFinder

    with corpus.open(encoding="utf-8") as lines:
        finder = BigramCollocationFinder.from_documents(line.split() for line in lines)
    finder.apply_freq_filter(5)  # as its users do; scoring every pair, as ngramdb's default does, is slower still
    return finder.nbest(BigramAssocMeasures.likelihood_ratio, 20)


def _suggestions(bench: Bench, store: Path) -> Row:
    """Clients type lines of the corpus a key at a time, for as long as another process ingests a quarter of it."""
    lines, more = list(read(bench.corpora.wide)), bench.corpora.part(bench.corpora.wide, 1, 1, of=4)
    random.Random(0).shuffle(lines)
    copy = bench.copy(store, "served.db")
    with subprocess.Popen([*NGRAMDB, "serve", copy, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.findall(r":(\d+)/", server.stderr.readline())[0])
            warm = time.monotonic() + 1
            _type(port, lines[-100:], 0, lambda: time.monotonic() < warm)
            ingest = subprocess.Popen([*NGRAMDB, "ingest", copy, more], stderr=subprocess.DEVNULL)
            client = partial(_type, port, pause=KEYSTROKE_SECONDS, going=lambda: ingest.poll() is None)
            with ThreadPoolExecutor(CLIENTS) as pool:
                answers = list(chain(*pool.map(client, (lines[n::CLIENTS] for n in range(CLIENTS)))))
        finally:
            server.terminate()
    if ingest.wait() or any(status != 200 for status, _ in answers):
        sys.exit("the ingest, or a request during it, failed")
    percentiles = quantiles((1000 * seconds for _, seconds in answers), n=100)
    return at_most(f"suggestions for {CLIENTS} clients during an ingest, 99th percentile", percentiles[98], 30, "ms")


def _type(port: int, lines: list[str], pause: float, going: Callable[[], bool]) -> list[tuple[int, float]]:
    """Each request's status and seconds."""
    connection, rhythm, answers = http.client.HTTPConnection("127.0.0.1", port), random.Random(lines[0]), []
    for text in (line[:end] for line in lines for end in range(min(len(line), 200))):
        if not going():
            break
        time.sleep(rhythm.uniform(0, 2 * pause))
        start = time.perf_counter()
        connection.request("GET", f"/api/suggest?{urlencode({'text': text})}")
        response = connection.getresponse()
        response.read()
        answers.append((response.status, time.perf_counter() - start))
    connection.close()
    return answers
