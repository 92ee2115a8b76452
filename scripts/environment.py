"""Set up .venv with this checkout installed. It needs nothing but Python."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def install(requirement: str, folder: Path = ROOT / ".venv", editable: bool = True) -> Path:
    """Return the environment's Python."""
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can say so)
        sys.exit("ngramdb needs Python 3.11 or later")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    print(f"Installing {requirement} into {folder}", file=sys.stderr)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *["-e"] * editable, requirement], cwd=ROOT, check=True)
    return python
