"""The targets for search, collocations, compare, plot and serve."""

import http.client
import itertools
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlencode

import ngramdb

Row = tuple[str, str, str, str, bool | None]

COMMAND = [sys.executable, "-m", "ngramdb"]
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
BUDGET = 2**30


def measure(store: Path, corpus: Path, large_store: Path | None, scratch: Path) -> Iterator[Row]:
    with ngramdb.open(store) as db:
        for what, patterns, target in (("a fixed first word", FIXED_FIRST, 20), ("any pattern", ANY, 700)):
            seconds, pattern = max((_median_time(partial(db.search, pattern), 5), pattern) for pattern in patterns)
            what = f"search, {what}: the slowest of {len(patterns)}, `{pattern}`"
            yield what, f"{seconds * 1000:.0f} ms", "", f"{target} ms", seconds * 1000 <= target
        ours, theirs = _median_time(db.collocations, 3), _median_time(partial(_nltk_collocations, corpus), 1)
        met = ours <= 1.5 and theirs >= 10 * ours
        yield "collocations", f"{ours:.2f} s", f"NLTK {theirs:.1f} s ({theirs / ours:.0f}x)", "1.5 s, and 10x", met
        for options in ({"measure": "pmi"}, {"measure": "pmi", "min_count": 1}):
            seconds = _median_time(partial(db.collocations, **options), 1)
            what = f"collocations by PMI, of pairs seen {options.get('min_count', 5)} or more times"
            yield what, f"{seconds:.2f} s", "", "1.5 s", seconds <= 1.5
    yield from _suggestions(store, corpus, scratch)
    if large_store:
        yield from _growth(store, large_store, scratch)


def _median_time(job: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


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
        with subprocess.Popen([*COMMAND, "serve", copy, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
            try:
                port = int(re.findall(r":(\d+)/", server.stderr.readline())[0])
                warm = time.monotonic() + 1
                _type(port, lines[-100:], 0, lambda warm=warm: time.monotonic() < warm)
                ingest = subprocess.Popen([*COMMAND, "ingest", copy, more], stderr=subprocess.DEVNULL)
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


def _growth(store: Path, large_store: Path, scratch: Path) -> Iterator[Row]:
    commands = {
        "search `the *ing *ly`": lambda db, other: ["search", db, "the *ing *ly"],
        "search `* * zebra`": lambda db, other: ["search", db, "* * zebra"],
        "collocations": lambda db, other: ["collocations", db],
        "collocations by PMI": lambda db, other: ["collocations", db, "--measure", "pmi"],
        "compare": lambda db, other: ["compare", db, other],
        "plot": lambda db, other: ["plot", db, scratch / "zipf.png"],
    }
    small = scratch / "compared.db"
    with ngramdb.open(store) as db, ngramdb.open(small, create=True, tokenizer=db.settings.tokenizer) as other:
        other.add(db.model().generate(50, seed=0))
    for what, arguments in commands.items():
        (before, _), (seconds, peak) = (_run(arguments(db, small)) for db in (store, large_store))
        figure = f"{seconds:.1f} s ({seconds / before:.1f}x), {peak / 2**20:.0f} MB"
        met = seconds <= 12 * before and peak <= BUDGET
        yield f"{what} on the large store, whole process", figure, f"small store {before:.1f} s", "12x, 1,024 MB", met
    small.unlink()


def _run(arguments: list[object]) -> tuple[float, int]:
    """A command's seconds and peak memory. A lean process starts it, since a child inherits its parent's peak."""
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, peak = subprocess.check_output([sys.executable, "-c", launcher, *COMMAND, *map(str, arguments)]).split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024)
