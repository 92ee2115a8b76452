"""The readers: a JSON array's time beside plain text, and each format's peak memory on a file of 1 GB."""

import json
from collections.abc import Iterator
from html import escape
from itertools import islice
from pathlib import Path

from benchmarks.harness import Bench, Row, at_most, must_be_same_store, within

LARGE_BYTES = 10**9
MEMORY_MEGABYTES = 300
TIMES = "00:00:01.000 --> 00:00:02.000"


def _word_rows(line: str) -> str:
    return "".join(f"{number}\t{word}" + "\t_" * 8 + "\n" for number, word in enumerate(line.split(), 1))


# For each suffix: what starts the file, how a line of the corpus is written, and what ends the file.
LAYOUTS = {
    "txt": ("", lambda line: line + "\n", ""),
    "jsonl": ("", lambda line: json.dumps({"text": line}) + "\n", ""),
    "json": ("[", lambda line: json.dumps({"text": line}) + ",", "{}]"),
    "csv": ("id,text\n", lambda line: '1,"' + line.replace('"', '""') + '"\n', ""),
    "tsv": ("id\ttext\n", lambda line: '1\t"' + line.replace('"', '""') + '"\n', ""),
    "html": ("<html>", lambda line: f"<p>{escape(line)}</p>\n", "</html>"),
    "xml": ("<corpus>", lambda line: f"<s>{escape(line)}</s>\n", "</corpus>"),
    "srt": ("", lambda line: f"1\n{TIMES}\n{escape(line)}\n\n", ""),
    "vtt": ("WEBVTT\n\n", lambda line: f"{TIMES}\n{escape(line)}\n\n", ""),
    "conllu": ("", lambda line: f"# text = {line}\n{_word_rows(line)}\n", ""),
}


def measure(bench: Bench) -> Iterator[Row]:
    corpus, array = bench.options.corpus, bench.scratch / "array.json"
    start, spell, end = LAYOUTS["json"]
    with open(array, "w", encoding="utf-8") as file:
        file.write(start)
        file.writelines(map(spell, _lines(corpus)))
        file.write(end)
    ours, plain = bench.best(lambda: bench.ingest(array, name="array.db"), lambda: bench.ingest(corpus))
    must_be_same_store(bench.scratch / "array.db", bench.scratch / "new.db")
    yield within("a JSON array", ours, "plain text", plain, 1.5)

    for suffix, (start, spell, end) in LAYOUTS.items():
        large, part = bench.scratch / f"large.{suffix}", "".join(map(spell, islice(_lines(corpus), 1000))).encode()
        with open(large, "wb") as file:
            file.write(start.encode())
            file.writelines(part for _ in range(LARGE_BYTES // len(part) + 1))
            file.write(end.encode())
        yield _peak_memory(bench, large)
    yield _peak_memory(bench, _large_parquet(bench))


def _large_parquet(bench: Bench) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    large = bench.scratch / "large.parquet"
    group = pa.table({"text": list(islice(_lines(bench.options.corpus), 1000)) * 100})
    with pq.ParquetWriter(large, group.schema, compression="none", use_dictionary=False) as writer:
        for _ in range(LARGE_BYTES // group.nbytes + 1):
            writer.write_table(group)
    return large


def _peak_memory(bench: Bench, large: Path) -> Row:
    result = bench.ingest(large, "--order", 1, "--memory", f"{MEMORY_MEGABYTES}M")
    large.unlink()
    return at_most(f"peak memory for 1 GB of `{large.suffix}`, in {result}", result.megabytes, MEMORY_MEGABYTES, "MB")


def _lines(corpus: Path) -> Iterator[str]:
    with open(corpus, encoding="utf-8") as file:
        yield from filter(None, map(str.strip, file))
