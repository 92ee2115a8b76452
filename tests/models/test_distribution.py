"""Every kind of model lists its words, and gives the whole distribution of the next one."""

import gzip
from collections import Counter

import numpy as np
import pytest
from helpers import STORES, random_sentences
from pytest import approx

import ngramdb

TEXT = random_sentences(1, 300, 30)
OPENINGS = ["", "w0", "w1 w0", "w0 never", "never w1", "w0 w1 w0 w2 w0", ["w3", "w0"], "w0\nw1"]


@pytest.fixture(params=["store", "cut", "add-k", "unk", "order 1", "frozen", "arpa", "mixture"])
def model(request, store):
    kind = request.param
    database = store(
        TEXT + [["w0", "<unk>"]] * (kind == "unk"), order=1 if kind == "order 1" else 4, tokenizer="whitespace"
    )
    if kind == "cut":
        database.prune(2)
    if kind not in ("frozen", "arpa", "mixture"):
        return database.model("add-k" if kind == "add-k" else None)
    database.export("a.arpa", prune=[0, 0, 1])
    database.freeze("a.lm", prune=[0, 0, 1])
    if kind == "mixture":
        others = [
            store(["w0 other w1"], "b.db", tokenizer="whitespace"),
            store(name="empty.db", tokenizer="whitespace"),
        ]
        return ngramdb.mix(["a.lm", *others], [3, 1, 1])
    return ngramdb.load("a.lm" if kind == "frozen" else "a.arpa")


def test_each_value_is_the_words_probability(model):
    words = model.vocabulary()
    assert set(words) - {"other"} == {word for tokens in TEXT for word in tokens} | {"</s>", "<unk>"}
    expected = [
        [model.probability([word], ["<s>", *model.tokenizer.opening(text)]) for word in words] for text in OPENINGS
    ]
    probabilities = 10 ** model.distribution(OPENINGS)
    assert probabilities == approx(np.array(expected), rel=1e-5)
    assert probabilities.sum(axis=1) == approx(1, rel=1e-4)
    best = sorted((p for p, word in zip(expected[2], words) if word.startswith("w1")), reverse=True)[:3]
    assert [probability for _, probability in model.predict(OPENINGS[2], 3, "w1")] == approx(best, rel=1e-5)


def test_given_words_that_it_lacks_share_the_unknown_one(model):
    whole = dict(zip(model.vocabulary(), 10 ** model.distribution("w0")[0]))
    (given,) = 10 ** model.distribution(["w0"], ["w2", "never", "<unk>", "two words", "</s>", "<s>"])
    assert given == approx([whole["w2"], *[whole["<unk>"] / 3] * 3, whole["</s>"], 0])
    assert (model.distribution([], ["w0"]).shape, model.distribution("w0", []).shape) == ((0, 1), (1, 0))
    for wrong in ("w0", [1]):
        with pytest.raises(ngramdb.UsageError, match="list of strings"):
            model.distribution("w0", wrong)


def test_it_generates_from_that_distribution(model):
    drawn = Counter(
        text.removeprefix("w0").strip() or "</s>" for text in model.generate(600, start="w0", seed=1, max_tokens=1)
    )
    chances = dict(zip(model.vocabulary(), 10 ** model.distribution("w0")[0]))
    assert all(abs(drawn[word] / 600 - chance) < 0.06 for word, chance in chances.items())


def test_it_follows_a_store_and_its_case(store):
    database = store(lowercase=True)
    model = ngramdb.mix([database])
    assert model.vocabulary() == ["</s>", "<unk>"]
    for word in ("a", "b"):
        database.add(word)
        assert model.vocabulary()[-1] == word
        assert 10 ** model.distribution("", [word.upper()])[0, 0] == approx(model.probability(word, "<s>"))


@pytest.mark.parametrize("packed", sorted(STORES.glob("[12].lm.gz")), ids=lambda path: path.name)
def test_an_older_frozen_file_says_that_it_has_no_words(cli, write, packed):
    model = ngramdb.load(write("old.lm", gzip.decompress(packed.read_bytes())))
    assert cli("predict", "old.lm").failed("earlier release", "again")
    assert 10 ** model.distribution("The cat", ["sat"])[0, 0] == approx(model.probability("sat", "<s> The cat"))
