"""Run and time commands and calls, check their results, and make the rows of a table."""

import argparse
import compileall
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

from benchmarks.corpora import Corpora

# With -P, Python uses the ngramdb that it has installed, and not one in the current folder.
AS_COMMAND = ("-P", "-m", "ngramdb")
NGRAMDB = (sys.executable, *AS_COMMAND)
PEERS = (sys.executable, Path(__file__).with_name("peers.py"))
WHITESPACE = ("--tokenizer", "whitespace")
HAS_KENLM = all(map(shutil.which, ("lmplz", "build_binary", "query")))


class Row(NamedTuple):
    what: str
    ours: str
    beside: str = ""
    target: str = ""
    met: bool | None = None


class Run(NamedTuple):
    seconds: float
    megabytes: float = 0
    cpu_seconds: float = 0

    def __str__(self) -> str:
        unit, size = ("s", 1) if self.seconds >= 0.1 else ("ms", 1e-3) if self.seconds >= 1e-4 else ("µs", 1e-6)
        return f"{self.seconds / size:.3g} {unit}"

    def each(self, calls: int) -> "Run":
        return Run(self.seconds / calls)


def run(*command: object, stdin: Path | None = None, stdout: Path | None = None) -> Run:
    os.sync()  # so that no command pays for an earlier one's writes
    stopwatch = [sys.executable, Path(__file__).with_name("stopwatch.py"), stdin or os.devnull, stdout or os.devnull]
    result = subprocess.run(list(map(str, [*stopwatch, *command])), capture_output=True, errors="replace")
    if result.returncode:
        sys.exit(f"{command} failed: {result.stderr}")
    return Run(*map(float, result.stdout.split()))


def timed(action: Callable[..., object], *arguments: object) -> Run:
    started = time.perf_counter()
    action(*arguments)
    return Run(time.perf_counter() - started)


def best(actions: Iterable[Callable[[], Run]], rounds: int) -> list[Run]:
    """The best run of each. They take turns, so that a slow spell of the machine falls on all."""
    actions = list(actions)
    return [min(runs) for runs in zip(*([action() for action in actions] for _ in range(rounds)))]


def race(*calls: Callable[[], object], rounds: int = 5) -> list[Run]:
    """The best time of each call in this process."""
    return best((lambda call=call: timed(call) for call in calls), rounds)


def installed(module: str) -> bool:
    return find_spec(module) is not None


def compile_package(python: str) -> Path:
    """Compile a Python's ngramdb, as installing it does, so that no command is timed compiling. Return its folder."""
    ask = "import ngramdb; print(*ngramdb.__path__)"
    folder = Path(subprocess.check_output([python, "-P", "-c", ask], text=True).strip())
    compileall.compile_dir(folder, quiet=1)
    return folder


def faster(what: str, ours: Run, peer: str, theirs: Run, target: float | None = None) -> Row:
    ratio = theirs.seconds / ours.seconds
    row = Row(what, f"{ours}: {ratio:.2f}x as fast", f"{peer} {theirs}")
    return row._replace(target=f"{target:g}x as fast", met=ratio >= target) if target else row


def within(what: str, ours: Run, baseline: str, theirs: Run, target: float | None = None) -> Row:
    ratio = ours.seconds / theirs.seconds
    row = Row(what, f"{ours}: {ratio:.2f}x the time", f"{baseline} {theirs}")
    return row._replace(target=f"at most {target:g}x", met=ratio <= target) if target else row


def at_most(what: str, value: float, limit: float, unit: str) -> Row:
    return Row(what, f"{value:.4g} {unit}", "", f"at most {limit:g}", value <= limit)


def in_memory(what: str, ours: Run, megabytes: int = 1024) -> Row:
    return Row(what, f"{ours}, {ours.megabytes:,.0f} MB", "", f"at most {megabytes:,} MB", ours.megabytes <= megabytes)


def megabytes_of(path: Path) -> float:
    return path.stat().st_size / 2**20


def select(store: Path, sql: str) -> list[tuple]:
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute(sql).fetchall()


def rows_in(store: Path) -> int:
    return select(store, "SELECT sum(rows) FROM orders")[0][0]


def arpa_sizes(arpa: Path) -> list[int]:
    """The number of n-grams of each order."""
    with open(arpa, encoding="utf-8") as file:
        return [int(line.partition("=")[2]) for line in file.readlines(500) if line.startswith("ngram ")]


def must_agree(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        sys.exit(f"{what} disagree: {ours} and {theirs}")


def must_have_same_counts(store: Path, other: Path) -> None:
    """Every row of the counts and of their statistics must be in both stores."""
    with closing(sqlite3.connect(store)) as connection:
        connection.execute("ATTACH ? AS other", [str(other)])
        for table in ("ngrams", "repeats", "contexts", "orders"):
            ours, theirs, shared = (
                connection.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]
                for rows in (f"main.{table}", f"other.{table}", f"main.{table} a NATURAL JOIN other.{table} b")
            )
            if not ours == theirs == shared:
                sys.exit(f"{store.name} has {ours} rows of {table} and {other.name} {theirs}, but they share {shared}")


class Bench:
    """The options, the corpora, and a folder for the stores and models of this run."""

    def __init__(self, options: argparse.Namespace, corpora: Corpora, folder: Path) -> None:
        self.options, self.corpora, self.folder = options, corpora, folder
        self.new, self.arpa = folder / "new.db", folder / "kenlm.arpa"

    def best(self, *actions: Callable[[], Run], rounds: int | None = None) -> list[Run]:
        return best(actions, rounds or self.options.runs)

    def with_peak_disk(self, action: Callable[[], Run]) -> tuple[Run, float]:
        """The most megabytes of disk that it took, too. Spill files have no names, so this watches the whole disk."""
        done, free = threading.Event(), [shutil.disk_usage(self.folder).free]

        def watch() -> None:
            while not done.wait(0.1):
                free.append(shutil.disk_usage(self.folder).free)

        threading.Thread(target=watch, daemon=True).start()
        result = action()
        done.set()
        return result, (free[0] - min(free)) / 2**20

    def fresh(self, name: str) -> Path:
        """A path at which there is no file."""
        (self.folder / name).unlink(missing_ok=True)
        return self.folder / name

    def copy(self, store: Path, name: str = "copy.db") -> Path:
        return Path(shutil.copy(store, self.fresh(name)))

    def ingest(self, source: Path, *options: object, name: str = "new.db") -> Run:
        return run(*NGRAMDB, "ingest", self.fresh(name), source, *options)

    def store(self, corpus: Path, order: int = 3) -> Path:
        """A store of the corpus, made once."""
        path = self.folder / f"{corpus.parent.name}.{corpus.stem}.{order}.db"
        if not path.exists():
            run(*NGRAMDB, "ingest", path, corpus, "--order", order, *WHITESPACE)
        return path

    def lmplz(self, corpus: Path, order: int = 3, prune: str = "") -> Run:
        """It writes `self.arpa`."""
        options = ("-o", order, "-S", "1G", "-T", self.folder, "--discount_fallback")
        return run(
            "lmplz", *options, *(["--prune", *prune.split(",")] if prune else []), stdin=corpus, stdout=self.arpa
        )

    def build_binary(self, *options: object, name: str = "kenlm.bin") -> Run:
        return run("build_binary", *options, self.arpa, self.fresh(name))
