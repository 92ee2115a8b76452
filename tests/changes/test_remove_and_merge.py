"""Counting each source once, removing and merging."""

import gzip
import os
import shutil
from pathlib import Path

import pytest
import reference
from helpers import SAM, G, as_text, contents, random_sentences, split, table

import ngramdb
from ngramdb import ingest


def holds(lines, path="test.db"):
    return table(path) == reference.count(split(lines), 3)


def test_known_content_is_skipped_under_any_path(cli, write):
    cli("ingest", "test.db", write("a.txt", "a b\n"))
    outcome = cli("ingest", "test.db", write("b.gz", gzip.compress(b"a b\n")))
    assert (outcome.status, outcome.out) == (0, "")
    assert "b.gz: skipped" in outcome.err
    assert holds(["a b"])
    (source,) = cli("sources", "test.db", "--json").rows
    assert (source["path"], source["bytes"]) == (os.path.realpath("a.txt"), 4)


def test_copies_in_one_command_are_counted_up_to_their_number(store, write):
    database = store()
    copies = [write(f"{name}.txt", "a b") for name in "xyz"]
    database.ingest([copies[2], "./z.txt"])
    assert database.ingest(copies)[:2] == (2, 1)
    assert database.ingest(copies)[:2] == (0, 3)
    assert holds(["a b"] * 3)


def test_again_and_standard_input_always_count(cli, write):
    write("a.txt", "a b")
    for arguments in (["a.txt"], ["a.txt", "--again"], ["-"], ["-"]):
        cli("ingest", "test.db", *arguments, stdin="a b")
    assert holds(["a b"] * 4)
    cli("remove", "test.db", "-", stdin="a b")
    assert holds(["a b"] * 3)


def test_each_field_is_a_source(store, write):
    database = store()
    write("a.csv", "title,text\na b,c d\n")
    assert [database.ingest("a.csv", field=field).sources for field in ("text", "title", "TEXT")] == [1, 1, 0]
    with pytest.raises(ngramdb.InputError, match="--field"):
        database.remove("a.csv")
    database.remove("a.csv", field="text")
    assert holds(["a b"])


GROWING = {
    "a.txt": ["a b\n", "c d", "\ne f\n"],
    "a.jsonl": ['{"text": "a b"}\r\n', '{"text": "c d"}\r\n', '{"text": "e f"}'],
    "a.csv": ["id;text\n1;a b\n", "2;c d\n", '3;"e f"\n'],
}


@pytest.mark.parametrize("name", GROWING)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_only_the_new_lines_of_a_grown_file_count(store, write, name, encoding):
    database = store(["other text"])
    for parts in (1, 2, 3, 3):
        database.ingest(write(name, "".join(GROWING[name][:parts]).encode(encoding)))
        assert holds(["other text", "a b", "c d", "e f"][: parts + 1])
    write(f"old-{name}", GROWING[name][0].encode(encoding))
    assert database.ingest(f"old-{name}").skipped == 1
    with pytest.raises(ngramdb.InputError, match="earlier version"):
        database.remove(f"old-{name}")
    database.remove(name)
    assert holds(["other text"])


def test_removing_a_file_that_has_grown_since_takes_only_what_was_counted(store, write):
    database = store(["c d"])
    database.ingest(write("a.txt", "a b\n"))
    database.remove(write("a.txt", "a b\nc d\n"))
    assert holds(["c d"])


def test_a_moved_file_is_still_known_when_it_grows(store, write):
    database = store()
    database.ingest(write("old/a.txt", "a b\n"))
    os.rename("old", "new")
    assert database.ingest("new").skipped == 1
    database.ingest(write("new/a.txt", "a b\nc d\n"))
    assert holds(["a b", "c d"])


def test_edited_files_are_all_listed_before_counting(cli, write):
    write("corpus/edited.txt", "a b\n")
    write("corpus/shortened.txt", "c d e")
    cli("ingest", "test.db", "corpus")
    write("corpus/edited.txt", "a x\nmore\n")
    write("corpus/shortened.txt", "c d")
    write("corpus/new.txt", "e f")
    assert cli("ingest", "test.db", "corpus").failed("edited.txt", "shortened.txt", "--again", "--exclude")
    assert holds(["a b", "c d e"])
    cli("ingest", "test.db", "corpus/edited.txt", "--again")
    assert cli("ingest", "test.db", "corpus", "--exclude", "corpus/shortened.txt").status == 0
    assert holds(["a b", "c d e", "a x", "more", "e f"])


