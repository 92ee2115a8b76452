"""Wrapped prose becomes sentences."""

import random

import pytest
from helpers import select

from ngramdb.errors import UsageError
from ngramdb.reading.options import check_language
from ngramdb.tokens import first_edition
from ngramdb.tokens.prose import split_prose


def sentences(*parts, language="en", split=split_prose):
    chunks = ["\n" + part for part in parts]  # a chunk repeats the newline before it
    return [line.strip() for line in "".join(split(chunks, language)).split("\n") if line.strip()]


# A bar shows where each sentence ends.
SPLIT = [
    ("en", "We got 'em all. |The bus came. |It was rainin' hard."),
    ("en", 'He said, "It is late. |We must go. |Come!" |She stayed.'),
    ("en", "‘Is it Anne’s? |I think so.’ |“No.” |(It was not. |It was his.) |_Very_ good."),
    ("en", '"Oh!" said she. |"Mr. J. R. Lee met Mrs. Clay," he said--"Dr. Lee, e.g. at No. 5." |Oh! no.'),
    ("en", "It surprises me. |Mary said no. |So did I. |Pens, ink, &c. and paper.--|Then he left."),
    ("en", "1. It is 3.14 at https://example.org/a?b=1.[2] |Wait... |What?! |This; That: Those… |Yes."),
    ("en", "the cat sat. |the dog ran."),
    ("de", "Im 19. Jahrhundert kam z. B. Dr. Kurz. |Er rief: „Komm. |Es ist spät.“ |»Geh!« |Sie ging."),
    ("fr", "M. Dupont dit : « Viens ! |Il est tard. » |« Oh ! » dit-elle."),
    ("es", "—¡Hola! —dijo el Sr. García. |¿Qué tal?"),
    ("fi", "Hän tuli 3. tammikuuta. |Esim. Matti oli siellä. |Se oli hyvä."),
    ("ru", "А. С. Пушкин жил на ул. Мойки. |— Да! — сказал он."),
    ("el", "Τι κάνεις; |Καλά."),
    ("hi", "यह घर है। |वह गया।"),
    ("sw", "Habari yako? |Nzuri sana."),
    ("zh", "他说：“我们走吧。|天黑了！！”|她没动。|“好吗？”，他问。|真的吗?|是３．１４。"),
    ("en", "我爱猫。|我爱狗。"),
    ("ja", "「行こう。|もう遅い。」と彼は言った。|はい。"),
]
JOINED = [
    ("gar-\nden", "garden"),
    ("Gar- \n   den", "Garden"),
    ("GAR-\nDEN", "GARDEN"),
    ("Mc\xad\nDonald", "McDonald"),
    ("сло\u2010\nво", "слово"),
    ("भा-\nरत", "भारत"),
    ("so--gar-\nden--so", "so--garden--so"),
    ("ill-\nness", "illness"),
    ("well-\nknown", "well-known"),
    ("Twenty-\none", "Twenty-one"),
    ("Anglo-\nSaxon", "Anglo-Saxon"),
    ("US-\nbased", "US-based"),
    ("1990-\n1995", "1990-1995"),
    ("e-\nmail", "e-mail"),
    ("mother-\nin-law", "mother-in-law"),
    ("Ein-\nund Ausgang", "Ein- und Ausgang"),
    ("way--\nshe", "way-- she"),
    ("way -\nshe", "way - she"),
    ("他说：\n“我爱\n猫”", "他说：“我爱猫”"),
    ("แมวกิน\nปลา", "แมวกินปลา"),
    ("나는\n간다", "나는 간다"),
]


@pytest.mark.parametrize(("language", "text"), SPLIT)
def test_where_sentences_end(language, text):
    assert sentences(text.replace("|", ""), language=language) == [part.strip() for part in text.split("|")]


@pytest.mark.parametrize(("wrapped", "joined"), JOINED)
def test_lines_are_joined(wrapped, joined):
    assert sentences(wrapped) == [joined]


def test_nothing_is_joined_across_paragraphs():
    assert sentences("gar-\n \t\n\nden Mr.\n\nLee") == ["gar-", "den Mr.", "Lee"]


@pytest.mark.parametrize("seed", range(5))
def test_the_cuts_between_chunks_make_no_difference(seed):
    rng = random.Random(seed)
    pieces = [text.replace("|", "") for _, text in SPLIT] + [wrapped for wrapped, _ in JOINED] + ["on and " * 40]
    text = "".join(rng.choice(pieces) + rng.choice([" ", "  ", "\n", " \n ", "\n \n", "\n\n\n"]) for _ in range(300))
    whole = sentences(text)
    assert len(whole) > 300
    assert sentences(*text) == whole
    cuts = sorted(rng.sample(range(len(text)), 100))
    assert sentences(*(text[start:end] for start, end in zip([0, *cuts], [*cuts, None]))) == whole


def test_an_endless_sentence_is_passed_on_in_parts():
    parts = list(split_prose(["on and " * 50_000] * 10, "en"))
    assert "".join(parts).strip() == ("on and " * 500_000).strip()
    assert max(map(len, parts)) < 1_500_000


def test_sources_of_the_first_release_keep_their_rules():
    text = "We got 'em all. The gar-\nden. It was rainin' hard. Go."
    assert sentences(text, language="nonsense", split=first_edition.split_prose) == [
        "We got 'em all. The gar- den. It was rainin' hard.",
        "Go.",
    ]


@pytest.mark.parametrize(
    ("given", "recorded"),
    [("de-DE", "de"), ("DE", "de"), ("de_DE", "de"), ("deu", "de"), ("pt-BR", "pt"), ("zh-Hans", "zh"), ("sw", "sw")],
)
def test_a_language_is_recorded_by_its_code(given, recorded):
    assert check_language(given) == recorded


@pytest.mark.parametrize("language", ["nonsense", "german", "jp", "xx", "und", ""])
def test_an_unknown_language(language):
    with pytest.raises(UsageError, match="ISO 639"):
        check_language(language)


@pytest.mark.parametrize(("language", "expected"), [("de-DE", 2), ("DE", 2), ("en", 3)])
def test_the_language_chooses_the_rules(cli, write, language, expected):
    write("a.txt", "Er kam am 3. Oktober in den Gar-\nten. Sie blieb.\n")
    cli("ingest", "a.db", "a.txt", "--sentences", "prose", "--language", language)
    counts = dict(select("a.db", 'SELECT word, count FROM ngrams WHERE "order" = 1'))
    assert (counts["</s>"], counts["Garten"]) == (expected, 1)
    assert cli("ingest", "b.db", "a.txt", "--language", "nonsense").failed("'nonsense'", status=2)
