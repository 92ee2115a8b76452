"""Check by pip's dry run that ngramdb and its extras need no compiler on Windows or on either kind of Mac."""

import subprocess
import sys
import tempfile
import tomllib

from environment import ROOT
from packaging.requirements import Requirement

# The markers on each of pip's platforms. A Mac also takes the wheels for older versions of macOS.
SYSTEMS = {
    "win_amd64": {"sys_platform": "win32", "platform_system": "Windows", "platform_machine": "AMD64"},
    "macosx_14_0_arm64": {"sys_platform": "darwin", "platform_system": "Darwin", "platform_machine": "arm64"},
    "macosx_14_0_x86_64": {"sys_platform": "darwin", "platform_system": "Darwin", "platform_machine": "x86_64"},
}

project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [group for name, group in project["optional-dependencies"].items() if name not in ("all", "dev")]
requirements = [Requirement(text) for group in (project["dependencies"], *extras) for text in group]

for platform, markers in SYSTEMS.items():
    for python in ("3.11", "3.13"):
        env = markers | {"python_version": python}  # pip would judge the markers by this machine
        wanted = [str(each).partition(";")[0] for each in requirements if not each.marker or each.marker.evaluate(env)]
        print(f"Resolving for {platform} and Python {python}", flush=True)
        with tempfile.TemporaryDirectory() as target:
            where = ["--target", target, "--platform", platform, "--python-version", python, "--only-binary", ":all:"]
            dry_run = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run"]
            subprocess.run([*dry_run, *where, *wanted], check=True)
