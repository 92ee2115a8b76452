"""`decode` and `rerank`, and the search that `correct` and `tag` share."""

import itertools
import math
import random

import numpy as np
import pytest
from helpers import G, random_sentences

from ngramdb import InputError
from ngramdb.models.live.model import LiveModel
from ngramdb.tasks.shared import viterbi

SEA = ["I see you", "I see you", "the sea is deep", "ice cream is cold", "I scream at you", "meet at 3:30"]


def texts(rows):
    return [row.text for row in rows]


def random_lattice(generator, words):
    def phrase():
        return " ".join(generator.choices(words, k=generator.choice([0, 1, 1, 1, 1, 2, 3])))

    sizes = generator.choices([1, 1, 2, 3], k=generator.randint(0, 7))
    return [{phrase(): generator.uniform(0.2, 2) for _ in range(size)} for size in sizes]


@pytest.mark.parametrize(
    ("order", "smoothing"),
    [(1, "kneser-ney"), (2, "kneser-ney"), (3, "kneser-ney"), (5, "witten-bell"), (3, "add-k"), (4, "stupid-backoff")],
)
def test_decode_equals_brute_force(store, order, smoothing):
    db = store(random_sentences(order, sentences=40, vocabulary=5), order=order, tokenizer="whitespace")
    generator, model = random.Random(order), db.model(smoothing)
    lattices = [random_lattice(generator, ["w0", "w1", "w2", "w3", "w4", "new"]) for _ in range(15)]
    for positions, found in zip(lattices, db.decode(lattices, smoothing=smoothing), strict=True):
        paths = list(itertools.product(*(position.items() for position in positions)))
        sentences = [" ".join(text for text, _ in path if text) for path in paths]
        scores = model.score_many(sentences) + [sum(math.log10(weight) for _, weight in path) for path in paths]
        assert found.score == pytest.approx(scores.max())
        assert found.text in [text for text, score in zip(sentences, scores) if score > scores.max() - 1e-9]


@pytest.mark.parametrize(
    ("written", "best"),
    [
        ("I {sea|see} you", "I see you"),
        ("the { see | sea } is deep", "the sea is deep"),
        ("I {sea:1e6|see:0.5} you", "I sea you"),
        ("I {sea|see:0} you", "I sea you"),
        ("{ice cream|I scream} at you", "I scream at you"),
        ("I see {the|} you", "I see you"),
        ("the s{e|o}{e|a} is deep", "the sea is deep"),
        ("meet at {8:30|3:30}", "meet at 3:30"),
        (r"\{ {\|} a|b \}", "{| a|b}"),
        ("no  choice", "no  choice"),
    ],
)
def test_written_alternatives(store, written, best):
    assert texts(store(SEA).decode(written)) == [best]


@pytest.mark.parametrize("tokenizer", ["words", "chars"])
def test_the_score_is_that_of_the_chosen_text(store, tokenizer):
    db = store(["我爱猫", "我爱狗", "障碍", *SEA], tokenizer=tokenizer)
    rows = list(db.decode(["我{碍|爱}{毛|猫}", "I {sea|see} you{|!}"]))
    assert texts(rows) == ["我爱猫", "I see you"]
    assert [row.score for row in rows] == pytest.approx(db.model().score_many(texts(rows)))


def test_a_forgotten_word_is_not_the_start_of_the_sentence(store):
    db = store(["a b"] * 20 + ["c a c", "d"])
    for weight in (10, 100, 1000, 10000):
        (found,) = db.decode([[{"": 1, "d": weight}, "a", "b"]])
        without, with_d = db.model().score_many(["a b", "d a b"])
        assert found.score == pytest.approx(max(without, with_d + math.log10(weight)))


def test_a_lattice_is_cut_where_all_paths_share_their_context():
    arc_counts, ones = np.array([1, 2, 1, 1, 2]), np.ones(7, int)  # a {b|c} d e {f|g}
    sentence = viterbi.Lattice(arc_counts, ones, np.zeros(7), ones, np.arange(2, 9))
    assert viterbi.piece_starts(sentence, order=3).tolist() == [0, 1, 4]
    assert viterbi.piece_starts(sentence, order=4).tolist() == [0, 1]
    c_spans_d = sentence._replace(spans=np.array([1, 1, 2, 1, 1, 1, 1]))
    assert viterbi.piece_starts(c_spans_d, order=3).tolist() == [0, 1]
    assert viterbi.piece_starts(c_spans_d, order=1).tolist() == [0, 1, 3, 4]


