"""Taking text out of a store that keeps it: just what was meant goes, and it leaves no trace."""

import gzip
import os
import shutil
from pathlib import Path

import pytest
import reference
from helpers import select, split, table

import ngramdb


def holds(*lines):
    assert sorted(text for (text,) in select("test.db", "SELECT text FROM sentences")) == sorted(lines)
    assert table("test.db") == reference.count(split(lines), 3)
    return True


@pytest.fixture
def database(store, write):
    database = store(keep_text=True)
    database.ingest([write("a.txt", "one\n"), write("b.txt", "two\n"), write("empty.txt", "")])
    return database


@pytest.mark.parametrize("name", ["", "nosuch/..", "a.txt/..", "nosuch/../."])
def test_a_name_of_nothing_is_not_the_current_folder(database, cli, name):
    assert cli("remove", "test.db", name).failed("no file or folder")
    assert holds("one", "two")


@pytest.mark.parametrize("content", [b"two\n", b"", b"two\nand more\n", b"\x1f\x8b damaged"])
def test_what_was_counted_at_a_path_goes_whatever_is_there_now(database, write, content):
    assert database.remove(write("a.txt", content)).sources == 1
    assert holds("two")


def test_a_file_that_has_moved_is_known_by_its_content(database):
    os.rename("b.txt", "c.txt")
    shutil.copy("c.txt", "a.txt")
    assert database.remove(["a.txt", "c.txt"]).sources == 2
    assert holds()


def test_a_twin_does_not_take_out_an_equal_file(database, write):
    write("in/c.txt", "one\n"), write("in/c.txt.gz", gzip.compress(b"one\n"))
    database.ingest("in/c.txt", again=True)
    assert database.remove("in").sources == 1
    assert holds("one", "two")


def test_each_removal_takes_one_copy_of_what_the_file_holds(database, write):
    for _ in range(2):
        database.ingest(write("a.txt", "three\n"), again=True)
    for left in (["one", "three"], ["one"], []):
        database.remove("a.txt")
        assert holds("two", *left)


@pytest.mark.parametrize("gained", [1, 5])
def test_a_file_that_loses_the_lines_that_it_gained(database, write, gained):
    database.ingest(write("a.txt", "one\n" + "more\n" * gained))
    assert database.ingest(write("copy.txt", "one\n")).sources == 0
    assert database.ingest(write("a.txt", "one\n")).sources == 1
    assert holds("one", "two")
    database.ingest(write("a.txt", "one\nmore\n"))
    assert holds("one", "more", "two")


def test_a_secret_does_not_stay_in_the_index(store, write):
    """With FTS5's `optimize` in place of a new index, it would stay from SQLite 3.51 on."""
    database = store(keep_text=True)
    database.ingest(write("a.txt", "\n".join(f"a{number}" for number in range(1500))))
    for _ in range(2):
        database.ingest(write("small.txt", "a small file\n"))
        database.remove("small.txt")
    database.ingest(write("b.txt", "\n".join(f"b{number}" for number in range(4000))))
    database.ingest(write("secret.txt", "the qzjxkvw\n"))
    database.remove("secret.txt")
    assert b"zjxkvw" not in Path("test.db").read_bytes()
    assert (database.check(), len(database.concordance("b17"))) == ([], 1)


@pytest.mark.slow
@pytest.mark.parametrize("scrub", [True, False])
def test_the_index_outlasts_many_rounds(store, scrub):
    """On SQLite 3.40, each `optimize` would add levels to the index, which may have only 2,000."""
    database = store(["the cat sat"], keep_text=True)
    for number in range(1100):
        database.add([f"word{number}", f"stays{number}"])
        database.subtract(f"word{number}", scrub=scrub)
    assert (database.check(), len(database.concordance("cat"))) == ([], 1)


def test_excluding_everything_is_an_error(database):
    with pytest.raises(ngramdb.UsageError, match="at least one file"):
        database.remove("a.txt", exclude="*.txt")
    assert holds("one", "two")


@pytest.mark.parametrize("path", ["C:\\corpus\\a.txt", "/corpus/a.txt"])
def test_a_source_from_another_system_is_removed_by_its_recorded_path(store, write, path):
    store(keep_text=True).ingest([write("a.txt", "one"), write("b.txt", "two")])
    select("test.db", "UPDATE sources SET path = ? WHERE path LIKE '%a.txt'", path)
    store().remove(path)
    assert holds("two")
