"""A store that keeps its text: the text follows every change, and answers concordances and trends."""

import json
import os
import random
import shutil
import subprocess
import textwrap
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from helpers import COMMAND, G, as_text, contents, random_sentences, select, table
from pytest import approx

import ngramdb

SPEECHES = [
    {"year": 1861, "who": "A", "text": "The civil war began.\nThe war was long.", "secret": "xyzzy"},
    {"year": 1790, "who": "B", "text": "There is no war, and The peace holds."},
    {"year": 1861, "text": ""},
    {"year": "1861", "who": "A", "text": "A civil word."},
    {"who": "C", "text": "The civil war, the civil war!"},
]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def kept(path="test.db"):
    return Counter(text for (text,) in select(path, "SELECT text FROM sentences"))


@pytest.fixture
def speeches(cli, write):
    write("a.jsonl", jsonl(SPEECHES))
    assert cli("ingest", "test.db", "a.jsonl", "--keep-text", "--keep", "year", "--keep", "who").status == 0
    with ngramdb.open("test.db") as database:
        yield database


PROSE = textwrap.fill(
    "Mr. Lee came home at last. \x1b[1mHe\x1b[0m slept well in the gar-den. “Did he?” she said. " * 9, 50
)
ODD = f"{PROSE}\n\n<s> a </s> <s> b <unk> </s>\n\ufeffx\0y don’t \\ ﬁsh\r\n \n<s> </s>\n我爱猫。{'z' * 1_000_001} end"
FILES = {
    "a.txt": ODD,
    "a.jsonl": jsonl({"text": part} for part in [ODD, "", "\ud800 lone", *G]),
    "a.csv": 'n,text\n1,"two\r\nlines"\n2,\n3,the cat\n',
    "a.html": "<p>One <b>bold</b> word.<p>Two.",
}


@pytest.mark.parametrize("sentences", ["line", "prose", "document"])
@pytest.mark.parametrize("tokenizer", ["words", "whitespace", "words-1"])
def test_the_counts_are_the_same_and_the_text_agrees_with_them(store, write, sentences, tokenizer):
    for name, content in FILES.items():
        write(f"in/{name}", content)
    keeping, plain = store(keep_text=True, tokenizer=tokenizer), store(name="plain.db", tokenizer=tokenizer)
    for database in (keeping, plain):
        database.ingest("in", sentences=sentences)
        database.add([ODD, ["U.S.", "a,b", "</s>", "c"], "", []])
    assert contents("test.db") == contents("plain.db")
    assert (keeping.check(), keeping.stats()["documents"]) == ([], 15)
    assert select("plain.db", "SELECT name FROM sqlite_schema WHERE name GLOB '*sentence*' OR name = 'documents'") == []
    shutil.rmtree("in")
    keeping.remove("in")
    keeping.subtract([ODD, ["U.S.", "a,b", "</s>", "c"]])
    assert (table("test.db"), keeping.check(), select("test.db", "SELECT * FROM indexed_words")) == ({}, [], [])


@pytest.mark.parametrize("seed", range(4))
def test_the_text_follows_any_series_of_changes(store, write, squeeze, seed):
    squeeze(36_000)
    generator, database = random.Random(seed), store(keep_text=True, tokenizer="whitespace")
    on_disk, others, added = {}, [], []

    def new_lines():
        return [
            " ".join([*tokens, f"u{generator.getrandbits(30)}"]) for tokens in random_sentences(generator.random(), 5)
        ]

    def save(name, lines, last_end="\n"):
        on_disk[name] = lines
        rows = [json.dumps({"text": line}) for line in lines] if name.endswith("jsonl") else lines
        database.ingest(write(name, "\n".join(rows) + last_end))

    for step in range(22):
        action = generator.choice(["new", "grow", "edit", "delete", "add", "subtract", "merge"])
        name = generator.choice([None, *on_disk])
        if action == "new" or not name:
            save(f"{step}.{generator.choice(['txt', 'jsonl'])}", new_lines(), generator.choice(["\n", ""]))
        elif action == "grow":
            save(name, on_disk[name] + new_lines(), generator.choice(["\n", ""]))
        elif action == "edit":
            save(name, [new_lines()[0], *on_disk[name][1:]])
        elif action == "delete":
            os.remove(name)
            database.remove(name, scrub=generator.random() < 0.5)
            del on_disk[name]
        elif action == "add":
            added += (lines := new_lines() * 2)
            database.add(lines)
        elif action == "subtract" and added:
            database.subtract(added.pop(generator.randrange(len(added))), scrub=False)
        elif action == "merge":
            others += (lines := new_lines())
            database.merge(store(lines, f"{step}.db", keep_text=True, tokenizer="whitespace").path)
        lines = [*(line for lines in on_disk.values() for line in lines), *others, *added]
        assert kept() == Counter(lines)
        assert table("test.db") == reference.count(map(str.split, lines), 3)
        assert len(list(database.concordance("w0", None))) == database.count("w0")
    assert database.check() == []


