"""Install ngramdb as users do, without development tools, and use each install from another folder.

The installs are a built wheel, the last commit by its git URL, and the checkout beside packages that users often have.
"""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

from demo import demonstrate
from environment import ROOT, install

# These hold back versions that ngramdb needs too: transformers those of tokenizers, and pyctcdecode those of NumPy.
NEIGHBOURS = {"transformers": ".[all]", "pyctcdecode": "."}


def use(python: Path, folder: Path) -> None:
    demonstrate(python)
    program, sample = python.with_name("ngramdb"), ROOT / "scripts" / "sample.txt"
    # Writing to an old store needs the Alembic migrations, and the frozen model needs Numba.
    (folder / "a.db").write_bytes(gzip.decompress((ROOT / "tests/stores/0001.db.gz").read_bytes()))
    for arguments in (
        ["ingest", "a.db", sample, "--again"],
        ["check", "a.db"],
        ["export", "a.db", "a.arpa"],
        ["freeze", "a.db", "a.lm"],
        ["score", "a.lm", sample],
    ):
        subprocess.run([program, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    page = "from importlib.resources import files; assert any(files('ngramdb.web').joinpath('static').iterdir())"
    subprocess.run([python, "-c", page], cwd=folder, check=True)


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, ROOT], check=True)
    for requirement in (str(next(folder.glob("*.whl"))), f"git+{ROOT.as_uri()}"):
        python = install(requirement, folder / "venv", editable=False)
        use(python, folder)
        subprocess.run([python, "-m", "pip", "uninstall", "--quiet", "--yes", "ngramdb"], check=True)

# A dry run would not do: pip can choose versions that then fail on import.
for neighbour, requirement in NEIGHBOURS.items():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python = install(requirement, folder / "venv", editable=False, beside=[neighbour])
        subprocess.run([python, "-c", f"import {neighbour}"], cwd=folder, check=True)
        use(python, folder)
        if neighbour == "pyctcdecode":
            decode = [python, ROOT / "scripts/compare_decoding.py", "a.arpa", ROOT / "scripts/sample.txt"]
            subprocess.run(decode, cwd=folder, check=True)
