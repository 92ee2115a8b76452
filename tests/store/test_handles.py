"""An open handle while its file is replaced, its process forks, or its threads share it."""

import multiprocessing
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
import reference
from helpers import COMMAND, REPLACES_OPEN_FILE, SAM, SYMLINKS, G, as_text, files, random_sentences, split, table

import ngramdb

LARGER = random_sentences(1, 4000, vocabulary=3000)


def run(*arguments, stdin=""):
    return subprocess.run([*COMMAND, *arguments], input=stdin, text=True, capture_output=True, check=True).stdout


def python(program, *arguments):
    outcome = subprocess.run([sys.executable, "-c", program, *arguments], text=True, capture_output=True, timeout=120)
    assert outcome.returncode == 0, outcome.stderr
    return outcome.stdout


def rebuild(source, target):
    os.remove(target)
    run("ingest", target, "new.txt", "--order", "2", "--lowercase", "--tokenizer", "whitespace")


@REPLACES_OPEN_FILE
@pytest.mark.parametrize("replace", [rebuild, os.replace, shutil.copy, shutil.copy2])
def test_a_handle_follows_a_store_that_takes_its_place(store, write, replace):
    database = store(SAM, "a.db")
    database.close()
    with ngramdb.open("a.db") as database:
        model = database.model()
        database.add("Sam")
        assert (database.count("Sam"), model.predict("I", 1)[0].word) == (3, "am")
        assert database.suggest("I a").suggestions[0].word == "am"

        text = [*LARGER, *split(["I amp"] * 5)]
        with store(name="b.db", order=2, lowercase=True, tokenizer="whitespace") as other:
            other.ingest(write("new.txt", as_text(text)))
        replace("b.db", "a.db")

        assert "amp" in run("top", "a.db", "--context", "I")  # while this process still has the old file open
        assert (database.count("Sam"), database.count("I AMP"), database.settings.order) == (0, 5, 2)
        assert (model.order, model.predict("I", 1)[0].word) == (2, "amp")
        assert database.suggest("I a").suggestions[0].word == "amp"
        assert database.ingest("new.txt").skipped == 1
        database.add("One More")
        assert database.check() == []
    assert table("a.db") == reference.count(split(as_text([*text, ["one", "more"]]).lower().splitlines()), 2)


@SYMLINKS
def test_a_handle_follows_a_link_that_is_pointed_elsewhere(store):
    store(SAM, "a.db"), store(G, "b.db")
    os.symlink("a.db", "current.db")
    with ngramdb.open("current.db") as database:
        assert database.count("cat") == 0
        os.remove("current.db")
        os.symlink("b.db", "current.db")
        assert (database.count("cat"), database.path.name) == (2, "b.db")


@REPLACES_OPEN_FILE
def test_settings_that_were_asked_for_still_hold_after_a_replacement(store):
    database = store(SAM, order=3)
    store(G, "other.db", order=2).close()
    os.replace("other.db", "test.db")
    with pytest.raises(ngramdb.StoreError, match="Reopen"):
        database.add("a b c")
    assert table("test.db") == reference.count(split(G), 2)


@REPLACES_OPEN_FILE
def test_a_deleted_store_is_not_made_again(store):
    database = store(SAM)
    os.remove("test.db")
    for call in (database.count, database.add):
        with pytest.raises(ngramdb.StoreError, match="no such store"):
            call("Sam")
    database.close()
    assert not Path("test.db").exists()


@pytest.mark.parametrize("stage", ["sentences", "Writing"])
@REPLACES_OPEN_FILE
def test_a_store_that_is_replaced_during_a_write_is_left_alone(store, stage):
    store(SAM).close()
    store(G, "other.db", order=2).close()

    def replace(now, share=0):
        if now == stage and Path("other.db").exists():
            os.replace("other.db", "test.db")
        return "a b c"

    with ngramdb.open("test.db", progress=replace) as database, pytest.raises(ngramdb.StoreError, match="replaced"):
        database.add(map(replace, ["sentences"]))
    assert table("test.db") == reference.count(split(G), 2)


@REPLACES_OPEN_FILE
def test_rows_that_were_being_read_from_a_replaced_store_end_in_an_error(store):
    database = store(LARGER)
    rows = database.sql("SELECT * FROM ngrams").rows
    next(rows)
    store(G, "other.db").close()
    os.replace("other.db", "test.db")
    assert database.count("cat") == 2
    with pytest.raises(ngramdb.StoreError, match="Run the statement again"):
        list(rows)


_FORK = """
import os, subprocess, sys, threading, ngramdb

def ingest(word):
    subprocess.run([sys.executable, "-m", "ngramdb", "ingest", "test.db", "-"], input=word, text=True, check=True)

def keep_reading():
    while reading:
        parent.top(1)

parent, reading = ngramdb.open("test.db"), "threads" in sys.argv
parent.count("w1"), parent.model().predict("w1")
rows = parent.sql("SELECT * FROM ngrams" if "rows" in sys.argv else "SELECT 1").rows
next(rows)
threads = [threading.Thread(target=keep_reading) for _ in range(2)]
list(map(threading.Thread.start, threads))
closed, say_closed = os.pipe()
if child := os.fork():
    reading = False
    list(map(threading.Thread.join, threads)), list(rows), parent.close()
    os.write(say_closed, b"!")
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

os.read(closed, 1)
database = parent if "inherited" in sys.argv else ngramdb.open("test.db")
for round in range(2):
    print(database.count("new"))
    ingest("new")
database.add("new")
print(database.count("new"), database.check(), flush=True)
os._exit(0)
"""


