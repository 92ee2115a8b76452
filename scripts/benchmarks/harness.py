"""Run whole processes and compare their times."""

import argparse
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

NGRAMDB = (sys.executable, "-m", "ngramdb")
WHITESPACE = ("--tokenizer", "whitespace")
HAS_KENLM = all(map(shutil.which, ("lmplz", "build_binary", "query")))

Row = tuple[str, str, str, str, bool | None]  # what, ngramdb, beside, target, met


class Run(NamedTuple):
    seconds: float
    megabytes: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s"


def run(*command: object, stdin: Path | None = None, stdout: Path | None = None) -> Run:
    os.sync()  # so that no command pays for an earlier one's writes
    with open(stdin or os.devnull) as source, open(stdout or os.devnull, "w") as sink:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdin=source, stdout=sink, stderr=subprocess.PIPE)
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed: {errors.decode(errors='replace')}")
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024)


def seconds_each(action: Callable[[object], object], items: Iterable[object]) -> list[float]:
    """Sorted."""
    times = []
    for item in items:
        started = time.perf_counter()
        action(item)
        times.append(time.perf_counter() - started)
    return sorted(times)


def race(*actions: Callable[[], object], rounds: int = 5) -> list[Run]:
    """The best time of each call in this process. They take turns, so that a slow spell of the machine falls on all."""
    times = [[seconds_each(lambda action: action(), [action])[0] for action in actions] for _ in range(rounds)]
    return [Run(min(each)) for each in zip(*times)]


def lines_of(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def installed(module: str) -> bool:
    return find_spec(module) is not None


def faster(what: str, ours: Run, peer: str, theirs: Run, target: float | None) -> Row:
    ratio = theirs.seconds / ours.seconds
    goal = f"{target:g}x as fast" if target else ""
    return what, f"{ours}: {ratio:.2f}x as fast", f"{peer} {theirs}", goal, ratio >= target if target else None


def within(what: str, ours: Run, baseline: str, theirs: Run, target: float | None) -> Row:
    ratio = ours.seconds / theirs.seconds
    goal = f"at most {target:g}x" if target else ""
    return what, f"{ours}: {ratio:.2f}x the time", f"{baseline} {theirs}", goal, ratio <= target if target else None


def at_most(what: str, value: float, limit: float, unit: str) -> Row:
    return what, f"{value:.4g} {unit}", "", f"at most {limit:g}", value <= limit


def select(store: Path, sql: str) -> list[tuple]:
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute(sql).fetchall()


def must_agree(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        sys.exit(f"{what} disagree: {ours} and {theirs}")


def must_be_same_store(store: Path, other: Path) -> None:
    must_agree(f"{store} and {other}", *(select(path, "SELECT * FROM orders") for path in (store, other)))


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch

    def best(self, *actions: Callable[[], Run]) -> list[Run]:
        """The best run of each. They take turns, so that a slow spell of the machine falls on all."""
        rounds = [[action() for action in actions] for _ in range(self.options.runs)]
        return [min(runs) for runs in zip(*rounds)]

    def with_peak_disk(self, action: Callable[[], Run]) -> tuple[Run, float]:
        """The most megabytes of disk that it took, too. Spill files have no names, so this watches the whole disk."""
        done, free = threading.Event(), [shutil.disk_usage(self.scratch).free]

        def watch() -> None:
            while not done.wait(0.1):
                free.append(shutil.disk_usage(self.scratch).free)

        threading.Thread(target=watch, daemon=True).start()
        result = action()
        done.set()
        return result, (free[0] - min(free)) / 2**20

    def fresh(self, name: str = "new.db") -> Path:
        (self.scratch / name).unlink(missing_ok=True)
        return self.scratch / name

    def copy(self, store: Path) -> Path:
        return Path(shutil.copy(store, self.fresh("copy.db")))

    def ingest(self, source: Path, *options: object, name: str = "new.db") -> Run:
        return run(*NGRAMDB, "ingest", self.fresh(name), source, *options)

    def store(self, corpus: Path, order: int = 3) -> Path:
        """A store of the corpus, made once."""
        path = self.scratch / f"{corpus.stem}.{order}.db"
        if not path.exists():
            run(*NGRAMDB, "ingest", path, corpus, "--order", order, *WHITESPACE)
        return path

    def kenlm(self, corpus: Path, order: int) -> tuple[Run, Run]:
        """lmplz alone, and with build_binary."""
        arpa, binary = self.scratch / "kenlm.arpa", self.scratch / f"{corpus.stem}.{order}.bin"
        options = ("-o", order, "-S", "1G", "-T", self.scratch, "--discount_fallback")
        estimate = run("lmplz", *options, stdin=corpus, stdout=arpa)
        return estimate, Run(estimate.seconds + run("build_binary", arpa, binary).seconds)

    def kenlm_binary(self, corpus: Path, order: int) -> Path:
        binary = self.scratch / f"{corpus.stem}.{order}.bin"
        if not binary.exists():
            self.kenlm(corpus, order)
        return binary

    def check_against_kenlm(self, store: Path) -> None:
        """Its header counts <s> and <unk>, and no n-gram with a second <s>."""
        with open(self.scratch / "kenlm.arpa", encoding="utf-8") as arpa:
            theirs = [int(line.partition("=")[2]) for line in iter(arpa.readline, "\n") if line.startswith("ngram ")]
        sql = """SELECT count(*) FILTER (WHERE context || ' ' NOT GLOB '<s> <s> *') + 2 * ("order" = 1)
                 FROM ngrams GROUP BY "order" """
        must_agree("ngramdb's and KenLM's numbers of n-grams", [rows for (rows,) in select(store, sql)], theirs)
