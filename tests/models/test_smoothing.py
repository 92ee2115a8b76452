import math
import random

import numpy as np
import pytest
import reference
from helpers import SAM, G, random_sentences
from pytest import approx

import ngramdb

PROPER = ["kneser-ney", "witten-bell", "add-k"]
ALL = [*PROPER, "stupid-backoff", "mle"]


def log10(probability):
    return math.log10(probability) if probability else -math.inf


@pytest.mark.parametrize("smoothing", ALL)
@pytest.mark.parametrize("order", [1, 2, 3, 4])
@pytest.mark.parametrize("counted_unknown", [[], [["w0", "<unk>", "w1"]] * 3])
def test_scores_equal_the_reference(store, smoothing, order, counted_unknown):
    corpus = random_sentences(order, 400, vocabulary=300) + counted_unknown
    model = store(corpus, order=4).model(smoothing, order=order, k=0.5 if smoothing == "add-k" else 1)
    expected = reference.Model(corpus, order, smoothing, k=0.5)
    text = random_sentences(99, 40, vocabulary=500) + corpus[:10] + [[]]
    wanted = [log10(p) for tokens in text for p in expected.token_probabilities(tokens)]
    assert [token.log10_prob for token in model.token_scores(text)] == approx(wanted)
    assert model.score_many(text) == approx([sum(map(log10, expected.token_probabilities(tokens))) for tokens in text])
    assert [model.score(tokens) for tokens in text] == [
        score._replace(log10_prob=approx(score.log10_prob)) for score in model.scores(text)
    ]


@pytest.mark.parametrize("smoothing", ALL)
def test_predict_is_the_true_top_k(store, smoothing):
    corpus = random_sentences(1, 1500, vocabulary=900) + [["<unk>"]] * 300
    model, expected = store(corpus).model(smoothing), reference.Model(corpus, 3, smoothing)
    generator = random.Random(2)
    for tokens in [[], ["never", "seen"], *(tokens[:3] for tokens in generator.sample(corpus[:1500], 12))]:
        k, prefix = generator.choice([1, 5, 30]), generator.choice(["", "", "w1", "w77", "zz"])
        words = [word for word in expected.vocabulary if word.startswith(prefix) and word != "<unk>"]
        truth = {word: expected.probability(word, ["<s>", *tokens]) for word in words}
        best = model.predict(tokens, k, prefix)
        assert [p for _, p in best] == approx(sorted(filter(None, truth.values()), reverse=True)[:k])
        assert [p for _, p in best] == approx([truth[word] for word, _ in best])


def test_predict_among_many_common_words(store):
    corpus = random_sentences(3, 5000, vocabulary=60)
    best = store(corpus).model("witten-bell").predict("never seen", 3)
    expected = reference.Model(corpus, 3, "witten-bell")
    truth = sorted(((expected.probability(word, ["?", "?"]), word) for word in expected.vocabulary), reverse=True)
    assert best == [(word, approx(probability)) for probability, word in truth[:3]]


@pytest.mark.parametrize("smoothing", PROPER)
@pytest.mark.parametrize(
    ("corpus", "tokenizer"), [(["red fox", "blue jay"], "words"), (SAM, "chars"), (G * 2, "words"), (["a"], "words")]
)
def test_small_models_sum_to_one_in_every_context(store, smoothing, corpus, tokenizer):
    database = store(corpus, tokenizer=tokenizer)
    model = database.model(smoothing)
    words = [row.word for row in database.top(99, order=1)] + ["<unk>"]
    seen = {row.context for n in (1, 2, 3) for row in database.top(8, order=n)}
    for context in [*seen, "new words", f"new {words[0]}"]:
        probabilities = [model.probability([word], context.split()) for word in words]
        assert min(probabilities) > 0
        assert sum(probabilities) == approx(1)


def test_fallback_discounts_are_reported(store, cli):
    assert store(G * 2).model().settings()["fallback_orders"] == [1, 2, 3]
    assert "Fallback discounts are in use at order 1, 2, 3" in cli("score", "test.db", stdin="the cat").err
    assert store(random_sentences(1, 900, 400), "b.db").model().settings()["fallback_orders"] != [1, 2, 3]


def test_the_order_of_lines_does_not_matter(store, tmp_path):
    store(["d", "d", "d", "a"], "a.db").export("a.arpa")
    store(["a", "d", "d", "d"], "b.db").export("b.arpa")
    assert (tmp_path / "a.arpa").read_text("utf-8") == (tmp_path / "b.arpa").read_text("utf-8")


