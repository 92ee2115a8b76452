"""The data, and the command line run on it as a user would."""

import json
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

COMMAND = [sys.executable, "-m", "ngramdb"]
WHITESPACE = ("--tokenizer", "whitespace")


class Run(NamedTuple):
    rows: list[dict[str, Any]]
    seconds: float  # of the whole process

    def column(self, name: str) -> list[Any]:
        return [row[name] for row in self.rows]


class Bench(NamedTuple):
    data: Path
    train: Path
    test: Path
    chinese: Path
    work: Path

    def store(self, name: str, text: Path | Iterable[str], *options: str) -> Path:
        """A store of a file or of lines, made unless an earlier run left it."""
        path = self.work / f"{name}.db"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            source, piped = (text, None) if isinstance(text, Path) else ("-", _encoded(text))
            subprocess.run([*COMMAND, "ingest", path, source, *options], input=piped, check=True, capture_output=True)
        return path

    def english(self) -> Path:
        return self.store("english", self.train, *WHITESPACE)


def run(*arguments: str | Path, stdin: Iterable[str] = ()) -> Run:
    piped = _encoded(stdin)
    start = time.perf_counter()
    output = subprocess.run([*COMMAND, *arguments, "--json"], input=piped, check=True, stdout=subprocess.PIPE).stdout
    seconds = time.perf_counter() - start
    return Run([json.loads(line) for line in output.splitlines()], seconds)


def _encoded(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8").split("\n") if line.strip()]


def table(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in lines(path)]


def agreement(first: Iterable[Any], second: Iterable[Any]) -> str:
    same = [one == other for one, other in zip(first, second, strict=True)]
    return f"{sum(same):,}/{len(same):,} = {sum(same) / len(same):.2%}"
