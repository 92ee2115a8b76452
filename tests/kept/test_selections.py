"""Questions about some of a store's documents get the answers of a store that has only those."""

import gc
import json
import os
import pickle
import subprocess
import sys

import pytest
import reference
from helpers import as_text, random_sentences
from pytest import approx

import ngramdb
from ngramdb.errors import ModelError, UsageError
from ngramdb.support.budget import Budget

RECORDS = [
    {"n": 9, "who": "Ann", "ok": True, "tags": ["x", "y"], "day": "2024-01-31", "text": "one"},
    {"n": "10", "who": " Bob ", "ok": False, "tags": [], "day": "2024-02-01", "text": "two"},
    {"n": 10.0, "who": "a'); DROP TABLE ngrams; --", "text": "three"},
    {"n": None, "who": "", "text": "four"},
    {"n": "many", "who": "A=B", "text": "five"},
]


def ingested(store, write, records, name="test.db", **settings):
    write(f"in/{name}.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    db = store(name=name, keep_text=True, **settings)
    db.ingest(f"in/{name}.jsonl", keep=[field for field in records[0] if field != "text"])
    return db


def documents(seed):
    texts = (as_text(random_sentences(seed * 100 + n, 1 + n % 9, 14, 7)) for n in range(40))
    return [{"year": 1990 + n % 7, "text": text} for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("n=10", "three two"),
        ("N == 1e1", "three two"),
        ("n<=9", "one"),
        ("n>=10", "five three two"),
        ("n!=10", "five four one"),
        (["n>=9", "who!=Bob", "n!=many"], "one three"),
        ({"who": "Ann", "ok": True}, "one"),
        ("ok=false", "two"),
        ("tags=y", "one"),
        ("day>=2024-02", "two"),
        ("who=A=B", "five"),
        ("who=a'); DROP TABLE ngrams; --", "three"),
        ("who=nobody", ""),
        ("folder=in", "five four one three two"),
        ("file!=in/./test.db.jsonl", ""),
    ],
)
def test_conditions(store, write, where, words):
    db = ingested(store, write, RECORDS)
    assert " ".join(row.ngram for row in db.search("*", where=where)) == words
    assert " ".join(sorted(line.match for line in db.concordance("*", where=where))) == words


@pytest.mark.parametrize(
    ("where", "cause"),
    [("n>9", ">="), ("n", "cannot read"), ("n=", "cannot read"), ("n=>9", "cannot read"), ("m=1", "Choose from n,")],
)
def test_wrong_conditions(store, write, cli, where, cause):
    ingested(store, write, RECORDS)
    assert cli("top", "test.db", "--where", where).failed(cause, status=2)


@pytest.mark.parametrize("option", [["--where", "file=a"], ["--min-documents", "2"]])
def test_the_text_is_needed(store, cli, option):
    store(["a b"])
    assert cli("top", "test.db", *option).failed(option[0], "--keep-text")


def test_every_question_is_answered_as_by_a_store_of_the_part(store, write):
    records, where = documents(1), "year>=1994"
    whole = ingested(store, write, records, tokenizer="whitespace")
    part = ingested(store, write, [each for each in records if each["year"] >= 1994], "part.db", tokenizer="whitespace")
    rest = ingested(store, write, [each for each in records if each["year"] < 1994], "rest.db", tokenizer="whitespace")
    word = part.top(1, order=1, words_only=True)[0].word
    for ask in (
        lambda db, **options: db.top(None, **options),
        lambda db, **options: db.top(order=2, words_only=True, min_documents=3, **options),
        lambda db, **options: db.top(context=word, **options),
        lambda db, **options: db.followers(word, **options),
        lambda db, **options: db.search(f"* {word}", ignore_case=True, **options),
        lambda db, **options: [db.count_matches("* *", **options)],
        lambda db, **options: db.collocations(**options),
        lambda db, **options: db.collocations(word, window=2, measure="t-score", **options),
        lambda db, **options: (line[:3] for line in db.concordance(f"{word} *", None, **options)),
        lambda db, **options: db.trend(word, "year", **options),
        lambda db, **options: db.zipf(2, **options),
    ):
        assert list(ask(whole, where=where)) == list(ask(part)) != []
    for options in (
        {"k": 5},
        {"k": None, "order": 2, "min_count": 2},
        {"k": 3, "min_documents": 4},
        {"k": None, "min_documents": 2},
    ):
        found = list(whole.compare(where=where, **options))
        assert [row[:5] + row[6:] for row in found] == [row[:5] + row[6:] for row in part.compare(rest, **options)]
        assert {row.typical_of for row in found} == {where, "the rest"}
    whole.plot("top.svg", kind="top", where=where)
    with open("top.svg", encoding="utf-8") as chart:
        assert "test.db (year&gt;=1994)" in chart.read()


def test_compare_needs_two_sides(store, write):
    db = ingested(store, write, RECORDS)
    for where in ("n=77", "n!=77"):
        with pytest.raises(ModelError, match="of its text meets"):
            db.compare(where=where)
    for options in ({}, {"other": db, "where": "n=9"}):
        with pytest.raises(UsageError, match="another store"):
            db.compare(**options)


