"""This installation beside another, such as the last release. The counts must be identical, and nothing slower.

Each side makes its own stores and models. In a round, the two do the same job, one straight after the other. A row
shows the round whose ratio is the median, and the range of all the ratios, which tells how noisy the machine was.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

from benchmarks import forms
from benchmarks.harness import (
    AS_COMMAND,
    WHITESPACE,
    Bench,
    Row,
    Run,
    compile_package,
    must_have_same_counts,
    rows_in,
    run,
    within,
)
from benchmarks.timed_calls import CALLS

LIMIT = 1.05


class Side:
    """One installation, and the files that it has made."""

    def __init__(self, bench: Bench, name: str, python: str) -> None:
        self.bench, self.name, self.python = bench, name, python
        self.new = bench.folder / f"{name}.db"

    def run(self, *arguments: object) -> Run:
        return run(self.python, *AS_COMMAND, *arguments)

    def ingest(self, *arguments: object) -> Run:
        return self.run("ingest", self.bench.fresh(self.new.name), *arguments)

    @cached_property
    def store(self) -> Path:
        self.ingest(self.bench.corpora.training, *WHITESPACE)
        return self.new.rename(self.new.with_stem(f"{self.name}-training"))

    @cached_property
    def frozen(self) -> Path:
        self.run("freeze", self.store, self.store.with_suffix(".lm"))
        return self.store.with_suffix(".lm")

    @contextmanager
    def calling(self, name: str) -> Iterator[Callable[[], Run]]:
        """Start a process that waits to time a call. The function has it time one batch."""
        script, text = Path(__file__).with_name("timed_calls.py"), self.bench.corpora.held_out
        command = [self.python, "-P", script, name, self.store, self.frozen, text]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

            def time_batch() -> Run:
                print(file=process.stdin, flush=True)
                return Run(float(process.stdout.readline() or sys.exit(f"{name} failed in {self.python}")))

            yield time_batch


def measure(bench: Bench) -> Iterator[Row]:
    yield Row("the baseline", "", str(compile_package(bench.options.baseline)))
    sides = [Side(bench, "ours", sys.executable), Side(bench, "baseline", bench.options.baseline)]
    rows = {**_ingests(bench, sides), **_commands(bench, sides), **_calls(bench, sides)}
    chosen = [what for what in rows if any(word in what for word in bench.options.rows or [""])]
    if not chosen:
        sys.exit(f"--rows matches none of: {'; '.join(rows)}")
    for what in chosen:
        yield rows[what](what)


def _compare(what: str, actions: list[Callable[[], Run]], rounds: int, limit: float = LIMIT) -> Row:
    """The sides take turns to go first, since the first may warm a cache or leave the disk busy."""
    pairs = []
    for number in range(rounds):
        runs = {side: actions[side]() for side in (number % 2, 1 - number % 2)}
        pairs.append((runs[0].seconds / runs[1].seconds, runs[0], runs[1]))
    pairs.sort()
    _, ours, theirs = pairs[rounds // 2]
    row = within(what, ours, "the baseline", theirs, limit)
    return row._replace(ours=f"{row.ours} ({pairs[0][0]:.2f} to {pairs[-1][0]:.2f})")


def _ingests(bench: Bench, sides: list[Side]) -> dict[str, Callable[[str], Row]]:
    """The other forms hold a third of the text, which leaves time for more rounds. A source is made only if needed."""
    corpora, runs = bench.corpora, bench.options.runs
    third, more = corpora.part(corpora.text, 1, 1, of=3), 2 * runs - 1
    files = partial(forms.as_files, corpora, third, 10_000)

    def ingest(rounds: int, source: Callable[[], Path], *options: object, limit: float = LIMIT) -> Callable[[str], Row]:
        def row(what: str) -> Row:
            result = _compare(what, [partial(side.ingest, source(), *options) for side in sides], rounds, limit)
            must_have_same_counts(*(side.new for side in sides))
            return result._replace(what=f"{what}: {rows_in(sides[0].new):,} identical counts")

        return row

    def rerun(what: str) -> Row:
        for side in sides:
            side.ingest(files())
        return _compare(what, [partial(side.run, "ingest", side.new, files()) for side in sides], more)

    return {
        "ingest, `whitespace`": ingest(runs, lambda: corpora.text, *WHITESPACE),
        "ingest, `words`": ingest(runs, lambda: corpora.text),
        "ingest, order 5": ingest(runs, lambda: corpora.text, *WHITESPACE, "--order", 5),
        "ingest, `wide`": ingest(runs, lambda: corpora.wide, *WHITESPACE),
        "ingest, JSON Lines": ingest(more, partial(forms.in_format, corpora, third, "jsonl")),
        "ingest, CSV": ingest(more, partial(forms.in_format, corpora, third, "csv")),
        "ingest, prose": ingest(more, partial(forms.as_prose, corpora, third), "--sentences", "prose"),
        "ingest, HTML": ingest(runs, partial(forms.as_pages, corpora, third, 2000), "--format", "html", limit=0.5),
        "ingest, small files": ingest(more, files),
        "ingest, a rerun over small files": rerun,
        "ingest, `--keep-text`": ingest(more, partial(forms.as_documents, corpora, third, 3000), "--keep-text"),
    }


def _commands(bench: Bench, sides: list[Side]) -> dict[str, Callable[[str], Row]]:
    corpora, runs = bench.corpora, bench.options.runs
    held_out, third = corpora.held_out, corpora.part(corpora.text, 1, 1, of=3)
    few, many = (forms.as_documents(corpora, corpus, count) for corpus, count in ((held_out, 300), (third, 3000)))

    def command(rounds: int, verb: str, model: str, *arguments: object) -> Callable[[str], Row]:
        def row(what: str) -> Row:
            actions = [partial(side.run, verb, getattr(side, model), *arguments) for side in sides]
            return _compare(what, _warmed(actions), rounds)

        return row

    more = 2 * runs - 1
    return {
        "command `query`": command(5 * runs, "query", "store", corpora.words.pair),
        "command `perplexity`, live": command(more, "perplexity", "store", held_out),
        "command `perplexity`, frozen": command(more, "perplexity", "frozen", third),
        "command `score --documents`, live": command(more, "score", "store", few, "--documents", "--json"),
        "command `score --documents`, frozen": command(more, "score", "frozen", many, "--documents", "--json"),
    }


def _calls(bench: Bench, sides: list[Side]) -> dict[str, Callable[[str], Row]]:
    def row(name: str, what: str) -> Row:
        with sides[0].calling(name) as ours, sides[1].calling(name) as theirs:
            return _compare(what, _warmed([ours, theirs]), 15 * bench.options.runs)

    return {f"call {name}": partial(row, name) for name in CALLS}


def _warmed(actions: list[Callable[[], Run]]) -> list[Callable[[], Run]]:
    """Do each once untimed, since the first time loads modules, and may have Numba compile."""
    for action in actions:
        action()
    return actions
