"""Counts in and out, and ARPA files."""

import csv
import gzip
import math
from pathlib import Path

import pytest
import reference
from helpers import AWKWARD, SAM, G, contents, random_sentences, table
from pytest import approx
from reference import arpa_log10, read_arpa


@pytest.mark.parametrize("name", ["a.counts", "a.counts.gz", "a.csv", "a.CSV.zst", "a.parquet", "a.parquet.gz"])
@pytest.mark.parametrize("order", [1, 4])
def test_round_trip(store, cli, name, order):
    store([*random_sentences(1), AWKWARD, ["<unk>", "12"]], order=order, tokenizer="whitespace")
    assert cli("export", "test.db", name).status == 0
    assert cli("import", "copy.db", name).status == 0
    assert "skipped" in cli("import", "copy.db", name).err
    assert contents("copy.db") == contents("test.db")
    assert cli("stats", "copy.db", "--json").rows[0]["order"] == order


def test_srilm_has_one_start_marker(store, cli):
    store(["a b"])
    lines = ["<s>", "</s>", "a", "b", "<s> a", "a b", "b </s>", "<s> a b", "a b </s>"]
    text = cli("export", "test.db", "-", "--format", "counts").out
    assert text == "".join(f"{line}\t1\n" for line in lines)
    cli("import", "copy.db", "-", "--format", "counts", stdin=text.replace("\t", " ").replace("\n", "\r\n\r\n"))
    assert table("copy.db") == table("test.db")


def test_formulas_stay_text_in_a_spreadsheet(store):
    store([["=1+1", "@x", "+a", "-"]]).export("a.csv")
    with open("a.csv", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in cells
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_a_table_saved_again_by_a_spreadsheet(cli, write):
    cli("import", "a.db", write("a.csv", "\ufeffCount;Word;Context;Order;note\r\n3.0;b;a;2;x\r\n;;;;\r\n1;c;a;2;\r\n"))
    assert table("a.db") == {(2, "a", "b"): 3, (2, "a", "c"): 1}


def test_exporting_some_orders_and_larger_counts(store, cli):
    database = store(SAM)
    database.export("low.counts", order=2)
    database.export("cut.counts", min_count=2)
    for name in ("low", "cut"):
        cli("import", f"{name}.db", f"{name}.counts")
        assert cli("check", f"{name}.db").status == 0
    assert table("low.db") == {key: count for key, count in table("test.db").items() if key[0] <= 2}
    assert table("cut.db") == {key: count for key, count in table("test.db").items() if count >= 2 and key[0] <= 2}
    assert [cli("stats", name, "--json").rows[0]["complete"] for name in ("low.db", "cut.db")] == [True, False]


def test_counts_that_lack_an_order(cli, write):
    cli("import", "a.db", write("a.counts", "a b\t3\na c\t1\n"))
    assert cli("query", "a.db", "a", "b", "--json").rows[0]["probability"] == 0.75
    assert cli("predict", "a.db", "a").failed("needs rows", "--smoothing mle")
    assert cli("predict", "a.db", "a", "--smoothing", "mle", "--json").rows[0] == {
        "word": "b",
        "probability": approx(0.75),
    }


def test_orders_with_equal_sums_may_still_be_incomplete(store, write):
    database = store()
    database.import_counts(write("a.counts", "a\t1\n</s>\t1\n<s> b\t1\nb </s>\t1\n"))
    assert not database.stats()["complete"]


def test_large_counts_are_exact(cli, write):
    cli("import", "a.db", write("a.counts", f"the\t23135851162\nof\t{2**62 + 1}\n"))
    assert table("a.db") == {(1, "", "the"): 23_135_851_162, (1, "", "of"): 2**62 + 1}
    for word in ("of", "other"):
        assert cli("import", "a.db", write(f"{word}.counts", f"{word}\t{2**62}\n")).failed("would sum to over")
    assert cli("import", "b.db", write("b.counts", f"a\t{2**63 - 1}\n" * 3)).failed("would sum to over")
    assert cli("check", "a.db").status == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a\tmany", "'many'"),
        ("a\t-1", "'-1'"),
        ("a\t1.5", "'1.5'"),
        (f"a\t{2**63}", "whole number"),
        ("a", "a tab and a count"),
        ("a </s> b\t1", "cross a sentence"),
        ("a\xa0b\t1", "white space"),
        ("a b c d\t1", "over the order of 3"),
    ],
)
def test_a_bad_line_is_named_and_nothing_is_imported(store, cli, write, line, cause):
    store(SAM)
    before = table("test.db")
    assert cli("import", "test.db", write("a.counts", "a\t1\n\n" * 3 + line)).failed("a.counts, line 7", cause)
    assert table("test.db") == before


