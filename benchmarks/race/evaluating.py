"""`qagym run` and `inspect eval`, each from its launch to its written result, on the same file and endpoint."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter

from benchmarks.race import servers
from benchmarks.race.recordings import Recording

_INSPECT = Path(__file__).parents[2] / ".venvs/inspect/bin/inspect"
_AT_ONCE = "64"
_MOST_APART = 2.0  # points of exact match, as the two normalise answers a little differently


@dataclass
class Evaluation:
    folder: Path
    url: str
    count: int
    exact_match: float | None = None

    async def qagym(self) -> float:
        out = Path(mkdtemp(dir=self.folder))
        model = "--agent", "llm", "--base-url", self.url, "--model", "instant", "--concurrency", _AT_ONCE
        seconds = self._timed(sys.executable, "-m", "agent_runner", "run", "--dataset", "q.jsonl", *model, "--out", out)
        result = json.loads((out / "summary.json").read_bytes())["tasks"]["text_qa"]
        self._check("qagym", result["graded"], result["exact_match"])
        return seconds

    async def inspect(self) -> float:
        out = Path(mkdtemp(dir=self.folder))
        task = "task.py", "-T", "questions=q.jsonl", "--log-dir", out, "--display", "none"
        model = "--model", "openai-api/local/instant", "--model-base-url", self.url, "--max-connections", _AT_ONCE
        seconds = self._timed(_INSPECT, "eval", *task, *model)
        dump = subprocess.check_output([_INSPECT, "log", "dump", "--header-only", next(out.glob("*.eval"))])
        result = json.loads(dump)["results"]
        self._check("Inspect", result["completed_samples"], 100 * result["scores"][0]["metrics"]["mean"]["value"])
        return seconds

    def _timed(self, *command: str | Path) -> float:
        own = {"LOCAL_API_KEY": "none", "XDG_DATA_HOME": str(self.folder), "PYTHONDONTWRITEBYTECODE": ""}
        began = perf_counter()
        done = subprocess.run(command, cwd=self.folder, env=os.environ | own, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
        return perf_counter() - began

    def _check(self, side: str, count: int, exact_match: float) -> None:
        self.exact_match = self.exact_match or exact_match
        if count != self.count or abs(exact_match - self.exact_match) > _MOST_APART:
            raise SystemExit(f"{side} scored {count} questions at {exact_match}; the first run had {self.exact_match}")


@contextmanager
def evaluation(work: Sequence[Recording]) -> Iterator[Evaluation]:
    """Of the recordings' questions, at an endpoint that gives the recorded answers."""
    with TemporaryDirectory() as scratch:
        folder, rows, replies = Path(scratch), [], {}
        for recording in work:
            problem = recording.trajectory.problem
            posed = problem.text_qa
            row = {"question": posed.question, "context": posed.context, "answers": posed.answers[:]}
            rows.append(json.dumps({"id": problem.source_id, **row}))
            replies[posed.question.strip()] = recording.trajectory.actions[0].answer.answer or "none"
        (folder / "q.jsonl").write_text("\n".join(rows))
        (folder / "replies.json").write_text(json.dumps(replies))
        (folder / "task.py").write_bytes(Path(__file__).with_name("inspect_task.py").read_bytes())
        with servers.instant_endpoint(folder / "replies.json") as server:
            yield Evaluation(folder, f"{server.url}/v1", len(work))