def test_kneser_ney_matches_kenlm(store, cli):
    store(G)
    for words, expected in [
        ("<unk>", -1.146128),
        ("the", -0.873127),
        ("the cat", -0.498990),
        ("the cat sat", -0.372524),
    ]:
        (row,) = cli("query", "test.db", words, "--smoothing", "kneser-ney", "--json").rows
        assert math.log10(row["probability"]) == approx(expected, abs=1e-6)
    assert cli("score", "test.db", "--json", stdin="the dog ran\n\nthe owl sat\n").rows == [
        {"text": text, "log10_prob": approx(log10), "tokens": 4, "unknown": new, "probability": approx(10**log10, 1e-5)}
        for text, log10, new in [("the dog ran", -2.432692, 0), ("the owl sat", -2.924571, 1)]
    ]
    (row,) = cli("perplexity", "test.db", "-", "--json", stdin="the owl sat").rows
    assert (row["perplexity"], row["perplexity_known"]) == approx((5.38447, 2.46676), abs=1e-5)
    assert (row["tokens"], row["unknown"], row["smoothing"], row["order"]) == (4, 1, "kneser-ney", 3)
    tokens = cli("score", "test.db", "--tokens", "--json", stdin="the owl sat").rows
    assert [(row["word"], row["length"], row["unknown"]) for row in tokens] == [
        ("the", 2, False),
        ("owl", 0, True),
        ("sat", 1, False),
        ("</s>", 2, False),
    ]


def test_mle_scores_by_the_chain_rule(store, cli):
    store(SAM, order=2)
    seen, unseen = cli("score", "test.db", "--smoothing", "mle", "--json", stdin="I am Sam\nSam ham").rows
    assert 10 ** seen["log10_prob"] == approx(1 / 9)
    assert unseen["log10_prob"] is None
    (row,) = cli("perplexity", "test.db", "--smoothing", "mle", "--json", stdin="I am Sam\nSam ham").rows
    assert (row["perplexity"], row["zero_probability"]) == (None, 1)


def test_questions_that_have_no_answer(store, cli):
    store(G)
    assert cli("perplexity", "test.db", "--smoothing", "stupid-backoff", stdin="the").failed("not probabilities")
    assert cli("perplexity", "test.db", stdin="\n").failed("no sentences")
    assert cli("score", "test.db", "--order", "4").failed("orders 1 to 3", status=2)
    assert cli("score", "test.db", "--smoothing", "good").failed("kneser-ney", status=2)
    store(name="empty.db").close()
    assert cli("score", "empty.db", stdin="the").failed("no counts")
    assert cli("predict", "empty.db", "--json").rows == []


@pytest.mark.parametrize(
    "call",
    [
        lambda db: db.model().generate(seed=1.5),
        lambda db: db.model().generate("2"),
        lambda db: db.model().generate(temperature="hot"),
        lambda db: db.model().predict("the", 2.5),
        lambda db: db.model(order=2.0),
        lambda db: db.probability("cat", order=1.5),
        lambda db: db.top(1.5),
        lambda db: db.export("a.arpa", prune="0,1"),
        lambda db: ngramdb.freeze(db, "a.lm", max_ngrams=1e6),
        lambda db: ngramdb.mix([db, db], ["1", "2"]),
    ],
)
def test_a_number_of_the_wrong_kind_is_a_usage_error(store, call):
    with pytest.raises(ngramdb.UsageError):
        call(store(G))


def test_numbers_of_numpy_are_numbers(store):
    model = store(G).model()
    assert model.generate(np.int64(2), seed=np.int32(1), temperature=np.float32(1)) == model.generate(2, seed=1)


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("query test.db the cat --add-k 0.5", "--add-k"),
        ("query test.db the cat --smoothing kneser-ney --add-k 0.5", "--add-k"),
        ("score test.db --add-k 2", "--add-k"),
        ("score a.arpa --add-k 2", "--add-k"),
        ("export test.db b.arpa --add-k 2", "--add-k"),
        ("export test.db b.csv --smoothing kneser-ney", "--smoothing"),
        ("export a.arpa b.arpa --prune 0", "--prune"),
        ("rerank test.db --grouped --field body", "--grouped"),
        ("similar test.db --pairs a.tsv -k 3", "-k"),
        ("similar test.db cat --encoding gbk", "--encoding"),
    ],
)
def test_an_option_that_can_have_no_effect_is_a_usage_error(store, cli, command, option):
    store(G).export("a.arpa")
    assert cli(*command.split(), stdin="the cat").failed(option, status=2)


def test_a_long_text_is_scored_in_parts(store, monkeypatch):
    model, text = store(random_sentences(1)).model(), random_sentences(2, 20)
    whole = list(model.token_scores(text))
    for size in (7, 8, 9):
        monkeypatch.setattr("ngramdb.models.model._TOKENS_AT_A_TIME", size)
        assert list(model.token_scores(text)) == whole


def test_markers_in_scored_text_are_boundaries(store):
    model = store(G).model()
    plain = model.score("the cat").log10_prob
    assert model.score_many(["<s>the cat</s>", "<s> the cat </s>", ["<s>", "the", "cat", "</s>"]]) == approx(
        [plain] * 3
    )
    assert model.score("the cat </s> <s> the cat").log10_prob == approx(2 * plain)
    assert model.score_many([]).shape == (0,)