def test_only_the_named_fields_are_kept_and_later_ingests_keep_them_too(speeches, cli, write):
    first = select("test.db", "SELECT name, fields, tokens, text FROM texts")[0]
    assert first == (f"{Path('a.jsonl').resolve()}:1", '{"year": 1861, "who": "A"}', 10, SPEECHES[0]["text"])
    assert b"xyzzy" not in Path("test.db").read_bytes()
    assert "lacks the field 'who'" in cli("ingest", "test.db", write("b.csv", "year,text\n1900,no war\n")).err
    assert speeches.trend("war", "year")[2] == ("war", 1900, 1, 500_000, 1)
    assert cli("ingest", "test.db", write("c.csv", "text\nx\n"), "--keep", "yaer").failed("c.csv", "'yaer'")
    assert cli("ingest", "test.db", write("c.txt", "x\n"), "--keep", "year").failed("c.txt", "no fields")


def test_an_edited_file_replaces_its_old_version_but_new_content_does_not(store, cli, write):
    store(keep_text=True).ingest(write("a.txt", "one\ntwo\nthree\nfour\n"))
    assert "replaces its old version" in cli("ingest", "test.db", write("a.txt", "one\n2\nthree\nfour\n")).err
    assert kept() == Counter(["one", "2", "three", "four"])
    assert cli("ingest", "test.db", write("a.txt", "one\nsix\nseven\n")).failed("a.txt", "first `remove` it")
    assert cli("remove", "test.db", "a.txt").status == cli("ingest", "test.db", "a.txt").status == 0
    assert table("test.db") == reference.count([["one"], ["six"], ["seven"]], 3)
    assert cli("remove", "test.db", "never.txt").failed("never.txt", "counted nothing there")


def test_what_is_edited_out_of_a_file_leaves_no_trace(store, write):
    database, lines = store(keep_text=True), as_text(random_sentences(1, 900))
    database.ingest([write("a.txt", f"the qzjxkvw\n{lines}"), write("b.log", "first\nhalf a li")])
    database.ingest([write("a.txt", lines), write("b.log", "first\nhalf a line\n")])
    assert not any(b"zjxkvw" in path.read_bytes() for path in Path().glob("test.db*"))
    assert (database.check(), len(database.concordance("half a line")), database.count("li")) == ([], 1, 0)


def test_a_trend_takes_a_field_in_any_case(store, write):
    database = store(keep_text=True)
    database.ingest(write("a.csv", "Year,text\n1900,war\n"), keep="Year")
    database.ingest(write("b.csv", "year,text\n1901,war war\n"), keep="year")
    assert [point[1:3] for point in database.trend("war", "year")] == [(1900, 1), (1901, 2)]


def test_a_folder_is_removed_with_its_files_that_are_gone(store, write):
    database = store(keep_text=True)
    database.ingest([write(f"{name}.txt", name) for name in ("in/a", "in/b", "in/old/c", "inside")])
    for name in ("in/b.txt", "in/old/c.txt"):
        os.remove(name)
    assert database.remove("in", exclude="old").sources == 2
    assert kept() == Counter(["in/old/c", "inside"])


@pytest.mark.parametrize("scrub_later", [False, True])
def test_scrubbing_leaves_nothing_of_a_document(store, write, scrub_later):
    database = store(keep_text=True)
    secret = write("confidential.jsonl", jsonl([{"text": "the qzjxkvw met 猫猫", "who": "wvkxjzq"}] * 3))
    database.ingest([write("a.txt", as_text(random_sentences(1, 900))), secret], keep="who")
    database.add(["more text"])
    traces = [b"zjxkvw", b"wvkxjzq", b"confidential", "猫".encode() * 2]
    assert all(trace in Path("test.db").read_bytes() for trace in traces)
    os.remove(secret)
    database.remove(secret, scrub=not scrub_later)
    if scrub_later:
        database.subtract("more text")
    assert not any(trace in path.read_bytes() for trace in traces for path in Path().glob("test.db*"))


