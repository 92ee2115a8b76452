"""Set up a virtual environment with this checkout installed. It needs nothing but Python."""

import os
import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can say so)
    sys.exit("ngramdb needs Python 3.11 or later")


def install(requirement: str, folder: Path = ROOT / ".venv", editable: bool = True, beside: Sequence[str] = ()) -> Path:
    """Return the environment's Python. `beside` are more requirements, which pip must meet at the same time."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    print(f"Installing {requirement} into {folder}", file=sys.stderr)
    arguments = [*["-e"] * editable, requirement, *beside]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *arguments], cwd=ROOT, check=True)
    return python


def lowest_versions() -> list[str]:
    """Each requirement in pyproject.toml that has a lower bound, extras too, pinned to that bound."""
    import tomllib  # new in Python 3.11, so it must come after the check above

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    return [requirement.replace(">=", "==") for group in groups for requirement in group if ">=" in requirement]
