"""Text into a new store: beside the peers, and in other forms."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import forms
from benchmarks.corpora import read, write_lines
from benchmarks.harness import (
    HAS_KENLM,
    NGRAMDB,
    PEERS,
    WHITESPACE,
    Bench,
    Row,
    Run,
    arpa_sizes,
    best,
    faster,
    in_memory,
    installed,
    megabytes_of,
    must_agree,
    must_have_same_counts,
    rows_in,
    run,
    select,
    within,
)


def measure(bench: Bench) -> Iterator[Row]:
    corpora = bench.corpora
    for corpus, order in ((corpora.text, 3), (corpora.text, 5), (corpora.wide, 3)):
        yield from beside_kenlm(bench, corpus, order, bench.options.runs)
    if installed("duckdb"):
        yield faster("`text`", *_beside_counter(bench, "DuckDB", corpora.text, "true"), 1.2)
    if installed("nltk"):
        tenth = corpora.file("tenth.txt", list(read(corpora.text))[::10])
        yield faster("a tenth of it", *_beside_counter(bench, "NLTK", tenth, "context = '' AND word != '</s>'"))
    yield from _other_ways(bench)


def beside_kenlm(bench: Bench, corpus: Path, order: int, rounds: int) -> Iterator[Row]:
    """It leaves the store in `bench.new`."""
    what, disk = f"`{corpus.stem}`, order {order}", []

    def ingest() -> Run:
        bench.fresh(bench.new.name)
        result, megabytes = bench.with_peak_disk(partial(bench.ingest, corpus, *WHITESPACE, "--order", order))
        disk.append(megabytes)
        return result

    kenlm = [partial(bench.lmplz, corpus, order), bench.build_binary] if HAS_KENLM else []
    ours, *theirs = best([ingest, *kenlm], rounds)
    ((words, tokens),) = select(bench.new, 'SELECT rows, total FROM orders WHERE "order" = 1')
    yield in_memory(f"{what}: {tokens:,} tokens with `</s>`, {words:,} words, {rows_in(bench.new):,} rows", ours)
    size = f"{megabytes_of(bench.new):,.0f} MB, {bench.new.stat().st_size / rows_in(bench.new):.1f} bytes a row"
    yield Row("its store", size, f"peak disk {max(disk):,.0f} MB")
    if theirs:
        # KenLM's header counts <s> and <unk>, and no n-gram with a second <s>.
        sql = """SELECT count(*) FILTER (WHERE context || ' ' NOT GLOB '<s> <s> *') + 2 * ("order" = 1)
                 FROM ngrams GROUP BY "order" """
        must_agree("the numbers of n-grams", [rows for (rows,) in select(bench.new, sql)], arpa_sizes(bench.arpa))
        yield faster(what, ours, "`lmplz` + `build_binary`", Run(sum(step.seconds for step in theirs)), 2)
        yield faster(what, ours, "`lmplz` alone", theirs[0])


def _beside_counter(bench: Bench, peer: str, corpus: Path, comparable_rows: str) -> tuple[Run, str, Run]:
    report = bench.folder / "peer.out"
    ours, theirs = bench.best(
        lambda: bench.ingest(corpus, *WHITESPACE),
        lambda: run(*PEERS, peer.lower(), corpus, bench.fresh("peer.duckdb"), stdout=report),
    )
    sums = select(
        bench.new, f'SELECT count(*), sum(count * count) FROM ngrams WHERE {comparable_rows} GROUP BY "order"'
    )
    must_agree(f"ngramdb's and {peer}'s counts", str(sums), report.read_text().strip().splitlines()[-1])
    return ours, peer, theirs


def _other_ways(bench: Bench) -> Iterator[Row]:
    corpora, text = bench.corpora, bench.corpora.text
    files = forms.as_files(corpora, text, 10_000)
    sources = [*(forms.in_format(corpora, text, suffix) for suffix in ("gz", "jsonl", "parquet", "json")), files]
    plain, words, *others, rerun, increment = bench.best(
        lambda: bench.ingest(text, *WHITESPACE, name="plain.db"),
        lambda: bench.ingest(text),
        *(partial(bench.ingest, source, *WHITESPACE, name=f"{source.name}.db") for source in sources),
        lambda: run(*NGRAMDB, "ingest", bench.folder / f"{files.name}.db", files),
        lambda: run(*NGRAMDB, "ingest", bench.copy(bench.store(corpora.other)), text),
    )
    yield within("the `words` tokenizer", words, "`whitespace`", plain, 1.25)
    for source, ours in zip(sources, others):
        must_have_same_counts(bench.folder / "plain.db", bench.folder / f"{source.name}.db")
        yield within(f"`{source.name}`", ours, "one plain file", plain, 1.5 if source == files else 1.3)
    yield within("a rerun over those files", rerun, "the first run", others[-1], 0.25)
    yield within("into a store of `other`", increment, "into a new one", plain, 2.5)
    if bench.options.chinese:
        chinese = raw_chinese(bench, times=1)
        (ours,) = bench.best(lambda: bench.ingest(chinese))
        usual = plain.each(rows_in(bench.folder / "plain.db"))
        yield within("raw Chinese, for each row", ours.each(rows_in(bench.new)), "`text`", usual, 1.5)


def raw_chinese(bench: Bench, times: int) -> Path:
    lines = [line.replace(" ", "") for line in read(bench.options.chinese)]
    return write_lines(bench.folder / "chinese.txt", lines * times)