@pytest.mark.parametrize(("later", "counted"), [("a b\nappended\n", True), ("x y\n", False)])
def test_a_file_that_changes_during_an_ingest(store, write, monkeypatch, later, counted):
    monkeypatch.setattr("ngramdb.support.budget.Budget.read_bytes", 2)  # a file of one block is read only once
    database = store(["c d"])
    segments_of = ingest.segments_of
    monkeypatch.setattr(ingest, "segments_of", lambda *given: write("a.txt", later) and segments_of(*given))
    if counted:
        database.ingest(write("a.txt", "a b\n"))
    else:
        with pytest.raises(ngramdb.InputError, match="changed while"):
            database.ingest(write("a.txt", "a b\n"))
    assert holds(["c d", "a b"][: 1 + counted])


@pytest.mark.parametrize("by_api", [False, True])
def test_removed_text_leaves_no_trace(store, write, by_api):
    database = store(random_sentences(0, 2000, 3000))
    database.add("pin hunter2") if by_api else database.ingest(write("hunter2.txt", "pin hunter2"))
    others = [random_sentences(seed, 500, 3000) for seed in range(1, 5)]
    for sentences in others:
        database.add(sentences)
    assert b"hunter2" in Path("test.db").read_bytes()
    database.subtract("pin hunter2") if by_api else database.remove("hunter2.txt")
    assert not any(b"hunter2" in path.read_bytes() for path in Path().glob("test.db*"))
    afresh = store([*random_sentences(0, 2000, 3000), *(tokens for text in others for tokens in text)], "afresh.db")
    assert contents("test.db") == contents(afresh.path)
    assert database.check() == []


def test_an_interrupted_scrub_is_finished_by_the_next_writer(store, write, monkeypatch, cli):
    store(SAM).ingest(write("a.txt", as_text(random_sentences(1, 3000, 3000))))
    with monkeypatch.context() as patch:
        patch.setattr("ngramdb.store.write.session.tidy", lambda path: None)
        cli("remove", "test.db", "a.txt")
    size = sum(path.stat().st_size for path in Path().glob("test.db*"))
    assert cli("remove", "test.db", "a.txt").failed("has not counted")
    assert holds(SAM)
    assert Path("test.db").stat().st_size < size / 2


def test_removing_what_was_never_added(store, cli, write):
    database = store(SAM)
    assert cli("remove", "test.db", write("a.txt", SAM[0])).failed("a.txt", "has not counted")
    for text in (["I am ham"], [SAM[0]] * 2):
        with pytest.raises(ngramdb.StoreError, match="never added"):
            database.subtract(text)
    assert holds(SAM)


def test_remove_reads_a_file_as_it_was_read(cli, write):
    write("a.txt", "Café au\nlait. Merci.".encode("latin-1"))
    cli("ingest", "test.db", "a.txt", "--encoding", "latin-1", "--sentences", "prose")
    assert cli("remove", "test.db", "a.txt", "--no-scrub").status == 0
    assert table("test.db") == {}
    assert cli("ingest", "test.db", "a.txt", "--encoding", "latin-1").status == 0


def test_merge_adds_counts_and_sources_once(store, cli, write):
    store(name="a.db", lowercase=True).ingest(write("a.txt", "\n".join(G)))
    added = store(["x y"], "b.db", lowercase=True)
    assert cli("merge", "test.db", "a.db", "b.db", "a.db").status == 0
    assert "a.db: skipped" in cli("merge", "test.db", "a.db", "b.db").err
    assert "a.txt: skipped" in cli("ingest", "test.db", "a.txt").err
    assert holds([*G, "x y"])
    added.add("more")
    assert cli("merge", "test.db", "b.db").failed("only some")
    cli("remove", "test.db", "a.txt")
    assert holds(["x y"])


def test_merging_a_store_that_is_partly_known(store, cli, write):
    database = store(name="a.db")
    database.ingest(write("a.txt", "a b\n"))
    shutil.copy("a.db", "test.db")
    database.ingest(write("a.txt", "a b\nc d\n"))
    outcome = cli("merge", "test.db", "a.db")
    assert outcome.failed("only some", "a.txt", "Ingest its files") and "--again" not in outcome.err
    assert cli("merge", "a.db", "test.db").status == 0
    assert holds(["a b", "c d"], "a.db")
    assert cli("merge", "test.db", "a.db", "--again").status == 0
    assert holds(["a b", "a b", "c d"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"order": 2}, "orders"), ({"tokenizer": "chars"}, "tokenizers"), ({"lowercase": True}, "lowercase")],
)
def test_merge_refuses_unlike_stores(store, cli, settings, cause):
    store(SAM)
    store(G, "other.db", **settings)
    assert cli("merge", "test.db", "other.db").failed(cause)
    assert cli("merge", "new.db", "test.db", "other.db").failed(cause)
    assert cli("merge", "test.db", "./test.db").failed("itself")
    assert holds(SAM)
    assert not Path("new.db").exists()
