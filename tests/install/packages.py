"""Builds and installs packages as a user does, with the pinned versions."""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
_PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def build_wheel(folder):
    subprocess.run([*_PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("voxgate-*.whl"))


def install(requirement, folder):
    """Into a new environment that holds nothing else. Gives its `bin`."""
    venv.create(folder, symlinks=True)
    options = ["--no-compile", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([*_PIP, "--python", folder, "install", *options, requirement], check=True)
    return folder / "bin"
