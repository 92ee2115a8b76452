import random

import pytest

from ngramdb import ModelError
from ngramdb.tasks.correct import slips
from ngramdb.tasks.correct.letters import Alphabet

TEXT = [
    "The letter came from my sister .",
    "Please fill in the form today .",
    "We walked to the station in London .",
    "I don't know the answer .",
    "Моя сестра читает книгу .",
    "Nous allons à l'école demain .",
] * 30


@pytest.fixture(params=[{}, {"lowercase": True}, {"tokenizer": "whitespace"}], ids=str)
def db(store, request):
    return store(TEXT, **request.param)


def corrected(db, *lines, **options):
    return [row.corrected for row in db.correct(lines, **options)]


def test_slips_are_corrected_and_all_else_is_kept(db):
    cases = {
        "  Teh leter\tcame  from my siter.)  ": "  The letter\tcame  from my sister.)  ",
        "The letter came form my sister.": "The letter came from my sister.",
        "Please fill in the from today.": "Please fill in the form today.",
        "I dont know the anwser!": "I don't know the answer!",
        "Моя сетсра читает кнгу.": "Моя сестра читает книгу.",
        "Nous allons à l'ecole demain.": "Nous allons à l'école demain.",
    }
    assert corrected(db, *cases) == list(cases.values())


def test_what_may_be_right_is_left_alone(db):
    lines = [
        *TEXT[:6],
        "The letter came from my Lister.",
        "We walked to the STATON in london at 10:30, teh2 or 3rd.",
        "See http://teh.example/leter or siter@example.org and teh_leter.",
        "We walked to the harbour, didn’t we? 我爱猫 <s> <unk>",
        "I don’t know the e\u0301cole " + "a" * 100,
        "...",
        "",
    ]
    assert corrected(db, *lines) == lines


def test_caution(store):
    assert corrected(store(TEXT), "my siter", caution=20) == ["my siter"]


def test_the_corrector_follows_the_store(store):
    db = store(TEXT)
    assert corrected(db, "my sitter .") == ["my sister ."]
    db.add(["my sitter ."] * 30)
    assert corrected(db, "my sitter .") == ["my sitter ."]


@pytest.mark.parametrize(("text", "order"), [(TEXT, 1), (TEXT, 2), (TEXT, 5), (["我爱猫", "1 2 3"], 3)])
def test_any_store_of_words_serves(store, text, order):
    assert corrected(store(text, order=order), "the letter 我爱毛") == ["the letter 我爱毛"]


def test_a_store_of_characters_is_refused(store):
    with pytest.raises(ModelError, match="default tokenizer"):
        corrected(store(TEXT, tokenizer="chars"), "teh")


def test_the_command_prints_a_row_for_each_line_that_is_not_blank(store, cli):
    store(TEXT)
    assert cli("correct", "test.db", "--json", stdin=" from my  siter \r\n\r\n42\r\n").rows == [
        {"text": " from my  siter ", "corrected": " from my  sister ", "changes": [["siter", "sister"]]},
        {"text": "42", "corrected": "42", "changes": []},
    ]


def one_edit_from(word):
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    edits = {head + letter + tail[skip:] for head, tail in cuts for letter in ("", *"abc") for skip in (0, 1)}
    return edits | {head + tail[1::-1] + tail[2:] for head, tail in cuts}


def test_the_index_finds_every_word_within_two_edits():
    generator = random.Random(0)
    typed = ["".join(generator.choices("abc", k=length)) for length in (3, 6, 7, 8, 11)]
    near = [{second for first in one_edit_from(word) for second in one_edit_from(first)} - {""} for word in typed]
    words = sorted(set().union(*near))
    alphabet = Alphabet(words)
    pairs = slips.SlipModel(alphabet.encode(words), alphabet).near(alphabet.encode(typed), 2)
    found = {(first, words[second]) for first, second in zip(*pairs)}
    assert found >= {(number, word) for number, each in enumerate(near) for word in each}