@pytest.mark.parametrize(
    ("sql", "finding", "can_be_repaired"),
    [
        ("UPDATE sentences SET text = 'The war civil began.' WHERE id = 1", "differs from the counts", False),
        ("DELETE FROM documents WHERE id = 2", "differs from the counts", False),
        ("UPDATE documents SET tokens = 0", "--repair", True),
        ("INSERT INTO sentence_index (sentence_index) VALUES ('delete-all')", "--repair", True),
    ],
)
def test_check_audits_the_text(speeches, sql, finding, can_be_repaired):
    select("test.db", sql)
    assert finding in speeches.check()[0]
    assert (speeches.check(repair=True) == []) == can_be_repaired


@pytest.mark.parametrize(
    "is_sound",
    [lambda store: store.check() == [], lambda store: list(store.sql("PRAGMA integrity_check").rows) == [("ok",)]],
    ids=["check", "sql"],
)
def test_a_store_is_sound_to_connections_that_searched_it_before_a_change(speeches, is_sound):
    """SQLite checks the index from version 3.44 on, so this can fail only there."""
    for _ in range(16):  # enough for the index to merge its parts once
        searches = [speeches.sql("SELECT rowid FROM sentence_index('war')") for _ in range(8)]  # a connection each
        assert [len(list(search.rows)) for search in searches] == [4] * 8
        speeches.add(["Peace."])
        assert is_sound(speeches)


def test_the_two_kinds_of_store_do_not_mix(speeches, store, cli, write):
    store(G, "plain.db").export("a.counts")
    for command in (
        ["concordance", "plain.db", "cat"],
        ["trend", "plain.db", "cat"],
        ["collocations", "plain.db", "cat", "--window", 2],
    ):
        assert cli(*command).failed("plain.db", "--keep-text")
    for pair in (["test.db", "plain.db"], ["plain.db", "test.db"]):
        assert cli("merge", *pair).failed("only one of them keeps its text")
    assert cli("ingest", "plain.db", "a.jsonl", "--keep-text").failed("cannot change", "new store")
    assert cli("ingest", "plain.db", "a.jsonl", "--keep", "year").failed("--keep-text", status=2)
    assert cli("import", "test.db", "a.counts").failed("these have none")
    speeches.add("a b c d")
    with pytest.raises(ngramdb.StoreError, match="was not given to `add`"):
        speeches.subtract("A civil word.")
    speeches.export("a.parquet")
    assert cli("import", "copy.db", "a.parquet").status == cli("merge", "all.db", "test.db").status == 0
    assert ngramdb.open("all.db").trend("war", "who") == speeches.trend("war", "who")


def test_a_concordance(speeches, cli):
    name = str(Path("a.jsonl").resolve())
    rows = cli("concordance", "test.db", "The * war", "--json").rows
    assert [row.pop("fields") for row in rows] == [{"year": 1861, "who": "A"}, {"year": None, "who": "C"}]
    assert rows == [
        {"left": "", "match": "The civil war", "right": "began. The war was long.", "document": f"{name}:1"},
        {"left": "", "match": "The civil war", "right": ", the civil war!", "document": f"{name}:5"},
    ]
    assert speeches.concordance("war", 2, width=12)[1][:3] == ("began. The", "war", "was long.")
    assert [line.right[:5] for line in speeches.concordance("war", sort="right")] == [
        "!",
        ", and",
        ", the",
        "began",
        "was l",
    ]
    assert list(speeches.concordance("war", None, sort="left")) == speeches.concordance("war", sort="left")
    assert [line.left.split()[-1] for line in speeches.concordance("war", sort="left")] == [*["civil"] * 3, "no", "The"]
    assert [line.match for line in speeches.concordance("<s> The*")] == ["The", "The", "There", "The"]
    assert len(speeches.concordance("There is no war, and The peace holds. </s>")) == 1
    assert speeches.concordance("began. The") == speeches.concordance("WAR") == speeches.concordance('"') == []


@pytest.mark.parametrize(
    ("settings", "text", "phrase", "line"),
    [
        ({"lowercase": True}, "“DON’T ﬁsh,” said İris.", "don't fish", ("“", "DON’T ﬁsh", ",” said İris.")),
        ({}, "他说：“我们爱猫。”", "我们", ("他说：“", "我们", "爱猫。”")),
        ({"tokenizer": "jieba"}, "我们在北京大学研究", "北京大学", ("我们在", "北京大学", "研究")),
        ({"tokenizer": "chars"}, "ab cab", "ca", ("ab", "ca", "b")),
        ({}, "cafe\u0301s au cafe\u0301 noir", "café", ("cafe\u0301s au", "cafe\u0301", "noir")),
        (
            {"tokenizer": "whitespace"},
            "<s> 100% a_b\tNEAR( * </s>",
            "a_b NEAR( \\*",
            ("<s> 100%", "a_b NEAR( *", "</s>"),
        ),
    ],
)
def test_a_concordance_shows_the_text_as_it_was_written(store, settings, text, phrase, line):
    assert [found[:3] for found in store([text], keep_text=True, **settings).concordance(phrase)] == [line]


