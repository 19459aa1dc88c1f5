"""Runs the Rust and shell clients against any pair of addresses, such as those of `docker compose up`.

for name in CLIENTS:
    check_played(run_client(name, env_address, grader_address))
"""

import os
import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests import needs

CLIENTS = ("rust", "shell")
FOLDER = needs.ROOT / "examples" / "clients"
BUILD_SECONDS = 1200


@cache
def rust_client():
    """Builds it outside the checkout, where the next checkout can reuse the dependencies."""
    target = Path(os.environ.get("CARGO_TARGET_DIR") or Path.home() / ".cache" / "qagym" / "cargo")
    command = [needs.program("cargo"), "build", "--quiet", "--target-dir", target]
    build = subprocess.run(command, cwd=FOLDER / "rust", capture_output=True, text=True, timeout=BUILD_SECONDS)
    assert build.returncode == 0, build.stderr
    return target / "debug" / "qagym-client"


def run_client(name, env_address, grader_address, token=""):
    return _run(name, {"rust": [], "shell": ["play.sh"]}, [env_address, grader_address], token)


def sit_exam(name, address, token):
    return _run(name, {"rust": ["sit"], "shell": ["sit.sh"]}, [address], token)


def _run(name, words, addresses, token):
    variables = os.environ | {"QAGYM_TOKEN": token}
    if name == "shell":
        folders = [str(Path(needs.program(program)).parent) for program in ("grpcurl", "jq")]
        variables["PATH"] = os.pathsep.join([*folders, variables["PATH"]])
    program = [rust_client(), *words[name]] if name == "rust" else [FOLDER / "shell" / words[name][0]]
    command = [*program, *addresses]
    return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)


def check_played(process):
    """Checks that the grader's score is the sum of what the env service paid, and returns the rewards."""
    assert process.returncode == 0, process.stderr
    rewards = [float(reward) for reward in re.findall(r"^step \d+ reward (\S+)$", process.stdout, re.M)]
    score = float(re.search(r"^score (\S+)$", process.stdout, re.M)[1])
    assert len(rewards) > 1
    assert 0 < score == pytest.approx(sum(rewards))
    return rewards
