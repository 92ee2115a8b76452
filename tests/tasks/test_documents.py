"""Scoring whole records, and filtering them."""

import csv
import datetime
import gzip
import io
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import G, files, random_sentences
from pytest import approx

import ngramdb

TEXTS = ["the cat sat", "", "ran dog the owl", "the dog sat\nthe cat ran", " ", 'the "cat", sat']


@pytest.fixture(params=["test.db", "a.lm"])
def model(request, store):
    store(G, tokenizer="whitespace").freeze("a.lm")
    return request.param


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def as_parquet(texts):
    stream = io.BytesIO()
    pq.write_table(pa.table({"id": range(len(texts)), "text": [text or None for text in texts]}), stream)
    return stream.getvalue()


RECORDS = [{"id": number, "text": text} for number, text in enumerate(TEXTS)]
ROWS = [("id", "text"), *enumerate(TEXTS)]
SAVED = {
    "a.jsonl": "\n".join(json.dumps({"id": 1} if record["id"] == 1 else record) + "\n" for record in RECORDS),
    "a.json": json.dumps(RECORDS, indent=2),
    "a.csv": "\ufeff" + as_csv(ROWS, delimiter=";") + "\r\n",
    "a.tsv": as_csv(ROWS, delimiter="\t", lineterminator="\n"),
    "utf16.csv": as_csv(ROWS).encode("utf-16"),
    "a.parquet": as_parquet(TEXTS),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_row_for_each_record(model, cli, write, name):
    rows = cli("score", model, write(name, SAVED[name]), "--documents", "--keep", "id", "--json").rows
    assert [(row["document"], int(row["id"])) for row in rows] == [(number + 1, number) for number in range(6)]
    assert [row["seen"] for row in rows] == [1, None, 0, 1, None, 0]
    for row, text in zip(rows, TEXTS):
        score = ngramdb.load("test.db").score(text)
        expected = (score.log10_prob, score.tokens, score.unknown, 10 ** (-score.log10_prob / score.tokens))
        found = tuple(row[key] for key in ("log10_prob", "tokens", "unknown", "perplexity"))
        assert found == (approx(expected, rel=1e-5) if text.strip() else (0, 0, 0, None))
    assert cli("score", model, name, "--documents", "--keep", "idd").failed(name, "'idd'", "--keep")


def test_in_plain_text_a_record_is_a_line_or_the_file(model, cli):
    text = "the cat\n\nsat the cat sat\n"
    rows = cli("score", model, "--documents", "--json", stdin=text).rows
    assert [(row["tokens"], row["seen"]) for row in rows] == [(3, None), (0, None), (5, 0.5)]
    (row,) = cli("score", model, "--documents", "--sentences", "document", "--json", stdin=text).rows
    assert (row["tokens"], row["seen"]) == (7, 0.5)
    assert cli("score", model, "--documents", "--keep", "id", stdin=text).failed("no fields")


def test_kept_fields_keep_their_kinds(model, cli, write):
    kept = {"n": 7, "x": 1.5, "zip": "007", "meta": {"tags": [1, "a", None, True]}}
    options = [option for name in kept for option in ("--keep", name)]
    (row,) = cli(
        "score", model, write("a.jsonl", json.dumps({"text": "a", **kept})), "--documents", *options, "--json"
    ).rows
    assert {name: row[name] for name in kept} == kept
    pq.write_table(pa.table({"text": ["a"], "day": [datetime.date(2020, 1, 2)]}), "a.parquet")
    assert cli("score", model, "a.parquet", "--documents", "--keep", "day", "--json").rows[0]["day"] == "2020-01-02"


def test_a_passage_is_seen_however_it_is_wrapped(store, write):
    passage, other = (" ".join(f"w{step * n}" for n in range(40)) for step in (1, 3))
    database = store(order=13, lowercase=True)
    database.ingest(write("benchmark.jsonl", json.dumps({"text": textwrap.fill(passage, 30)})), sentences="document")
    write("corpus.jsonl", "\n".join(json.dumps({"text": textwrap.fill(text, 47)}) for text in (passage.upper(), other)))
    assert [row.seen for row in ngramdb.score_documents(database, "corpus.jsonl", sentences="document")] == [1, 0]
    assert ngramdb.filter(database, "corpus.jsonl", "clean.jsonl", max_seen=0, sentences="document") == (2, 1)
    assert json.loads(Path("clean.jsonl").read_text("utf-8"))["text"].split() == other.split()


@pytest.mark.parametrize("name", SAVED)
def test_filter_keeps_records_whole_and_in_their_format(model, cli, write, name):
    write(name, SAVED[name])
    out = f"out{Path(name).suffix}"
    for options, ids in (
        (["--best", "1/3"], [0, 3]),
        (["--best", "100%"], [0, 2, 3, 5]),
        (["--max-seen", 0.5], [2, 5]),
    ):
        assert f"Kept {len(ids)} of 6" in cli("filter", model, name, out, *options).err
        rows = list(ngramdb.score_documents(model, out, keep=["id", "text"]))
        assert [(int(row.fields["id"]), row.fields["text"]) for row in rows] == [(id_, TEXTS[id_]) for id_ in ids]
    assert cli("filter", model, name, out, "--best", 0).status == 0
    assert list(ngramdb.score_documents(model, out)) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_filter_changes_no_byte(model, write, encoding):
    lines = ["a title\r\n", "n,text\r\n", '1, "the cat\r\nsat 猫"\r\n', "2,zz yy xx\r\n", "3,the dog sat"]
    write("a.csv.gz", gzip.compress("".join(lines).encode(encoding)))
    ngramdb.filter(model, "a.csv.gz", "b.csv.gz", best=2 / 3, encoding="gbk" if encoding == "gbk" else "utf-8")
    assert gzip.decompress(Path("b.csv.gz").read_bytes()) == "".join(lines[:3] + lines[4:]).encode(encoding)


@pytest.mark.parametrize("share", [0.01, 0.3, 0.99])
def test_the_best_share_is_exact_with_many_ties(store, write, squeeze, share):
    model = store(random_sentences(1), tokenizer="whitespace").model()
    general = store(random_sentences(2, vocabulary=20), "general.db", tokenizer="whitespace").model()
    lines = list(map(" ".join, random_sentences(3, 500, vocabulary=30, longest=2)))
    own, other = ([-score.log10_prob / score.tokens for score in each.scores(lines)] for each in (model, general))
    write("a.txt", "".join(f"{line}\n" for line in lines))
    squeeze(10**9)
    for against, badness in ((None, own), (general, [a - b for a, b in zip(own, other)])):
        best = sorted(sorted(range(500), key=badness.__getitem__)[: round(500 * share)])
        ngramdb.filter(model, "a.txt", "b.txt", best=share, against=against)
        assert Path("b.txt").read_text("utf-8").splitlines() == [lines[row] for row in best]
    ngramdb.filter(model, "a.txt", "b.txt", max_perplexity=20)
    assert Path("b.txt").read_text("utf-8").splitlines() == [
        line for line, entropy in zip(lines, own) if 10**entropy <= 20
    ]


_MEASURED_SCORING = """
import ngramdb
(row,) = ngramdb.score_documents("test.db", "a.txt")
print(row.tokens, next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_a_line_of_15_megabytes_is_scored_in_bounded_memory(store, write):
    store(G)
    write("a.txt", "the cat sat " * 1_250_000)
    printed = subprocess.run([sys.executable, "-c", _MEASURED_SCORING], check=True, capture_output=True).stdout
    tokens, kilobytes = map(int, printed.split())
    assert tokens == 3_750_001
    assert kilobytes / 1024 <= 500


def test_filter_in_a_pipeline(model, cli):
    lines = ['{"text": "zz"}\n', '{"text":   "the cat sat"}\n']
    assert cli("filter", model, "-", "-", "--format", "jsonl", "--best", 0.5, stdin="".join(lines)).out == lines[1]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a device that is always full")
@pytest.mark.parametrize("copies", [1, 3000])
def test_filter_on_a_full_disk_names_what_it_could_not_write(store, write, cli, monkeypatch, copies):
    store(G)
    text = "the cat sat\n" * copies
    assert cli("filter", "test.db", write("a.txt", text), "/dev/full", "--best", 1).failed("/dev/full", "No space")
    monkeypatch.setattr("tempfile.TemporaryFile", lambda dir: open("/dev/full", "r+b"))  # noqa: SIM115
    assert cli("filter", "test.db", "a.txt", "b.txt", "--best", 1).failed("No space", "--temp-dir")
    assert not any("b.txt" in name for name in files())


def test_filter_overwrites_nothing_that_it_reads(model, cli, write):
    write("a.jsonl", SAVED["a.jsonl"])
    os.link("a.jsonl", "hard.jsonl")
    (os.symlink if os.name == "posix" else os.link)("a.jsonl", "soft.jsonl")
    before = files()
    for out in ("a.jsonl", "./a.jsonl", "hard.jsonl", "soft.jsonl", model, "test.db"):
        assert cli("filter", model, "a.jsonl", out, "--best", 0.5).failed("would be overwritten")
    for options in (
        [],
        ["--best", 30],
        ["--best", "x"],
        ["--best", "1e999999999"],
        ["--best", "1/0"],
        ["--against", model],
        ["--max-perplexity", 0],
    ):
        assert cli("filter", model, "a.jsonl", "b.jsonl", *options).failed(status=2)
    assert cli("filter", model, "a.jsonl", "b.csv", "--best", 0.5).failed("keep their format", status=2)
    assert cli("filter", model, write("a.html", "<p>a"), "b.html", "--best", 0.5).failed("JSON Lines")
    assert cli("filter", model, write("bad.jsonl", '{"text": "a"}\n{'), "b.jsonl", "--best", 1).failed("line 2")
    assert {name for name in files() - before if "db-" not in name} == {"a.html", "bad.jsonl"}
    assert Path("a.jsonl").read_text("utf-8") == SAVED["a.jsonl"]
