"""`qagym exam sit`: plays one attempt with an agent, and goes on with it after any interruption.

An attempt is precious. An outage, of the host or the model, leaves it open. So does an agent that has raised in every
episode, or given only replies that are no actions, since that is a bug to mend and not a score.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path

from agent_runner.acting import Acting, AgentRaised
from agent_runner.agents.agent import Agent, Outage, Turn, steps
from agent_runner.agents.sight import sight_of, usual_concurrency
from agent_runner.exits import Unfinished
from agent_runner.runs.files import LineFile, parse_object, to_json, write_error
from agent_runner.runs.journal import read_turn, turn_fields
from agent_runner.spending import Spent
from agent_runner.terminal import counted, say
from agent_runner.together import together
from qagym.client.exam import ExamClient, SeatedEpisode
from qagym.errors import Conflict, Internal, InvalidInput, TooLarge, TooMany, Unavailable
from qagym.search.cache import cache_folder
from qagym.tasks import View, get_task
from qagym.v1.exam_pb2 import ExamStatus

_AGAIN = "The attempt is still open. The same command goes on with it, and --finish ends it as it stands."
_PROGRESS_SECONDS = 10.0


async def sit(exam: ExamClient, token: str, agent: Agent, concurrency: int | None, patience: float) -> ExamStatus:
    status = await exam.status()
    for task in status.tasks:  # before an attempt is used up
        get_task(task.name, task.rules_version)
    # A sitting that was stopped before it showed its score is taken up again, and not followed by a new attempt.
    if not (status.ended and _notes_of(token, status).exists()):
        status = await exam.begin()
        say(f"Attempt {status.attempt} of {status.attempts_allowed}: {status.played:,} of {status.episodes:,} played.")
        usual = usual_concurrency(agent.concurrency, agent.sees, (task.name for task in status.tasks))
        with closing(_Notes(_notes_of(token, status))) as notes:
            agent.recall(turn.exchange for own in notes.turns.values() for turn in own.values() if turn.exchange)
            try:
                await _Sitting(exam, agent, notes, min(concurrency or usual, status.max_open)).play(status)
            except (Outage, Spent, Unavailable, Internal, TooMany) as cause:
                raise Unfinished(f"{cause}. {_AGAIN}") from None
    return await finish(exam, token, patience)


async def finish(exam: ExamClient, token: str, patience: float) -> ExamStatus:
    deadline = asyncio.get_running_loop().time() + patience
    while not (status := await exam.finish()).HasField("score"):
        if asyncio.get_running_loop().time() > deadline:
            raise Unfinished("the attempt has ended, and the host has yet to grade it; --status shows its score later")
    _notes_of(token, status).unlink(missing_ok=True)
    return status


def _notes_of(token: str, status: ExamStatus) -> Path:
    return cache_folder() / "exams" / f"{sha256(b'notes' + token.encode()).hexdigest()[:24]}-{status.attempt}.jsonl"


class _Notes:
    """The turns that were paid for, by handle and step, as a run's journal keeps them."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise write_error(path.parent, error) from None
        self._file = LineFile(path, writable=True)
        self.turns: dict[str, dict[int, Turn]] = {}
        for _, _, data in self._file.scan():
            with suppress(InvalidInput):  # a damaged turn is done without
                record = parse_object(data)
                self.turns.setdefault(str(record.get("episode")), {})[record.get("step", -1)] = read_turn(record)

    def take(self, handle: str, step: int) -> tuple[list[Turn], int]:
        """The turns that lead up to this step without a gap, and how many there are. Then any for the step itself."""
        own, first = self.turns.pop(handle, {}), step
        while first - 1 in own:
            first -= 1
        return [own[at] for at in range(first, step + (step in own))], step - first

    def append(self, handle: str, step: int, turn: Turn) -> None:
        self._file.append(to_json({"episode": handle, "step": step, **turn_fields(turn)}).encode())

    def close(self) -> None:
        self._file.close()


class _Unread(Exception):
    """A reply was no action, and has not been sent."""