def test_perplexity_streams_through_one_long_line(store, write, squeeze):
    model = store(random_sentences(1), tokenizer="whitespace").model()
    line = " ".join(word for tokens in random_sentences(2) for word in tokens)
    score = model.score(line)
    squeeze(10**9)
    assert model.file_perplexity(write("a.txt", line)).perplexity == approx(10 ** (-score.log10_prob / score.tokens))


def test_an_open_model_sees_later_commits(store):
    model = store(G).model()
    assert model.predict("the", 1)[0].word == "cat"
    before = model.probability("owl", "the")
    with ngramdb.open("test.db") as other:
        other.add(["the owl"] * 9)
    assert model.probability("owl", "the") > 2 * before
    assert model.predict("the", 1)[0].word == "owl"
    assert model.score("the owl").unknown == 0


def test_prefix_follows_the_stores_case(store, cli):
    store(["Émile writes", "Zola writes"], lowercase=True)
    assert [row["word"] for row in cli("predict", "test.db", "", "--prefix", "É", "--json").rows] == ["émile"]
    assert cli("predict", "test.db", "--prefix", "%", "--json").rows == []


def test_a_prefix_also_finds_words_in_another_case(store):
    model = store(["in Paris", "in Paris", "in peace", "in PDF", "in Rome"]).model()
    assert [word for word, _ in model.predict("in", prefix="p")] == ["peace", "Paris", "PDF"]
    assert [word for word, _ in model.predict("in", 1, prefix="p")] == ["peace"]
    assert [word for word, _ in model.predict("in", prefix="pa")] == ["Paris"]


def test_generate_is_repeatable_and_prints_no_markers(store, cli):
    store([*SAM, "<unk> am <unk>"])
    first, second = (cli("generate", "test.db", "--seed", 1, "-n", 20, "--json").rows for _ in range(2))
    assert first == second
    assert len({row["text"] for row in first}) > 5
    assert not any("<" in row["text"] for row in first)


def test_generate_follows_the_model(store):
    model = store(G).model()
    samples = model.generate(1500, start="the", seed=0, max_tokens=1)
    share = model.probability("cat", "<s> the") / (1 - model.probability("<unk>", "<s> the"))
    assert np.mean([text == "the cat" for text in samples]) == approx(share, abs=0.04)
    assert model.generate(2, temperature=0) == model.generate(2, top_k=1) == ["the cat sat"] * 2
    assert set(model.generate(30, seed=0, temperature=0.02)) <= set(G)
    assert store(["ab c"], "chars.db", tokenizer="chars").model("mle").generate() == ["ab c"]


@pytest.mark.parametrize("smoothing", ALL)
@pytest.mark.parametrize("temperature", [1, 0.5, 2, 0.05])
@pytest.mark.parametrize("counted_unknown", [[], [["w0", "<unk>"]] * 9])
def test_each_word_is_generated_as_often_as_its_probability_says(store, smoothing, temperature, counted_unknown):
    corpus = [*random_sentences(5, 60, vocabulary=5), ["w0", "rare"], *counted_unknown]
    expected = reference.Model(corpus, 3, smoothing)
    words = [word for word in expected.vocabulary if word != "<unk>"]
    weights = np.array([expected.probability(word, ["<s>", "w0"]) for word in words]) ** (1 / temperature)
    texts = store(corpus).model(smoothing).generate(3000, start="w0", seed=1, temperature=temperature, max_tokens=1)
    drawn = [f"{text} </s>".split()[1] for text in texts]
    assert [drawn.count(word) / len(drawn) for word in words] == approx(weights / weights.sum(), abs=0.03)


def test_a_commit_that_is_still_in_the_log_is_seen(store, monkeypatch):
    database = store(G)
    model = database.model("mle")
    assert model.probability("cat", "the") == approx(2 / 3)
    monkeypatch.setattr("ngramdb.store.write.session.tidy", lambda store: None)  # so the file itself does not change
    database.add("the owl")
    assert model.probability("cat", "the") == approx(2 / 4)


def test_laplace_is_add_one_and_score_shows_the_probability(store, cli):
    database = store(["I am Sam", "Sam I am", "I do not like green eggs and ham"], order=2)
    add_one = database.probability("am", "I", smoothing="add-k", k=1)
    assert database.probability("am", "I", smoothing="laplace") == add_one != 2 / 3
    assert cli("query", "test.db", "I am", "--smoothing", "laplace", "--add-k", 2).failed("adds 1", status=2)
    score = ["score", "test.db", "--smoothing", "mle", "--json"]
    assert cli(*score, stdin="I am Sam").rows[0]["probability"] == pytest.approx(1 / 9)
    each = [row["probability"] for row in cli(*score, "--tokens", stdin="I am Sam").rows]
    assert each == pytest.approx([2 / 3, 2 / 3, 1 / 2, 1 / 2])
