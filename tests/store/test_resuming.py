"""A long ingest that is cut short takes up its work again."""

import os
import signal
import stat
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest
import reference
from helpers import SAM, as_text, files, random_sentences, split, table

import ngramdb
from ngramdb import ingest
from ngramdb.support.budget import Budget

TEXTS = [random_sentences(seed % 5, 100, 500) for seed in range(6)]  # the first and the last are equal

_KILLED = """
import os, signal, sys, ngramdb
from ngramdb.support.budget import Budget

def die(stage, share):
    if stage == sys.argv[1] and share > 0.6:
        os.kill(os.getpid(), signal.SIGKILL)

Budget.group_bytes = 1
ngramdb.open("test.db", create=True, tokenizer="whitespace", temp_dir=sys.argv[2], progress=die).ingest("corpus")
"""


@pytest.fixture
def read(write, monkeypatch):
    """Writes the corpus, in which each file will be a group. The result lists the files that this process counts."""
    for number, text in enumerate(TEXTS):
        write(f"corpus/{number}.txt", as_text(text))
    os.mkdir("temp")
    names, segments_of = [], ingest.segments_of

    def noting(jobs, *rest):
        return segments_of((names.append(Path(job.file.name).stem) or job for job in jobs), *rest)

    monkeypatch.setattr(ingest, "segments_of", noting)
    monkeypatch.setattr(Budget, "group_bytes", 1)
    return names


def kill(stage, temp_dir="."):
    assert subprocess.run([sys.executable, "-c", _KILLED, stage, temp_dir]).returncode == -signal.SIGKILL


def is_tidy():
    return files() == {"corpus", "temp", "test.db"} and not os.listdir("temp")


@pytest.mark.parametrize("before", [[], SAM])
@pytest.mark.parametrize("temp_dir", [".", "temp"])
@pytest.mark.parametrize(("stage", "counted_again"), [("Reading", 3), ("Writing", 0)])
def test_a_rerun_counts_no_finished_file_again(store, cli, read, before, temp_dir, stage, counted_again):
    if before:
        store(before, tokenizer="whitespace").close()
    kill(stage, temp_dir)
    assert not before or (table("test.db") == reference.count(split(before), 3) and cli("check", "test.db").status == 0)
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path(temp_dir).glob(".test.db-*")} == {0o600}
    assert cli("ingest", "test.db", "corpus", "--tokenizer", "whitespace").status == 0
    assert len(read) == counted_again
    assert table("test.db") == reference.count([*split(before), *chain(*TEXTS)], 3)
    assert len(cli("sources", "test.db", "--json").rows) == len(TEXTS) + bool(before)
    assert is_tidy()


def test_a_rerun_uses_only_what_still_fits_its_files_and_settings(cli, write, read):
    kill("Writing")
    os.remove("corpus/0.txt")
    write("corpus/1.txt", "changed since")
    assert cli("ingest", "test.db", "corpus", "--tokenizer", "whitespace").status == 0
    assert read == ["1"]
    assert table("test.db") == reference.count([["changed", "since"], *chain(*TEXTS[2:])], 3)
    os.remove("test.db")
    kill("Writing")
    assert cli("ingest", "test.db", "corpus", "--tokenizer", "whitespace", "--order", 2).status == 0
    assert len(read) == 1 + 5 and is_tidy()


def test_a_bad_file_changes_nothing_but_wastes_no_work(store, write, read):
    write("corpus/6.txt", b"c\n" * 200_000 + b"\xff")  # which the first look does not reach
    database = store(SAM, tokenizer="whitespace")
    with pytest.raises(ngramdb.InputError, match="line 200001"):
        database.ingest("corpus")
    assert table("test.db") == reference.count(split(SAM), 3)
    write("corpus/6.txt", "c")
    assert database.ingest("corpus")[:2] == (7, 0)
    assert read == [*"0123456", "6"]


@pytest.mark.parametrize("harm", ["lost files", "a torn line"])
def test_damaged_checkpoints_cost_only_time(cli, read, harm):
    kill("Writing", "temp")
    if harm == "lost files":
        next(Path("temp").iterdir()).unlink()
    else:
        os.truncate("test.db-runs", os.path.getsize("test.db-runs") - 9)
    assert cli("ingest", "test.db", "corpus", "--tokenizer", "whitespace").status == 0
    assert table("test.db") == reference.count(chain(*TEXTS), 3) and is_tidy()


def test_any_later_write_clears_what_a_killed_run_left(store, read):
    kill("Writing", "temp")
    store(SAM).close()
    assert is_tidy()