@pytest.mark.parametrize(
    ("row", "cause"), [("2,a,b", "cells"), ("3,a,b,1", "order"), ('2,"a,b,1', "quotes"), ("2,a,b,", "count")]
)
def test_a_bad_row_of_a_table(cli, write, row, cause):
    write("a.csv", f"order,context,word,count\n1,,a,1\n{row}\n1,,b,1\n")
    assert cli("import", "a.db", "a.csv").failed("a.csv, line 3", cause)


def test_web_1t(cli, write):
    write("data/1gms/vocab.gz", gzip.compress(b"<S>\t9\n</S>\t9\n<UNK>\t5\nCat\t4\ncat\t3\n"))
    write("data/2gms/2gm-0000.gz", gzip.compress(b"<S> Cat\t4\nCat </S>\t2\n"))
    cli("import", "a.db", "data", "--lowercase")
    unigrams = {(1, "", "</s>"): 9, (1, "", "<unk>"): 5, (1, "", "cat"): 7}
    assert table("a.db") == unigrams | {(2, "<s>", "cat"): 4, (2, "cat", "</s>"): 2}


@pytest.mark.parametrize(
    "text",
    [
        "_START_ a\t1999\t3\t2\n_START_ a\t2000\t4\t1\na _END_\t2000\t5\t5\n",
        "_START_ a\t1999\t7\t3\t2\na _END_\t2000\t5\t5\t5\n",
        "_START_ a\t1999,3,2\t2000,4,1\na _END_\t2000,5,5\n",
    ],
)
def test_google_books(cli, write, text):
    cli("import", "a.db", write("2-00000-of-00589.gz", gzip.compress(text.encode())))
    assert table("a.db") == {(2, "<s>", "a"): 7, (2, "a", "</s>"): 5}


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell"])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_arpa_equals_the_reference(store, squeeze, smoothing, order):
    corpus = random_sentences(4, 300)
    database = store(corpus, order=4)
    squeeze(10**9)
    database.export("a.arpa", smoothing=smoothing, order=order)
    entries, expected = read_arpa("a.arpa"), reference.Model(corpus, order, smoothing)
    assert set(entries) == {" ".join(gram) for gram in expected.counts} | {"<s>", "<unk>"}
    for tokens in random_sentences(5, 30):
        padded = ["<s>", *tokens, "</s>"]
        found = [arpa_log10(entries, padded[max(end - order, 0) : end]) for end in range(2, len(padded) + 1)]
        assert found == approx([math.log10(p) for p in expected.token_probabilities(tokens)], abs=1e-5)


@pytest.mark.parametrize("options", [["--prune", "0,1"], ["--prune", "3,3,5"], ["--vocab", "words.txt"]])
def test_a_pruned_model_still_sums_to_one(store, cli, write, options):
    store(random_sentences(4, 300)).export("whole.arpa")
    write("words.txt", "w0 w1 w2 007 absent\n")
    assert cli("export", "test.db", "a.arpa", *options).status == 0
    entries = read_arpa("a.arpa")
    assert len(entries) < len(read_arpa("whole.arpa")) / 2
    words = [ngram for ngram in entries if " " not in ngram and ngram != "<s>"]
    for context in ([], ["<s>"], ["w0"], ["w1", "w0"], ["<s>", "w2"], ["<unk>", "w2"]):
        assert sum(10 ** arpa_log10(entries, [*context, word]) for word in words) == approx(1, abs=1e-5)


def test_pruning_matches_kenlm(store):
    store(G).export("a.arpa", prune=[0, 1])
    from_lmplz = {
        "<s>": (0, -0.30103),
        "the": (-0.87312675, -0.12493875),
        "cat": (-0.87312675, 0),
        "<s> the": (-0.24644431, -0.17609124),
        "the cat": (-0.45537835, 0),
        "<s> the cat": (-0.24644431,),
    }
    entries = read_arpa("a.arpa")
    assert {ngram: entries[ngram] for ngram in from_lmplz} == {g: approx(v, abs=1e-5) for g, v in from_lmplz.items()}
    assert len(entries) == 12


@pytest.mark.parametrize(
    "options", [["a.arpa", "--prune", "1,0"], ["a.arpa", "--min-count", 2], ["a.csv", "--prune", "1"], ["a.xyz"], ["-"]]
)
def test_export_options_that_make_no_sense(store, cli, options):
    store(G).close()
    assert cli("export", "test.db", *options).failed(status=2)
    assert [path.name for path in Path().iterdir()] == ["test.db"]
