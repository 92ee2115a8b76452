"""`remove` is exact or refused, whatever has become of a reader since the text was counted."""

import gzip
import random

import pytest
import reference
from helpers import as_text, contents, random_sentences, select, split, table

from ngramdb.reading import records

CUE = "1\n00:00:01,000 --> 00:00:02,000\nhot tea\n"


def as_if_counted_by_an_earlier_release():
    select("test.db", "UPDATE sources SET text_digest = ''")


@pytest.mark.parametrize("keep_text", [False, True])
def test_a_reader_that_has_changed(store, cli, write, monkeypatch, keep_text):
    store(["hot tea", "hot"], keep_text=keep_text).ingest(write("a.html", "<p>hot tea"))
    before = contents("test.db")
    monkeypatch.setattr(records, "html_text", lambda file: ["hot\n"])  # which could be subtracted, and would be wrong
    if keep_text:
        assert cli("remove", "test.db", "a.html").status == 0
        assert table("test.db") == reference.count(split(["hot tea", "hot"]), 3)
    else:
        assert cli("remove", "test.db", "a.html").failed("a.html", "other text", "new store")
        assert cli("ingest", "test.db", write("a.html", "<p>hot tea<p>more")).failed("a.html", "other text")
        assert contents("test.db") == before


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "a.csv"])
def test_the_digest_of_a_file_that_grew_is_that_of_the_whole(store, write, squeeze, seed, name):
    lines = as_text(random_sentences(seed, 40, vocabulary=5)).splitlines()
    as_line = {"a.txt": "{}\r\n", "a.jsonl": '{{"text": "{}"}}\n', "a.csv": "1,{}\n"}[name]
    content = ("\ufeff" + "id,text\n" * (name == "a.csv") + "".join(map(as_line.format, lines))).encode()
    squeeze(10**9)
    for size in [*sorted(random.Random(seed).sample(range(20, len(content)), 5)), len(content)]:
        store().ingest(write(name, content[:size]))
    store(name="whole.db").ingest(write(f"{name}.gz", gzip.compress(content)))
    assert select("test.db", "SELECT text_digest FROM sources") == select("whole.db", "SELECT text_digest FROM sources")
    store().remove(name)
    assert table("test.db") == {}


OLD = {
    "a.html": ("<p>hot tea", {}, False),
    "a.xml": ("<p>hot tea</p>", {}, False),
    "a.srt": (CUE, {}, False),
    "twice.txt": ("hot\r\r\ntea\r\r\n", {"sentences": "prose"}, False),
    "lines.txt": ("hot\r\r\ntea\r\r\n", {}, True),
    "prose.txt": ("hot\r\ntea\r\n", {"sentences": "prose"}, True),
    "a.jsonl": ('{"text": "hot tea"}', {}, True),
}


@pytest.mark.parametrize("name", OLD)
@pytest.mark.parametrize("keep_text", [False, True])
def test_a_source_with_no_digest_is_removed_unless_its_reading_has_changed(store, cli, write, name, keep_text):
    content, options, is_read_alike = OLD[name]
    store(keep_text=keep_text).ingest(write(name, content), **options)
    as_if_counted_by_an_earlier_release()
    assert store().ingest(name).skipped == 1
    outcome = cli("remove", "test.db", name)
    if is_read_alike or keep_text:
        assert (outcome.status, table("test.db")) == (0, {})
    else:
        assert outcome.failed(name, "earlier release", "new store")


def test_google_books_rows_with_tags_are_left_out(cli, write):
    rows = ["tea", "tea_NOUN", "_NOUN_", "hot=>tea", "snake_case"]
    write("a.txt", "".join(f"{row}\t1999,3,1\n" for row in rows))
    assert "tags, which count words twice: 3" in cli("import", "test.db", "a.txt").err
    assert table("test.db") == {(1, "", "tea"): 3, (1, "", "snake_case"): 3}
    assert cli("remove", "test.db", "a.txt").status == cli("import", "test.db", "a.txt").status == 0
    as_if_counted_by_an_earlier_release()
    assert cli("remove", "test.db", "a.txt").failed("earlier release")
