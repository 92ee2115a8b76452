"""Files that earlier releases wrote, and the migrations that bring them up to date.

Each store in `stores/` is named after its format, and was made by the release that had it: the sample text, ingested
eight times with the default settings, in the folder /corpus. Each frozen model there was made from such a store. The
stores with longer names are described beside their tests.
"""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest
import reference
import sqlalchemy
from helpers import KILLED, ROOT, STORES, contents, files, random_sentences, select, table

import ngramdb
from ngramdb.store import tables
from ngramdb.store.upgrade import upgrade

SAMPLE = ROOT / "scripts/sample.txt"
SENTENCES = [line.replace(".", " .").split() for line in SAMPLE.read_text("utf-8").splitlines()]


@pytest.fixture(params=tables.REVISIONS[:-1])
def old(request, write):
    """Unpacks a store of an older format as old.db, and returns the format."""
    write("old.db", gzip.decompress((STORES / f"{request.param}.db.gz").read_bytes()))
    return request.param


def revision(path="old.db"):
    return select(path, "SELECT version_num FROM alembic_version")[0][0]


def schema(path):
    """All that SQLite knows of each table and view, apart from the layout of the SQL that made it."""
    # Only some builds of SQLite make the table sqlite_stat4.
    objects = select(path, "SELECT name, sql FROM sqlite_master WHERE name != 'sqlite_stat4'")
    described = {name: "".join((sql or "").split()) for name, sql in objects}
    for name in ("settings", "sources"):  # ALTER TABLE words their SQL otherwise
        described[name] = select(path, "SELECT * FROM pragma_table_info(?)", name)
    return described, select(path, "SELECT * FROM sqlite_stat1, alembic_version, pragma_application_id")


def test_the_migrations_lead_to_the_schema_of_a_new_store(store):
    store().close()
    with sqlalchemy.create_engine("sqlite:///migrated.db", poolclass=sqlalchemy.NullPool).begin() as connection:
        upgrade(connection)
    assert schema("migrated.db") == schema("test.db")


def test_readers_take_an_old_store_as_it_is(old, cli):
    before = Path("old.db").read_bytes()
    with ngramdb.open("old.db") as database:
        assert (database.check(), database.count("The cat"), len(database.sources())) == ([], 32, 8)
    for command in (["stats"], ["sources", "--json"], ["predict", "The"], ["export", "a.arpa"], ["freeze", "a.lm"]):
        assert cli(command[0], "old.db", *command[1:]).status == 0
    assert cli("merge", "new.db", "old.db").status == 0
    assert contents("new.db") == contents("old.db")
    assert Path("old.db").read_bytes() == before


def test_a_writer_upgrades_it_and_an_open_reader_follows(old, store):
    store().close()
    with ngramdb.open("old.db") as reader, ngramdb.open("old.db") as writer:
        sources = reader.sources()
        writer.remove(SAMPLE)
        writer.add(random_sentences(1))
        assert (reader.check(), reader.sources()[:7]) == ([], sources[1:])
    assert schema("old.db") == schema("test.db")
    assert table("old.db") == reference.count(SENTENCES * 7 + random_sentences(1), 3)


@pytest.mark.parametrize("command", [["ingest", SAMPLE], ["check", "--repair"]])
def test_an_upgrade_leaves_the_pages_of_ngrams_alone(old, cli, command):
    ((first_page, size),) = select(
        "old.db", "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'ngrams'"
    )
    page = slice((first_page - 1) * size, first_page * size)  # so few rows fill only one
    before = Path("old.db").read_bytes()[page]
    assert cli(command[0], "old.db", command[1]).status == 0
    assert revision() == tables.NEWEST
    assert b"catsat" in before and Path("old.db").read_bytes()[page] == before


def test_a_write_that_fails_upgrades_nothing(old, cli, write):
    before = schema("old.db")
    assert cli("ingest", "old.db", write("a.txt", b"a\n" * 200_000 + b"\xff")).failed("a.txt")
    assert schema("old.db") == before


_KILLED_AFTER = """
import os, sys, sqlalchemy, ngramdb

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *rest):
    if statement.lstrip().startswith(sys.argv[1]):
        cursor.execute("PRAGMA cache_size = 1")  # so that uncommitted pages reach the disk
        cursor.execute("SELECT count(*) FROM ngrams, repeats, contexts, sources").fetchall()
        os.kill(os.getpid(), 9)

ngramdb.open("old.db").add("one more")
"""


