"""Install ngramdb and its development tools into .venv, and run the tests.

With --lowest, use .venv-lowest instead, with each dependency at the lowest version that pyproject.toml allows.
Other arguments go to pytest, such as --slow, which adds the slow tests.
"""

import subprocess
import sys

from environment import ROOT, install, lowest_versions

arguments = sys.argv[1:]
if "--lowest" in arguments:
    arguments.remove("--lowest")
    python = install(".[dev]", ROOT / ".venv-lowest", beside=lowest_versions())
else:
    python = install(".[dev]")
sys.exit(subprocess.run([python, "-m", "pytest", "--numprocesses", "auto", *arguments], cwd=ROOT).returncode)