def test_the_work_is_linear_in_length(store, monkeypatch):
    db, asked, totals = store(G), [], []
    evaluate = LiveModel.evaluate
    monkeypatch.setattr(LiveModel, "evaluate", lambda *given: asked.append(len(given[-1])) or evaluate(*given))
    for length in (100, 200, 300):
        list(db.decode("{the|cat|sat} " * length))
        totals.append(sum(asked))
        asked.clear()
    assert totals[2] - totals[1] == totals[1] - totals[0] <= 100 * 3**3


@pytest.mark.parametrize(
    ("line", "cause"),
    [("a {b|c", "brace"), ("a b}", "brace"), ("{a|{b|c}}", "brace"), ("{a:-2.5|b}", "weight"), ("{a|b}" * 20, "1,000")],
)
def test_bad_alternatives_are_refused(store, cli, write, line, cause):
    store(G)
    assert cli("decode", "test.db", write("in.txt", f"fine\n{line}\n")).failed("in.txt, sentence 2", cause)


def test_a_search_that_is_too_wide_is_refused(store, monkeypatch):
    monkeypatch.setattr(viterbi, "MAX_PATHS", 5)
    with pytest.raises(InputError, match="fewer alternatives"):
        list(store(G).decode("{the|cat|sat} {the|cat|sat}"))


def test_decode_takes_a_frozen_model(store, cli):
    store(SEA).freeze("test.lm")
    assert cli("decode", "test.lm", "--json", stdin="I {sea|see} you").rows[0]["text"] == "I see you"


def test_rerank_normalises_for_length(store):
    db, candidates = store(["a b c d e f g h", "a b c d e f g h", "h"]), ["h", "a b c d e f g h"]
    best, other = db.rerank([text.split() for text in candidates], class_weight=0)
    assert (best.rank, best.text, other.rank) == (1, candidates[1], 2)
    assert best.score == pytest.approx(db.model().score(best.text).log10_prob / 9)
    assert texts(db.rerank(candidates, class_weight=0, length_power=0)) == candidates


def test_rerank_adds_an_outside_score_by_group(store, cli):
    store(G)
    lines = "b\tcat the sat\t0\nb\tthe cat sat\t-1\n\na\tthe dog sat\t-50\na\tsat dog the\t0\n"
    rows = cli("rerank", "test.db", "--grouped", "--weight", "0.1", "--class-weight", "0", "--json", stdin=lines).rows
    assert [(row["group"], row["text"]) for row in rows[::2]] == [("b", "the cat sat"), ("a", "sat dog the")]
    assert rows[0]["score"] == pytest.approx(rows[0]["log10_prob"] / 4 - 0.1)
    best = cli("rerank", "test.db", "--grouped", "--weight", "0.1", "-k", "1", "--json", stdin=lines).rows
    assert [row["text"] for row in best] == ["the cat sat", "sat dog the"]


@pytest.mark.parametrize("order", [1, 3])
def test_word_classes_order_new_words(store, order):
    db = store(
        [f"so {stem}ly {stem}ed ." for stem in map("".join, itertools.product("abcdefgh", repeat=3))], order=order
    )
    best, other = db.rerank(["so zipped oddly .", "so oddly zipped ."])
    assert best.log10_prob == pytest.approx(other.log10_prob)
    assert best.text == ("so oddly zipped ." if order > 1 else "so zipped oddly .")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("1\ta\t0\n1\tb", "GROUP<tab>TEXT<tab>SCORE"),
        ("\n1\ta\t1,5", "not a number"),
        ("1\ta\t0\n2\tb\t0\n1\tc\t0", "Sort"),
    ],
)
def test_bad_candidates_are_refused(store, cli, lines, cause):
    store(G)
    outcome = cli("rerank", "test.db", "--grouped", "--weight", "1", stdin=lines)
    assert outcome.failed(f"line {len(lines.splitlines())}", cause)
