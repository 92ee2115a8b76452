"""Install ngramdb into .venv, count the sample text, and ask about it."""

import shlex
import subprocess
import tempfile
from pathlib import Path

from environment import ROOT, install

COMMANDS = ["ingest demo.db sample.txt", "query demo.db The cat", "predict demo.db 'The dog' -k 3"]


def demonstrate(python: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sample.txt").write_bytes((ROOT / "scripts" / "sample.txt").read_bytes())
        for command in COMMANDS:
            print(f"\n$ ngramdb {command}", flush=True)
            subprocess.run([python, "-m", "ngramdb", *shlex.split(command)], cwd=folder, check=True)


if __name__ == "__main__":
    demonstrate(install("."))
