"""Time ngramdb beside its peers, check that their results agree, and print Markdown tables. It runs on Linux.

Every corpus is made from TEXT, which has one tokenized sentence a line. docs/performance.md has the method.
Peers: KenLM's lmplz, build_binary and query on the PATH; the Python packages kenlm, duckdb and nltk.
A row whose peer is missing is left out.
"""

import argparse
import platform
import sqlite3
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.corpora import Corpora
from benchmarks.harness import Bench, compile_package

SECTIONS = [
    *("baseline", "building", "training", "reading", "changing", "asking", "scoring", "speech", "models", "pruning"),
    *("exploring", "selecting", "memory", "cluster", "large", "huge"),
]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("text", type=Path, metavar="TEXT")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, metavar="SECTION", help=f"of {', '.join(SECTIONS)}")
    parser.add_argument("--baseline", metavar="PYTHON", help="a Python that has another version of ngramdb installed")
    parser.add_argument("--rows", nargs="+", metavar="WORD", help="only the baseline's rows that hold one of these")
    parser.add_argument("--held-out", type=Path, help="text to test models on, in place of the end of TEXT")
    parser.add_argument("--chinese", type=Path, help="Chinese text, for the rows that need it")
    parser.add_argument("--speech", type=Path, metavar="FOLDER", help="see benchmarks/speech.py")
    parser.add_argument("--runs", type=int, default=3, help="rounds of each short command")
    parser.add_argument("--scratch", type=Path, default=Path("benchmark-work"), help="keeps the corpora between runs")
    options = parser.parse_args()
    options.only = options.only or [name for name in SECTIONS if name != "baseline" or options.baseline]
    if ("baseline" in options.only) != bool(options.baseline):
        parser.error("--baseline and the section baseline need each other")
    if options.rows and not options.baseline:
        parser.error("--rows needs --baseline")
    return options


def main() -> None:
    options = parse_options()
    corpora = Corpora(options.text, options.scratch.resolve(), options.held_out)
    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {compile_package(sys.executable)}")
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        bench = Bench(options, corpora, Path(folder).resolve())
        for section in options.only:
            print(f"\n### {section}\n\n| What | ngramdb | Beside | Target | Met |\n|---|---|---|---|---|", flush=True)
            for *cells, met in import_module(f"benchmarks.{section}").measure(bench):
                print("|", " | ".join([*cells, {None: "", True: "yes", False: "**no**"}[met]]), "|", flush=True)


if __name__ == "__main__":
    main()
