"""Runs the real `qagym` command, and reads what it leaves."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.agent_runner.llm_runs import environment, finish

# Where bytecode is turned off, compiling it afresh would be most of each test.
BYTECODE = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(Path(tempfile.gettempdir()) / "qagym-bytecode")}


def launch(*arguments, variables=None, **popen):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"} | popen
    command = [sys.executable, "-P", "-m", "agent_runner", *map(str, arguments)]
    return subprocess.Popen(command, env=environment(BYTECODE | (variables or {})), **settings)


def qagym(*arguments, code=0, **settings):
    done = finish(launch(*arguments, **settings))
    assert done.returncode == code, done.stderr
    return done


def wait_for(condition, process=None, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def line_count(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def lines_of(run):
    return [json.loads(line) for line in (run / "episodes.jsonl").read_bytes().split(b"\n")[:-1]]


def write_lines(run, lines):
    (run / "episodes.jsonl").write_text("".join((x if isinstance(x, str) else json.dumps(x)) + "\n" for x in lines))


def tasks_of(run):
    return json.loads((run / "summary.json").read_text())["tasks"]


def results_of(run):
    """The files that must not depend on how a run went."""
    return [(run / name).read_bytes() for name in ("episodes.jsonl", "summary.json")]


def squad_file(path, questions):
    """From `{id: (question, answer or None)}`."""
    context = " ".join(f"It is {answer}." for _, answer in questions.values() if answer)
    qas = [
        {"id": name, "question": text, "answers": [{"text": answer}] if answer else [], "is_impossible": not answer}
        for name, (text, answer) in questions.items()
    ]
    path.write_text(json.dumps({"version": "v2.0", "data": [{"paragraphs": [{"context": context, "qas": qas}]}]}))
    return path
