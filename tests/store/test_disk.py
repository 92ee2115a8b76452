"""What ngramdb leaves on disk: permissions, links, other people's files, and half-written exports."""

import gzip
import os
import random
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import AS_USER, COMMAND, SAM, SYMLINKS, as_text, files, random_sentences, select, table

import ngramdb

TEXT = random_sentences(1, 4000, vocabulary=3000)
OUTPUTS = [("export", "a.csv"), ("export", "a.arpa.gz"), ("export", "a.parquet"), ("freeze", "a.lm"), ("plot", "a.svg")]


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def as_user(*arguments):
    outcome = subprocess.run([*AS_USER, *COMMAND, *arguments], input="Sam", text=True, capture_output=True)
    return outcome.returncode, outcome.stderr


def test_a_store_with_two_names_can_be_read_but_not_written(store, cli):
    store(SAM).close()
    os.link("test.db", "twin.db")
    for name in ("test.db", "twin.db"):
        assert cli("ingest", name, "-", stdin="a").failed("hard links", "Delete the other names")
        assert cli("check", name).status == 0
    os.remove("twin.db")
    assert cli("ingest", "test.db", "-", stdin="a").status == 0


@pytest.mark.parametrize(("verb", "name"), OUTPUTS)
@pytest.mark.posix("Windows has access lists in place of modes")
def test_an_output_is_no_more_readable_than_the_store_or_the_file_that_it_replaces(store, cli, verb, name):
    store(SAM).close()
    for store_mode, old_mode, expected in [(0o600, None, 0o600), (0o644, 0o640, 0o640), (0o400, 0o644, 0o600)]:
        os.chmod("test.db", store_mode)
        if old_mode:
            os.chmod(name, old_mode)
        assert cli(verb, "test.db", name).status == 0
        assert mode(name) == expected


@pytest.mark.skipif(not AS_USER, reason="only root may choose any group")
def test_an_output_is_shared_with_the_stores_group_and_no_other(store):
    database = store(SAM)
    os.chown("test.db", -1, 4321)
    os.chmod("test.db", 0o640)
    database.export("a.csv")
    assert (mode("a.csv"), os.stat("a.csv").st_gid) == (0o640, 4321)


@pytest.mark.posix("Windows has access lists in place of modes")
def test_a_private_store_and_all_its_side_files_stay_private(store, cli):
    Path("test.db").touch(0o600)
    modes = {}
    database = store(progress=lambda *_: modes.update({name: mode(name) for name in files()}))
    database.add(SAM)
    database.subtract(SAM[0])
    assert modes == {f"test.db{suffix}": 0o600 for suffix in ("", "-new", "-lock", "-wal", "-shm")}
    assert cli("merge", "merged.db", "test.db").status == 0
    assert mode("test.db") == mode("merged.db") == 0o600


@pytest.mark.parametrize("reader", ["ngramdb", "another program"])
@pytest.mark.posix("Windows has access lists in place of modes")
def test_a_store_that_was_read_only_for_a_while(store, reader):
    store(SAM).close()
    os.chmod("test.db", 0o444)
    if reader == "ngramdb":
        assert as_user("query", "test.db", "Sam")[0] == 0
        assert "read-only" in as_user("ingest", "test.db", "-")[1]
        assert files() == {"test.db"}
    else:
        read = "import sqlite3; sqlite3.connect('test.db').execute('SELECT * FROM settings')"
        subprocess.run([*AS_USER, sys.executable, "-c", read], check=True)
        assert mode("test.db-shm") == 0o444
    os.chmod("test.db", 0o644)
    assert as_user("ingest", "test.db", "-")[0] == 0
    assert (files(), table("test.db")[1, "", "Sam"]) == ({"test.db"}, 3)


def test_one_handle_through_a_read_only_spell(store):
    store(SAM).close()
    program = """import os, ngramdb
os.chmod("test.db", 0o444)
db = ngramdb.open("test.db")
assert db.count("Sam") == 2
os.chmod("test.db", 0o644)
db.add("Sam")
assert db.count("Sam") == 3"""
    subprocess.run([*AS_USER, sys.executable, "-c", program], check=True)


@pytest.mark.posix("Windows has access lists in place of modes")
def test_a_read_only_folder_with_an_empty_log(store, write):
    write("locked/a.db-wal", "")
    store(SAM).close()
    os.replace("test.db", "locked/a.db")
    os.chmod("locked", 0o555)
    outcomes = [as_user("query", "locked/a.db", "Sam"), as_user("check", "locked/a.db")]
    os.chmod("locked", 0o755)
    assert outcomes == [(0, "")] * 2


@pytest.mark.parametrize("command", [["export", "--format", "csv"], ["export", "--format", "arpa"], ["freeze"]])
@pytest.mark.parametrize(
    "target", ["a.csv", pytest.param("link.lm", marks=SYMLINKS), "moved.lm", "packed.csv.gz", "grown.lm"]
)
def test_no_output_overwrites_counted_text(store, cli, write, command, target):
    store().ingest([write("a.csv", "text\na b\n"), write("b.txt", "c d\n"), write("grown.lm", "e\n")])
    if target == "link.lm":
        os.symlink("a.csv", target)
    os.rename("b.txt", "moved.lm")
    write("packed.csv.gz", gzip.compress(b"c d\n"))
    write("grown.lm", "e\nf\n")
    before = Path(target).read_bytes()
    assert cli(command[0], "test.db", target, *command[1:]).failed(target, "would be overwritten")
    assert Path(target).read_bytes() == before


