"""Counting text, and asking about the counts."""

import csv
import io
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
import reference
from helpers import AWKWARD, SAM, select, split, table
from pytest import approx

import ngramdb


@pytest.mark.parametrize("line", ["{}", "<s> {} </s>", "<s>{}</s>", "<s> <s> {} </s>  "])
def test_sam(cli, write, line):
    cli("ingest", "sam.db", write("sam.txt", "\n".join(map(line.format, SAM))))
    expected = {"<s> I": 2 / 3, "<s> Sam": 1 / 3, "I am": 2 / 3, "Sam </s>": 1 / 2, "am Sam": 1 / 2, "I do": 1 / 3}
    for words, probability in expected.items():
        assert cli("query", "sam.db", *words.split(), "--json").rows[0]["probability"] == probability
    assert table("sam.db")[3, "<s> <s>", "I"] == 2
    assert select("sam.db", 'SELECT sum(count) FROM ngrams GROUP BY "order"') == [(17,)] * 3


def test_query_row(store, cli):
    store(SAM)
    row = {"context": "Sam I", "word": "am", "count": 1, "context_count": 1, "probability": 1}
    assert cli("query", "test.db", "ham and Sam", "I am", "--json").rows == [row]
    assert cli("query", "test.db", "green ham", "--json").rows[0]["probability"] == 0
    assert cli("query", "test.db", "blue ham", "--json").rows[0]["probability"] is None
    assert cli("query", "test.db", "Sam I am", "--order", 2, "--json").rows[0]["probability"] == 2 / 3
    assert cli("query", "test.db", " ").failed("at least one word", status=2)


def test_api(store):
    database = store(["I am Sam", ["Sam", "I", "am"]])
    assert [database.count(ngram) for ngram in ("I am", ["I", "am"], "<s>", "</s>", "<s> I", "you")] == [
        2,
        2,
        2,
        2,
        1,
        0,
    ]
    assert database.probability("am", given="I") == 1
    assert database.probability("I") == 2 / 8
    assert database.probability("am", given="you") is None
    with pytest.raises(ngramdb.UsageError, match="1 to 3 tokens"):
        database.count("Sam I am Sam")


def test_later_ingests_add_up(cli, write):
    cli("ingest", "a.db", write("1.txt", "a b"))
    cli("ingest", "a.db", write("2.txt", "a c"))
    assert table("a.db") == reference.count(split(["a b", "a c"]), 3)
    assert cli("score", "a.db", "--json", stdin="c").rows[0]["unknown"] == 0


@pytest.mark.parametrize("texts", [["a b\nc d"], ["a b", "c d"], ["a b </s> c d"], ["a b <s> c d\n\n"]])
def test_no_ngram_crosses_a_sentence(store, write, texts):
    store().ingest([write(f"{number}.txt", text) for number, text in enumerate(texts)])
    assert table("test.db") == reference.count(split(["a b", "c d"]), 3)


def test_add_takes_generators_and_bare_strings(store):
    database = store(line for line in SAM)
    database.add("red\nfox")
    change = database.add([iter(["<s>", "blue", "jay", "</s>"]), "", []])
    assert (change.sentences, change.tokens) == (1, 2)
    assert table("test.db") == reference.count(split([*SAM, "red", "fox", "blue jay"]), 3)


@pytest.mark.parametrize("sentence", [["New York", "is"], ["a", ""], ["a\0b"], ["a\xa0b"], [7], 7, b"bytes"])
def test_bad_tokens_are_refused_and_nothing_is_counted(store, sentence):
    database = store(SAM)
    with pytest.raises(ngramdb.InputError, match="token"):
        database.add(["a good one", sentence])
    assert table("test.db") == reference.count(split(SAM), 3)


