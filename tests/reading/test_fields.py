"""The user names the text: a path through objects, a column of a table in memory, or a treebank's column."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from helpers import select, sentences_of, split, table

import ngramdb

CHATS = [
    {"meta": {"year": 1999}, "messages": [{"content": "Hi there"}, {"content": None}, {"content": "Bye"}]},
    {"meta": {"year": 2001}, "messages": []},
    {"meta": None, "messages": [{"content": "Hi"}]},
]


def holds(*lines):
    return table("test.db") == reference.count(split(lines), 3)


def save(name, records):
    rows = pa.Table.from_pylist(records)
    if name.endswith("parquet"):
        pq.write_table(rows, name)
    elif name.endswith(("arrow", "feather")):
        with (pa.ipc.new_file if "feather" in name else pa.ipc.new_stream)(name, rows.schema) as writer:
            writer.write_table(rows, max_chunksize=2)
    else:
        with open(name, "w", encoding="utf-8") as file:
            file.write(json.dumps(records) if name == "a.json" else "\n".join(map(json.dumps, records)))
    return name


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet", "a.arrow", "a.feather"])
def test_a_path_goes_through_objects_and_lists(store, cli, name):
    save(name, CHATS)
    assert cli("ingest", "test.db", name, "--field", "messages").failed("messages.content")
    assert cli("ingest", "test.db", name, "--field", "messages.nosuch").failed("messages.content")
    database = store(keep_text=True)
    database.ingest(name, field="messages.content", keep="meta.year")
    assert holds("Hi there", "Bye", "Hi")
    assert [point[1:3] for point in database.trend("Hi", "meta.year")] == [(1999, 1), (2001, 0), (None, 1)]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_key_that_holds_the_dot_comes_first_and_a_list_of_strings_is_lines(name):
    save(name, [{"a": {"b": "no"}, "a.b": "yes", "lines": ["one", "two"]}])
    assert sentences_of(name, field="a.b") == ["yes"]
    assert sentences_of(name, field="lines") == ["one", "two"]


def test_a_message_of_typed_parts():
    parts = [{"type": "text", "text": "Look"}, {"type": "image_url", "image_url": {"url": "no"}}]
    save("a.jsonl", [{"messages": [{"content": "Hi"}]}])
    with open("a.jsonl", "a", encoding="utf-8") as file:
        file.write("\n" + json.dumps({"messages": [{"content": parts}]}))
    assert sentences_of("a.jsonl", field="messages.content") == ["Hi", "Look"]


def test_records_that_lack_the_field_are_counted_in_one_notice(cli, write):
    write("a.jsonl", '{"text": "tea"}\n' + '{"body": "no"}\n' * 9)
    assert cli("ingest", "test.db", "a.jsonl").err.count("9 of 10 records lack") == 1
    assert holds("tea")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("keep_text", [False, True])
def test_a_table_is_a_source_like_a_file(store, kind, keep_text):
    columns = {"body": ["hot tea", None, "tea"], "title": ["a", "b", "c"]}
    database, keep = store(keep_text=keep_text), ["title"] * keep_text
    with pytest.raises(ngramdb.InputError, match="'body', 'title'"):
        database.ingest(kind(columns))
    assert database.ingest(kind(columns), field="body", keep=keep).sources == 1
    assert database.ingest(pa.table(columns), field="body").skipped == 1
    assert database.ingest(kind({"text": ["more"]}), keep=["text"] * keep_text).sources == 1
    assert holds("hot tea", "tea", "more")
    if keep_text:
        assert [point[1:3] for point in database.trend("hot", "title")][:2] == [("a", 1), ("b", 0)]
    with pytest.raises(ngramdb.InputError, match="not counted"):
        database.remove(kind({"body": ["tea"]}))
    database.remove(kind(columns))
    assert holds("more")
    assert database.check() == []


def test_the_columns_of_tables_and_cursors_are_sentences(store):
    texts = ["hot tea", None, "tea"]
    with closing(sqlite3.connect(":memory:")) as connection:
        rows = "SELECT 'hot tea' UNION ALL SELECT NULL UNION ALL SELECT 'tea'"
        columns = [pd.Series(texts), pd.Series(texts, dtype="string"), pl.Series(texts), pa.chunked_array([texts])]
        for column in [*columns, connection.execute(rows), connection.execute(rows).fetchall()]:
            store().add(column)
        with pytest.raises(ngramdb.InputError, match="several columns"):
            store().add(connection.execute("SELECT 'a', 'b'"))
    assert holds(*["hot tea", "tea"] * 6)


def treebank_sentence(*rows):
    return "".join("\t".join([*row.split(), *"_____"]) + "\n" for row in rows) + "\n"


def test_a_treebanks_columns_and_documents(store, write):
    first = treebank_sentence("1-2 don't _ _ _", "1 do do AUX VBP", "2 n't not PART RB", "2.1 go go VERB VB")
    second = treebank_sentence("1 Teas tea NOUN NNS")
    write("a.conllu", f"# newdoc id = one\n{first}{second}# newdoc id = two\n{second}")
    for field, expected in {"form": "do n't", "lemma": "do not", "upos": "AUX PART", "xpos": "VBP RB"}.items():
        assert sentences_of("a.conllu", field=field)[0] == expected
    database = store(keep_text=True)
    database.ingest("a.conllu", field="lemma", keep="id")
    assert holds("do not", "tea", "tea")
    assert [point[1:3] for point in database.trend("not", "id")] == [("one", 1), ("two", 0)]
    assert select("test.db", "SELECT count(*) FROM documents") == [(2,)]


def test_cells_between_bars_are_whole(write):
    rows = 'clip-1|Pour the tea, then sit.\nclip-2|"No," she said; then left.\n'
    expected = ["Pour the tea, then sit.", '"No," she said; then left.']
    for name in ("a.csv", "a.txt"):
        assert sentences_of(write(name, rows), column=2) == expected
        assert sentences_of(write(name, rows.split("\n")[0]), column=2) == expected[:1]
    assert sentences_of(write("a.csv", "file|text\n" + rows)) == expected


def test_the_errors_of_a_table_name_its_real_header_and_cells(cli, write):
    assert cli("ingest", "a.db", write("a.csv", "id,body\n1,late; broken; rude\n")).failed("'id', 'body'.")
    for content in ('text\n"a","b"\n', 'id,text\n1,"a","b"\n'):
        outcome = cli("ingest", "a.db", write("a.csv", content))
        assert outcome.failed("line 2", "cells and the header")
        assert "x1f" not in outcome.err
