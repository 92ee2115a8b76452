"""Texts and small tools that many tests share."""

import json
import os
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from ngramdb.reading.deciding import decide
from ngramdb.reading.files import named_file
from ngramdb.reading.options import ReadOptions
from ngramdb.settings import Settings
from ngramdb.tokens.sentences import read_chunks
from ngramdb.tokens.tokenizers import load_tokenizer

ROOT = Path(__file__).parent.parent
STORES = ROOT / "tests/stores"
SAM = ["I am Sam", "Sam I am", "I do not like green eggs and ham"]
G = ["the cat sat", "the cat ran", "the dog sat"]
WORDS = load_tokenizer(Settings())
COMMAND = [sys.executable, "-m", "ngramdb"]
AWKWARD = ["007", "1e3", "NULL", "nan", "it's", '"x"', "a\\b", "100%", "_", "=1+1", "'=2", "-", "é", "猫", "a,b", "a!"]

# Root may write anywhere, so a test of permissions must run its commands without that right.
AS_USER = ["setpriv", "--bounding-set=-dac_override"] if os.name == "posix" and os.geteuid() == 0 else []
SYMLINKS = pytest.mark.posix("Windows lets only administrators make symbolic links")
REPLACES_OPEN_FILE = pytest.mark.posix("Windows refuses to delete or replace a file that is open")
# On Windows, `os.kill(pid, 9)` ends a process just as abruptly, with that status.
KILLED = -9 if os.name == "posix" else 9


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]

    def failed(self, *words, status=1):
        """Whether the command failed cleanly, with a message that has all the words."""
        assert self.status == status, self
        assert "Traceback" not in self.err
        for word in words:
            assert word in self.err, self.err
        return True


def select(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(sql, parameters).fetchall()


def table(path):
    return {(n, context, word): count for n, context, word, count in select(path, "SELECT * FROM ngrams")}


def contents(path):
    """The counts and all that is derived from them."""
    return {name: select(path, f"SELECT * FROM {name}") for name in ("ngrams", "repeats", "contexts", "orders")}


def files():
    return {path.name for path in Path().iterdir()}


def split(lines):
    return [line.split() for line in lines]


def as_text(sentences):
    return "".join(" ".join(tokens) + "\n" for tokens in sentences)


def random_sentences(seed, sentences=200, vocabulary=60, longest=12):
    """Zipf-distributed text, with some tokens that tempt a careless program."""
    generator = random.Random(seed)
    words = [f"w{rank}" for rank in range(vocabulary)]
    words[5:5] = AWKWARD
    words = words[:vocabulary]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [generator.choices(words, weights, k=generator.randint(1, longest)) for _ in range(sentences)]


def read_lines(file, reading):
    return [" ".join(line.split()) for line in "".join(read_chunks(file, reading, WORDS)).split("\n") if line.strip()]


def sentences_of(name, **options):
    """The sentences that `ingest` would count in a file."""
    file = named_file(name)
    return read_lines(file, decide(file, ReadOptions(**options), WORDS.settings))
