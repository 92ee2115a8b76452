"""Mixing models, and shrinking one to a size."""

import math
import pickle
import random

import pytest
import reference
from helpers import G, as_text, files, random_sentences
from pytest import approx
from reference import arpa_log10, read_arpa, sums_by_context

import ngramdb
from ngramdb.models.smoothing import Smoother

FIRST = random_sentences(1, 200, vocabulary=25)
SECOND = [[word.replace("w2", "x") for word in reversed(tokens)] for tokens in random_sentences(2, 120, vocabulary=30)]
TEXT = [*random_sentences(3, 10, vocabulary=40), *SECOND[:5], ["<unk>", "w0"]]


def exact(word, history):
    parts = [(0.7, reference.Model(FIRST, 3)), (0.3, reference.Model(SECOND, 2))]
    knowing = [(weight, part) for weight, part in parts if word in part.vocabulary]
    return sum(weight * part.probability(word, history) for weight, part in knowing or parts)


@pytest.fixture
def parts(store):
    store(FIRST, "first.db").export("first.arpa")
    store(SECOND, "second.db", order=2)
    return ["first.arpa", "second.db"]


def test_a_mixture_is_the_weighted_sum_of_its_parts(parts):
    mixture = pickle.loads(pickle.dumps(ngramdb.mix(parts, [7, 3])))
    assert (mixture.weights, mixture.order, mixture.settings()["tokenizer"]) == (approx([0.7, 0.3]), 3, "words")
    padded = [["<s>", *tokens, "</s>"] for tokens in TEXT]
    expected = [sum(math.log10(exact(each[at], each[:at])) for at in range(1, len(each))) for each in padded]
    assert mixture.score_many(TEXT) == approx(expected, abs=1e-4)
    assert [mixture.score(tokens).log10_prob for tokens in TEXT] == approx(expected, abs=1e-4)
    assert [word in mixture for word in ("w2", "x", "zz")] == [True, True, False]

    words = sorted({word for tokens in FIRST + SECOND for word in tokens} | {"</s>"})
    for context in ([], ["w0"], ["x", "w2"], ["zz"]):
        truth = sorted((mixture.probability([word], ["<s>", *context]) for word in words), reverse=True)
        assert sum(truth) + mixture.probability("zz", ["<s>", *context]) == approx(1, abs=1e-5)
        for k in (1, 6, 99):
            assert [p for _, p in mixture.predict(context, k)] == approx(truth[:k], rel=1e-5)


def test_the_written_mixture_sums_to_one_and_is_exact_where_it_lists(parts, cli, squeeze):
    squeeze(10**9)
    rows = cli("mix", "mixed.arpa", *parts, "--weights", "0.7,0.3", "--json").rows
    assert rows == [{"model": "first.arpa", "weight": approx(0.7)}, {"model": "second.db", "weight": approx(0.3)}]
    entries = read_arpa("mixed.arpa")
    assert (sums := sums_by_context(entries)) == approx([1] * len(sums), abs=1e-5)
    for *history, word in random.Random(0).sample([ngram.split() for ngram in entries if ngram != "<s>"], 40):
        assert arpa_log10(entries, [*history, word]) == approx(math.log10(exact(word, history)), abs=1e-4)
    cli("mix", "mixed.lm", *parts, "--weights", "0.7,0.3")
    frozen = ngramdb.load("mixed.lm")
    assert frozen.score_many(TEXT) == approx(ngramdb.load("mixed.arpa").score_many(TEXT), abs=1e-4)
    assert frozen.settings()["tokenizer"] == "words"


def test_tuned_weights_fit_the_text_best(parts, cli, write):
    text = random_sentences(7, 30, vocabulary=25) + SECOND[:40]
    tuned = ngramdb.mix(parts, tune=text)
    best, first = tuned.perplexity(text).perplexity, tuned.weights[0]
    for other in (first - 0.02, first + 0.02):
        assert ngramdb.mix(parts, [other, 1 - other]).perplexity(text).perplexity > best
    write("a.txt", "w0 w1\nx w0 w3\n")
    rows = cli("mix", "a.arpa", *parts, "--tune", "a.txt", "--json").rows
    assert [row["weight"] for row in rows] == approx(ngramdb.mix(parts, tune=["w0 w1", "x w0 w3"]).weights)
    assert cli("mix", "b.arpa", *parts, "--tune", write("empty.txt", "\n")).failed("empty.txt", "no sentences")


def test_a_keyboard_starts_empty_and_learns(store):
    store(G, "general.db").export("general.arpa")
    general, personal = ngramdb.load("general.arpa"), store(name="mine.db", lowercase=True)
    keyboard = ngramdb.mix([general, personal.model()])
    assert keyboard.predict("The", 2) == [(word, approx(p)) for word, p in general.predict("the", 2)]
    personal.add(["The owl hoots"] * 3)
    assert keyboard.predict("The", 1)[0].word == keyboard.predict("", 1, prefix="O")[0].word == "owl"


