"""A fleet of local processes, and seeded kills and pauses that land on it as a run goes by.

Faults are placed by episodes played, not by the clock, so they are spread over the run on a machine of any speed.
"""

import json
import random
import signal
import socket
import subprocess
import time
from collections import Counter
from typing import NamedTuple

from qagym.serving.child import ChildService
from tests.agent_runner.command import launch

REPLICAS = 3
# Seconds. The client gives up on an env service after 10 and on a grader after 30; a service, on a client after 50.
LONG_PAUSE = {"env": 13, "grader": 33, "runner": 55}
_PATIENCE = 1200  # seconds for any one wait


class Fault(NamedTuple):
    played: int
    target: str
    pause: float | None  # seconds; None is a kill


def plan(seed, episodes, targets, each):
    """`each` faults for each target: half kills, one long pause and the rest short ones."""
    rng = random.Random(seed)
    faults = [
        (target, None if number % 2 else LONG_PAUSE[target] if number == 0 else round(rng.uniform(0.1, 2), 2))
        for target in targets
        for number in range(each)
    ]
    rng.shuffle(faults)
    moments = sorted(rng.sample(range(episodes // 20, episodes * 4 // 5), len(faults)))
    return [Fault(moment, *fault) for moment, fault in zip(moments, faults, strict=True)]


class Replica:
    """A service that comes back on the same port, as it would under a supervisor."""

    def __init__(self, module):
        self._module = module
        self._child = ChildService(module, quiet=True)
        self._port = None

    @property
    def process(self):
        return self._child.process

    @property
    def address(self):
        self._port = self._port or self._child.ports["port"]
        return f"127.0.0.1:{self._port}"

    def up(self):
        assert self.process.poll() is None, f"{self._module} ended by itself: {list(self._child.log)}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def kill(self):
        self.process.kill()
        self._child.stop()

    def start_again(self):
        self._child = ChildService(self._module, "--port", str(self._port), quiet=True)


class Runner:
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


class History:
    """Every line that the runner appends, including those that it drops when it tidies the finished file."""

    def __init__(self, path):
        self._path, self._file = path, None
        self.lines = {status: Counter() for status in ("ungraded", "graded", "failed")}

    def played(self):
        if not self._file and self._path.exists():
            self._file = self._path.open("rb", buffering=0)
        if self._file:
            *whole, torn = self._file.read().split(b"\n")
            self._file.seek(-len(torn), 1)
            for raw in whole:
                line = json.loads(raw.partition(b',"trajectory":')[0] + b"}")
                self.lines[line["status"]][line["task"], line["index"], line["repeat"]] += 1
        return len(self.lines["ungraded"])

    def close(self):
        if self._file:
            self._file.close()


class Fleet:
    def __init__(self):
        self._members = {kind: [Replica(f"{kind}_service") for _ in range(REPLICAS)] for kind in ("env", "grader")}
        self._paused = {}  # until when

    def run(self, out, arguments, faults=(), seed=0, variables=None):
        """Plays a run to its end. Gives its history, and how many episodes had been played as each fault landed."""
        for kind in ("env", "grader"):
            arguments = [*arguments, f"--{kind}", ",".join(replica.address for replica in self._members[kind])]
        runner = Runner(out, arguments, variables)
        self._members["runner"] = [runner]
        rng, history, landed = random.Random(seed), History(out / "episodes.jsonl"), []
        try:
            for fault in faults:
                # At least one more episode, so that a runner is at work again before the next fault.
                due = max(fault.played, landed[-1] + 1 if landed else 0)
                self._wait(lambda due=due: history.played() >= due or not runner.up())
                assert runner.up(), f"exit {runner.process.returncode} before {fault}:\n{runner.log.read_text()}"
                victim = rng.choice(self._wait(lambda fault=fault: self._working(fault.target)))
                if fault.pause:
                    victim.process.send_signal(signal.SIGSTOP)
                    self._paused[victim] = time.monotonic() + fault.pause
                else:
                    victim.kill()
                    victim.start_again()
                landed.append(history.played())
                print(f"{landed[-1]:>6} played: {fault.target}", f"paused {fault.pause} s" if fault.pause else "killed")
            self._wait(lambda: history.played() or not runner.up())  # has the file open before it is replaced
            self._wait(lambda: not runner.up())
            history.played()
        finally:
            history.close()
        assert runner.process.returncode == 0, runner.log.read_text()
        return history.lines, landed

    def close(self):
        for members in self._members.values():
            for member in members:
                member.kill()

    def _working(self, kind):
        return [member for member in self._members[kind] if member not in self._paused and member.up()]

    def _wait(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, f"the run is stuck:\n{self._members['runner'][0].log.read_text()}"
            for member in [member for member, until in self._paused.items() if until < time.monotonic()]:
                member.process.send_signal(signal.SIGCONT)
                del self._paused[member]
            time.sleep(0.01)
        return found
