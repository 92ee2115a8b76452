"""Time ngramdb beside the peers that are installed, check that their counts agree, and print Markdown tables.

Peers: KenLM's lmplz, build_binary and query on the PATH; the Python packages kenlm, duckdb and nltk.
Corpora hold one tokenized sentence a line. A row whose corpus or peer is missing is left out.
"""

import argparse
import compileall
import platform
import sqlite3
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Bench

SECTIONS = [
    *("ingest", "baseline", "large", "huge", "readers", "exchange"),
    *("scoring", "calls", "corners", "models", "pruning", "kept_text", "explore", "cluster", "commands"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--held-out", type=Path, help="text that is not in the corpus, at least 1,000 lines")
    parser.add_argument("--other", type=Path, help="other text of the corpus's size")
    parser.add_argument("--large", type=Path, help="a corpus ten times the size")
    parser.add_argument("--huge", type=Path, help="a folder of files, about forty times the size in all")
    parser.add_argument("--increment", type=Path, help="new text, a hundredth of the large corpus")
    parser.add_argument("--chinese", type=Path, help="raw Chinese text")
    parser.add_argument("--unlike", type=Path, help="a corpus of another kind, such as code or logs")
    parser.add_argument("--baseline", type=Path, help="a Python that has another version of ngramdb installed")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--runs", type=int, default=3, help="of each short command; the best counts")
    parser.add_argument("--scratch", type=Path, help="a folder to work in and keep; by default a temporary one")
    options = parser.parse_args()
    compileall.compile_dir(Path(__file__).parent.parent / "ngramdb", quiet=1)  # as installing it does
    with tempfile.TemporaryDirectory(dir=".") as temporary:
        scratch = (options.scratch or Path(temporary)).resolve()
        scratch.mkdir(exist_ok=True)
        if len(options.only) == 1:
            run_section(options, scratch)
            return
        print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {platform.machine()}", flush=True)
        for section in options.only:  # each in a new process, since a child inherits its parent's peak memory
            subprocess.run([sys.executable, *sys.argv, "--scratch", scratch, "--only", section], check=True)


def run_section(options: argparse.Namespace, scratch: Path) -> None:
    (section,) = options.only
    rows = import_module(f"benchmarks.{section}").measure(Bench(options, scratch))
    print(f"\n### {section}\n\n| What | ngramdb | Beside | Target | Met |\n|---|---|---|---|---|")
    for *cells, met in rows:
        print("|", " | ".join([*cells, "" if met is None else "yes" if met else "**no**"]), "|", flush=True)


if __name__ == "__main__":
    main()
