"""episodes.jsonl. Lines are only appended, and the last for an episode wins.

Memory holds 17 bytes an episode: where its last line is, and its status. Everything else is read from the file.
"""

import json
from array import array
from collections.abc import Iterator
from pathlib import Path

from agent_runner.runs import lines
from agent_runner.runs.files import LineFile, parse_object, replacing
from agent_runner.runs.lines import STATUSES, Line
from agent_runner.runs.plan import Plan
from agent_runner.terminal import counted, say
from qagym.errors import InvalidInput

_STATES = ("unplayed", *STATUSES)
_CODES = {state: code for code, state in enumerate(_STATES)}
_FAULTS_SHOWN = 20


class EpisodeLog:
    def __init__(self, path: Path, plan: Plan, writable: bool = False, scores: bool = True) -> None:
        """Reports each damaged line and leaves it out. Without `scores`, a stored score may be anything."""
        self.path = path
        self.plan = plan
        self.counts = dict.fromkeys(_STATES, 0) | {"unplayed": len(plan)}
        self.damaged = 0
        self._states = bytearray(len(plan))
        self._offsets = array("q", [0]) * len(plan)
        self._lengths = array("I", [0]) * len(plan)
        self._numbers = array("I", [0]) * len(plan)
        self._file = LineFile(path, writable)
        for number, offset, data in self._file.scan():
            try:
                line = parse_object(data)
                position = plan.position(line)
                lines.check(line, scores)
            except InvalidInput as error:
                self.damaged += 1
                if self.damaged <= _FAULTS_SHOWN:
                    say(f"{path}, line {number}: {error}. The line is left out.")
                if writable and offset < self._file.size:  # compacting would drop it, and a person may yet mend it
                    with path.with_suffix(".damaged").open("ab") as aside:
                        aside.write(data + b"\n")
                continue
            self._note(position, line["status"], offset, len(data))
            self._numbers[position] = number
        if self.damaged > _FAULTS_SHOWN:
            say(f"{path}: left out {counted(self.damaged - _FAULTS_SHOWN, 'more damaged line')}.")

    @property
    def finished(self) -> bool:
        return self.counts["graded"] == len(self.plan)

    def status(self, position: int) -> str:
        """A line's status, or "unplayed"."""
        return _STATES[self._states[position]]

    def positions(self, status: str) -> Iterator[int]:
        """The episodes that have this status at the moment when each is reached."""
        position = -1
        while (position := self._states.find(_CODES[status], position + 1)) >= 0:
            yield position

    def append(self, position: int, status: str, data: bytes) -> None:
        self._note(position, status, self._file.append(data), len(data))

    def _note(self, position: int, status: str, offset: int, length: int) -> None:
        self.counts[self.status(position)] -= 1
        self.counts[status] += 1
        self._states[position] = _CODES[status]
        self._offsets[position] = offset
        self._lengths[position] = length

    def raw(self, position: int) -> bytes:
        return self._file.read(self._offsets[position], self._lengths[position])

    def line(self, position: int) -> Line:
        line: Line = json.loads(self.raw(position).decode("utf-8", "surrogatepass"))
        return line

    def where(self, position: int) -> str:
        """For a message about a line that was in the file when it was opened."""
        return f"{self.path}, line {self._numbers[position]}"

    def recorded(self) -> Iterator[int]:
        return (position for position, state in enumerate(self._states) if state)

    def lines(self) -> Iterator[Line]:
        """The last line of each episode, in order."""
        return map(self.line, self.recorded())

    def graded(self) -> Iterator[Line]:
        return map(self.line, self.positions("graded"))

    def compact(self) -> None:
        """Leaves one line an episode, in order. Nothing can be appended afterwards."""
        offsets = array("q", self._offsets)
        offset = 0
        with replacing(self.path) as partial, partial.open("wb") as out:
            for position in self.recorded():
                offsets[position] = offset
                offset += out.write(self.raw(position) + b"\n")
        compacted = LineFile(self.path, writable=False)
        self._file.close()
        self._file, self._offsets = compacted, offsets

    def close(self) -> None:
        self._file.close()
