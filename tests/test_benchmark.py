"""The corpora that the benchmark makes from one text, and its check that two stores have the same counts."""

import random
from collections import Counter
from importlib import import_module
from itertools import pairwise

import pytest
from helpers import ROOT, select

import ngramdb


@pytest.fixture
def benchmarks(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    for name in ("corpora", "forms", "harness"):
        import_module(f"benchmarks.{name}")
    return import_module("benchmarks")


@pytest.fixture
def source(tmp_path):
    generator = random.Random(0)
    words = ["".join(generator.choices("abcdefghijklmnopqrstuvwxyz", k=5)) for _ in range(500)] + ['"', ",", "猫"]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    sentences = [" ".join(generator.choices(words, weights, k=generator.randint(5, 15))) for _ in range(400)]
    (tmp_path / "source.txt").write_text("\n".join(sentences) + "\n", encoding="utf-8")
    return tmp_path / "source.txt"


@pytest.fixture
def corpora(benchmarks, source, tmp_path):
    return benchmarks.corpora.Corpora(source, tmp_path / "scratch")


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def words(path):
    return Counter(" ".join(lines(path)).split())


def pairs(path):
    return {pair for line in lines(path) for pair in pairwise(line.split())}


def counted(source, path):
    with ngramdb.open(path, create=True, tokenizer="whitespace") as db:
        db.ingest(source)
    return path


def test_the_held_out_text_is_the_end_of_the_source(corpora, source):
    assert lines(corpora.text) == lines(corpora.training) + lines(corpora.held_out) == lines(source)
    assert len(lines(corpora.held_out)) == 12


def test_given_held_out_text_leaves_the_source_whole(benchmarks, corpora, source, tmp_path):
    given = benchmarks.corpora.Corpora(source, tmp_path / "scratch", held_out=corpora.other)
    assert (lines(given.training), lines(given.held_out)) == (lines(source), lines(corpora.other))


def test_the_wide_corpus_has_as_many_tokens_and_more_words(corpora):
    wide, training, held_out = map(words, (corpora.wide, corpora.training, corpora.wide_held_out))
    assert wide.total() == training.total()
    assert len(wide) > 2 * len(training)
    assert sum(held_out[word] for word in wide) > held_out.total() / 2  # Both are in the same ten languages.
    assert set(" ".join(corpora.words).split()) <= wide.keys() & training.keys()


def test_other_text_has_the_same_distribution_and_new_ngrams(corpora):
    assert sorted(words(corpora.other).values()) == sorted(words(corpora.text).values())
    assert len(pairs(corpora.other) - pairs(corpora.text)) > len(pairs(corpora.text)) / 2


def test_a_multiple_and_its_increment_keep_bringing_new_words(corpora):
    once, twice, thrice = (words(corpora.multiple(times)) for times in (1, 2, 3))
    assert thrice.total() == 3 * words(corpora.wide).total()
    assert once.keys() < twice.keys() < thrice.keys()
    assert words(corpora.increment).keys() - thrice.keys()


def test_the_same_text_gives_the_same_corpora(benchmarks, corpora, source, tmp_path):
    again = benchmarks.corpora.Corpora(source, tmp_path / "elsewhere")
    assert lines(again.increment) == lines(corpora.increment)
    assert lines(again.multiple(3)) == lines(corpora.multiple(3))


def test_a_corpus_is_kept_only_once_it_is_complete(corpora):
    with pytest.raises(ZeroDivisionError):
        corpora.file("a.txt", (str(1 / number) for number in (1, 0)))
    assert lines(corpora.file("a.txt", ["first"])) == lines(corpora.file("a.txt", ["second"])) == ["first"]


def test_every_form_has_the_counts_of_the_text(benchmarks, corpora, tmp_path):
    forms, text = benchmarks.forms, corpora.held_out
    sources = [forms.in_format(corpora, text, suffix) for suffix in (*forms.LAYOUTS, "gz", "parquet")]
    sources += [forms.as_files(corpora, text, 5), forms.as_documents(corpora, text, 5)]
    stores = [counted(source, tmp_path / f"{source.name}.db") for source in sources]
    for store in stores[1:]:
        assert select(store, "SELECT * FROM ngrams") == select(stores[0], "SELECT * FROM ngrams"), store.name


def test_prose_is_wrapped_and_loses_nothing(benchmarks, corpora):
    prose = lines(benchmarks.forms.as_prose(corpora, corpora.text))
    assert max(map(len, prose)) <= 72
    assert "".join(prose).replace(" ", "") == "".join(lines(corpora.text)).replace(" ", "")


def test_stores_that_differ_only_in_a_word_stop_the_benchmark(benchmarks, corpora, tmp_path):
    first, same, other = (
        counted(corpora.file(f"{name}.txt", [line]), tmp_path / f"{name}.db")
        for name, line in (("first", "a b"), ("same", "a b"), ("other", "a c"))
    )
    benchmarks.harness.must_have_same_counts(first, same)
    with pytest.raises(SystemExit, match="rows of ngrams"):
        benchmarks.harness.must_have_same_counts(first, other)
