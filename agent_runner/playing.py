"""The run loop: plays every episode that a run still lacks, and hands each to `Grading`.

Every failure belongs to one of three. The agent's ends its episode, which is scored on the state that it reached.
An outage fails the episode, which has no score and is played again on resume. Any other stops the run.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from agent_runner.acting import Acting, AgentRaised
from agent_runner.agents.agent import Agent, Exchange, Left, Misconfigured, Turn, steps
from agent_runner.exits import Unfinished
from agent_runner.grading import Grading
from agent_runner.progress import show_progress
from agent_runner.runs import lines
from agent_runner.runs.folder import Run
from agent_runner.runs.journal import PastTurns
from agent_runner.runs.photos import Keeper
from agent_runner.runs.plan import Key
from agent_runner.seen import Seen
from agent_runner.selection import start_of
from agent_runner.spending import Spent
from agent_runner.terminal import say
from agent_runner.together import together
from qagym.client import EnvClient, GraderClient, RemoteEpisode
from qagym.errors import AccessDenied, Mismatch, QagymError, Unavailable
from qagym.proto_json import to_dict
from qagym.serving.logs import debugging, get_logger
from qagym.v1.episode_pb2 import Start
from qagym.v1.grader_pb2 import Report

_FAILURES_IN_A_ROW = 100  # beyond those that were open together; then the outage is taken to be lasting
_WARNINGS = 10  # later ones are logged at debug level; every one is in its episode's line


class Playing:
    def __init__(
        self,
        run: Run,
        journal: PastTurns,
        agent: Agent,
        env: EnvClient,
        grader: GraderClient,
        keeps_photos: bool = True,
    ) -> None:
        self._log = run.log
        self._photos = Keeper(run.path) if keeps_photos else None
        self._journal = journal
        self._agent = agent
        self._env = env
        self._grading = Grading(run.log, grader, self._note_failure)
        self._starts = {task: start_of(run.manifest, task) for task in run.log.plan.tasks}
        self._logger = get_logger("runner", run_id=run.manifest["run_id"])
        # Earlier failures go last, so that episodes which always fail cannot keep the others from their turn.
        self._to_play = chain(run.log.positions("unplayed"), list(run.log.positions("failed")))
        self._failures_in_a_row = 0
        self._failures_allowed = _FAILURES_IN_A_ROW
        self._warnings = 0
        self._stopped = False
        self.spent = False  # it stopped at a limit on spending

    async def run(self, concurrency: int, progress: bool = True) -> list[Report] | None:
        """Plays and grades all that it can. Returns the grader's summary, if a grader answers."""
        counts = self._log.counts
        self._logger.info("playing", episodes=len(self._log.plan), concurrency=concurrency, **counts)
        self._failures_allowed += concurrency
        if counts["unplayed"] + counts["failed"]:
            self._agent.recall(self._paid_for())

        async def play() -> None:
            await together(self._work() for _ in range(min(concurrency, counts["unplayed"] + counts["failed"])))
            self._grading.no_more()

        shown = show_progress(self._log, self._agent.status) if progress else None
        await together([play(), self._grading.run()], beside=shown)
        return await self._grading.reports()

    def _paid_for(self) -> Iterator[Exchange]:
        for position in chain(self._log.positions("graded"), self._log.positions("ungraded")):
            yield from self._log.line(position).get("turns", ())
        yield from (turn.exchange for turn in self._journal.turns() if turn.exchange)

    async def _work(self) -> None:
        while not self._stopped and (position := next(self._to_play, None)) is not None:
            await self._play(position)

    async def _play(self, position: int) -> None:
        key = self._log.plan.key(position)
        start = Start()
        start.CopyFrom(self._starts[key.task])
        start.index = key.problem
        turns = self._journal.take(position)
        line = lines.new_line(key)
        trajectory, seen = None, Seen()
        try:
            episode = await self._env.reset(start, label=str(key))
            line["problem_digest"], line["source_id"] = episode.problem_digest, episode.source_id
            if tags := episode.tags:
                line["tags"] = tags
            async with episode:
                if self._photos and episode.task.has_resource:
                    await self._photos.keep(episode)
                line["reason"] = await self._take_turns(position, key, episode, turns, line, seen)
                trajectory = await episode.close()
        except (Misconfigured, Mismatch, AccessDenied, Unfinished):
            raise
        except Spent as limit:
            self._stop(str(limit))
            self.spent = True
            return
        except QagymError as error:
            lines.mark_failed(line, self._note_failure(position, str(error)))
            self._failures_in_a_row += 1
            if isinstance(error, Unavailable):
                self._stop(str(error))
            elif self._failures_in_a_row >= self._failures_allowed:
                self._stop(f"{self._failures_in_a_row:,} in a row have failed")
        exchanges = [turn.exchange for turn in turns if turn.exchange]
        if trajectory is None:
            self._log.append(position, "failed", lines.encode(line, lines.encode_tail(None, exchanges)))
            return
        self._failures_in_a_row = 0
        self._grading.submit(position, line, lines.encode_tail(to_dict(trajectory), exchanges, seen.things), trajectory)
        if debugging():
            self._logger.debug("episode ended", episode=str(key), steps=len(turns), reason=line["reason"])

    async def _take_turns(
        self, position: int, key: Key, episode: RemoteEpisode, turns: list[Turn], line: lines.Line, seen: Seen
    ) -> str | None:
        """Adds to `turns` until the episode is over. Returns why, unless the agent ended it on purpose."""
        acting = Acting(self._agent, episode.task, episode.source_id, turns, partial(self._journal.append, position))
        try:
            async for _ in steps(episode, acting.act, self._agent.sees):
                lines.count_invalid(line, episode.last_action_error)
                if episode.task.has_resource:
                    seen.add(episode.task, episode.observation)
        except Left as left:
            if isinstance(left, AgentRaised):
                self._warn("agent raised", key, str(left))
            return str(left)
        if not episode.truncated:
            return None
        last_error = episode.last_action_error
        return lines.OUT_OF_STEPS + (f", and its last action was invalid: {last_error}" if last_error else "")

    def _note_failure(self, position: int, reason: str) -> str:
        self._warn("episode failed", self._log.plan.key(position), reason)
        return reason

    def _warn(self, event: str, key: Key, reason: str) -> None:
        self._warnings += 1
        write = self._logger.warning if self._warnings <= _WARNINGS else self._logger.debug
        write(event, episode=str(key), reason=reason)

    def _stop(self, cause: str) -> None:
        if not self._stopped:
            say(f"Starting no more episodes, as {cause}")
        self._stopped = True
