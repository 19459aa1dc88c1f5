"""What some tests need beyond Python. Without it they skip, except in CI, where they fail."""

import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def lacking(reason):
    if os.environ.get("QAGYM_TEST_EVERYTHING"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared_data(name):
    """A path under ../shared/data, where the public data sets are kept."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        lacking(f"needs ../shared/data/{name}")
    return path


def program(name):
    """The path of a program on PATH or in .tools/bin."""
    path = shutil.which(name) or shutil.which(name, path=ROOT / ".tools" / "bin")
    if not path:
        lacking(f"needs the program {name}")
    return path


def venv(name):
    """The Python of .venvs/NAME, which has qagym and peers that cannot share this environment."""
    if not (ROOT / ".venvs" / name / "ready").exists():
        lacking(f"needs .venvs/{name}; run make .venvs/{name}/ready")
    return ROOT / ".venvs" / name / "bin" / "python"


def commit(name):
    """The files of a commit in this checkout's history, as a tar archive."""
    done = subprocess.run([program("git"), "-C", ROOT, "archive", name], capture_output=True)
    if done.returncode:
        lacking(f"needs the commit {name} in git's history; in a shallow clone, run git fetch --unshallow")
    return done.stdout


def package(name):
    if importlib.util.find_spec(name) is None:
        lacking(f"needs the package {name}")
    return importlib.import_module(name)
