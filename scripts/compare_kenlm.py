"""Compare every probability and back-off of ngramdb's ARPA export with those of KenLM's lmplz, pruned and not.

The corpus holds one tokenized sentence a line. The exit status is 1 if any differs by over 1e-4 in log10.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import ngramdb

TOLERANCE = 1e-4


def read_arpa(path: Path) -> pa.Table:
    lines = pc.split_pattern(pa.array([path.read_bytes()], pa.large_binary()), "\n").values
    entries = lines.filter(pc.match_substring(lines, "\t"))
    ending = pa.scalar(b"0", pa.large_binary()), pa.scalar(b"\t", pa.large_binary())  # the top order has no back-off
    cells = pc.split_pattern(pc.binary_join_element_wise(entries, *ending), "\t")
    numbers = {name: pc.list_element(cells, at).cast(pa.float64()) for name, at in (("log10", 0), ("backoff", 2))}
    return pa.table({"ngram": pc.list_element(cells, 1), **numbers})


def largest_difference(ours: pa.Table, theirs: pa.Table) -> float:
    positions = pc.index_in(ours["ngram"], theirs["ngram"].combine_chunks())
    if len(ours) != len(theirs) or positions.null_count:
        return float("inf")
    return max(
        pc.max(pc.abs(pc.subtract(ours[name], theirs[name].take(positions)))).as_py() for name in ("log10", "backoff")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--orders", type=int, nargs="+", default=[2, 3, 4, 5])
    options = parser.parse_args()
    worst = 0.0
    with tempfile.TemporaryDirectory(dir=".") as folder:
        corpus, words, ours, theirs = (Path(folder, name) for name in ("corpus", "words", "ours.arpa", "theirs.arpa"))
        # lmplz's discounts can differ slightly from the formula's, as it tallies one n-gram of each order under the
        # wrong count. Ending the corpus with a line of one new word avoids that.
        corpus.write_bytes(options.corpus.read_bytes().rstrip(b"\n") + b"\nzzlast\n")
        words.write_bytes(b" ".join(word for word, _ in Counter(corpus.read_bytes().split()).most_common(5000)))
        with ngramdb.open(Path(folder, "a.db"), create=True, order=max(options.orders), tokenizer="whitespace") as db:
            db.ingest(corpus)
            for order in options.orders:
                prune = [0, 1, 1, 2, 2][:order]
                for name, settings, flags in [
                    ("whole", {}, []),
                    ("pruned", {"prune": prune}, ["--prune", *prune]),
                    ("5,000 words", {"vocab": words}, ["--limit_vocab_file", words]),
                ]:
                    db.export(ours, order=order, **settings)
                    lmplz = ["lmplz", "-o", order, "-S", "2G", "-T", folder, "--text", corpus, "--arpa", theirs, *flags]
                    subprocess.run(list(map(str, lmplz)), check=True, capture_output=True)
                    table = read_arpa(ours)
                    difference = largest_difference(table, read_arpa(theirs))
                    print(
                        f"order {order}, {name}: {len(table):,} n-grams, largest difference {difference:.1e}",
                        flush=True,
                    )
                    worst = max(worst, difference)
    sys.exit(worst > TOLERANCE)


if __name__ == "__main__":
    main()
