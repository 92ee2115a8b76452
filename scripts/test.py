"""Install ngramdb and its development tools into .venv, and run the tests. Arguments go to pytest."""

import subprocess
import sys

from environment import ROOT, install

sys.exit(subprocess.run([install(".[dev]"), "-m", "pytest", *sys.argv[1:]], cwd=ROOT).returncode)
