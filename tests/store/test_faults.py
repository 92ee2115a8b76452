"""Crashes, full disks, other processes and damaged files."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import reference
from helpers import AS_USER, COMMAND, SAM, as_text, contents, files, random_sentences, select, split, table

import ngramdb

TEXT = random_sentences(1, 4000, vocabulary=3000)

# A real command that stops for good at its first statement of the given order, or just before its checkpoint.
_PAUSING = """
import signal, sys
from ngramdb.cli.main import main
from ngramdb.store.sql import driver_of
from ngramdb.store.write import session, transaction

def pause(*_):
    print("paused", flush=True)
    sys.stdin.read()

def submit(self, statements, submit=transaction.Transaction.submit):
    submit(self, statements)
    connection = driver_of(self.connection())
    connection.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
    if not paused and connection.total_changes > 10_000:
        paused.append(pause())

paused = []
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it
if sys.argv[1] == "writing":
    transaction.Transaction.submit = submit
else:
    session.tidy = pause
del sys.argv[1]
main()
"""


@pytest.fixture
def paused():
    processes = []

    def paused(moment, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen([sys.executable, "-c", _PAUSING, moment, *arguments], text=True, **pipes))
        assert processes[-1].stdout.readline() == "paused\n", processes[-1].stderr.read()
        return processes[-1]

    yield paused
    for process in processes:
        with process:
            process.kill()


@pytest.mark.parametrize("moment", ["writing", "committed"])
@pytest.mark.parametrize("command", [["ingest", "a.txt"], ["merge", "a.db"], ["import", "a.counts"]])
def test_kill_then_run_again(store, cli, write, paused, moment, command):
    store(SAM, tokenizer="whitespace").close()
    write("a.txt", as_text(TEXT))
    with store(TEXT, "a.db", tokenizer="whitespace") as other:
        other.export("a.counts")
    before = files()
    writer = paused(moment, command[0], "test.db", command[1])
    writer.kill()
    writer.wait()
    assert cli("check", "test.db").status == 0
    assert cli("stats", "test.db", "--json").rows[0]["sentences"] == 3 + len(TEXT) * (moment == "committed")
    assert cli(command[0], "test.db", command[1]).status == 0
    assert files() == before
    assert table("test.db") == reference.count(split(SAM) + TEXT, 3)


@pytest.mark.parametrize("moment", ["writing", "committed"])
@pytest.mark.parametrize("command", [["prune"], ["ingest", "a.txt"]])
def test_a_killed_cut_is_whole_or_undone(store, cli, write, paused, moment, command):
    for name in ("test.db", "finished.db"):
        store(TEXT * 2 + random_sentences(2, 2000, 3000), name).close()
    write("a.txt", as_text(TEXT))
    verb, *rest = *command, "--min-count", "2"
    before = contents("test.db")
    assert cli(verb, "finished.db", *rest).status == 0
    writer = paused(moment, verb, "test.db", *rest)
    writer.kill()
    writer.wait()
    assert contents("test.db") == (before if moment == "writing" else contents("finished.db"))
    assert cli("stats", "test.db", "--json").rows[0]["max_undercount"] == (moment == "committed")
    assert cli("check", "test.db", "--repair").status == 0
    assert files() == {"a.txt", "test.db", "finished.db"}
    assert (moment, verb) != ("committed", "prune") or os.path.getsize("test.db") < 1.01 * os.path.getsize(
        "finished.db"
    )


def test_a_killed_first_ingest_leaves_no_store(cli, write, paused):
    writer = paused("writing", "ingest", "test.db", write("a.txt", as_text(TEXT)))
    writer.kill()
    writer.wait()
    assert "test.db" not in files()
    assert cli("ingest", "test.db", "a.txt").status == 0
    assert files() == {"a.txt", "test.db"}


@pytest.mark.posix("it sends a signal")
def test_ctrl_c(store, write, paused):
    store(SAM).close()
    writer = paused("writing", "ingest", "test.db", write("a.txt", as_text(TEXT)))
    writer.send_signal(signal.SIGINT)
    assert writer.wait() == 130
    assert "Traceback" not in writer.stderr.read()
    assert files() == {"a.txt", "test.db"}
    assert table("test.db") == reference.count(split(SAM), 3)


def test_a_deleted_stores_log_is_not_replayed(store, cli, write, paused):
    store(SAM).close()
    writer = paused("committed", "ingest", "test.db", write("a.txt", as_text(TEXT)))
    with closing(sqlite3.connect("test.db")) as holder:  # keeps the next commit in the log
        holder.execute("PRAGMA wal_autocheckpoint = 0")
        holder.execute("DELETE FROM ngrams WHERE count = 1")
        holder.commit()
        shutil.copy("test.db-wal", "orphan")
    writer.kill()
    writer.wait()
    os.remove("test.db")
    os.replace("orphan", "test.db-wal")
    cli("ingest", "test.db", "-", stdin="a b")
    assert table("test.db") == reference.count([["a", "b"]], 3)
    assert cli("check", "test.db").status == 0


@pytest.mark.parametrize("exists", [False, True])
def test_readers_go_on_and_a_second_writer_waits(store, write, paused, exists):
    reader = store(SAM) if exists else None
    first = paused("writing", "ingest", "test.db", write("a.txt", as_text([["Sam"], *TEXT])))
    assert not reader or reader.count("Sam") == 2
    command = [*COMMAND, "ingest", "test.db", write("b.txt", "Sam")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as second:
        assert "waiting for another writer" in second.stderr.readline()
        first.stdin.close()
        assert first.wait() == second.wait() == 0
    assert table("test.db")[1, "", "Sam"] == 2 + 2 * exists
    assert not reader or reader.count("Sam") == 4


def test_threads_share_a_database(store):
    database = store(["a"])

    def add_then_predict(_):
        database.add("a")
        return database.model().predict("", 1)[0].word

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(add_then_predict, range(20))) == ["a"] * 20
    assert database.count("a") == 21


def limit_files_to(size):
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("store_name", ["test.db", "new.db"])
@pytest.mark.parametrize("source", ["a.txt", "-"])
@pytest.mark.posix("it limits the size of files")
def test_a_full_disk(store, cli, write, store_name, source):
    store(SAM).close()
    text = as_text(TEXT) * 8
    write("a.txt", text)
    limit = Path("test.db").stat().st_size + 50_000
    outcome = subprocess.run(
        [*COMMAND, "ingest", store_name, source],
        preexec_fn=partial(limit_files_to, limit),
        input=text,
        capture_output=True,
        text=True,
    )
    assert (outcome.returncode, "Nothing is lost" in outcome.stderr, "Traceback" in outcome.stderr) == (1, True, False)
    assert files() == {"test.db", "a.txt"}
    assert table("test.db") == reference.count(split(SAM), 3)
    assert cli("ingest", store_name, "a.txt").status == 0


@pytest.mark.posix("it limits the size of files")
def test_a_full_disk_while_pruning(store):
    store(TEXT * 2).close()
    before, limit = contents("test.db"), partial(limit_files_to, 100_000)
    outcome = subprocess.run([*COMMAND, "prune", "test.db", "--min-count", "3"], preexec_fn=limit, capture_output=True)
    assert (outcome.returncode, b"Nothing is lost" in outcome.stderr) == (1, True)
    assert (contents("test.db"), select("test.db", "SELECT is_cut FROM settings")) == (before, [(0,)])


@pytest.mark.parametrize("keep_text", [False, True])
@pytest.mark.parametrize("lines", [300, 30_000])  # the first fit in the buffer of the file that notes them
@pytest.mark.posix("it limits the size of files")
def test_a_full_disk_while_sentences_are_added(store, keep_text, lines):
    store(SAM, keep_text=keep_text).close()
    program = f"import ngramdb; ngramdb.open('test.db').add(f'w{{n}} x' for n in range({lines}))"
    outcome = subprocess.run(
        [sys.executable, "-c", program],
        preexec_fn=partial(limit_files_to, 1000),
        capture_output=True,
        text=True,
    )
    assert re.fullmatch(r"ngramdb\.errors\.StoreError: .*Nothing is lost.*", outcome.stderr.splitlines()[-1])
    assert table("test.db") == reference.count(split(SAM), 3)


def test_the_db_file_alone_holds_everything_or_the_writer_says_so(store, monkeypatch, caplog):
    monkeypatch.setattr("ngramdb.store.write.tidy._READER_PATIENCE_MS", 1)
    database = store(SAM)
    assert database.count("Sam") == 2
    database.add("Sam")
    subprocess.run([sys.executable, "-c", "import shutil; shutil.copy('test.db', 'copy.db')"], check=True)
    assert table("copy.db")[1, "", "Sam"] == 3
    with closing(sqlite3.connect("test.db")) as reader:
        reader.executescript("BEGIN; SELECT * FROM settings")
        database.add("Sam")
    assert "-wal file" in caplog.text


@pytest.mark.posix("Windows has access lists in place of modes")
def test_a_store_in_a_read_only_folder(store):
    store(SAM).close()
    os.mkdir("shelf")
    shutil.copy("test.db", "shelf")
    os.chmod("shelf", 0o555)

    def run(verb, *arguments):
        return subprocess.run([*AS_USER, *COMMAND, verb, "shelf/test.db", *arguments], input=b"I", capture_output=True)

    outcomes = [run("check"), run("query", "I"), run("sql", "SELECT * FROM mle"), run("score"), run("ingest", "-")]
    os.chmod("shelf", 0o755)
    assert [outcome.returncode for outcome in outcomes] == [0, 0, 0, 0, 1], outcomes
    assert b"permissions" in outcomes[-1].stderr
    assert os.listdir("shelf") == ["test.db"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE alembic_version SET version_num = '9999'", "newer release"),
        ("PRAGMA application_id = 0", "not an ngramdb store"),
    ],
)
def test_foreign_files_are_left_as_they_were(store, cli, change, cause):
    store(SAM).close()
    select("test.db", change)
    before = Path("test.db").read_bytes()
    for command in (["stats"], ["ingest", "-"], ["check", "--repair"]):
        assert cli(command[0], "test.db", *command[1:], stdin="a").failed(cause)
    assert Path("test.db").read_bytes() == before


@pytest.mark.parametrize(
    ("harm", "finding"),
    [
        ("UPDATE repeats SET repeats = repeats + 1 WHERE word = 'w1'", "repeats"),
        ("DELETE FROM contexts WHERE context = 'w0'", "contexts"),
        ("UPDATE orders SET t2 = 0", "orders table"),
        ("DELETE FROM orders", "orders table"),
    ],
)
def test_check_finds_and_repairs_wrong_statistics(store, cli, harm, finding):
    store(random_sentences(1))
    sound = contents("test.db")
    select("test.db", harm)
    outcome = cli("check", "test.db")
    assert outcome.failed() and finding in outcome.out
    assert cli("check", "test.db", "--repair").status == 0
    assert contents("test.db") == sound


@pytest.mark.parametrize(
    ("harm", "finding"),
    [
        ("UPDATE ngrams SET count = 9 WHERE context = 'I am'", "do not agree"),
        ("UPDATE ngrams SET word = 'jam' WHERE context = 'eggs and'", "do not agree"),
        ("UPDATE ngrams SET count = 1.5 WHERE word = 'ham'", "positive integer"),
        ("UPDATE ngrams SET count = CAST(count AS BLOB) WHERE word = 'ham'", "positive integer"),
        ("UPDATE ngrams SET count = 1e19 WHERE word = 'ham'", "positive integer"),
        ("UPDATE ngrams SET word = CAST(word AS BLOB) WHERE word = 'ham'", "not text"),
        ("UPDATE ngrams SET context = CAST(context AS BLOB) WHERE context = 'like'", "not text"),
        ("INSERT INTO ngrams VALUES (3, 'a b', '', 1)", "an empty word"),
        ("INSERT INTO ngrams VALUES (3, x'612062', 'c', 1)", "not text"),
        ("INSERT INTO ngrams VALUES (2, 'a b', 'c', 1)", "does not fit its order"),
        ("INSERT INTO ngrams VALUES (4, 'a b c', 'd', 1)", "does not hold"),
        ("INSERT INTO ngrams VALUES (1, '', '<s>', 1)", "is <s>"),
        ("DROP VIEW mle", "mle is missing"),
    ],
)
def test_check_names_damage_that_no_repair_can_undo(store, cli, harm, finding):
    store(SAM)
    select("test.db", harm)
    for options in ([], ["--repair"]):
        outcome = cli("check", "test.db", *options)
        assert outcome.failed() and finding in outcome.out


def test_a_corrupt_file_gets_a_message(store, cli):
    store(TEXT).close()
    with open("test.db", "r+b") as file:
        file.seek(file.seek(0, os.SEEK_END) // 4)
        file.write(b"\xff" * 400_000)
    for command in (["check"], ["top"], ["export", "a.csv"], ["ingest", "-"]):
        assert cli(command[0], "test.db", *command[1:], stdin=as_text(TEXT)).failed("test.db")


def test_a_new_store_appears_at_first_use_or_on_a_clean_close():
    with pytest.raises(ngramdb.InputError), ngramdb.open("a.db", create=True) as database:
        database.ingest("missing.txt")
    assert not files()
    ngramdb.open("a.db", create=True, order=2).close()
    with ngramdb.open("a.db") as database:
        assert (database.settings.order, database.count("a"), database.check()) == (2, 0, [])


def test_statements_queued_behind_a_failure_are_not_committed(store, squeeze, monkeypatch):
    """When the disk fills, SQLite may roll back by itself, and would then commit each later statement alone."""
    from ngramdb.store.write.queue import WriteQueue

    database = store(SAM)
    before = contents("test.db")
    squeeze(10**9)
    execute, calls = WriteQueue._execute, []

    def fail_once(queue, statement):
        calls.append(statement)
        if len(calls) == 1:
            time.sleep(0.3)  # the queue fills
            queue._connection.rollback()
            raise ngramdb.StoreError("the disk is full")
        execute(queue, statement)

    monkeypatch.setattr(WriteQueue, "_execute", fail_once)
    monkeypatch.setattr("ngramdb.store.write.queue._WORTH_HANDING_OVER", 0)
    with pytest.raises(ngramdb.StoreError, match="full"):
        database.add(TEXT[:200])
    assert len(calls) > 1
    assert contents("test.db") == before