@pytest.mark.parametrize(
    "how", ["inherited", *(pytest.param(how, marks=pytest.mark.slow) for how in ("reopened", "rows", "threads"))]
)
@pytest.mark.posix("it forks")
def test_a_forked_child_sees_each_commit_and_can_write(store, how):
    store(LARGER).close()
    assert python(_FORK, how).split() == ["0", "1", "3", "[]"]


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.posix("it forks")
def test_a_child_that_is_forked_during_a_write_is_refused(store):
    store(SAM).close()
    answers = []

    def fork_once(stage, share):
        if not answers:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as workers:
                answers.append(workers.submit(ngramdb.Database.count, database, "Sam").exception())

    with ngramdb.open("test.db", progress=fork_once) as database:
        database.add("Sam")
    assert "spawn" in str(answers[0])
    assert table("test.db") == reference.count(split([*SAM, "Sam"]), 3)


@pytest.mark.slow
def test_handles_and_models_go_to_spawned_workers_as_paths(store, monkeypatch):
    database = store(LARGER, progress=lambda stage, share: None)
    database.freeze("a.lm")
    live, frozen = database.model("witten-bell", order=2), ngramdb.load("a.lm")
    calls = [database.count, live.score, frozen.score]
    expected = [call("w1 w2") for call in calls]
    assert max(len(pickle.dumps(call)) for call in calls) < 1000
    monkeypatch.chdir("..")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as workers:
        assert [workers.submit(call, "w1 w2").result() for call in calls] == expected
        workers.submit(database.add, "from afar").result()
    assert database.count("from afar") == 1


_WITHOUT_SQLITES_OWN_LOCKS = """
import _ctypes, ctypes, importlib.util, os, sys
library = ctypes.CDLL(importlib.util.find_spec("_sqlite3").origin, os.RTLD_NOW)
assert library.sqlite3_config(2) == 0  # the multi-thread mode, as macOS builds it

from concurrent.futures import ThreadPoolExecutor
import ngramdb
from ngramdb.support.budget import Budget
Budget.block_rows, Budget.statement_rows, Budget.most_batch_characters = 256, 64, 20_000
with ngramdb.open("test.db") as database, ThreadPoolExecutor(3) as threads:
    for Budget.counting in (10**9, 400_000):  # in one pass, and in several
        readers = [threads.submit(call, "w1") for call in (database.count, database.model().predict) * 50]
        database.add(open("a.txt"))
        [reader.result() for reader in readers]
    database.export("a.arpa"), database.search("* * *9*")
"""


@pytest.mark.skipif("_sqlite3" in sys.builtin_module_names, reason="the driver is not a library of its own")
@pytest.mark.slow
def test_no_connection_is_used_by_two_threads_at_once(store, write):
    store(LARGER, tokenizer="whitespace").close()
    write("a.txt", as_text(more := random_sentences(2, 4000, vocabulary=3000)))
    python(_WITHOUT_SQLITES_OWN_LOCKS)
    assert table("test.db") == reference.count(LARGER + more * 2, 3)
    run("check", "test.db")


def test_sentences_may_come_from_the_store_that_they_go_to(store):
    database = store()
    database.add(line for line in ["a", "b", "a"] if not database.count(line))
    database.add(line for line in ["a", "c"] if not database.count(line))
    assert table("test.db") == reference.count(split("abac"), 3)


def test_a_write_inside_a_write_is_an_error(store):
    store(SAM).close()
    database = ngramdb.open("test.db", progress=lambda *_: database.add("inner"))
    with database, pytest.raises(ngramdb.StoreError, match="inside one of its own writes"):
        database.add("outer")
    assert table("test.db") == reference.count(split(SAM), 3)


@pytest.mark.parametrize("error", [FileNotFoundError(2, "gone"), sqlite3.OperationalError("theirs"), KeyError("k")])
@pytest.mark.parametrize("sentences_before", [0, 3000])
def test_the_errors_of_a_programs_own_code_reach_it_unchanged(store, squeeze, error, sentences_before):
    database = store(SAM)
    squeeze(9000)  # so that the longer text fails after some of it has been written

    def sentences():
        yield from LARGER[:sentences_before:10]
        raise error

    with pytest.raises(type(error)) as caught:
        database.add(sentences())
    assert caught.value is error
    assert table("test.db") == reference.count(split(SAM), 3)


def test_a_slow_generator_holds_up_no_other_writer(store):
    database = store(SAM)

    def sentences():
        other = threading.Thread(target=database.add, args=["first"])
        other.start()
        other.join(60)
        yield f"seen {database.count('first')}"

    database.add(sentences())
    assert database.count("seen 1") == 1


def test_reading_the_settings_creates_nothing():
    with ngramdb.open("a.db", create=True, order=2) as database:
        assert (database.settings.order, database.tokenizer.tokens("a, b"), files()) == (2, ["a", ",", "b"], set())


def test_a_handle_that_is_dropped_leaves_no_side_files(store):
    store(SAM).close()
    python("import ngramdb; db = ngramdb.open('test.db'); db.count('a'), db.top(), db.model().predict('I')")
    assert files() == {"test.db"}


def test_a_new_word_is_unknown_to_both_kinds_of_maximum_likelihood(store):
    database = store(["a b", "a <unk>", "<unk> b"])
    for word, given, expected in [("owl", "a", 0.5), ("b", "owl", 0.5), ("a", "a", 0), ("owl", "", 2 / 9)]:
        assert database.probability(word, given) == expected
        assert database.model("mle").probability(word, given) == pytest.approx(expected)
    assert database.query("a owl") == ("a", "<unk>", 1, 2, 0.5)
    assert database.count("a owl") == 0
