"""Runs Python in a child process, as a user would."""

import subprocess
import sys

from tests.agent_runner.command import BYTECODE
from tests.agent_runner.llm_runs import environment


def python(*arguments, cwd, variables=None, code=0):
    command = [sys.executable, *map(str, arguments)]
    env = environment(BYTECODE | (variables or {}))
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=170)
    assert done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done
