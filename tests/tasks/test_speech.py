"""`CtcDecoder`."""

import math
import pickle
from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest
from helpers import ROOT
from pytest import approx

import ngramdb
from ngramdb.speech import _HOT_BONUS, _UNLISTED, _UNLISTED_LETTER
from ngramdb.tasks.speech.tuning import word_errors

LETTERS = ["<pad>", "<s>", "|", *"abcdefghijklmnopqrstuvwxyz"]
SENTENCES = ["the cat sat", "the cat sat on the mat", "a cot is a bed", "the bat sat", "all is well"] * 2


def spoken(text, labels=LETTERS):
    """Two frames for each letter, and then a blank. In `c-o/a-t`, the `o` is a little likelier than the `a`."""
    rows = []
    for sound in text.split("-") if "-" in text else text:
        row = np.full(len(labels), 1e-6)
        for place, label in enumerate(sound.split("/")):
            row[labels.index("|" if label == " " else label)] = 0.55 - 0.1 * place
        rows += [row, row, np.where(np.arange(len(labels)) == 0, 1, 1e-6)]
    return np.log(np.array(rows))


@pytest.fixture
def database(store):
    return store(SENTENCES, tokenizer="whitespace")


def exhaustive(model, labels, frames, alpha, beta, hot):
    """The score of every text, from every path."""
    chances, scores = defaultdict(float), {}
    frames = np.exp(frames) / np.exp(frames).sum(axis=1, keepdims=True)
    for path in product(range(len(labels)), repeat=len(frames)):
        spelled = "".join(labels[label] for label, _ in groupby(path) if not labels[label].startswith("<"))
        text = " ".join(spelled.replace("|", " ").replace("▁", " ").split())
        chances[text] += math.prod(frame[label] for frame, label in zip(frames, path))
    for text, chance in chances.items():
        words = text.split()
        unlisted = sum(
            _UNLISTED + _UNLISTED_LETTER * len(word) for word in words if word not in model and word not in hot
        )
        language = alpha * math.log(10) * (model.score(words).log10_prob + unlisted)
        scores[text] = math.log(chance) + language + beta * len(words) + _HOT_BONUS * sum(map(hot.count, words))
    return scores


@pytest.mark.parametrize(
    "labels", [["a", "<pad>", "|", "b"], ["▁a", "b", "▁", "ab", "<blk>"], ["", "<unk>", "é", "a", " "]]
)
@pytest.mark.parametrize("seed", range(8))
def test_a_wide_beam_equals_an_exhaustive_search(store, labels, seed):
    database = store(["a ab b", "ab a", "a b ab", "b b a aé", "aa é a"], order=1 + seed % 4, tokenizer="whitespace")
    database.freeze("a.lm")
    model = [database.model(), ngramdb.load("a.lm"), ngramdb.mix(["a.lm", database])][seed % 3]
    random = np.random.default_rng(seed)
    frames, alpha, beta = random.normal(size=(5, len(labels))), random.uniform(0, 0.6), random.normal()
    hot = ["aaa"] * (seed % 2)
    expected = exhaustive(model, labels, frames, alpha, beta, hot)
    decoder = ngramdb.CtcDecoder(model, labels, alpha, beta, 10_000, hot)
    best = decoder.best(frames, 5)
    assert [each.score for each in best] == approx(sorted(expected.values(), reverse=True)[:5], abs=1e-4)
    assert [each.score for each in best] == approx([expected[each.text] for each in best], abs=1e-4)
    assert decoder.decode(frames) == best[0].text


MISHEARD = "t-h-e- -c-o/a-t- -s-a-t"


@pytest.mark.parametrize("kind", ["store", "frozen", "arpa", "kenlm", "mixture"])
def test_every_model_mends_a_word(database, kind):
    database.export("a.arpa")
    database.freeze("a.lm")
    kenlm = ROOT / "tests/models/kenlm/sample.both.bin"
    model = {"store": database, "frozen": "a.lm", "arpa": "a.arpa", "kenlm": kenlm}.get(kind) or ngramdb.mix(
        [kenlm, database]
    )
    decoder, frames = pickle.loads(pickle.dumps(ngramdb.CtcDecoder(model, LETTERS))), spoken(MISHEARD)
    assert decoder.decode_many([frames, spoken("the"), frames[:0]] * 70) == ["the cat sat", "the", ""] * 70
    assert decoder.decode(np.exp(frames) / np.exp(frames).sum(axis=1, keepdims=True)) == "the cat sat"
    decoder.alpha = 0
    assert decoder.decode(frames + 7) == "the cot sat"


