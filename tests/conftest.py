import io
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import ngramdb
from ngramdb.cli.main import main
from ngramdb.settings import log
from ngramdb.support.budget import Budget

pytest.register_assert_rewrite("helpers")
from helpers import Outcome  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked as slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("it is slow: give --slow")
    if (marker := item.get_closest_marker("posix")) and os.name != "posix":
        pytest.skip(f"it needs POSIX: {marker.args[0]}")
    if (marker := item.get_closest_marker("windows")) and os.name != "nt":
        pytest.skip(f"it needs Windows: {marker.args[0]}")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    """write(name, text or bytes) makes a file, and returns its name."""

    def write(name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def store():
    """store(sentences, name, **settings) makes a store, and returns it open."""
    with ExitStack() as stack:

        def store(sentences=(), name="test.db", **settings):
            database = stack.enter_context(ngramdb.open(name, create=True, **settings))
            if sentences:
                database.add(sentences)
            return database

        yield store


@pytest.fixture
def cli(capsys, monkeypatch):
    """cli(*arguments, stdin=text) runs a command in this process."""
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(log, name, getattr(log, name))

    def cli(*arguments, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["ngramdb", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return cli


@pytest.fixture
def squeeze(monkeypatch):
    """squeeze(bytes) shrinks every budget, so that a small corpus spills, merges and splits as a huge one does."""

    def squeeze(counting):
        shares = {"counting": counting, "statistics": 6400, "text_statements": 1200, "columns": 4000, "run_rows": 300}
        steps = {"read_bytes": 101, "most_batch_characters": 300, "parse_characters": 1000}
        steps |= {"block_rows": 64, "statement_rows": 50, "page_bytes": 2000}
        for name, size in (shares | steps).items():
            monkeypatch.setattr(Budget, name, size)

    return squeeze
