"""Frozen models, and the memory that writing a model takes."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import G, files, random_sentences
from pytest import approx

import ngramdb


@pytest.mark.parametrize("order", [1, 2, 3, 5])
@pytest.mark.parametrize("counted_unknown", [[], [["w0", "<unk>"]] * 3])
def test_a_frozen_model_scores_as_the_live_one(store, order, counted_unknown):
    database = store(random_sentences(1, 400) + counted_unknown, order=5, lowercase=True)
    database.freeze("a.lm", order=order)
    frozen, live = ngramdb.load("a.lm"), database.model(order=order)
    text = [" ".join(tokens).upper() for tokens in random_sentences(2, 80, vocabulary=90)] + ["", "<unk> w0"]
    assert list(frozen.token_scores(text)) == [
        token._replace(log10_prob=approx(token.log10_prob, abs=1e-5)) for token in live.token_scores(text)
    ]
    assert frozen.score_many(text) == approx(live.score_many(text), abs=1e-4)
    assert [frozen.score(line) for line in text] == [
        score._replace(log10_prob=approx(score.log10_prob, abs=1e-4)) for score in live.scores(text)
    ]
    assert frozen.probability("w1", "w0") == approx(live.probability("w1", "w0"), rel=1e-5)
    assert frozen.settings() == live.settings()


def test_commands_take_a_frozen_model(store, cli):
    store(G)
    cli("freeze", "test.db", "g.lm")
    assert cli("perplexity", "g.lm", "--json", stdin="the owl sat").rows[0]["perplexity"] == approx(5.38447)
    assert cli("score", "g.lm", "--smoothing", "mle").failed("was frozen with", status=2)
    assert cli("freeze", "test.db", "x.lm", "--smoothing", "add-k").failed("no back-off form")


def test_a_damaged_frozen_model_is_refused(store, write):
    store(G).freeze("g.lm")
    sound = Path("g.lm").read_bytes()
    flips = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in (0, 16, 20, 24, 60, len(sound) - 1)]
    for content in (b"", sound[:20], sound[:-16], sound + bytes(16), *flips):
        with pytest.raises(ngramdb.NgramdbError, match=r"bad\.lm"):
            ngramdb.load(write("bad.lm", content))


ODD_TEXT = [
    *[
        "",
        " ",
        "the  cat ",
        "the\tcat",
        "the\xa0cat\u3000sat",
        "the cat\nthe dog\r\n\nsat",
        "the\0cat\x7f",
        "\ufeffthe cat",
    ],
    *["<s> the cat </s>", "<S>the cat", "the </s> <s> cat", "a<s>b < c", "the <unk> <UNK>", "\ud800 cat", "ÉΣ ΑΣ İ 猫"],
    *["the " + "x" * 1_000_001, ["the", "cat"], ["<s>", "the", "</s>", "cat"], []],
]


@pytest.mark.parametrize("settings", [{}, {"tokenizer": "whitespace"}, {"tokenizer": "whitespace", "lowercase": True}])
def test_every_way_of_scoring_agrees_on_odd_text(store, settings):
    database = store([*G, "ÉΣ ΑΣ İ 猫 a<s>b <"], **settings)
    database.freeze("a.lm")
    frozen, live = ngramdb.load("a.lm"), database.model()
    expected = [score._replace(log10_prob=approx(score.log10_prob, abs=1e-5)) for score in live.scores(ODD_TEXT)]
    assert list(frozen.scores(ODD_TEXT)) == expected
    for model in (frozen, live):
        assert list(map(model.score, ODD_TEXT)) == expected
        assert model.probability("<s>", "</s>") == 0
        with pytest.raises(ngramdb.InputError):
            model.score({"text": "the cat"})


@pytest.mark.parametrize("options", [[], ["--prune", "0,0,999"], ["--order", 1]])
def test_a_quantized_model_is_smaller_and_nearly_the_same(store, cli, options):
    store(random_sentences(1, 4000, vocabulary=500))
    cli("freeze", "test.db", "whole.lm", *options)
    cli("freeze", "test.db", "small.lm", "--bits", 8, *options)
    text = random_sentences(2, 300, vocabulary=500)
    whole, small = (ngramdb.load(name) for name in ("whole.lm", "small.lm"))
    assert small.perplexity(text).perplexity == approx(whole.perplexity(text).perplexity, rel=0.01)
    assert np.abs(small.score_many(text) - whole.score_many(text)).max() < 0.1
    if not options:
        rows = ngramdb.open("test.db").stats()["rows"]
        assert Path("whole.lm").stat().st_size < 11 * rows
        assert Path("small.lm").stat().st_size < 7 * rows
    assert cli("freeze", "test.db", "x.lm", "--bits", 4).failed("or 8", status=2)


@pytest.mark.parametrize("order", [2, 4])
def test_a_model_is_the_same_when_memory_is_short(store, squeeze, order):
    database = store(random_sentences(1, 900), order=order)
    database.export("a.arpa", prune=[0, 1])
    database.freeze("a.lm")
    squeeze(10**9)
    database.export("b.arpa", prune=[0, 1])
    database.freeze("b.lm")
    for suffix in ("arpa", "lm"):
        assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()


@pytest.mark.parametrize("command", [["freeze", "test.db", "a.lm"], ["export", "test.db", "a.arpa"]])
def test_too_little_memory_is_refused_with_an_amount_that_is_enough(store, cli, monkeypatch, command):
    store(G).close()
    monkeypatch.setattr("ngramdb.models.estimate._BYTES_PER_WORD", 2**28)
    refusal = cli(*command)
    assert refusal.failed("test.db", "more memory than the 1024M")
    assert files() == {"test.db"}
    assert cli(*command, *re.search(r"--memory \w+", refusal.err)[0].split()).status == 0
