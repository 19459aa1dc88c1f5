"""Takes a run's ungraded episodes to the grader.

An episode is on disk before it is sent, so a grader that is slow, or gone, holds up no agent and loses nothing.
Memory keeps the latest few megabytes, which saves reading them back; the file is the queue for the rest.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from agent_runner.runs import lines
from agent_runner.runs.lines import Line
from agent_runner.runs.log import EpisodeLog
from agent_runner.runs.proto_json import from_dict, to_dict
from agent_runner.terminal import say
from agent_runner.together import together
from qagym.client import GraderClient
from qagym.errors import InvalidInput, QagymError, Unavailable, shown
from qagym.v1.episode_pb2 import Trajectory
from qagym.v1.grader_pb2 import Report, Score

_SENDERS = 8  # batches in flight, for several graders to share
_BATCH = 128
_BATCH_BYTES = 1024 * 1024
_QUEUE_BYTES = 4 * 1024 * 1024
_RETRY_AFTER_S = 0.5


class _Waiting(NamedTuple):
    position: int
    line: Line
    tail: str | None  # None if `line` is whole, as when it was read back
    trajectory: Trajectory


class Grading:
    def __init__(self, log: EpisodeLog, grader: GraderClient, fail: Callable[[int, str], str]) -> None:
        """`fail` reports why the episode at a position cannot be graded, and gives the reason for its line."""
        self._log = log
        self._grader = grader
        self._fail = fail
        self._queue: deque[_Waiting] = deque()
        self._queued_bytes = 0
        self._held: set[int] = set()  # queued or in flight
        self._wake = asyncio.Event()
        self._more_to_come = True
        self._down = False

    def submit(self, position: int, line: Line, tail: str, trajectory: Trajectory) -> None:
        self._log.append(position, "ungraded", lines.encode(line, tail))
        if self._queued_bytes < _QUEUE_BYTES:
            self._queue.append(_Waiting(position, line, tail, trajectory))
            self._queued_bytes += len(tail)
            self._held.add(position)
        self._wake.set()

    def no_more(self) -> None:
        """From now on, `run` ends when all is graded or the client's patience runs out."""
        self._more_to_come = False
        self._wake.set()

    async def run(self) -> None:
        await together(self._send() for _ in range(_SENDERS))

    async def reports(self) -> list[Report] | None:
        """The grader's summary of the run, or None if no grader answers."""
        if self._down:
            return None
        try:
            return await self._grader.summarise(lambda: map(lines.score_of, self._log.graded()))
        except Unavailable:
            return None

    async def _send(self) -> None:
        while True:
            batch = self._from_memory() or self._from_disk()
            if not batch:
                if not self._more_to_come:
                    return
                self._wake.clear()
                await self._wake.wait()
                continue
            try:
                outcomes = await self._grader.grade_many([waiting.trajectory for waiting in batch])
            except Unavailable as error:
                if not self._down:
                    say(f"Trajectories wait on disk, as {error}")
                self._down = True
                if not self._more_to_come:
                    return
                await asyncio.sleep(_RETRY_AFTER_S)
            else:
                self._down = False
                for waiting, outcome in zip(batch, outcomes, strict=True):
                    self._record(waiting, outcome)
            finally:
                self._held.difference_update(waiting.position for waiting in batch)

    def _from_memory(self) -> list[_Waiting]:
        batch = [self._queue.popleft() for _ in range(min(_BATCH, len(self._queue)))]
        self._queued_bytes -= sum(len(waiting.tail or "") for waiting in batch)
        return batch

    def _from_disk(self) -> list[_Waiting]:
        batch: list[_Waiting] = []
        if self._log.counts["ungraded"] == len(self._held):
            return batch
        size = 0
        for position in self._log.positions("ungraded"):
            if position in self._held:
                continue
            waiting = _Waiting(position, self._log.line(position), None, Trajectory())
            try:
                from_dict(waiting.line.get("trajectory"), waiting.trajectory)
            except InvalidInput as error:
                self._record(waiting, error)
                continue
            self._held.add(position)
            batch.append(waiting)
            size += waiting.trajectory.ByteSize()
            if len(batch) == _BATCH or size > _BATCH_BYTES:
                break
        return batch

    def _record(self, waiting: _Waiting, outcome: Score | QagymError) -> None:
        position, line, tail, trajectory = waiting
        if isinstance(outcome, Score) and outcome.task != line["task"]:
            outcome = InvalidInput(f"the trajectory is of {shown(outcome.task)}, and its line says {line['task']}")
        if isinstance(outcome, QagymError):
            lines.mark_failed(line, self._fail(position, f"cannot be graded: {outcome}"))
        else:
            lines.mark_graded(line, outcome)
            if tail is None:  # stored rewards are only a claim
                trajectory.rewards[:] = outcome.rewards
                line["trajectory"] = to_dict(trajectory)
        self._log.append(position, line["status"], lines.encode(line, tail or "}"))