def test_a_part_follows_the_store_and_leaves_nothing_behind(store, write):
    ingested(store, write, RECORDS).close()
    os.mkdir("temp")
    with ngramdb.open("test.db", temp_dir="temp") as db:
        rows = db.search("*", None, where="n!=10")
        db.add(["six"])
        assert [row.ngram for row in db.search("s*", where="n!=10")] == ["six"]
        assert [row.ngram for row in rows] == ["five", "four", "one"]
        assert os.listdir("temp")
    gc.collect()
    assert not os.listdir("temp")


@pytest.mark.parametrize(("order", "least"), [(1, 1), (2, 3), (3, 2)])
def test_range_and_dispersion_are_as_defined(store, write, monkeypatch, order, least):
    records = [*documents(2), {"year": 0, "text": ""}, {"year": 0, "text": "<s> a </s> <s> b </s>\n</s>"}]
    db = ingested(store, write, records, tokenizer="whitespace")
    monkeypatch.setattr(Budget, "most_batch_characters", 60)  # so that documents span batches
    monkeypatch.setattr(Budget, "statement_rows", 16)
    monkeypatch.setattr("ngramdb.search.dispersion._BYTES_A_ROW", db._budget.counting // 200)
    monkeypatch.setattr("ngramdb.search.dispersion._SURPLUS", 1)
    texts = [[line.split() for line in record["text"].splitlines()] for record in records[:-1]] + [[["a"], ["b"]]]
    counts, sizes = [reference.count(text, order) for text in texts], [sum(map(len, text)) for text in texts]
    expected = []
    for row in db.top(None, order=order):
        own = [each.get((order, row.context, row.word), 0) for each in counts]
        gaps = (abs(number / row.count - size / sum(sizes)) for number, size in zip(own, sizes))
        expected.append((*row, sum(map(bool, own)), approx(sum(gaps) / 2, abs=1e-9)))
    expected = [row for row in expected if row[4] >= least]
    assert list(db.top(None, order=order, min_documents=least)) == expected
    assert pickle.loads(pickle.dumps(db.top(30, order=order, min_documents=least))) == expected[:30]


def test_a_phrase_of_one_speech_is_not_key(store, write, cli):
    texts = ["Cuba " * 30, "Peace now", "peace and PEACE", "war now", "war"]
    db = ingested(store, write, [{"side": "ab"[place > 2], "text": text} for place, text in enumerate(texts)])
    assert cli("compare", "test.db", "--where", "side=a", "-k", "1", "--json").rows[0]["ngram"] == "Cuba"
    rows = cli("compare", "test.db", "--where", "side=a", "--min-documents", "2", "--json").rows
    assert [(row["ngram"], row["documents"]) for row in rows] == [("war", 2)]
    (row,) = db.search("pea*", ignore_case=True, min_documents=2)
    assert (row.count, row.documents) == (3, 2)


def test_words_only_holds_in_the_list_the_lines_and_the_trend(store, write):
    db = ingested(store, write, [{"year": 1, "text": "freedom, freedom rings! freedom from fear."}])
    options = {"words_only": True, "stopwords": ["from"]}
    assert db.search("freedom *", **options) == [("freedom rings", 1, 1e6 / 6)]
    assert [(line.match, line.fields) for line in db.concordance("freedom *", **options)] == [
        ("freedom rings", {"year": 1})
    ]
    assert db.trend("freedom *", "year", **options) == [("freedom *", 1, 1, 1e6 / 6, 1)]


def test_chinese_lines_are_sorted_by_the_token_before_the_match(store):
    db = store(["一二三猫", "三二一猫", "一三二猫"], keep_text=True, tokenizer="chars")
    for k in (9, None):
        assert [line.left[-1] for line in db.concordance("猫", k, sort="left")] == sorted("一二三")


def test_min_count_is_a_floor(store):
    db = store(as_text(random_sentences(0, 900, 9)))
    for least in (2, 40, 10**30):
        for k in (7, None):
            expected = [row for row in db.top(None) if row.count >= least][:k]
            assert list(db.top(k, min_count=least)) == expected
    assert min(row.count for row in db.search("* *", None, min_count=40)) >= 40


def test_what_a_killed_process_left_is_deleted_by_the_next(store, write):
    ingested(store, write, RECORDS).close()
    os.mkdir("temp")
    ask = "import ngramdb, os; db = ngramdb.open('test.db', temp_dir='temp'); db.top(where='n=9'); os._exit(0)"
    with ngramdb.open("test.db", temp_dir="temp") as db:
        db.top(where="n=9")
        in_use = set(os.listdir("temp"))
        subprocess.run([sys.executable, "-c", ask], check=True)
        (abandoned,) = set(os.listdir("temp")) - in_use
        db.top(where="n=10")
        assert in_use < set(os.listdir("temp"))
        assert abandoned not in os.listdir("temp")
        db.remove("in")
        gc.collect()
        assert not os.listdir("temp")
