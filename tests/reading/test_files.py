"""Corpora as people really save them."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import random
import threading
import unicodedata
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from helpers import SAM, contents, split, table

LINES = ["Émile a café", "我 爱 猫", 'said " no , thanks ; bye']
CLEAN = "\n".join(LINES) + "\n"
EXPECTED = reference.count(split(LINES), 3)


def as_table(delimiter, header=("id", "Text")):
    text = io.StringIO()
    rows = [header, (1, LINES[0] + "\r\n" + LINES[1]), (2, ""), (), (3, LINES[2])]
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def as_parquet(**columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue()


def as_docx():
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        archive.writestr("word/document.xml", CLEAN)
    return sink.getvalue()


JSON_LINES = "\n".join(json.dumps({"id": 1, "TEXT": text}) for text in [LINES[0], None, "", *LINES[1:]]) + "\n{}\n\n"
SAME_TEXT = {
    "bom.txt": CLEAN.encode("utf-8-sig"),
    "joined.txt": b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    "utf16.txt": CLEAN.encode("utf-16"),
    "utf16be.txt": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf.txt": CLEAN.replace("\n", "\r\n"),
    "cr.txt": CLEAN.replace("\n", "\r"),
    "mixed.txt": "{}\r{}\r\n{}".format(*LINES),
    "blank.txt": "\n \n" + CLEAN.replace("\n", " \t\n\n"),
    "nbsp.txt": CLEAN.replace(" ", "\xa0"),
    "nuls.txt": CLEAN.replace(" ", "\0", 2) + "\0" * 500,
    "nfd.txt": unicodedata.normalize("NFD", CLEAN),
    "LOUD.TXT": CLEAN,
    "a.txt.gz": gzip.compress(CLEAN.encode()),
    "A.TXT.GZ": gzip.compress(CLEAN.encode()),
    "a.bz2": bz2.compress(CLEAN.encode()),
    "a.xz": lzma.compress(CLEAN.encode()),
    "a.zst": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "a.jsonl": JSON_LINES,
    "a.JSONL.gz": gzip.compress(JSON_LINES.encode("utf-8-sig")),
    "comma.csv": as_table(","),
    "semicolon.csv": "sep=;\r\n" + as_table(";"),
    "tab.csv": as_table("\t").encode("utf-16"),
    "quoted.tsv": as_table("\t"),
    "one-column.csv": "text\n" + CLEAN,
    "a.parquet": as_parquet(id=[1, 2, 3, 4, 5], Text=[*LINES, None, ""]),
    "category.parquet": as_parquet(text=pa.array(LINES).dictionary_encode()),
}


@pytest.mark.parametrize("name", SAME_TEXT)
def test_the_same_table_as_the_clean_file(store, write, name):
    store().ingest(write(name, SAME_TEXT[name]))
    assert table("test.db") == EXPECTED


def test_quotes_in_a_plain_tsv_are_text(store, write):
    store().ingest(write("a.tsv", 'id\ttext\n1\t"No" he said\n2\t"open\n3\tlast'))
    assert table("test.db") == reference.count(split(['" No " he said', '" open', "last"]), 3)


@pytest.mark.parametrize(("encoding", "text"), [("latin-1", "café"), ("gbk", "我"), ("cp936", "我"), ("utf-32", "猫")])
def test_other_encodings(cli, write, encoding, text):
    write("a.txt", ("one\r\n" * 100_000 + text).encode(encoding))
    place = "a.txt" if encoding == "utf-32" else "a.txt, line 100001"
    assert cli("ingest", "a.db", "a.txt").failed(place, "--encoding")
    assert cli("ingest", "a.db", "a.txt", "--encoding", encoding).status == 0
    assert table("a.db")[1, "", text] == 1


IMAGE = b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(300)
RECORDS = '{"text": "a b"}\n' * 899
BAD_FILES = {
    "cut.gz": (gzip.compress(os.urandom(9000).hex().encode())[:4000], "cut short"),
    "cut.xz": (lzma.compress(CLEAN.encode())[:-9], "cut short"),
    "cut.bz2": (bz2.compress(CLEAN.encode())[:-9], "cut short"),
    "cut.zst": (SAME_TEXT["a.zst"][:-9], "cut short"),
    "a.pdf": (b"%PDF-1.4\n1 0 obj", "PDF"),
    "a.png": (IMAGE, "--exclude"),
    "a.rtf": (r"{\rtf1\ansi Hello\par}", "RTF"),
    "pointer.parquet": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 12\n", "git lfs pull"),
    "a.docx": (as_docx(), ".docx"),
    "unmarked.txt": ("plain English text".encode("utf-16-le"), "utf-16-le"),
    "broken.jsonl": (RECORDS + '{"text": "a\n', "line 900"),
    "deep.jsonl": ("[" * 100_000, "nested too deeply"),
    "object.jsonl": ('{"text": {"a": "b"}}', "'text.a'"),
    "other.jsonl": ('{"body": "a", "id": 1}', "'body', 'id'"),
    "other.csv": ("id;body\n1;a", "'id', 'body'"),
    "other.parquet": (as_parquet(body=["a"]), "'body'"),
    "cut.parquet": (SAME_TEXT["a.parquet"][:-9], "Parquet"),
    "page.parquet": (b"PAR1" + bytes(9) + as_parquet(text=LINES)[13:], "Parquet"),
    "latin.parquet": (as_parquet(text=["é".encode("latin-1")]), "not UTF-8"),
    "open.csv": ('id,text\n1,a\n2,"b\n3,c\n', "line 3"),
    "ragged.csv": ("id,text\n1,a, b\n", "line 2"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_and_nothing_changes(store, cli, write, name):
    store(SAM).close()
    before = contents("test.db")
    content, cause = BAD_FILES[name]
    assert cli("ingest", "test.db", write("good.txt", CLEAN), write(name, content)).failed(name, cause)
    assert contents("test.db") == before
    assert cli("ingest", "new.db", "good.txt", name).failed(name)
    assert {path.name for path in Path().iterdir()} == {"test.db", "good.txt", name}


@pytest.mark.parametrize("encoding", ["latin-1", "cp437"])
def test_no_encoding_makes_words_of_an_image(cli, write, encoding):
    write("a/chat.log", "\x02café\x02 \x0304noir\x0f\x07\n".encode(encoding))  # text may have a few kinds of control
    write("a/logo", IMAGE)
    assert cli("ingest", "a.db", "a", "--encoding", encoding).failed(os.path.join("a", "logo"), "binary")
    assert cli("ingest", "a.db", "a", "--encoding", encoding, "--exclude", "logo").status == 0
    assert table("a.db")[1, "", "café"] == 1


@pytest.mark.parametrize("encoding", ["UTF16", "UTF_16_BE", "utf-32-le"])
def test_wide_characters_are_not_taken_for_binary_data(cli, write, encoding):
    write("a.txt", "".join(map(chr, range(0x4E00, 0x4F00))).encode(encoding))  # every byte is among them
    assert cli("ingest", "a.db", "a.txt", "--encoding", encoding).status == 0
    assert table("a.db")[1, "", "一"] == 1


def test_the_summaries_of_a_parquet_dataset_are_left_out(cli):
    rows, parts = pa.table({"text": ["one"]}), []
    pq.write_to_dataset(rows, "corpus", metadata_collector=parts)
    pq.write_metadata(rows.schema, "corpus/_common_metadata")
    pq.write_metadata(rows.schema, "corpus/_metadata", metadata_collector=parts)
    assert "_metadata: left out" in cli("ingest", "a.db", "corpus").err
    assert table("a.db")[1, "", "one"] == 1


def test_all_bad_files_are_listed_at_once(cli, write):
    for name, (content, _) in BAD_FILES.items():
        write(f"corpus/{name}", content)
    assert cli("ingest", "a.db", "corpus", "missing.txt").failed(*BAD_FILES, "missing.txt")


def test_field_option(cli, write):
    cli("ingest", "a.db", write("a.csv", as_table(",", header=("text", "body"))), "--field", "Body")
    assert table("a.db") == EXPECTED


def test_a_stream_in_another_format(cli):
    table_text = as_table(",", header=("id", "body"))
    assert cli("ingest", "a.db", "-", "--field", "body", stdin=table_text).failed("--format", status=2)
    cli("ingest", "a.db", "-", "--field", "body", "--format", "csv", stdin=table_text)
    assert table("a.db") == EXPECTED


def test_a_folder_without_its_clutter(cli, write):
    write("corpus/deep/a.txt", CLEAN)
    for name in (".DS_Store", ".git/config", "Thumbs.db", "notes.md", "old/b.txt"):
        write(f"corpus/{name}", "clutter")
    if os.name == "posix":
        os.symlink("..", "corpus/deep/loop")
    for _ in range(2):
        outcome = cli("ingest", "corpus/a.db", "corpus", "corpus/deep/a.txt", "--exclude", "*.md", "--exclude", "old")
        assert outcome.status == 0
        assert table("corpus/a.db") == EXPECTED


@pytest.mark.posix("it makes a named pipe")
def test_standard_input_and_pipes(cli, tmp_path):
    cli("ingest", "a.db", "-", stdin=gzip.compress(CLEAN.encode()))
    os.mkfifo("pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[CLEAN.encode()])
    writer.start()
    cli("ingest", "b.db", "pipe")
    writer.join()
    assert table("a.db") == table("b.db") == EXPECTED


def test_prose(store, write, squeeze, cli):
    squeeze(10**9)
    prose = "Chapter 1\r\n\r\nMr. Smith went to\r\nBath. He was\r\ntired.\r\n  \r\n我爱\n猫。我爱狗。\n\n" * 5
    store(tokenizer="chars").ingest(write("a.txt", prose), sentences="prose")
    sentences = ["Chapter 1", "Mr. Smith went to Bath.", "He was tired.", "我爱猫。", "我爱狗。"] * 5
    assert table("test.db") == reference.count([list(text.replace(" ", "▁")) for text in sentences], 3)
    assert [
        row["text"].strip() for row in cli("score", "test.db", "a.txt", "--sentences", "prose", "--json").rows
    ] == sentences


def test_a_huge_paragraph_of_prose(store, write):
    store().ingest(write("a.txt", "The cat\nsat down. " * 40_000 + "\n\n" + "on and " * 90_000), sentences="prose")
    assert table("test.db") == reference.count(split(["The cat sat down ."] * 40_000 + ["on and " * 90_000]), 3)


def test_swapped_arguments_harm_nothing(store, cli, write):
    store(SAM).close()
    assert cli("ingest", write("corpus.txt", CLEAN), "test.db").failed("not an ngramdb store", "comes first")
    assert cli("ingest", "test.db", "test.db").failed("the store itself")
    assert Path("corpus.txt").read_text("utf-8") == CLEAN
    assert {path.name for path in Path().iterdir()} == {"corpus.txt", "test.db"}


@pytest.mark.parametrize(
    "command", [["query", "a", "b"], ["stats"], ["check"], ["sql", "SELECT 1"], ["score"], ["remove", "-"], ["sources"]]
)
def test_a_mistyped_store_is_not_created(cli, command):
    assert cli(command[0], "typo.db", *command[1:]).failed("typo.db", "no such store")
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command", [["export"], ["export", "--format", "csv"], ["freeze"]])
@pytest.mark.parametrize("target", ["test.db", "link.csv", "test.db-wal", "other.db"])
def test_no_output_overwrites_a_store(store, cli, command, target):
    store(SAM).close()
    store(SAM, "other.db").close()
    os.link("test.db", "link.csv")
    assert cli(command[0], "test.db", target, *command[1:]).failed("would be overwritten")
    assert table("test.db") == table("other.db") == reference.count(split(SAM), 3)


@pytest.mark.posix("Windows allows no such names")
def test_odd_paths(cli, write):
    name = os.fsdecode(b"caf\xe9 #1?.txt")
    assert cli("ingest", "100% a?b#.db", write(name, CLEAN)).status == 0
    assert table("100% a?b#.db") == EXPECTED
    assert cli("ingest", "100% a?b#.db", name).status == cli("sources", "100% a?b#.db").status == 0
    assert cli("ingest", "no/folder.db", name).failed("no folder")


@pytest.mark.parametrize("name", ["a.parquet.xz", "-"])
def test_temporary_copies_go_to_the_folder_that_is_named(cli, write, monkeypatch, name):
    packed = lzma.compress(as_parquet(text=["a b"]))
    write("a.parquet.xz", packed), write("spill/.keep", "")
    monkeypatch.setattr("tempfile.tempdir", "no-such-folder")
    assert cli("ingest", "a.db", name, "--format", "parquet", "--temp-dir", "spill", stdin=packed).status == 0
    assert table("a.db") == reference.count([["a", "b"]], 3)