def test_word_times_and_the_runners_up(database):
    first, second = ngramdb.CtcDecoder(database, LETTERS).best(spoken(f" -{MISHEARD}- "), 2)
    assert first.words == [("the", 3, 10), ("cat", 15, 22), ("sat", 27, 34)]
    assert (second.text, second.score < first.score) == ("the cot sat", True)


def test_hot_words_and_new_words(database):
    frames = spoken("t-h-e- -c/k-a-t")
    assert ngramdb.CtcDecoder(database, LETTERS).decode(frames) == "the cat"
    assert ngramdb.CtcDecoder(database, LETTERS, hotwords=["kit kat"]).decode(frames) == "the kat"
    decoder = ngramdb.CtcDecoder(database, LETTERS)
    assert decoder.decode(spoken("the zebra sat")) == "the zebra sat"
    database.add(["the kat"] * 50)
    assert decoder.decode(frames) == "the kat"


def test_a_long_utterance_with_a_narrow_beam(database):
    frames = np.concatenate([spoken(f"{MISHEARD}- ")] * 300)
    assert ngramdb.CtcDecoder(database, LETTERS, beam=4).decode(frames) == " ".join(["the cat sat"] * 300)


def test_other_styles_of_labels(store):
    database = store([*SENTENCES, "社会主义"], lowercase=True)
    upper = {label.upper().replace("<PAD>", "[PAD]"): number for number, label in reversed(list(enumerate(LETTERS)))}
    assert ngramdb.CtcDecoder(database, upper).decode(spoken(MISHEARD)) == "THE CAT SAT"
    blank_last = np.roll(spoken(MISHEARD), -1, axis=1)
    assert ngramdb.CtcDecoder(database, LETTERS[1:], blank=len(LETTERS) - 1).decode(blank_last) == "the cat sat"
    chinese = ["<blank>", *"社会主义意"]
    decoder = ngramdb.CtcDecoder(store(["社会主义", "意"], "zh.db"), chinese)
    assert decoder.decode(spoken("社-会-主-意/义", chinese)) == "社会主义"


def test_tuning(database):
    decoder = ngramdb.CtcDecoder(database, LETTERS, alpha=0)
    utterances, references = [spoken(MISHEARD), spoken("all is wet")], ["the cat sat", "all is well well"]
    tuning = decoder.tune(iter(utterances), references)
    assert (decoder.alpha, decoder.beta) == (tuning.alpha, tuning.beta)
    errors = sum(
        word_errors(text.split(), said.split()) for text, said in zip(decoder.decode_many(utterances), references)
    )
    assert tuning.word_error_rate == errors / 7 <= 2 / 7
    assert word_errors(list("kitten"), list("sitting")) == 3
    with pytest.raises(ngramdb.UsageError, match="1 for 2"):
        decoder.tune(utterances, references[:1])
    with pytest.raises(ngramdb.InputError, match="their case"):
        decoder.tune(utterances, [text.upper() for text in references])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"labels": [label.upper().replace("PAD", "pad") for label in LETTERS]}, "cannot spell most of its words"),
        ({"labels": LETTERS[1:]}, "blank="),
        ({"labels": [0, 1]}, "list of strings"),
        ({"blank": 99}, "position"),
        ({"hotwords": ["Kat"]}, "'Kat'"),
        ({"beam": 0}, "beam"),
        ({"alpha": math.nan}, "alpha"),
        ({"alpha": "1"}, "alpha"),
    ],
)
def test_a_decoder_that_cannot_work(database, options, words):
    with pytest.raises(ngramdb.NgramdbError, match=words):
        ngramdb.CtcDecoder(database, **{"labels": LETTERS} | options)


def test_a_model_of_letters_is_refused(store):
    with pytest.raises(ngramdb.ModelError, match="parts of words"):
        ngramdb.CtcDecoder(store(SENTENCES, tokenizer="chars"), LETTERS)


def test_frames_that_cannot_be_right(database):
    decoder, frames = ngramdb.CtcDecoder(database, LETTERS), spoken("the cat")
    for wrong, words in [
        (frames.T, r"\(frames, 29\)"),
        (frames[None], "decode_many"),
        (frames[0], "shape"),
        ("text", "no array"),
        *(
            (np.where(np.arange(len(frames))[:, None] == 4, bad, frames), "frame 4")
            for bad in (np.nan, np.inf, -np.inf)
        ),
    ]:
        with pytest.raises(ngramdb.InputError, match=words):
            decoder.decode(wrong)
    with pytest.raises(ngramdb.InputError, match="utterance 1"):
        decoder.decode_many([frames, frames.T])
    assert decoder.decode(np.where(frames < -5, -np.inf, frames)) == "the cat"
