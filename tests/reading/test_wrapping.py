"""Hard-wrapped prose is noticed, and no other text is taken for it."""

import random
import textwrap

import pytest
from helpers import select, table

from ngramdb.reading.deciding import decide
from ngramdb.reading.files import named_file
from ngramdb.reading.options import ReadOptions
from ngramdb.reading.wrapping import is_hard_wrapped
from ngramdb.settings import Settings
from ngramdb.tokens.tokenizers import load_tokenizer

WORDS = load_tokenizer(Settings())
VOCABULARY = "the of and a to in was she he it that had with for morning garden letter walked, thought nothing"


def prose(count=60, seed=0):
    """Sentences of random words."""
    generator, words = random.Random(seed), VOCABULARY.split()
    return [
        " ".join([*generator.choices(words, k=generator.randint(5, 30)), "again."]).capitalize() for _ in range(count)
    ]


def book(width=70, seed=0):
    lines = prose(seed=seed)
    return "\n\n".join(textwrap.fill(" ".join(lines[start : start + 6]), width) for start in range(0, 60, 6)) + "\n"


@pytest.mark.parametrize("width", [40, 60, 72, 120])
def test_hard_wrapped_text_is_prose(cli, write, width):
    assert "read as prose" in cli("ingest", "a.db", write("book.txt", book(width))).err
    assert "prose" not in cli("ingest", "b.db", write("lines.txt", "\n".join(prose()))).err
    assert table("a.db") == table("b.db")
    assert select("a.db", "SELECT sentences FROM sources") == [("prose",)]
    assert cli("perplexity", "a.db", "book.txt", "--json").rows == cli("perplexity", "a.db", "lines.txt", "--json").rows
    assert len(cli("score", "a.db", "book.txt", "--json").rows) == len(list(filter(None, book(width).split("\n"))))


@pytest.mark.parametrize("option", [("--sentences", "line"), ("--format", "text"), ("--tokenizer", "whitespace")])
def test_an_option_keeps_wrapped_lines(cli, write, option):
    assert "prose" not in cli("ingest", "a.db", write("book.txt", book()), *option).err
    assert select("a.db", "SELECT sentences FROM sources") == [("line",)]


@pytest.mark.parametrize(
    "shape",
    [
        lambda number, line: line.capitalize(),
        lambda number, line: line.rstrip(".,") + ",",
        lambda number, line: f"pat{number % 3}: {line}",
        lambda number, line: f"host 10:{number:02} {line}",
        lambda number, line: f'say = "{line}"',
        lambda number, line: line[: 20 + number * 7 % 50],
    ],
    ids=["verse", "clauses", "chat", "log", "code", "ragged"],
)
def test_other_line_ends_are_kept(write, shape):
    lines = [shape(number, line) for number, line in enumerate(filter(None, book().split("\n")))]
    assert decide(named_file(write("a.txt", "\n".join(lines))), ReadOptions(), WORDS.settings).sentences == "line"


def test_ragged_prose_is_told_from_stanzas_by_its_last_lines():
    generator, words = random.Random(0), iter(" ".join(prose(300)).split())

    def line(width):
        text = next(words)
        while len(text) < width:
            text += " " + next(words)
        return text

    paragraphs = ["".join(line(generator.randint(52, 70)) + "\n" for _ in range(8)) for _ in range(20)]
    assert not is_hard_wrapped("\n".join(paragraphs))
    assert is_hard_wrapped("\n".join(paragraph + line(generator.randint(1, 60)) + "\n" for paragraph in paragraphs))


def test_a_library_gives_only_a_few_notices(cli, write):
    for seed in range(20):
        write(f"books/{seed}.txt", book(seed=seed))
    assert cli("ingest", "a.db", "books").err.count("read as prose") == 6
    assert select("a.db", "SELECT count(*) FROM sources WHERE sentences = 'prose'") == [(20,)]
