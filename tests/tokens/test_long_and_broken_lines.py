"""Line breaks inside a program's strings, and text that has none for a very long way."""

import base64
import random
import unicodedata
from pathlib import Path

import pytest
from helpers import SAM, table

import ngramdb
from ngramdb.settings import MAX_TOKEN, Settings
from ngramdb.support.budget import Budget
from ngramdb.tokens.token_ids import LINE_END_ID, encode_sentences
from ngramdb.tokens.tokenizers import load_tokenizer
from ngramdb.tokens.tokenizers.normal_forms import composed

BLOB = base64.b64encode(random.Random(0).randbytes(1_500_000)).decode()


@pytest.fixture(params=["\n", "\r\n", "\r", "\n \n"])
def document(request):
    return request.param.join(["", *SAM, ""])


def test_a_string_is_counted_as_its_file_is(store, write, document):
    from_file = store(name="file.db")
    from_file.ingest(write("a.txt", document))
    database = store([document])
    assert table(database.path) == table(from_file.path) == table(store(SAM, "lines.db").path)
    database.subtract(document)
    assert table(database.path) == {}


def test_a_string_has_the_scores_of_its_lines(store, write, document):
    model = store(SAM).model()
    assert model.perplexity([document]) == model.perplexity(SAM) == model.file_perplexity(write("a.txt", document))
    whole = pytest.approx(model.score_many(SAM).sum())
    assert model.score(document)[1:] == (whole, 17, 0)
    assert model.score_many([document, "\n", "I am\n"]).tolist() == [whole, *model.score_many(["", "I am"])]
    assert model.score_many([["Sam"], document])[1] == whole


def test_a_context_starts_after_its_last_line_break(store):
    database = store(SAM)
    model = database.model()
    assert model.predict("I do\rSam") == model.predict("Sam")
    assert model.predict("I do\n") == model.predict("")
    assert database.probability("I", given="am\n") == database.query("am\nI").probability == pytest.approx(2 / 3)
    assert (database.count("I\nam"), database.count("I am\n")) == (0, 2)


def test_the_applications_end_a_sentence_at_a_line_break(store):
    database = store(["a b", "c d"] * 9 + ["a b e d"] * 20)
    (decoding,) = database.decode(["a b\n{e|c} d"])
    assert decoding == ("a b\nc d", pytest.approx(database.model().score("a b\nc d").log10_prob))
    tagged = store(["go/V", "to/P go/N"] * 9, "tagged.db", tokenizer="whitespace")
    assert [each.tags for each in tagged.tag(["to go", "to\ngo\n"])] == [["P", "N"], ["P", "V"]]
    spelled = store(["bottle", "we like battle", "we like"] * 30, "spelled.db")
    corrections = spelled.correct(["we like bittle", "we like\nbittle"], caution=-3)
    assert [each.corrected for each in corrections] == ["we like battle", "we like\nbottle"]


def test_what_the_first_edition_added_can_be_subtracted(store):
    database = store(["a b c d"], tokenizer="words-1")  # which is how 0.1.0 counted the string below
    with pytest.raises(ngramdb.StoreError, match="exactly as it was counted"):
        database.subtract(["a\nb\r\nc\rd"])
    database.subtract([" ".join("a\nb\r\nc\rd".splitlines())])
    assert table(database.path) == {}


@pytest.mark.parametrize("tokenizer", ["words", "words-1", "whitespace", "icu", "jieba"])
def test_a_blob_is_the_unknown_word_however_it_is_read(store, write, monkeypatch, caplog, tokenizer):
    lines = [BLOB, f"a {BLOB} b"]
    database = store(tokenizer=tokenizer)
    database.ingest(write("a.txt", "\n".join(lines)))
    (notice,) = caplog.messages
    assert all(part in notice for part in ("a.txt", "2 runs", "<unk>", BLOB[:20]))
    expected = table(store(["<unk>", "a <unk> b"], "expected.db", tokenizer=tokenizer).path)
    assert table(database.path) == table(store(lines, "added.db", tokenizer=tokenizer).path) == expected
    assert database.model().score(lines[1])[1:] == database.model().score("a <unk> b")[1:]
    monkeypatch.setattr(Budget, "read_bytes", 70_001)
    database.remove("a.txt")
    assert table(database.path) == {}


def test_a_blob_is_just_what_is_over_the_limit(store):
    database = store(["x" * MAX_TOKEN, "y" * (MAX_TOKEN + 1), f"图片{BLOB}在这"], order=1)
    assert {word[:2] for _, _, word in table(database.path)} == {"xx", "<u", *"图片在这", "</"}
    assert database.count("<unk>") == 2


@pytest.mark.parametrize(
    ("tokenizer", "unit", "tokens"), [("chars", "acgt", 4), ("words", "แมวกิน", 5), ("words", "コーヒーをのむ", 4)]
)
def test_a_long_line_without_spaces_is_counted(store, write, tokenizer, unit, tokens):
    repeats = 1_300_000 // len(unit)
    change = store(tokenizer=tokenizer).ingest(write("a.txt", unit * repeats))
    assert (change.sentences, change.tokens) == (1, tokens * repeats)


def test_a_flood_of_combining_marks_is_put_in_order(store):
    marks = "\u0301\u0316\u0f73\u0344\u093e\u0327"
    text = "a" + "".join(random.Random(0).choices(marks, k=2000))
    assert composed(text) == unicodedata.normalize("NFC", text)
    database = store(["a" + "\u0301\u0316" * 100_000], order=1)
    assert table(database.path) == {(1, "", "á" + "\u0316" * 100_000 + "\u0301" * 99_999): 1, (1, "", "</s>"): 1}


def test_the_highest_order(store):
    sentence = " ".join("abcdefghijklmnopq")
    database = store([sentence, sentence, *SAM], order=16)
    assert database.count(sentence[4:] + " </s>") == 2
    assert [row[:2] for row in database.search("a" + " *" * 15)] == [(sentence[:-2], 2)]
    database.freeze("a.lm")
    assert ngramdb.load("a.lm").score(sentence)[1] == pytest.approx(database.model().score(sentence)[1], abs=1e-4)
    database.export("a.arpa")
    assert "\\16-grams:" in Path("a.arpa").read_text("utf-8")
    database.plot("a.svg")
    assert "16-grams" in Path("a.svg").read_text("utf-8")


@pytest.mark.parametrize("tokenizer", ["words", "chars"])
def test_a_long_sentence_has_the_same_tokens_in_a_batch(monkeypatch, squeeze, tokenizer):
    loaded = load_tokenizer(Settings(tokenizer=tokenizer))
    texts = ["a b", " ".join(f"w{number % 90}, 猫 <unk>" for number in range(400)) + " </s> x\ny", "", "c"]
    words, ids = encode_sentences(texts, loaded)
    squeeze(36_000)
    monkeypatch.setattr("ngramdb.tokens.token_ids.MAX_TOKEN", 1000)
    words_in_chunks, ids_in_chunks = encode_sentences(texts, loaded)
    assert words_in_chunks.take(ids_in_chunks) == words.take(ids)
    assert (ids_in_chunks == LINE_END_ID).tolist() == (ids == LINE_END_ID).tolist()