@pytest.mark.parametrize("pattern", ["w0", "w1 w0", "* w2", "w1* w0 *", "*1 </s>", "<s> w0 w0", '"x" *', "100% *"])
def test_occurrences_agree_with_the_counts(store, pattern):
    database = store(map(" ".join, random_sentences(1, 1500)), keep_text=True, tokenizer="whitespace")
    total = sum(match.count for match in database.search(pattern, None))
    assert total == len(list(database.concordance(pattern, None))) == database.trend(pattern, "file")[0].count > 0


def test_a_trend(speeches, cli, write):
    rows = cli("trend", "test.db", "civil war", "peace", "--by", "year", "--json").rows
    assert [tuple(row.values()) for row in rows] == [
        *[
            ("civil war", 1790, 0, 0, 0),
            ("civil war", 1861, 1, approx(1e6 / 14), 1),
            ("civil war", None, 2, 250_000, 1),
        ],
        *[("peace", 1790, 1, 100_000, 1), ("peace", 1861, 0, 0, 0), ("peace", None, 0, 0, 0)],
    ]
    speeches.ingest([write(f"parts/{number}.txt", f"war {number}") for number in (10, 9)])
    assert [(Path(point.value).name, point.count) for point in speeches.trend("war", "file")] == [
        *[("a.jsonl", 5), ("9.txt", 1), ("10.txt", 1)]
    ]
    assert [(point.count, point.documents) for point in speeches.trend("war", "folder")] == [(5, 3), (2, 2)]
    assert cli("trend", "test.db", "war", "--by", "secret").failed("year, who, file, folder", status=2)
    for by in ("year", "file"):
        assert cli("plot", "test.db", "a.svg", "civil war", "_$x$", "--kind", "trend", "--by", by).status == 0
        assert all(text in Path("a.svg").read_text("utf-8") for text in ("civil war", "_$x$", "Per million"))


def test_collocates_in_a_window(store):
    corpus = random_sentences(2, 400)
    database = store(corpus, keep_text=True, tokenizer="whitespace")
    words = Counter(word for tokens in corpus for word in tokens)
    near = Counter(
        other
        for tokens in corpus
        for place, word in enumerate(tokens)
        for other in (*tokens[max(place - 3, 0) : place], *tokens[place + 1 : place + 4])
        if word == "w3"
    )
    rows = database.collocations("w3", window=3, measure="pmi", min_count=1, k=None)
    assert {row.ngram: row.count for row in rows} == {f"w3 {word}": count for word, count in near.items()}
    best = rows[0]
    assert (best.first_count, best.second_count) == (words["w3"], words[best.ngram.split()[1]])
    assert 2**best.score == approx(best.count * words.total() / (6 * best.first_count * best.second_count))


NANOSECONDS = pa.array([1_600_000_000_000_000_001, 1_600_000_000_000_000_000], pa.timestamp("ns"))


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ([float("nan"), float("inf")], [None]),
        (["a\\u0000b", "c\0d"], ["a\\u0000b", "c d"]),
        ([[float("nan")], [1.5]], ["[1.5]", "[null]"]),
        (NANOSECONDS, ["2020-09-13 12:26:40", "2020-09-13 12:26:40.000000001"]),
        (pa.ListArray.from_arrays([0, 1, 1], NANOSECONDS), ['["2020-09-13 12:26:40.000000001"]', "[]"]),
        (pa.array([0, 3_000_000], pa.date32()), ["1970-01-01", "10183-09-21"]),
    ],
)
def test_any_value_can_be_kept(column, values):
    pq.write_table(pa.table({"text": ["a", "a"], "when": column}), "a.parquet")
    # As a command it runs without pandas, which would give Arrow a class for nanoseconds.
    subprocess.run([*COMMAND, "ingest", "test.db", "a.parquet", "--keep-text", "--keep", "when"], check=True)
    with ngramdb.open("test.db") as database:
        assert [point.value for point in database.trend("a", "when")] == values


def test_a_rerun_says_that_it_keeps_no_more_fields(speeches, cli):
    assert "without some of the fields" in cli("ingest", "test.db", "a.jsonl", "--keep", "secret").err
    assert "without some of the fields" not in cli("ingest", "test.db", "a.jsonl", "--keep", "year").err
