"""Search, collocations, compare, plot and serve."""

import http.client
import itertools
import random
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlencode

from benchmarks.harness import NGRAMDB, Bench, Row, at_most, faster, installed, race, run, within

import ngramdb

# Each list ends with the hardest kinds: the longest ranges, with so few matches that every row is read.
FIXED_FIRST = [
    "strong *",
    "as * as",
    "the *",
    "the * of",
    "the * *",
    ", * *",
    "the * zebra",
    "the *ing *ly",
    ", * *zz*",
]
ANY = ["* of the", "un* *", "* *", "* * *", "* * zebra", "* zebra *", "*zz* * *", "*a*e* *e*i* *ly"]
CLIENTS = 8
KEYSTROKE_SECONDS = 0.05  # between an answer and a client's next key, on average


def measure(bench: Bench) -> Iterator[Row]:
    corpus, store = bench.options.corpus, bench.store(bench.options.corpus)
    if bench.options.large:  # first, since a child inherits its parent's peak memory
        yield from _growth(bench, store, bench.store(bench.options.large))
    with ngramdb.open(store) as db:
        for what, patterns, target in (("a fixed first word", FIXED_FIRST, 20), ("any pattern", ANY, 700)):
            slowest, pattern = max(zip(race(*(partial(db.search, each) for each in patterns), rounds=3), patterns))
            what = f"search, {what}: the slowest of {len(patterns)}, `{pattern}`"
            yield at_most(what, 1000 * slowest.seconds, target, "ms")
        by_pmi = partial(db.collocations, measure="pmi")
        usual, common, every = race(db.collocations, by_pmi, partial(by_pmi, min_count=1), rounds=bench.options.runs)
    yield at_most("collocations", usual.seconds, 1.5, "s")
    yield at_most("collocations by PMI", common.seconds, 1.5, "s")
    yield at_most("the same, with pairs that were seen once", every.seconds, 1.5, "s")
    if installed("nltk"):
        yield faster("collocations", usual, "NLTK", *race(partial(_nltk_collocations, corpus), rounds=1), 10)
    yield from _suggestions(store, corpus, bench.scratch)


def _nltk_collocations(corpus: Path) -> object:
    from nltk.collocations import BigramAssocMeasures, BigramCollocationFinder

    with corpus.open(encoding="utf-8") as lines:
        finder = BigramCollocationFinder.from_documents(line.split() for line in lines)
    finder.apply_freq_filter(5)  # as its users do; scoring every pair, as ngramdb's default does, is slower still
    return finder.nbest(BigramAssocMeasures.likelihood_ratio, 20)


def _suggestions(store: Path, corpus: Path, scratch: Path) -> Iterator[Row]:
    """Clients type lines of the corpus a key at a time, for as long as another process ingests a quarter of it."""
    lines = corpus.read_text(encoding="utf-8").splitlines()
    random.Random(0).shuffle(lines)
    copy, more = scratch / "served.db", scratch / "served.txt"
    more.write_text("\n".join(lines[::4]), encoding="utf-8")
    for what, pause in (("typing 20 keys a second", KEYSTROKE_SECONDS), ("that never pause", 0)):
        shutil.copyfile(store, copy)
        with subprocess.Popen([*NGRAMDB, "serve", copy, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.findall(r":(\d+)/", server.stderr.readline())[0])
                warm = time.monotonic() + 1
                _type(port, lines[-100:], 0, lambda warm=warm: time.monotonic() < warm)
                ingest = subprocess.Popen([*NGRAMDB, "ingest", copy, more], stderr=subprocess.DEVNULL)
                client = partial(_type, port, pause=pause, going=lambda ingest=ingest: ingest.poll() is None)
                with ThreadPoolExecutor(CLIENTS) as pool:
                    answers = list(itertools.chain(*pool.map(client, (lines[n::CLIENTS] for n in range(CLIENTS)))))
            finally:
                server.terminate()
        for file in scratch.glob("served.db*"):
            file.unlink()
        errors = sum(status != 200 for status, _ in answers) + bool(ingest.wait())
        percentiles = quantiles((1000 * seconds for _, seconds in answers), n=100)
        figure = f"{percentiles[98]:.0f} ms (median {percentiles[49]:.0f}), {errors} errors in {len(answers):,}"
        what = f"suggestions during an ingest, 99th percentile, {CLIENTS} clients {what}"
        yield what, figure, "", "30 ms, no errors", percentiles[98] <= 30 and not errors
    more.unlink()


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


def _growth(bench: Bench, store: Path, large_store: Path) -> Iterator[Row]:
    small = bench.store(Path(__file__).parent.parent / "sample.txt")
    commands = {
        "search `the *ing *ly`": ["search", "the *ing *ly"],
        "search `* * zebra`": ["search", "* * zebra"],
        "collocations": ["collocations"],
        "collocations by PMI": ["collocations", "--measure", "pmi"],
        "compare": ["compare", small],
        "plot": ["plot", bench.scratch / "zipf.png"],
    }
    for what, (verb, *arguments) in commands.items():
        usual, large = (run(*NGRAMDB, verb, each, *arguments) for each in (store, large_store))
        yield within(f"{what} on the large store", large, "the usual store", usual, 12)
        yield at_most("its peak memory", large.megabytes, 1024, "MB")
