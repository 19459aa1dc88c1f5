"""A fleet of local processes, and the kills and pauses that land on it as a run goes by."""

import json
import random
import signal
import socket
import subprocess
import time
from collections import Counter

from qagym.serving.child import ChildService
from tests.agent_runner.command import launch
from tests.agent_runner.fake_endpoint import error
from tests.grader_service.judges import FakeJudge
from tests.ports import held_port

REPLICAS = 3
JUDGE_CONCURRENCY = 4  # for each grader
_PATIENCE = 600  # seconds with no line written
_OUTAGE = 2  # seconds


class Process:
    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)


class Replica(Process):
    """A service that comes back on the same port, as it would under a supervisor."""

    def __init__(self, module, *arguments):
        self._module, self._arguments = module, [str(argument) for argument in arguments]
        self._port = held_port()
        self.start_again()

    @property
    def process(self):
        return self._child.process

    @property
    def address(self):
        return self._child.address

    def up(self):
        assert self.process.poll() is None, f"{self._module} ended by itself: {list(self._child.log)}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def kill(self):
        self.process.kill()
        self._child.stop()

    def start_again(self):
        self._child = ChildService(self._module, *self._arguments, "--port", str(self._port), quiet=True)


class Runner(Process):
    """`qagym run`, started again with the same arguments after each kill."""

    def __init__(self, out, arguments, variables):
        self._arguments, self._variables = ("run", *arguments, "--out", out), variables
        self.log = out.with_suffix(".log")
        self.start_again()

    def up(self):
        return self.process.poll() is None

    def kill(self):
        self.process.kill()
        self.process.wait()

    def start_again(self):
        with self.log.open("a") as log:
            # In a session of its own: a paused process is hung up on if the shell that began its group exits.
            settings = {"stdout": log, "stderr": subprocess.STDOUT, "start_new_session": True}
            self.process = launch(*self._arguments, variables=self._variables, **settings)


class Judge(FakeJudge):
    """Paused, it holds its answers back. Killed, it is a gateway whose model is gone for a moment."""

    def __init__(self):
        super().__init__(seconds=0.05, meddle=self._refuse)
        self._back_at = 0

    def up(self):
        return time.monotonic() > self._back_at

    def pause(self):
        self.open = False

    def resume(self):
        self.open = True

    def kill(self):
        self._back_at = float("inf")

    def start_again(self):
        self._back_at = time.monotonic() + _OUTAGE

    def _refuse(self, answer, body):
        return None if self.up() else error(502, "Bad gateway")


class History:
    """Every line that the runner appends, including those that it drops when it tidies the finished file."""

    def __init__(self, path):
        self._path, self._file = path, None
        self.lines = {status: Counter() for status in ("ungraded", "graded", "failed")}

    def count(self, status):
        """Of the episodes that have had a line with this status."""
        if not self._file and self._path.exists():
            self._file = self._path.open("rb", buffering=0)
        if self._file:
            *whole, torn = self._file.read().split(b"\n")
            self._file.seek(-len(torn), 1)
            for raw in whole:
                line = json.loads(raw.partition(b',"trajectory":')[0] + b"}")
                self.lines[line["status"]][line["task"], line["index"], line["repeat"]] += 1
        return len(self.lines[status])

    def close(self):
        if self._file:
            self._file.close()


class Fleet:
    def __init__(self, judge=None, *env_arguments):
        judging = (*judge.flags, "--judge-concurrency", JUDGE_CONCURRENCY) if judge else ()
        self._members = {
            "env": [Replica("env_service", *env_arguments) for _ in range(REPLICAS)],
            "grader": [Replica("grader_service", *judging) for _ in range(REPLICAS)],
            "judge": [judge] if judge else [],
        }
        self._paused = {}  # until when

    def run(self, out, arguments, faults=(), seed=0, variables=None, by="ungraded"):
        """Plays a run to its end. Gives its history, and how many episodes had the status `by` as each fault landed."""
        for kind in ("env", "grader"):
            arguments = [*arguments, f"--{kind}", ",".join(replica.address for replica in self._members[kind])]
        runner = Runner(out, arguments, variables)
        self._members["runner"] = [runner]
        self._history = history = History(out / "episodes.jsonl")
        rng, landed, began = random.Random(seed), [], time.monotonic()
        try:
            for fault in faults:
                # At least one more episode, so that a runner is at work again before the next fault.
                due = max(fault.due, landed[-1] + 1 if landed else 0)
                self._wait(lambda due=due: history.count(by) >= due or not runner.up())
                assert runner.up(), f"exit {runner.process.returncode} before {fault}:\n{runner.log.read_text()}"
                victim = rng.choice(self._wait(lambda fault=fault: self._working(fault.target)))
                landed.append(history.count(by))
                if fault.pause:
                    victim.pause()
                    self._paused[victim] = time.monotonic() + fault.pause
                else:
                    victim.kill()
                    victim.start_again()
                what = f"paused {fault.pause} s" if fault.pause else "killed"
                print(f"{landed[-1]:>6} episodes, at {next(reversed(history.lines[by]))[0]}: {fault.target} {what}")
            self._wait(lambda: not runner.up())
            history.count(by)
        finally:
            history.close()
        assert runner.process.returncode == 0, runner.log.read_text()
        print(f"{out.name}: {len(history.lines[by])} episodes, {len(landed)} faults, {time.monotonic() - began:.0f} s")
        return history.lines, landed

    def close(self):
        for member in self._paused:
            member.resume()
        for kind in ("runner", "env", "grader"):
            for member in self._members.get(kind, []):
                member.kill()

    def _working(self, kind):
        return [member for member in self._members[kind] if member not in self._paused and member.up()]

    def _wait(self, condition):
        progress = deadline = None
        while not (found := condition()):
            if progress != (progress := self._history.count("ungraded") + self._history.count("graded")):
                deadline = time.monotonic() + _PATIENCE
            assert time.monotonic() < deadline, f"the run is stuck:\n{self._members['runner'][0].log.read_text()}"
            for member in [member for member, until in self._paused.items() if until < time.monotonic()]:
                member.resume()
                del self._paused[member]
            time.sleep(0.01)
        return found