class _Sitting:
    def __init__(self, exam: ExamClient, agent: Agent, notes: _Notes, concurrency: int) -> None:
        self._exam = exam
        self._agent = agent
        self._notes = notes
        self._concurrency = concurrency
        self._taken: set[str] = set()
        self._raised: dict[str, str] = {}  # by handle, for episodes that are still open
        self._proven = False  # the agent has finished an episode
        self._understood = agent.pays  # it has given an action; a model's muddle is its own, and counts
        self._muddle = ""  # why the first reply that was no action could not be read
        self._invalid = 0
        self._left = 0
        self._played = 0

    async def play(self, status: ExamStatus) -> None:
        """In rounds, since a reply to `next` may be lost, and only the status then names its episode."""
        self._proven, self._played, total = status.played > 0, status.played, status.episodes
        self._understood |= self._proven
        while not status.ended:
            waiting = deque(status.open)
            self._taken = set(waiting)
            await together((self._work(waiting) for _ in range(self._concurrency)), beside=self._progress(total))
            if self._muddle and not self._understood:
                raise Unfinished(f"none of the agent's replies is an action: {self._muddle}\n{_AGAIN}")
            if self._raised and not self._proven:
                raise Unfinished(f"in every episode {next(iter(self._raised.values()))}\n{_AGAIN}")
            await self._leave_raised()
            if not (status := await self._exam.status()).ended:
                await asyncio.sleep(0.2)
        if self._left:
            say(f"{counted(self._left, 'episode')} ended in an agent's error, scored on the state reached.")
        if self._invalid:
            say(f"{counted(self._invalid, 'invalid action')} cost a step and changed nothing.")
        if status.played < total:
            say(f"The attempt was ended with {counted(total - status.played, 'episode')} unfinished.")

    async def _work(self, waiting: deque[str]) -> None:
        while True:
            try:
                if waiting:
                    await self._play(await self._exam.look(waiting.popleft()))
                elif (episode := await self._exam.next()) is None:
                    return
                elif episode.handle not in self._taken:
                    self._taken.add(episode.handle)
                    await self._play(episode)
            except TooMany:
                return
            except Conflict as conflict:
                if (await self._exam.status()).ended:  # by the deadline, or by the host
                    return
                raise Unfinished(f"{conflict}. Another client may be using this token. {_AGAIN}") from None
            if self._proven:
                await self._leave_raised()

    async def _play(self, episode: SeatedEpisode) -> None:
        def keep(turns: Sequence[Turn], first: int) -> None:
            self._notes.append(episode.handle, episode.message.step_count, turns[-1])

        async def act(observation: View, reward: float | None) -> Turn:
            turn = await acting.act(observation, reward)
            if turn.action.HasField("unparsed") and not self._understood:
                self._muddle = self._muddle or turn.action.unparsed.reason
                raise _Unread
            self._understood = True
            return turn

        turns, taken = self._notes.take(episode.handle, episode.message.step_count)
        acting = Acting(self._agent, episode.task, "", turns, keep, taken)
        try:
            if not self._agent.pays:
                await self._rehearse(episode, acting)
            async for _ in steps(episode, act, self._agent.sees):
                self._note_invalid(episode.message.last_action_error)
        except _Unread:
            pass  # it stays open, and the next round plays it if the agent is understood by then
        except (AgentRaised, TooLarge) as raised:
            self._raised[episode.handle] = str(raised)
        else:
            self._proven = True
            self._played += 1

    def _note_invalid(self, error: str) -> None:
        if error and not self._invalid:
            say(f"An action was invalid: {error}\nIf that is a bug, Ctrl-C keeps the rest of the attempt for later.")
        self._invalid += bool(error)

    async def _rehearse(self, episode: SeatedEpisode, acting: Acting) -> None:
        """An agent may remember things, so it is shown again all that it saw. Those steps stand as they were taken."""
        for step in range(episode.message.step_count):
            earlier = await self._exam.look(episode.handle, step)
            sight = sight_of(earlier, self._agent.sees)
            await acting.act(await sight.observation() if sight else earlier.observation, None)

    async def _leave_raised(self) -> None:
        while self._raised:
            handle, reason = self._raised.popitem()
            if not self._left:
                say(f"Leaving an episode as it stands, as {reason}")
            self._left += 1
            self._played += 1
            await self._exam.leave(handle)

    async def _progress(self, total: int) -> None:
        while True:
            await asyncio.sleep(_PROGRESS_SECONDS)
            doing = "Waiting for the host, which has an outage." if self._exam.is_waiting else self._agent.status()
            say(f"{self._played:,} of {total:,} played. {doing}".rstrip())