@pytest.mark.parametrize(
    "statement",
    [
        "DROP VIEW",
        *(pytest.param(f"UPDATE {name}", marks=pytest.mark.slow) for name in ("alembic_version", "settings")),
    ],
)
def test_a_kill_during_the_upgrade(old, statement):
    before = schema("old.db"), contents("old.db")
    assert subprocess.run([sys.executable, "-c", _KILLED_AFTER, statement]).returncode == KILLED
    with ngramdb.open("old.db") as database:
        assert database.check() == []
        assert (schema("old.db"), contents("old.db")) == before
        database.add("one more")
    assert (revision(), files()) == (tables.NEWEST, {"old.db"})
    assert table("old.db") == reference.count([*SENTENCES * 8, ["one", "more"]], 3)


@pytest.mark.parametrize("packed", sorted(STORES.glob("*.lm.gz")), ids=lambda path: path.name)
def test_a_frozen_model_of_each_format_still_scores(write, packed):
    model = ngramdb.load(write("old.lm", gzip.decompress(packed.read_bytes())))
    expected = reference.Model(SENTENCES * 8, 3).probability("sat", ["The", "cat"])
    assert model.probability("sat", "The cat") == pytest.approx(expected, rel=1e-5)


# What release 0.1.0 counted into stores/0001-sources.db.gz: the book as prose, and the rest with the default settings.
OLD_SOURCES = {
    "a.json": '{"text": "a b"}\n',
    "a.html": "<p>Fish &amp; chips don’t fry</p>\n",
    "a.tsv": 'id\ttext\n1\t"yes"\n',
    "book.txt": "We got 'em all. The gar-\nden came. It was rainin' hard.\n",
    "log.txt": "the first line of a log that grows\n",
}


def test_old_sources_are_skipped_grown_and_removed_as_they_were_counted(cli, write):
    write("old.db", gzip.decompress((STORES / "0001-sources.db.gz").read_bytes()))
    before = table("old.db")
    for name, text in OLD_SOURCES.items():
        write(f"moved/{name}", text)
    write("moved/log.txt", OLD_SOURCES["log.txt"] + "grew\n")
    outcome = cli("ingest", "old.db", "moved")
    assert all(f"{name}: it was counted as plain text" in outcome.err for name in ("a.json", "a.html"))
    assert table("old.db").keys() - before.keys() == reference.count([["grew"]], 3).keys() - before.keys()

    for name, more in (("a.json", '{"text": "c"}\n'), ("a.tsv", '2\t"no" he said\n')):
        write(f"moved/{name}", OLD_SOURCES[name] + more)
    assert cli("ingest", "old.db", "moved").status == 0
    assert table("old.db")[1, "", "text"] == 2
    assert cli("remove", "old.db", "moved").status == 0
    assert table("old.db") == {}

    assert cli("ingest", "old.db", "moved/a.json").status == 0
    assert table("old.db") == reference.count([["a", "b"], ["c"]], 3)


# Release 0.2.0 made stores/0002-text.db.gz with --keep-text. It ingested the sample text and note.txt, and then
# speeches.jsonl with its two fields kept. Last, it was given "Hot tea, please." and ["iced", "tea"] by `add`.
SPEECHES = (
    '{"text": "We want tea.\\nWe want it now.", "year": 1999, "speaker": "Ann"}\n'
    '{"text": "No tea for the cat.", "year": 2001, "speaker": "Bo"}\n'
)


@pytest.fixture
def old_with_text(write):
    with ngramdb.open(write("old.db", gzip.decompress((STORES / "0002-text.db.gz").read_bytes()))) as database:
        yield database


def test_old_kept_text_is_read_as_it_is(old_with_text):
    lines = old_with_text.concordance("tea", width=5)
    assert [line.left for line in lines] == ["more", "want", "No", "Hot", "iced"]
    assert [line.document for line in lines[:2]] == ["/corpus/note.txt", "/corpus/speeches.jsonl:1"]
    assert [point[1:3] for point in old_with_text.trend("We want", "year")] == [(1999, 2), (2001, 0), (None, 0)]
    assert (old_with_text.check(), old_with_text.kept_fields(), revision()) == ([], ["year", "speaker"], "0002")


def test_old_kept_text_is_upgraded_and_removed(old_with_text, store, write):
    store(keep_text=True).close()
    texts = select("old.db", "SELECT * FROM texts")
    assert old_with_text.ingest(write("speeches.jsonl", SPEECHES)).skipped == 1
    assert schema("old.db") == schema("test.db")
    assert [row[2:] for row in select("old.db", "SELECT * FROM texts")] == [row[2:] for row in texts]

    old_with_text.remove(["/corpus/note.txt", "speeches.jsonl"])  # the first is known by its path alone
    old_with_text.subtract(["Hot tea, please.", ["iced", "tea"]])
    assert (old_with_text.check(), old_with_text.concordance("tea")) == ([], [])
    assert table("old.db") == reference.count(SENTENCES, 3)
