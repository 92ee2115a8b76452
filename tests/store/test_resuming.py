"""A long ingest that is cut short takes up its work again."""

import os
import random
import stat
import subprocess
import sys
from itertools import chain
from pathlib import Path

import pytest
import reference
from helpers import KILLED, SAM, as_text, files, random_sentences, split, table

import ngramdb
from ngramdb import ingest
from ngramdb.support.budget import Budget

TEXTS = [random_sentences(seed % 5, 100, 500) for seed in range(6)]  # the first and the last are equal

_KILLED = """
import os, sys, ngramdb
from ngramdb.support.budget import Budget

def die(stage, share):
    if stage == sys.argv[1] and share > 0.6:
        os.kill(os.getpid(), 9)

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
    monkeypatch.setattr(Budget, "most_batch_characters", 1000)  # so that every thread has a share to spill
    monkeypatch.setattr(Budget, "read_bytes", 1000)
    return names


def kill(stage, temp_dir="."):
    assert subprocess.run([sys.executable, "-c", _KILLED, stage, temp_dir]).returncode == KILLED


def is_tidy():
    return files() == {"corpus", "temp", "test.db"} and not os.listdir("temp")


@pytest.mark.parametrize(("before", "temp_dir"), [([], "."), (SAM, "temp")])
@pytest.mark.parametrize(("stage", "counted_again"), [("Reading", 3), ("Writing", 0)])
def test_a_rerun_counts_no_finished_file_again(store, cli, read, before, temp_dir, stage, counted_again):
    if before:
        store(before, tokenizer="whitespace").close()
    kill(stage, temp_dir)
    assert not before or (table("test.db") == reference.count(split(before), 3) and cli("check", "test.db").status == 0)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in Path(temp_dir).glob(".test.db-*")}
    assert modes == {0o600 if os.name == "posix" else 0o666}
    assert cli("ingest", "test.db", "corpus", "--tokenizer", "whitespace").status == 0
    assert len(read) == counted_again
    assert table("test.db") == reference.count([*split(before), *chain(*TEXTS)], 3)
    assert len(cli("sources", "test.db", "--json").rows) == len(TEXTS) + bool(before)
    assert cli("remove", "test.db", "corpus").status == 0  # so the digests of their text were kept too
    assert is_tidy()


@pytest.mark.slow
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


def flip_a_bit(content, place):
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


HARMS = {
    "lost": lambda content, place: None,
    "cut short": lambda content, place: content[:place],
    "a flipped bit": flip_a_bit,
    "partly zeroed": lambda content, place: content[:place] + bytes(len(content) - place),
    "overwritten": lambda content, place: random.Random(place).randbytes(len(content)),
    "other JSON": lambda content, place: b'5\n{"folder": 1}\n[]',
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    ("target", "share"), [("*-runs", 0.01), ("*-runs", 0.6), ("temp/.*-0", 0.1), ("temp/.*-1", 0.7)]
)
def test_damaged_checkpoints_cost_only_time(store, cli, read, harm, target, share):
    def stop(stage, share):
        if stage == "Writing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store(tokenizer="whitespace", temp_dir="temp", progress=stop).ingest("corpus")
    (file,) = Path().glob(target)
    content = HARMS[harm](file.read_bytes(), int(share * file.stat().st_size))
    file.unlink() if content is None else file.write_bytes(content)
    read.clear()
    assert cli("ingest", "test.db", "corpus", "--tokenizer", "whitespace", "--temp-dir", "temp").status == 0
    assert table("test.db") == reference.count(chain(*TEXTS), 3) and is_tidy()
    assert read
    if harm == "a flipped bit" and share > 0.01:  # which spares the first line of the index, and all groups but one
        assert len(read) == 1


def test_any_later_write_clears_what_a_killed_run_left(store, read):
    kill("Writing", "temp")
    store(SAM).close()
    assert is_tidy()
