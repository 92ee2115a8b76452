"""Models of counts from which the rare n-grams are cut off."""

import logging
import math
from pathlib import Path

import numpy as np
import pytest
import reference
from helpers import SAM, random_sentences
from pytest import approx
from reference import arpa_log10, read_arpa, sums_by_context

import ngramdb

CORPUS = random_sentences(1, 300, vocabulary=80)
TEXT = [*random_sentences(2, 20, vocabulary=100), *CORPUS[:10], []]
SMOOTHINGS = ["witten-bell", "add-k", "stupid-backoff", "mle"]


@pytest.fixture
def cut(store):
    def cut(corpus=CORPUS, order=3, min_count=3):
        store(corpus, "whole.db", order=order).export("cut.parquet", min_count=min_count)
        database = store(name="cut.db")
        database.import_counts("cut.parquet")
        return database

    return cut


def test_a_row_that_stays_keeps_its_mle(cut):
    model = cut(["a b", "a b", "a c", "a d", "b", "c"], min_count=2).model("mle")
    assert (model.probability("b", "a"), model.probability("a", "<s>")) == approx((2 / 4, 4 / 6))


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("order", [2, 4])
def test_scores_and_predictions_equal_the_reference(cut, smoothing, order):
    model = cut(order=order).model(smoothing)
    expected = reference.Model(CORPUS, order, smoothing, min_count=3)
    for tokens in TEXT:
        wanted = expected.token_probabilities(tokens)
        assert [token.probability for token in model.token_scores([tokens])] == approx(wanted)
        assert model.score(tokens).probability == approx(math.prod(wanted), rel=1e-9, abs=0)
    for tokens in TEXT[::3]:
        truth = [expected.probability(word, ["<s>", *tokens[:2]]) for word in expected.vocabulary if word != "<unk>"]
        assert [p for _, p in model.predict(tokens[:2], 6)] == approx(sorted(filter(None, truth), reverse=True)[:6])


@pytest.mark.parametrize("smoothing", ["witten-bell", "add-k"])
@pytest.mark.parametrize("corpus", [CORPUS, SAM * 2, ["a a a a <unk> a <unk> a <unk> a"] * 3 + ["a b"]])
def test_each_context_sums_to_one(cut, smoothing, corpus):
    database = cut(corpus)
    model, words = database.model(smoothing), {row.word for row in database.top(None, order=1)} | {"<unk>"}
    for context in ([], ["<s>"], ["a"], ["I"], ["w0"], ["w9"], ["<s>", "w1"], ["w0", "w1"], ["new", "w0"], ["</s>"]):
        assert sum(model.probability([word], context) for word in words) == approx(1)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("temperature", [1, 0.5])
def test_words_are_generated_as_often_as_they_are_probable(cut, smoothing, temperature):
    corpus = random_sentences(5, 60, vocabulary=5)
    expected = reference.Model(corpus, 3, smoothing, min_count=4)
    words = [word for word in expected.vocabulary if word != "<unk>"]
    weights = np.array([expected.probability(word, ["<s>", "w0"]) for word in words]) ** (1 / temperature)
    model = cut(corpus, min_count=4).model(smoothing)
    texts = model.generate(2000, start="w0", seed=1, temperature=temperature, max_tokens=1)
    drawn = [f"{text} </s>".split()[1] for text in texts]
    assert [drawn.count(word) / len(drawn) for word in words] == approx(weights / weights.sum(), abs=0.03)


@pytest.mark.parametrize(("order", "min_count"), [(2, 2), (4, 3), (4, 60)])
def test_witten_bell_is_written_as_it_scores(cut, squeeze, order, min_count):
    database = cut(order=order, min_count=min_count)
    squeeze(10**9)
    database.export("a.arpa")
    database.freeze("a.lm")
    expected = database.model("witten-bell").score_many(TEXT)
    for name in ("a.arpa", "a.lm"):
        assert ngramdb.load(name).score_many(TEXT) == approx(expected, abs=1e-4)
    Path("words.txt").write_text("w0\nw1\nw3\n")
    for options in ({}, {"prune": [0, 5]}, {"vocab": "words.txt"}):
        database.export("a.arpa", **options)
        assert (sums := sums_by_context(read_arpa("a.arpa"))) == approx([1] * len(sums), abs=1e-5)


def test_a_context_has_at_least_the_sum_of_its_followers(store, write):
    database = store(order=2)
    database.import_counts(write("a.counts", "a\t2\nb\t9\nc\t1\na b\t3\na c\t1\nb c\t1\n"))
    database.export("a.arpa")
    assert [database.model("mle").probability(*pair) for pair in ("ba", "cb")] == approx([3 / 4, 1 / 9])
    for word, given in ("ba", "cb", "ab"):
        assert 10 ** arpa_log10(read_arpa("a.arpa"), [given, word]) == approx(
            database.model().probability(word, given), rel=1e-5
        )


def test_the_default_is_witten_bell_while_rows_are_missing(cut, cli, caplog):
    database = cut(SAM * 2 + SAM[:1])
    model = database.model()
    with caplog.at_level(logging.WARNING):
        assert model.settings()["smoothing"] == database.surprise("I am").smoothing == "witten-bell"
    assert caplog.text.count("witten-bell") == 1
    for command in ("score", "perplexity", "predict", "generate", "correct", "rerank", "decode"):
        outcome = cli(command, "cut.db", stdin="I am")
        assert (outcome.status, outcome.err.count("witten-bell")) == (0, 1)
        assert cli(command, "cut.db", "--smoothing", "kneser-ney", stdin="I am").failed("cut off", "witten-bell")
    for command in ("export", "cut.db", "a.arpa"), ("freeze", "cut.db", "a.lm"), ("mix", "b.lm", "cut.db", "whole.db"):
        outcome = cli(*command)
        assert (outcome.status, outcome.err.count("witten-bell")) == (0, 1)
    database.remove("cut.parquet")
    database.add(SAM)
    assert model.settings()["smoothing"] == "kneser-ney"
