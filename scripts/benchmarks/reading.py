"""Text in nested records, in a program's table and in documents, and what the digest of the text costs."""

from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import ngramdb
from benchmarks import forms
from benchmarks.corpora import read
from benchmarks.harness import WHITESPACE, Bench, Row, installed, must_have_same_counts, race, timed, within
from ngramdb.reading.files import named_file
from ngramdb.reading.text_digest import TextDigest


def measure(bench: Bench) -> Iterator[Row]:
    corpora, text = bench.corpora, bench.corpora.text
    flat, nested = forms.in_format(corpora, text, "jsonl"), forms.as_chats(corpora, text)
    ours, theirs, plain = bench.best(
        partial(bench.ingest, nested, *WHITESPACE, "--field", "messages.content"),
        partial(bench.ingest, flat, *WHITESPACE, name="flat.db"),
        partial(bench.ingest, text, *WHITESPACE, name="plain.db"),
    )
    must_have_same_counts(bench.new, bench.folder / "plain.db")
    yield within("`--field messages.content`", ours, "flat JSON Lines", theirs, 1.3)
    if installed("pandas"):
        yield _data_frame(bench, flat)
    blocks = list(named_file(text).text())
    (digest,) = race(lambda: deque(TextDigest().adding(blocks), 0))
    yield within("the digest of the text, by itself", digest, "a plain ingest", plain, 0.03)


def _data_frame(bench: Bench, flat: Path) -> Row:
    import pandas as pd

    def ingest(source: object) -> None:
        with ngramdb.open(bench.fresh(bench.new.name), create=True, tokenizer="whitespace") as database:
            database.ingest(source)

    frame = pd.DataFrame({"text": list(read(bench.corpora.text))})
    theirs, ours = bench.best(partial(timed, ingest, flat), partial(timed, ingest, frame))
    must_have_same_counts(bench.new, bench.folder / "plain.db")
    return within("a DataFrame, as a call", ours, "flat JSON Lines", theirs, 1.3)
