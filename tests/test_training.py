"""Text straight to a model."""

import gc
import gzip
import os
import re
from pathlib import Path

import pyarrow as pa
import pytest
import reference
from helpers import SAM, as_text, files, random_sentences

import ngramdb
from ngramdb.counting.spill import SpillFile

TEXT = random_sentences(1, 700)


@pytest.mark.parametrize("counting", [None, 60_000])
@pytest.mark.parametrize(
    ("order", "options"),
    [
        (1, {}),
        (2, {"prune": [1]}),
        (3, {}),
        (3, {"smoothing": "witten-bell", "prune": [0, 1, 2]}),
        (3, {"max_ngrams": 500}),
        (4, {"vocab": "words.txt", "prune": [0, 0, 1]}),
        (5, {"prune": [0, 0, 0, 999]}),
    ],
)
def test_it_equals_ingest_and_then_export_or_freeze(store, write, squeeze, order, options, counting):
    write("words.txt", "w0\nw1\nw2\nw7\nw11\nnever\n")
    write("text/a.txt", as_text(TEXT[:400]))
    write("text/a.txt.gz", gzip.compress(as_text(TEXT[:400]).encode()))
    write("text/b.txt", as_text(TEXT[400:]))
    database = store(order=order, tokenizer="whitespace", lowercase=True)
    database.ingest("text")
    database.export("store.arpa", **options)
    database.freeze("store.lm", **options)
    if counting:
        squeeze(counting)
    for suffix in ("arpa", "lm"):
        ngramdb.train(f"text.{suffix}", "text", order=order, tokenizer="whitespace", lowercase=True, **options)
        assert Path(f"text.{suffix}").read_bytes() == Path(f"store.{suffix}").read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_the_probabilities_are_the_textbooks_when_memory_is_short(write, squeeze, seed):
    text, order = random_sentences(seed, 300, 30), 2 + seed % 4
    smoothing = "witten-bell" if seed % 3 == 2 else "kneser-ney"
    squeeze(40_000)
    ngramdb.train("a.arpa", write("a.txt", as_text(text)), order=order, tokenizer="whitespace", smoothing=smoothing)
    expected, entries = reference.Model(text, order, smoothing), reference.read_arpa("a.arpa")
    assert {tuple(ngram.split()) for ngram in entries} == {*expected.counts, ("<s>",), ("<unk>",)}
    for *history, word in (ngram.split() for ngram in entries if ngram != "<s>"):
        assert 10 ** entries[" ".join([*history, word])][0] == pytest.approx(expected.probability(word, history), 1e-5)
    assert reference.sums_by_context(entries) == pytest.approx(
        [1] * (2 + sum(len(v) > 1 for v in entries.values())), 1e-4
    )


def test_the_command_reads_what_ingest_reads(cli, write):
    write("a.jsonl", "".join(f'{{"body": {{"text": "{line}"}}}}\n' for line in SAM))
    assert cli("train", "a.arpa", "a.jsonl", "--field", "body.text", "--order", 2).status == 0
    assert cli("train", "-", "-", "--order", 2, stdin="\n".join(SAM)).out == Path("a.arpa").read_text("utf-8")
    ngramdb.train("b.arpa", pa.table({"line": SAM}), field="line", order=2)
    assert Path("b.arpa").read_bytes() == Path("a.arpa").read_bytes()
    assert cli("train", "a.lm", "a.jsonl", "--field", "body.text", "--bits", 8).status == 0
    assert ngramdb.load("a.lm").score("I am Sam").unknown == 0
    assert files() == {"a.jsonl", "a.arpa", "b.arpa", "a.lm"}


def test_a_model_in_the_folder_of_its_text_is_not_counted(cli, write):
    write("text/a.txt", "\n".join(SAM))
    for name in ("text/a.arpa", "text/a.arpa", "b.arpa"):
        assert cli("train", name, "text").status == 0
    assert Path("text/a.arpa").read_bytes() == Path("b.arpa").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "words", "status"),
    [
        (["a.txt", "b.txt"], "not a frozen model", 1),
        (["a.txt", "a.txt"], "the model to write", 1),
        (["m.lm", "empty.txt"], "no sentences", 1),
        (["m.lm", "missing.txt"], "missing.txt", 1),
        (["nowhere/m.lm", "a.txt"], "cannot write", 1),
        (["m.arpa", "a.txt", "--bits", 8], "--bits", 2),
        (["m.arpa", "a.txt", "--smoothing", "mle"], "no back-off form", 1),
        (["m.arpa", "a.txt", "--prune", "1,0"], "do not fall", 2),
        (["m.arpa", "a.txt", "--field", "body"], "--field", 2),
    ],
)
def test_mistakes(cli, write, arguments, words, status):
    names = {write("a.txt", "a b"), write("b.txt", "b c"), write("empty.txt", "\n")}
    assert cli("train", *arguments).failed(words, status=status)
    assert (files(), Path("a.txt").read_text("utf-8")) == (names, "a b")


def test_too_many_words_for_the_memory(cli, write, squeeze):
    squeeze(3000)
    outcome = cli("train", "a.lm", write("a.txt", as_text(random_sentences(1, 300, 3000))))
    assert outcome.failed("a.txt", "different words")
    assert re.search(r"--memory, such as \d+M", outcome.err)


def test_a_full_disk_leaves_the_old_model(cli, write, squeeze, monkeypatch):
    def fail(self, *arguments):
        raise OSError(28, "No space left on device")

    squeeze(10**9)
    write("a.lm", "the old one")
    monkeypatch.setattr(SpillFile, "size", fail)
    assert cli("train", "a.lm", write("a.txt", as_text(TEXT))).failed("No space left")
    gc.collect()  # Windows lists a temporary file until it is closed, and the error's frames still hold one
    assert (files(), Path("a.lm").read_text("utf-8")) == ({"a.lm", "a.txt"}, "the old one")


@pytest.mark.posix("Windows has no such permissions")
def test_a_model_is_as_private_as_its_text(write):
    os.chmod(write("a.txt", "a b"), 0o600)
    ngramdb.train("a.arpa", "a.txt")
    assert os.stat("a.arpa").st_mode & 0o777 == 0o600
