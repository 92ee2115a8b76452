"""Inputs that could take far more memory or time than their size calls for: huge files, many files, and a long line."""

import subprocess
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import forms
from benchmarks.corpora import read, write_lines
from benchmarks.harness import NGRAMDB, WHITESPACE, Bench, Row, Run, in_memory, installed, run, within

LIMIT = 300
LEAST_MEMORY = ("--memory", f"{LIMIT}M")
LARGE_FILE_BYTES = 10**9
LONG_LINE_BYTES = 15 * 10**6


def measure(bench: Bench) -> Iterator[Row]:
    yield in_memory("`text`", bench.ingest(bench.corpora.text, *WHITESPACE, "--memory", "400M"), 400)
    yield _removal(bench)
    yield from _shared_header(bench)
    yield from _nightly(bench)
    yield from _long_line(bench)
    lines = list(islice(read(bench.corpora.text), 1000))
    yield from _whole_documents(bench)
    for suffix in (*(suffix for suffix in forms.LAYOUTS if suffix != "html"), "parquet"):
        large = _large_file(bench.folder / f"large.{suffix}", lines)
        yield in_memory(f"1 GB of `.{suffix}`", bench.ingest(large, "--order", 1, *LEAST_MEMORY), LIMIT)
        large.unlink()


def _tiny_files(bench: Bench, name: str, count: int, header: str = "", most_sentences: int = 1) -> Path:
    """Each ends with a word of its own, so that none is skipped as a copy."""
    lines = cycle(read(bench.corpora.text))
    bodies = (" ".join(islice(lines, 1 + number % most_sentences)) for number in range(count))
    return bench.corpora.files(name, ([f"{header}{body} {name}{number}"] for number, body in enumerate(bodies)))


def _removal(bench: Bench) -> Row:
    def remove(count: int) -> Run:
        folder = _tiny_files(bench, f"named{count}", count)
        bench.ingest(folder, "--keep-text")
        return run(*NGRAMDB, "remove", bench.new, *sorted(folder.iterdir()))

    many, few = bench.best(lambda: remove(1000), lambda: remove(250))
    return within("`remove` of 1,000 named files, with kept text", many, "250 files", few, 4)


def _shared_header(bench: Bench) -> Iterator[Row]:
    """Any file of the second folder might be a grown one of the first, and many different sizes must be tried."""
    header = " ".join(islice(read(bench.corpora.held_out), 1024))[:1024] + "\n"
    store = bench.fresh(bench.new.name)
    for name in ("first", "second"):
        ours = run(*NGRAMDB, "ingest", store, _tiny_files(bench, name, 2000, header, most_sentences=40), *LEAST_MEMORY)
        yield in_memory(f"the {name} folder of 2,000 files that share a header of 1 KB", ours, LIMIT)


def _nightly(bench: Bench) -> Iterator[Row]:
    folder, additions = _tiny_files(bench, "nightly", 100_000), _tiny_files(bench, "tonight", 100)
    yield in_memory("100,000 tiny files, with kept text", bench.ingest(folder, "--keep-text", *LEAST_MEMORY), LIMIT)
    yield in_memory(
        "a rerun with 100 more", run(*NGRAMDB, "ingest", bench.new, folder, additions, *LEAST_MEMORY), LIMIT
    )


def _long_line(bench: Bench) -> Iterator[Row]:
    text = bench.corpora.text.read_bytes().replace(b"\n", b" ")
    line = (text * (LONG_LINE_BYTES // len(text) + 1))[:LONG_LINE_BYTES].rpartition(b" ")[0]
    file = bench.corpora.file("long-line.txt", [line.decode()])
    yield in_memory("one line of 15 MB: `ingest --keep-text`", bench.ingest(file, "--keep-text"))
    yield in_memory("`concordance -k 1`", run(*NGRAMDB, "concordance", bench.new, bench.corpora.words.pair, "-k", 1))
    yield in_memory("`score --documents`", run(*NGRAMDB, "score", bench.new, file, "--documents"))


def _whole_documents(bench: Bench) -> Iterator[Row]:
    """Some parsers hold a whole document. Shorten each until it is no longer refused, and measure that one."""
    writers = {"html": lambda path, lines: write_lines(path, forms.laid_out(lines, "html"))}
    if installed("docx") and installed("openpyxl"):
        writers |= {"docx": forms.write_word_document, "xlsx": forms.write_workbook}
    for suffix, write in writers.items():
        path, lines = bench.folder / f"whole.{suffix}", list(islice(cycle(read(bench.corpora.text)), 200_000))
        while True:
            write(path, lines)
            ingest = [*NGRAMDB, "ingest", bench.fresh(bench.new.name), path, *LEAST_MEMORY]
            if b"held whole" not in subprocess.run(ingest, capture_output=True).stderr:
                break
            del lines[len(lines) * 4 // 5 :]
        yield in_memory(f"{len(lines):,} sentences in one `.{suffix}`", bench.ingest(path, *LEAST_MEMORY), LIMIT)


def _large_file(path: Path, lines: list[str]) -> Path:
    """The lines over and over, in the format that the suffix names."""
    suffix = path.suffix[1:]
    if suffix != "parquet":
        once = len("\n".join(forms.laid_out(lines, suffix)).encode())
        return write_lines(path, forms.laid_out(lines, suffix, times=LARGE_FILE_BYTES // once + 1))
    group = pa.table({"text": lines * 100})
    with pq.ParquetWriter(path, group.schema, compression="none", use_dictionary=False) as writer:
        for _ in range(LARGE_FILE_BYTES // group.nbytes + 1):
            writer.write_table(group)
    return path