def test_freeze_replaces_only_a_frozen_model(store, cli, write):
    store(SAM)
    assert cli("freeze", "test.db", write("corpus.txt", "not counted yet")).failed("not a frozen model")
    assert Path("corpus.txt").read_text("utf-8") == "not counted yet"
    assert cli("freeze", "test.db", "model").status == cli("freeze", "test.db", "model").status == 0


# A real command that sends itself signals, or fails, while its second thread is at work on the model.
# Signal 2 is Ctrl-C, and 15 is SIGTERM.
_INTERRUPTED = """
import os, signal, sys, time
from ngramdb.support.budget import Budget
from ngramdb.cli.main import main
from ngramdb.store.read.stored_counts import StoredCounts

def interrupt(self, pages, numbered=StoredCounts._numbered):
    if cause == "error":
        raise OSError(28, "No space left on device")
    for number in cause.split():
        os.kill(os.getpid(), int(number))
        time.sleep(0.05)
    StoredCounts._numbered = numbered
    return numbered(self, pages)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it
Budget.page_bytes, StoredCounts._numbered = 2000, interrupt
cause = sys.argv.pop(1)
main()
"""


@pytest.mark.parametrize("command", [("export", "a.arpa"), ("freeze", "a.lm")])
@pytest.mark.parametrize(("cause", "status"), [("2", 130), ("2 2", 130), ("15", -signal.SIGTERM), ("error", 1)])
@pytest.mark.posix("it sends signals")
def test_an_interrupted_export_leaves_the_old_file_and_no_other(store, write, command, cause, status):
    store(TEXT).close()
    verb, name = command
    write(name, "the old one")
    outcome = subprocess.run([sys.executable, "-c", _INTERRUPTED, cause, verb, "test.db", name], capture_output=True)
    assert outcome.returncode == status
    assert b"Traceback" not in outcome.stderr or cause == "2 2"  # a second Ctrl-C interrupts the tidying
    assert {name for name in files() if not name.startswith("test.db")} == {name}
    assert Path(name).read_text("utf-8") == "the old one"


def test_numbers_too_large_for_sqlite(store, cli):
    database, huge = store(SAM), 10**20
    assert cli("export", "test.db", "a.csv", "--min-count", huge).failed("min-count", status=2)
    assert cli("export", "test.db", "a.arpa", "--prune", f"0,{huge}").status == 0
    with pytest.raises(ngramdb.InputError, match="too large"):
        database.sql("SELECT ?", [huge])


COMMANDS = [
    *(["export", name] for name in ("a.csv", "a.arpa", "a.parquet")),
    *(["top"], ["stats"], ["sources"], ["check"], ["check", "--repair"], ["query", "w1", "w2"], ["search", "* *1"]),
    *(["score"], ["predict", "w1"], ["generate"], ["correct"], ["rerank"], ["similar", "w1"], ["collocations"]),
    ["ingest", "-"],
]


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
def test_damaged_pages_never_give_a_traceback(store, cli, write, seed):
    """SQLite notices only damage to a page's structure. Damage inside its rows reaches us as impossible values."""
    store(TEXT[:600]).close()
    generator, content = random.Random(seed), bytearray(Path("test.db").read_bytes())
    in_use = [place for place in range(2**14, len(content)) if content[place]]
    for place in generator.sample(in_use, generator.choice([20, 200])):
        content[place] = generator.choice([0, 1, 12, 13, 32, 200, 255])
    refused = []
    for verb, *arguments in COMMANDS:
        write("test.db", bytes(content))
        outcome = cli(verb, "test.db", *arguments, stdin=as_text(TEXT[:50]))
        if outcome.status and outcome.failed("test.db"):
            refused.append(verb)
    assert refused.count("check") == 2


@pytest.mark.parametrize("harm", ["count = 'many'", "count = 1.5", "word = x'41'"])
def test_a_value_of_the_wrong_type_is_reported_as_damage(store, cli, harm):
    store(SAM).close()
    select("test.db", f"UPDATE ngrams SET {harm} WHERE word = 'am'")
    for verb, *arguments in (["top"], ["top", "--all"], ["top", "--context", "I"], ["search", "I *"], ["predict", "I"]):
        assert cli(verb, "test.db", *arguments).failed("test.db", "damaged")


@pytest.mark.parametrize("error", [ValueError, TypeError, KeyError])
def test_an_error_in_the_users_own_code_is_not_taken_for_damage(store, error):
    def fail(stage, share):
        raise error("mine")

    store(SAM, "other.db").close()
    with pytest.raises(error, match="mine"):
        store(progress=fail).merge("other.db")


@pytest.mark.parametrize("harm", ["word = CAST(x'ff41' AS TEXT)", "word = 'two words'", "count = 'many'"])
def test_an_impossible_row_is_reported_and_not_exported(store, cli, harm):
    store(SAM).close()
    select("test.db", f"UPDATE ngrams SET {harm} WHERE word = 'ham' AND context = 'and'")
    for command in (["export", "test.db", "a.csv"], ["freeze", "test.db", "a.lm"], ["merge", "new.db", "test.db"]):
        assert cli(*command).failed("test.db", "damaged")
    assert cli("check", "test.db").failed()
    assert files() == {"test.db"}
