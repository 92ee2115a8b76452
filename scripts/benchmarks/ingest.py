"""Text into a store, and the simplest questions."""

import gzip
import json
import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.harness import (
    HAS_KENLM,
    NGRAMDB,
    WHITESPACE,
    Bench,
    Row,
    Run,
    at_most,
    faster,
    installed,
    must_agree,
    must_be_same_store,
    run,
    seconds_each,
    select,
    within,
)

PEERS = Path(__file__).with_name("peers.py")


def measure(bench: Bench) -> Iterator[Row]:
    yield from _against_peers(bench)
    yield from _variations(bench)
    yield from _questions(bench)


def _against_peers(bench: Bench) -> Iterator[Row]:
    corpus, new = bench.options.corpus, bench.scratch / "new.db"
    for order in (5, 3):
        ingest = partial(bench.ingest, corpus, *WHITESPACE, "--order", order)
        rounds = [(ingest(), *(bench.kenlm(corpus, order) if HAS_KENLM else ())) for _ in range(bench.options.runs)]
        ours, *kenlm = map(min, zip(*rounds))
        if kenlm:
            bench.check_against_kenlm(new)
            yield faster(f"ingest, order {order}", ours, "`lmplz` + `build_binary`", kenlm[1], 2)
            yield faster(f"ingest, order {order}", ours, "`lmplz` alone", kenlm[0], None)
        yield at_most(f"peak memory, order {order}", max(runs[0].megabytes for runs in rounds), 1024, "MB")
    rows = select(new, "SELECT count(*) FROM ngrams")[0][0]
    yield at_most("file size, order 3", new.stat().st_size / rows, 27, "bytes a row")
    yield at_most(
        "peak memory, `--memory 400M`", bench.ingest(corpus, *WHITESPACE, "--memory", "400M").megabytes, 400, "MB"
    )

    def beside(peer: str, text: Path, condition: str) -> tuple[Run, str, Run]:
        report = bench.scratch / "peer.out"
        ours, theirs = bench.best(
            lambda: bench.ingest(text, *WHITESPACE),
            lambda: run(sys.executable, PEERS, peer.lower(), text, bench.fresh("peer.duckdb"), stdout=report),
        )
        sums = select(new, f'SELECT count(*), sum(count * count) FROM ngrams WHERE {condition} GROUP BY "order"')
        must_agree(f"ngramdb's and {peer}'s counts", str(sums), report.read_text().strip().splitlines()[-1])
        return ours, peer, theirs

    if installed("duckdb"):
        yield faster("ingest, order 3", *beside("DuckDB", corpus, "true"), 1.2)
    if installed("nltk"):
        tenth = bench.scratch / "tenth.txt"
        tenth.write_bytes(b"".join(corpus.read_bytes().splitlines(keepends=True)[::10]))
        yield faster("ingest of a tenth", *beside("NLTK", tenth, "context = '' AND word != '</s>'"), None)


def _variations(bench: Bench) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    options, corpus = bench.options, bench.options.corpus
    lines = corpus.read_text(encoding="utf-8").split("\n")
    forms = {name: bench.scratch / name for name in ("corpus.gz", "corpus.jsonl", "corpus.parquet", "files")}
    forms["corpus.gz"].write_bytes(gzip.compress(corpus.read_bytes(), 3))
    forms["corpus.jsonl"].write_text("".join(json.dumps({"text": line}) + "\n" for line in lines))
    pq.write_table(pa.table({"text": lines}), forms["corpus.parquet"])
    shutil.rmtree(forms["files"], ignore_errors=True)
    forms["files"].mkdir()
    for number in range(10_000):
        part = lines[number * len(lines) // 10_000 : (number + 1) * len(lines) // 10_000]
        (forms["files"] / f"{number}.txt").write_text("\n".join(part), encoding="utf-8")

    def rerun_after_renaming() -> Run:
        for path in list(forms["files"].iterdir()):
            path.rename(path.with_name(f"x{path.name}"))
        return run(*NGRAMDB, "ingest", bench.scratch / "files.db", forms["files"])

    plain, words, *others, rerun, renamed = bench.best(
        lambda: bench.ingest(corpus, *WHITESPACE, name="plain.db"),
        lambda: bench.ingest(corpus),
        *(partial(bench.ingest, path, *WHITESPACE, name=f"{name}.db") for name, path in forms.items()),
        lambda: run(*NGRAMDB, "ingest", bench.scratch / "files.db", forms["files"]),
        rerun_after_renaming,
    )
    yield within("the `words` tokenizer", words, "`whitespace`", plain, 1.25)
    for name, what, ours in zip(forms, ("gzip", "JSON Lines", "Parquet", "10,000 small files"), others):
        must_be_same_store(bench.scratch / "plain.db", bench.scratch / f"{name}.db")
        yield within(what, ours, "one plain file", plain, 1.5 if name == "files" else 1.3)
    yield within("a rerun over those 10,000 files", rerun, "the first run", others[-1], 0.25)
    yield within("a rerun after all are renamed", renamed, "the first run", others[-1], 0.5)
    if options.other:
        (ours,) = bench.best(lambda: run(*NGRAMDB, "ingest", bench.copy(bench.store(options.other)), corpus))
        yield within("into a store of other text", ours, "into a new one", plain, 2.5)
    if options.chinese:
        (ours,) = bench.best(lambda: bench.ingest(options.chinese))
        rows, usual = (
            select(bench.scratch / name, "SELECT sum(rows) FROM orders")[0][0] for name in ("new.db", "plain.db")
        )
        each = Run(ours.seconds / rows * 1e6), "the corpus", Run(plain.seconds / usual * 1e6)
        yield within("raw Chinese, for a million rows", *each, 1.5)


def _questions(bench: Bench) -> Iterator[Row]:
    import ngramdb

    store = bench.store(bench.options.corpus)
    keys = select(store, 'SELECT * FROM ngrams WHERE "order" = 3 AND abs(random()) % 200 = 0 ORDER BY random()')
    query = partial(run, *NGRAMDB, "query", store, "--", *keys[0][1:3])
    imports = partial(run, sys.executable, "-c", "import typer, sqlalchemy")
    ours, theirs = map(min, zip(*[(query(), imports()) for _ in range(5)]))
    yield within("`ngramdb query`", ours, "`import typer, sqlalchemy`", theirs, 1.3)

    sql = 'SELECT count FROM ngrams WHERE "order" = ? AND context = ? AND word = ?'
    with ngramdb.open(store) as database, closing(sqlite3.connect(store)) as bare:
        texts, lookups = [f"{context} {word}" for _, context, word, _ in keys], [key[:3] for key in keys]
        must_agree("`db.count` and SQL", list(map(database.count, texts)), [key[3] for key in keys])
        ours = Run(median(seconds_each(database.count, texts)) * 1e6)
        theirs = Run(median(seconds_each(lambda key: bare.execute(sql, key).fetchone(), lookups)) * 1e6)
    yield within("a million `db.count`", ours, "bare `sqlite3`", theirs, 3)