def test_awkward_tokens_stay_text(cli):
    cli("ingest", "a.db", "-", "--tokenizer", "whitespace", stdin=" ".join(AWKWARD))
    assert table("a.db") == reference.count([AWKWARD], 3)
    unigrams = """SELECT word FROM ngrams WHERE context = '' AND word != '</s>'"""
    assert {row["word"] for row in cli("sql", "a.db", unigrams, "--json").rows} == set(AWKWARD)
    cells = {row["word"] for row in csv.DictReader(io.StringIO(cli("sql", "a.db", unigrams, "--csv").out))}
    assert cells == set(AWKWARD) - {"=1+1", "'=2", "-"} | {"'=1+1", "''=2", "'-"}
    for word in AWKWARD:
        assert cli("query", "a.db", "--json", "--", word).rows[0]["count"] == 1


@pytest.mark.parametrize("text", ["我爱猫\n我爱狗", "<s>我爱猫</s>\n<s>我爱狗</s>", "我 爱 猫\n我 爱 狗"])
def test_chinese(cli, text):
    cli("ingest", "zh.db", "-", stdin=text)
    assert table("zh.db")[2, "我", "爱"] == 2
    assert cli("query", "zh.db", "我", "爱猫", "--json").rows == [
        {"context": "我", "word": "爱 猫", "count": 1, "context_count": 2, "probability": 0.5}
    ]


def test_tables_align_wide_characters_and_escape_controls(store, cli):
    store(["我爱猫 cats"])
    lines = cli("top", "test.db", "--order", 2).out.splitlines()
    assert len({len(line) + sum(char > "\u4e00" for char in line) for line in lines}) == 1
    assert "\\x1b[31m" in cli("sql", "test.db", "SELECT char(27) || '[31m'").out


@pytest.mark.slow
def test_a_huge_token_is_the_unknown_word(cli, write):
    write("blob.txt", "fine\n" + "x" * 10_000_000)
    assert "blob.txt: a run of over 1,000,000 characters" in cli("ingest", "a.db", "blob.txt").err
    assert {word for _, _, word in table("a.db")} == {"fine", "<unk>", "</s>"}


def test_long_tokens_and_long_gaps_are_counted(store, write):
    tokens = [letter * 300_000 for letter in "abcdefghijkl"]
    store(tokenizer="whitespace").ingest(write("a.txt", " ".join(tokens) + " " * 3_000_000 + "end"))
    assert table("test.db") == reference.count([[*tokens, "end"]], 3)


def test_a_huge_line_of_chinese_streams(store, write):
    store().ingest(write("a.txt", "我爱" * 800_000))
    assert table("test.db")[3, "我 爱", "我"] == 799_999


