"""What keeping text costs, how fast it is searched, and what cleaning a list adds."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import NGRAMDB, WHITESPACE, Bench, Row, Run, at_most, must_be_same_store, race, run, within

import ngramdb

KEEPING = (*WHITESPACE, "--keep-text", "--keep", "year")
PHRASES = ("of the", "a great deal of", "in the * of the", "un* to", "no such phrase anywhere")


def measure(bench: Bench) -> Iterator[Row]:
    records = _as_documents(bench.options.corpus, 10_000, bench.scratch / "documents.jsonl")
    kept, plain = bench.best(
        lambda: bench.ingest(records, *KEEPING, name="kept.db"), lambda: bench.ingest(records, *WHITESPACE)
    )
    store, other = bench.scratch / "kept.db", bench.scratch / "new.db"
    must_be_same_store(store, other)
    yield within("`ingest --keep-text` of 10,000 documents", kept, "without it", plain, 1.7)
    yield at_most("its space", store.stat().st_size / other.stat().st_size, 1.5, "times as much")
    yield from _searches(store, targets=True)
    yield from _lists(other)

    if bench.options.large:
        records = _as_documents(bench.options.large, 100_000, records)
        large = bench.ingest(records, *KEEPING, name="kept.db")
        yield within("the same for the large corpus, as 100,000", large, "10,000", kept, 12)
        yield at_most("its peak memory", large.megabytes, 1024, "MB")
        yield from _searches(store, targets=False)
        yield at_most("peak memory of that trend", run(*NGRAMDB, "trend", store, "of the").megabytes, 1024, "MB")


def _as_documents(corpus: Path, count: int, path: Path) -> Path:
    """Cut a corpus into so many records, which are spread over a hundred years."""
    with open(corpus, encoding="utf-8", newline="\n") as lines, open(path, "w", encoding="utf-8") as file:
        total = sum(1 for _ in lines)
        lines.seek(0)
        for number in range(count):
            text = "".join(next(lines) for _ in range(total * number // count, total * (number + 1) // count))
            print(json.dumps({"year": 1900 + 100 * number // count, "text": text}, ensure_ascii=False), file=file)
    return path


def _searches(store: Path, targets: bool) -> Iterator[Row]:
    def row(what: str, result: Run, limit: float | None) -> Row:
        milliseconds = 1000 * result.seconds
        return at_most(what, milliseconds, limit, "ms") if targets and limit else (what, str(result), "", "", None)

    with ngramdb.open(store) as db:
        for phrase, result in zip(PHRASES, race(*(partial(db.concordance, phrase) for phrase in PHRASES))):
            yield row(f"the first 20 concordance lines of `{phrase}`", result, 30)
        trend, window = race(partial(db.trend, "of the", "year"), partial(db.collocations, "house", window=5), rounds=3)
    yield row("a trend of `of the`", trend, 500)
    yield row("collocates within 5 words of `house`", window, None)


def _lists(store: Path) -> Iterator[Row]:
    with ngramdb.open(store) as db:
        lists = {"top": db.top, "search '* of *'": partial(db.search, "* of *"), "collocations": db.collocations}
        for name, call in lists.items():
            clean, usual = race(partial(call, words_only=True), call, rounds=3)
            yield within(f"`{name} --words-only`, as a call", clean, "without it", usual, 2)