def test_tuning_leaves_an_equal_share_to_an_empty_store(parts, store):
    tuned = ngramdb.mix(parts, tune=SECOND[:20])
    with_empty = ngramdb.mix([store(name="empty.db"), *parts], tune=SECOND[:20])
    assert with_empty.weights == approx([1 / 3, *(2 / 3 * weight for weight in tuned.weights)])
    assert with_empty.score_many(TEXT) == approx(tuned.score_many(TEXT))
    with pytest.raises(ngramdb.ModelError, match="no counts"):
        ngramdb.mix(["empty.db", "empty.db"], tune=TEXT)


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.score("the cat sat").log10_prob,
        lambda model: model.probability("cat", "the"),
        lambda model: model.score_many(["the cat sat"]).tolist(),
        lambda model: model.predict("the", 3, prefix="c"),
        lambda model: list(ngramdb.decode(model, "the {cat|dog} {sat|ran}")),
    ],
)
def test_a_call_sees_one_commit_while_others_come(store, monkeypatch, ask):
    database = store([*G, "the Cow sat"])
    mixture = ngramdb.mix([database.model("witten-bell", order=2), "test.db"])
    expected, fold = ask(mixture), Smoother.fold

    def fold_and_commit(*arguments, **options):
        monkeypatch.setattr(Smoother, "fold", fold)
        database.add(["the Cow ran", "the cub sat", "cat"])
        return fold(*arguments, **options)

    monkeypatch.setattr("ngramdb.store.write.session.tidy", lambda store: None)  # it would wait for the reader
    monkeypatch.setattr(Smoother, "fold", fold_and_commit)
    assert ask(mixture) == expected
    assert ask(mixture) != expected


def test_mixtures_that_make_no_sense(parts, store, cli):
    store(G, "lower.db", lowercase=True).freeze("lower.lm")
    before = files()
    assert cli("mix", "a.arpa", "first.db", "lower.db").failed("first.db", "lower.db", "only one is lowercase")
    assert cli("mix", "a.arpa", "lower.lm", "lower.db").failed("only hashes")
    for options in (
        ["--weights", "1"],
        ["--weights", "1,-1"],
        ["--weights", "a,b"],
        ["--weights", "0,0"],
        ["--bits", 8],
        ["--field", "body"],
    ):
        assert cli("mix", "a.arpa", *parts, *options).failed(status=2)
    assert cli("mix", *parts).failed("at least two", status=2)
    assert cli("mix", "first.arpa", *parts).failed("is an input")
    assert {name for name in files() - before if "db-" not in name} == set()


def chain(seed, sentences):
    """Text in which each word depends on the two before it, so that longer n-grams are worth having."""
    generator = random.Random(seed)
    for _ in range(sentences):
        words = [0, 0]
        for _ in range(generator.randint(3, 10)):
            draw = int(generator.paretovariate(1.1))
            words.append(generator.choice([draw, draw + 7 * words[-1], draw + 3 * words[-2] + words[-1]]) % 50)
        yield [f"w{word}" for word in words[2:]]


@pytest.mark.parametrize("model", ["test.db", "whole.arpa"])
@pytest.mark.parametrize("order", [2, 4])
def test_a_shrunk_model_has_that_size_and_sums_to_one(store, cli, squeeze, model, order):
    store(random_sentences(4, 150, vocabulary=20), order=order).export("whole.arpa")
    whole = read_arpa("whole.arpa")
    unigrams = {ngram for ngram in whole if " " not in ngram}
    squeeze(10**9)
    for size in (len(unigrams), len(unigrams) + 1, 150, len(whole) - 1):
        assert cli("export", model, "a.arpa", "--max-ngrams", size).status == 0
        entries = read_arpa("a.arpa")
        assert len(entries) == size
        assert unigrams <= set(entries) <= set(whole)
        assert all({g.partition(" ")[2], g.rpartition(" ")[0]} <= set(entries) for g in set(entries) - unigrams)
        assert (sums := sums_by_context(entries)) == approx([1] * len(sums), abs=1e-5)
    cli("export", model, "a.arpa", "--max-ngrams", 10**6)
    assert read_arpa("a.arpa") == {ngram: approx(values, abs=2e-6) for ngram, values in whole.items()}
    assert cli("export", model, "a.arpa", "--max-ngrams", 5).failed("unigrams all stay", "--vocab")


@pytest.mark.parametrize("thresholds", [[0, 0, 1], [0, 4, 4], [0, 40, 40]])
def test_shrinking_is_as_good_as_count_thresholds_of_the_same_size(store, write, thresholds):
    database = store(list(chain(1, 6000)))
    database.export("counted.arpa", prune=thresholds)
    database.freeze("a.lm", max_ngrams=len(read_arpa("counted.arpa")))
    write("held-out.txt", as_text(chain(2, 2000)))
    ours, theirs = (ngramdb.load(name).file_perplexity("held-out.txt").perplexity for name in ("a.lm", "counted.arpa"))
    assert ours < theirs * (1.005 if thresholds == [0, 0, 1] else 1)  # to drop what was seen once is hard to beat