_MEASURED_INGEST = """
import sys, ngramdb
with ngramdb.open("a.db", create=True, order=int(sys.argv[1]), tokenizer="whitespace", memory="300M") as db:
    db.ingest("a.txt")
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def peak_megabytes(order):
    command = [sys.executable, "-c", _MEASURED_INGEST, str(order)]
    return int(subprocess.run(command, check=True, capture_output=True).stdout) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_a_200_megabyte_line_is_counted_within_the_budget(write):
    write("a.txt", "a b " * 50_000_000)
    assert peak_megabytes(3) <= 300
    counts = table("a.db")
    assert (counts[3, "a b", "a"], counts[3, "b a", "b"], counts[3, "a b", "</s>"]) == (49_999_999, 49_999_999, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_a_vocabulary_too_large_for_the_budget_is_counted_within_it(write):
    write("a.txt", "".join(f"t{number}{' ' if number % 10 else chr(10)}" for number in range(1, 1_500_001)))
    assert peak_megabytes(2) <= 300
    assert select("a.db", 'SELECT count(*), sum(count) FROM ngrams GROUP BY "order"') == [
        (1_500_001, 1_650_000),
        (1_650_000, 1_650_000),
    ]


def test_the_store_fixes_its_settings(cli):
    cli("ingest", "a.db", "-", "--order", 2, "--tokenizer", "whitespace", "--lowercase", stdin="A b.")
    assert cli("ingest", "a.db", "-", "--order", 2, stdin="A B.").status == 0
    assert cli("query", "a.db", "A", "B.", "--json").rows[0]["count"] == 2
    for option in (["--order", 3], ["--tokenizer", "words"], ["--no-lowercase"]):
        assert cli("ingest", "a.db", "-", *option, stdin="c").failed("cannot change")
    assert cli("stats", "a.db", "--json").rows[0] == {
        **{"order": 2, "tokenizer": "whitespace", "lowercase": True, "sentences": 2, "tokens": 4, "vocabulary": 2},
        **{"rows": 6, "rows_by_order": {"1": 3, "2": 3}, "complete": True, "max_undercount": 0, "sources": 2},
        **{"rules": 2, "bytes": Path("a.db").stat().st_size},
    }


@pytest.mark.parametrize(
    "option",
    [
        ["--order", 0],
        ["--order", 17],
        ["--tokenizer", "x"],
        ["--memory", "lots"],
        ["--encoding", "x"],
    ],
)
def test_impossible_options(cli, option):
    assert cli("ingest", "a.db", "-", *option, stdin="a").failed(str(option[1]), status=2)
    assert not list(Path().iterdir())


def test_a_budget_that_python_itself_exceeds_is_raised(cli):
    outcome = cli("ingest", "a.db", "-", "--memory", "5M", stdin="a")
    assert (outcome.status, "the budget is 300M" in outcome.err) == (0, True)


def test_top(store, cli):
    store(SAM)
    assert cli("top", "test.db", "-k", 1, "--json").rows == [
        {"context": "<s> <s>", "word": "I", "count": 2, "per_million": 2e6 / 14}
    ]
    assert [row["word"] for row in cli("top", "test.db", "--order", 1, "-k", 3, "--json").rows] == ["</s>", "I", "Sam"]
    assert [row["word"] for row in cli("top", "test.db", "--context", "I", "--json").rows] == ["am", "do"]


def test_the_mle_view_and_the_table_use_the_key(store):
    store(SAM)
    assert select("test.db", "SELECT * FROM mle WHERE context = 'I' AND word = 'am'") == [
        (2, "I", "am", 2, 3, approx(2 / 3))
    ]
    for source in ("ngrams", "mle"):
        plan = str(select("test.db", f"EXPLAIN QUERY PLAN SELECT * FROM {source} WHERE context = 'I'"))
        assert "SEARCH ngrams USING PRIMARY KEY" in plan
    with pytest.raises(sqlite3.IntegrityError):
        select("test.db", "UPDATE ngrams SET count = 0")


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM ngrams",
        "WITH x AS (SELECT 1) UPDATE ngrams SET count = 5",
        "DROP VIEW mle",
        "CREATE TEMP TABLE t AS SELECT 1",
        "VACUUM",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS other",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = DELETE",
        "PRAGMA user_version = 3",
        "ANALYZE",
        "SELECT 1; DELETE FROM ngrams",
        "SELECT load_extension('x')",
    ],
)
def test_sql_cannot_write(store, cli, statement):
    store(SAM).close()
    before = Path("test.db").read_bytes()
    assert cli("sql", "test.db", statement).failed("test.db")
    assert Path("test.db").read_bytes() == before
    assert [path.name for path in Path().iterdir()] == ["test.db"]


def test_sql_reads(store, cli):
    store(SAM)
    assert cli("sql", "test.db", "SELECT 1 AS a, NULL AS a, 1e999 AS b, x'ff' AS c", "--json").rows == [
        {"a": 1, "a:2": None, "b": None, "c": "ff"}
    ]
    assert len(cli("sql", "test.db", "PRAGMA table_info(ngrams)", "--json").rows) == 4
    assert cli("sql", "test.db", "SELECT order FROM ngrams").failed("double quotes")
