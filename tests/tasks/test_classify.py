import random

import pytest
from helpers import G

from ngramdb import classify


def writer(seed, sentences, favourite):
    """Every writer draws on one long-tailed vocabulary, and has a favourite word."""
    generator, words = random.Random(seed), [favourite, *(f"w{rank}" for rank in range(2000))]
    weights = [0.5, *(1 / rank for rank in range(1, 2001))]
    drawn = generator.choices(words, weights, k=20 * sentences)
    return [" ".join(drawn[start : start + 20]) for start in range(0, len(drawn), 20)]


def labels(texts, stores, **options):
    return [row.label for row in classify(texts, stores, **options)]


def test_unknown_words_do_not_favour_a_store_100_times_smaller(store):
    stores = [store(writer(1, 10, "whilst"), "small.db"), store(writer(2, 1000, "while"), "large.db")]
    unknown = " ".join(f"new{number}" for number in range(200))
    (nothing,) = classify(unknown, stores)
    assert (nothing.label, nothing.margin, nothing.evidence) == ("large", 0, {})
    assert labels([f"{unknown} while {unknown}", f"{unknown} whilst {unknown}"], stores) == ["large", "small"]


def test_size_alone_decides_nothing(store):
    stores = [store(writer(1, 20, "same"), "small.db"), store(writer(2, 2000, "same"), "large.db")]
    assert 0.3 < labels(writer(3, 300, "same"), stores).count("small") / 300 < 0.7


def test_ten_labels_of_unequal_size_and_order(store):
    stores = {f"by{n}": store(writer(n, 20 * (n + 1), f"fad{n}"), f"{n}.db", order=2 + n % 2) for n in range(10)}
    texts = [" ".join(writer(100 + n, 15, f"fad{n}")) for n in range(10)]
    assert labels(texts, stores) == list(stores)
    assert labels(texts, dict(reversed(stores.items()))) == list(stores)


def test_word_order_counts_and_is_shown(store, cli, write):
    store(["good , not bad"] * 5, "reviews.pos.db")
    store(["bad , not good"] * 5, "neg.db")
    rows = cli(
        "classify", write("in.txt", "it is not bad\n\nit is not good\n"), "neg.db", "reviews.pos.db", "--json"
    ).rows
    assert [(row["label"], row["runner_up"]) for row in rows] == [("reviews.pos", "neg"), ("neg", "reviews.pos")]
    assert set(rows[0]["evidence"]) == {"not bad", "bad </s>", "not bad </s>"}
    assert sum(rows[0]["evidence"].values()) == pytest.approx(rows[0]["margin"])


@pytest.mark.parametrize("order", [1, 3])
def test_chinese_and_empty_texts(store, order):
    stores = [store(["球队赢了比赛"], "sport.db", order=order), store(["公司的利润增长了"], "trade.db", order=order)]
    assert labels(["比赛开始", "利润下降", ["球"]], stores) == ["sport", "trade", "sport"]
    assert [row.margin for row in classify("", stores)] == [0]


def test_stores_that_cannot_be_compared(store, cli, write):
    store(G, "a.db")
    store(G, "lower.db", lowercase=True)
    store(G, "chars.db", tokenizer="chars")
    store([], "empty.db").stats()
    text = write("more/in.txt", "the cat")
    store(G, "more/a.db")
    assert cli("classify", text, "a.db", "lower.db").failed("a.db", "lower.db", "lowercase")
    assert cli("classify", text, "a.db", "chars.db").failed("tokenizers differ")
    assert cli("classify", text, "a.db", "empty.db").failed("empty.db", "no counts")
    assert cli("classify", text, "a.db").failed("two stores", status=2)
    assert cli("classify", text, "a.db", "more/a.db").failed("Rename", status=2)


def test_size_alone_does_not_decide_among_many_labels(store):
    sizes = [40, 40, 160, 160, 640, 640]
    stores = [store(writer(n, size, "same"), f"{size}-{n}.db") for n, size in enumerate(sizes)]
    won = [label.partition("-")[0] for label in labels(writer(9, 600, "same"), stores)]
    assert min(won.count(str(size)) for size in sizes) > 60
