"""Turns each ended attempt into a run folder and a score, and a closed exam into a ranking.

The runner's own loop plays the stored steps again, so the folder is the one that `qagym run` would have written. An
attempt that cannot be marked keeps waiting, and has no score.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from agent_runner import results
from agent_runner.agents.agent import Agent, Left, Player, Turn
from agent_runner.comparison import judge_pairs, ranks_of
from agent_runner.exam import attempts, board
from agent_runner.exam.board import Entry, Place
from agent_runner.exam.page import publish
from agent_runner.exam.paper import Paper
from agent_runner.exam.store import Db, Store
from agent_runner.exits import Unfinished
from agent_runner.pairing import pair
from agent_runner.playing import Playing
from agent_runner.runs import folder, lines
from agent_runner.runs.folder import Run
from agent_runner.runs.manifest import new_manifest, new_run_id
from agent_runner.statistics import Scores, interval, mean
from agent_runner.together import to_the_end
from qagym.client import EnvClient, GraderClient
from qagym.errors import QagymError
from qagym.serving.logs import Logger
from qagym.tasks import Task
from qagym.v1.episode_pb2 import Action

UNPLAYED = "the candidate took no step"
LEFT = "the candidate did not finish it"

_AT_ONCE = 32  # episodes; candidates' steps share the env service
_LOOK_SECONDS = 1.0  # between looks for what another command has done
_RETRY_SECONDS = 3.0


class Marker:
    def __init__(self, path: Path, store: Store, paper: Paper, env: EnvClient, grader: GraderClient, log: Logger):
        self._path = path
        self._store = store
        self._paper = paper
        self._env = env
        self._grader = grader
        self._log = log
        self._written: object = None

    async def keep_up(self, ended: asyncio.Event, forget: Callable[[int], None]) -> None:
        """For ever."""
        while True:
            ended.clear()
            try:
                await self.catch_up(forget)
            except Exception as error:
                (self._log.warning if isinstance(error, QagymError) else self._log.exception)(
                    "marking waits", reason=str(error)
                )
                await asyncio.sleep(_RETRY_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), _LOOK_SECONDS)
            await asyncio.sleep(0.02)  # episodes end in their hundreds, and attempts seldom

    async def catch_up(self, forget: Callable[[int], None] = lambda attempt: None) -> None:
        """Does all that it can, and then raises the first thing that it could not."""
        db, faults = self._store.db, []
        for entry in board.unmarked(db):
            forget(entry.attempt)
            try:
                await self._mark(entry)
            except Exception as fault:  # one attempt must not hold up the rest
                faults.append(fault)
        if board.final_ranking(db) is None and (entries := board.finalists(db)) is not None:
            for entry in entries:  # the host may have moved a folder away
                if not (self._path / entry.folder / folder.REPORT).exists():
                    await self._mark(entry)
            await self._store.write(board.set_ranking, await asyncio.to_thread(self._ranked, entries))
        if board.board_of(db) != self._written:
            self._written = await self._store.write(publish, self._path)
        if faults:
            raise faults[0]

    async def leave(self) -> None:
        """A stop can come between a score and its page."""
        try:
            await self._store.write(publish, self._path)
        except QagymError as error:
            self._log.warning("the leaderboard's file may be out of date", reason=str(error))

    async def _mark(self, entry: Entry) -> None:
        paper, path = self._paper, self._path / entry.folder
        own = {"agent": f"exam:{entry.name}", "agent_settings": {"attempt": entry.number}}
        manifest = new_manifest(new_run_id(), paper.manifest["settings"] | own, paper.manifest)
        with folder.claim(path, resume=True) as earlier, folder.write_run(path, manifest, earlier) as run:
            steps = _Steps(self._store.db, entry.attempt)
            await Playing(run, steps, _Absent(), self._env, self._grader).run(_AT_ONCE, progress=False)
            if not run.log.finished:
                failed = (run.log.line(at)["reason"] for at in run.log.positions("failed"))
                raise Unfinished(f"{path} cannot be marked yet: {next(failed, 'no grader answers')}")
            public, private = await to_the_end(asyncio.to_thread(self._conclude, run))  # it uses the open run
        await self._store.write(board.set_score, entry.attempt, public, private)
        self._log.info("attempt marked", candidate=entry.name, attempt=entry.number, folder=str(path))

    def _conclude(self, run: Run) -> tuple[list[float], float]:
        """The public mean with its interval, and the private mean."""
        parts = {"public": Scores(), "private": Scores()}
        for position, digest in enumerate(self._paper.digests):
            line = run.log.line(position)
            if line["problem_digest"] != digest:
                folder.abandon(run)
                raise Unfinished(f"the env service now poses another problem as {run.log.plan.key(position)}")
            part = "private" if digest in self._paper.private else "public"
            line["tags"] = line.get("tags", {}) | {"exam_part": part}
            if not lines.step_count(line):  # whatever the task would give for doing nothing
                line |= {"score": 0.0, "raw_score": 0.0, "reason": UNPLAYED}
            run.log.append(position, "graded", lines.encode(line))
            parts[part].add(digest, line["score"])
        results.conclude(run, None)
        public, private = (scores.problems().means for scores in parts.values())
        return [mean(public), *interval(public)], mean(private)

    def _ranked(self, entries: Sequence[Entry]) -> list[Place]:
        """As `qagym compare` would rank them, on the private part."""
        if not entries:
            return []
        with ExitStack() as stack:
            runs = [stack.enter_context(folder.read_run(self._path / entry.folder)) for entry in entries]
            paired = pair(runs, [entry.name for entry in entries], self._paper.private)
        ranks = ranks_of(judge_pairs(paired), len(entries))
        return [
            Place(entry.attempt, rank, mean(own.score), *interval(own.score))
            for entry, rank, own in zip(entries, ranks, paired.overall(), strict=True)
        ]


class _Steps:
    """An attempt's, in the place of a run's journal."""

    def __init__(self, db: Db, attempt: int) -> None:
        self._db = db
        self._seats = dict(db.execute("SELECT position, id FROM episodes WHERE attempt = ?", (attempt,)).fetchall())

    def take(self, position: int) -> list[Turn]:
        return [Turn(Action.FromString(action)) for action in attempts.actions_of(self._db, self._seats[position])]

    def turns(self) -> Iterator[Turn]:
        """None was paid for here."""
        return iter(())

    def append(self, position: int, turns: Sequence[Turn], first: int) -> None:
        raise AssertionError("an attempt that has ended takes no more turns")


class _Absent(Agent):
    """It is asked only where the stored steps run out."""

    concurrency = _AT_ONCE
    sees = "nothing"

    def settings(self) -> Mapping[str, Any]:
        return {}

    def player(self, task: Task, source_id: str, past: Sequence[Turn]) -> Player:
        raise Left(LEFT)
