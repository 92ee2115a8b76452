"""Linear interpolation gives the textbook's numbers."""

import pickle

import numpy as np
import pytest
import reference
from helpers import SAM, as_text, random_sentences
from pytest import approx

from ngramdb.errors import NgramdbError, UsageError


def by_the_book(counts, weights, history, word):
    """The weighted mean of the estimates whose contexts were seen, with as many <s> as each order needs."""
    terms = []
    for n, weight in enumerate(reversed(weights), 1):
        context = " ".join((["<s>"] * n + history)[len(history) + 1 :])
        if total := sum(number for key, number in counts.items() if key[:2] == (n, context)):
            terms.append((weight, counts.get((n, context, word), 0) / total))
    return sum(weight * estimate for weight, estimate in terms) / sum(weight for weight, _ in terms)


def test_a_worked_example(store, cli):
    store(SAM)
    options = "--smoothing", "interpolated", "--weights", "0.5,0.3,0.2", "--json"

    def probability(words):
        return cli("query", "test.db", words, *options).rows[0]["probability"]

    assert probability("I am Sam") == approx(0.5 * 1 / 2 + 0.3 * 1 / 2 + 0.2 * 2 / 17)
    assert probability("ham am Sam") == approx((0.3 * 1 / 2 + 0.2 * 2 / 17) / 0.5)
    assert probability("<s> I") == probability("<s> <s> I") == approx(0.8 * 2 / 3 + 0.2 * 3 / 17)
    assert probability("I am zebra") == 0
    assert cli("score", "test.db", *options, stdin="I am Sam").status == 0


@pytest.mark.parametrize("weights", [(1,), (3, 1), (0.5, 0.3, 0.2), (0, 2, 0, 1)])
def test_one_word_a_batch_and_the_distribution_agree_with_the_book(store, weights):
    sentences, held_out = random_sentences(1, 60, 12), random_sentences(2, 12, 12)
    model = store(as_text(sentences), order=len(weights), tokenizer="whitespace").model("interpolated", weights=weights)
    counts = reference.count(sentences, len(weights))
    for tokens in filter(None, held_out):
        expected = [by_the_book(counts, weights, tokens[:at], word) for at, word in enumerate([*tokens, "</s>"])]
        assert [10**token.log10_prob for token in model.token_scores([tokens])] == approx(expected)
        assert pickle.loads(pickle.dumps(model)).probability(tokens[:1], ["<s>"]) == approx(expected[0])
        assert model.predict(tokens, 1)[0].probability == approx(
            max(by_the_book(counts, weights, tokens, word) for n, _, word in counts if n == 1)
        )


def test_cut_off_counts_still_sum_to_one(store):
    db = store(as_text(random_sentences(3, 80, 10)), tokenizer="whitespace")
    db.prune(2)
    model = db.model("interpolated")
    words = [word for word in model.vocabulary() if word != "<s>"]
    for given in ("<s>", *(row.context for row in db.top(5))):
        assert np.sum([model.probability([word], given) for word in words]) == approx(1)


@pytest.mark.parametrize(
    ("smoothing", "weights", "cause"),
    [
        ("interpolated", [0.5, 0.5], "needs 3 weights"),
        ("interpolated", [1, -1, 1], "not negative"),
        ("interpolated", [0, 0, 0], "not all 0"),
        ("interpolated", [1, 1, float("nan")], "must be numbers"),
        ("mle", [1, 1, 1], "only interpolated"),
    ],
)
def test_wrong_weights(store, smoothing, weights, cause):
    with pytest.raises(UsageError, match=cause):
        store(SAM).query("I am", smoothing=smoothing, weights=weights)


def test_it_cannot_be_written(store):
    with pytest.raises(NgramdbError, match="witten-bell"):
        store(SAM).export("a.arpa", smoothing="interpolated")
