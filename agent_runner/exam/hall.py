"""Plays candidates' steps through the env service. All that a candidate is ever told is made here.

It leaves as an observation that has been through `_sealed`, a `status`, or one of this package's own errors. The env
service's errors can name digests and files, so they go only to the log.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from agent_runner.exam import attempts, roster
from agent_runner.exam.attempts import Attempt, Seat
from agent_runner.exam.bare import bare
from agent_runner.exam.paper import Paper
from agent_runner.exam.roster import Candidate
from agent_runner.exam.status import Status, status_of
from agent_runner.exam.store import Store
from agent_runner.exam.terms import is_closed, terms_of
from agent_runner.exam.throttle import Throttle
from agent_runner.exits import Unfinished
from agent_runner.together import to_the_end
from qagym.client import EnvClient, RemoteEpisode
from qagym.errors import Conflict, Internal, InvalidInput, QagymError, TooLarge, Unavailable, shown
from qagym.serving.failures import Failures
from qagym.serving.logs import Logger
from qagym.serving.metrics import Metrics
from qagym.tasks import Content, Task, View, view
from qagym.tasks.actions import checked_size, is_foreign
from qagym.v1.episode_pb2 import Action, Observation

_OUTAGE = "the exam's host cannot do this just now. Nothing is lost, and no time either; send the same request again"
_SCORE_SECONDS = 10.0  # that a reply waits for an ended attempt's score
_WARN_EVERY_SECONDS = 10.0


class Shown(NamedTuple):
    """An episode as its candidate may see it."""

    handle: str
    task: Task
    observation: Observation
    done: bool

    def view(self) -> View:
        seen = self.observation
        if not self.done:
            return view(self.task, seen)
        error = seen.last_action_error or None
        return {"step_count": seen.step_count, "max_steps": seen.max_steps, "last_action_error": error}


class Hall:
    def __init__(self, store: Store, paper: Paper, env: EnvClient, metrics: Metrics, log: Logger) -> None:
        self.store = store
        self.paper = paper
        self.log = log
        self.failures = Failures(metrics, "qagym_exam_errors")
        self.ended = asyncio.Event()  # an attempt may have
        self._steps = metrics.counter("qagym_exam_steps", "Candidates' steps that are on disk.")
        self._env = env
        self._throttle = Throttle()
        self._giving: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)  # by candidate
        self._looking_back: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._given: dict[int, set[int]] = defaultdict(set)  # the open seats that each is known to hold
        self._tables: dict[int, dict[int, _Table]] = defaultdict(dict)  # by attempt and seat
        self._warned = float("-inf")

    def admit(self, authorization: str | bytes | None) -> Candidate:
        return roster.admit(self.store.db, authorization)

    @asynccontextmanager
    async def turn(self, candidate: Candidate) -> AsyncIterator[None]:
        """A front does all of a request's work inside it."""
        async with self._throttle.turn(candidate.id, terms_of(self.store.db)):
            try:
                yield
            except Unfinished as error:  # the disk
                raise self._outage(error) from None

    def status(self, candidate: Candidate) -> Status:
        return status_of(self.store.db, self.paper, candidate)

    async def begin(self, candidate: Candidate) -> Status:
        await self.store.write(attempts.begin, candidate.id, time.time())
        self._given[candidate.id].clear()
        return self.status(candidate)

    async def next(self, candidate: Candidate) -> Shown | Status:
        attempt, given = self._latest(candidate), self._given[candidate.id]
        async with self._giving[candidate.id]:
            unheld = (seat for seat in attempts.open_seats(self.store.db, attempt.id) if seat.id not in given)
            if seat := next(unheld, None) or await self.store.write(attempts.open_another, attempt.id):
                given.add(seat.id)
        if seat is None:
            return await self._scored(candidate)
        try:
            async with self._table(candidate, seat.handle) as (seat, table):
                return _sealed(seat, await self._live(seat, table))
        except BaseException:
            given.discard(seat.id)
            raise

    async def step(
        self, candidate: Candidate, handle: object, step: int | None, read: Callable[[Task], Action]
    ) -> Shown:
        """`step` None is the next. `read` gives the action, or raises `InvalidInput`."""
        # A caller who hangs up must not free the episode while its step is on the way to the disk.
        return await to_the_end(self._step(candidate, handle, step, read))

    async def look(self, candidate: Candidate, handle: object, step: int | None) -> Shown:
        async with self._table(candidate, handle) as (seat, table):
            attempts.must_be_open(seat)
            taken = attempts.actions_of(self.store.db, seat.id)
            if step in (None, len(taken)):
                return _sealed(seat, await self._live(seat, table))
            if step > len(taken):
                raise _out_of_turn(step, len(taken))
            return await self._after(candidate, seat, taken[:step])

    async def photo(self, candidate: Candidate, handle: object) -> Content:
        async with self._table(candidate, handle) as (seat, table):
            attempts.must_be_open(seat)
            episode = await self._live(seat, table)
        if (name := episode.task.presentation().image(episode.observation)) is None:
            raise InvalidInput("the episode's observation shows no picture")
        async with self._asking_env(seat):
            return await asyncio.to_thread(bare, await episode.content(name))

    async def leave(self, candidate: Candidate, handle: object) -> None:
        async with self._table(candidate, handle) as (seat, _):
            if seat.is_open:
                await self.store.write(attempts.leave, seat, time.time())
                self._clear(candidate, seat)

    async def finish(self, candidate: Candidate) -> Status:
        await self.store.write(attempts.end, self._latest(candidate).id, time.time())
        return await self._scored(candidate)

    def forget(self, attempt: int) -> None:
        """Frees what an ended attempt held at the env service."""
        self._tables.pop(attempt, None)

    async def keep_time(self) -> None:
        """Shows that the host can play, for ever. Only that lets a deadline pass."""
        while True:
            if not is_closed(self.store.db):
                try:
                    async with await self.paper.pose(self._env, 0):
                        await self.store.write(attempts.beat, time.time())
                except QagymError as error:
                    self._outage(error)
            await asyncio.sleep(attempts.BEAT_SECONDS)

    async def _step(
        self, candidate: Candidate, handle: object, step: int | None, read: Callable[[Task], Action]
    ) -> Shown:
        async with self._table(candidate, handle) as (seat, table):
            task = self.paper.tasks[self.paper.plan.key(seat.position).task]
            action, taken = _checked(task, read(task)), attempts.actions_of(self.store.db, seat.id)
            wire = action.SerializeToString(deterministic=True)
            if step is not None and step < len(taken):
                if wire != taken[step]:
                    raise Conflict(f"step {step} was taken with another action, and cannot be changed")
                return await self._after(candidate, seat, taken[: step + 1])
            attempts.must_be_open(seat)
            if step not in (None, len(taken)):
                raise _out_of_turn(step, len(taken))
            episode, table.episode = await self._live(seat, table), None  # until it agrees with the disk again
            async with self._asking_env(seat):
                await episode.step(action)
            if not await self.store.write(attempts.record, seat, len(taken), wire, episode.done, time.time()):
                attempts.must_be_open(seat._replace(is_open=False))
            self._steps.add()
            table.episode = episode
            self._given[candidate.id].add(seat.id)
            if episode.done:
                self._clear(candidate, seat)
            return _sealed(seat, episode)

    @asynccontextmanager
    async def _table(self, candidate: Candidate, handle: object) -> AsyncIterator[tuple[Seat, "_Table"]]:
        """One request at a time has an open episode. The seat is as it stands once that request's turn has come."""
        seat = attempts.seat_of(self.store.db, candidate.id, handle)
        table = self._tables[seat.attempt].setdefault(seat.id, _Table()) if seat.is_open else _Table()
        async with table.lock:
            yield attempts.seat_of(self.store.db, candidate.id, handle), table

    def _clear(self, candidate: Candidate, seat: Seat) -> None:
        self._tables.get(seat.attempt, {}).pop(seat.id, None)
        self._given[candidate.id].discard(seat.id)
        self.ended.set()

    async def _live(self, seat: Seat, table: "_Table") -> RemoteEpisode:
        table.episode = table.episode or await self._replayed(seat, attempts.actions_of(self.store.db, seat.id))
        return table.episode

    async def _after(self, candidate: Candidate, seat: Seat, actions: Sequence[bytes]) -> Shown:
        """One at a time for each candidate, as this alone can be asked for without end, and may be a long replay."""
        async with self._looking_back[candidate.id], await self._replayed(seat, actions) as episode:
            return _sealed(seat, episode)

    async def _replayed(self, seat: Seat, actions: Sequence[bytes]) -> RemoteEpisode:
        async with self._asking_env(seat):
            return await self.paper.pose(self._env, seat.position, list(map(Action.FromString, actions)))

    @asynccontextmanager
    async def _asking_env(self, seat: Seat) -> AsyncIterator[None]:
        try:
            yield
        except TooLarge:
            raise TooLarge("the episode's actions are too large, all told; send a short one") from None
        except Internal as error:
            self.log.error("the rules failed", episode=str(self.paper.plan.key(seat.position)), reason=str(error))
            raise Internal("the task's rules failed on this request, which cost no step; tell the host") from None
        except QagymError as error:
            with suppress(Unfinished):
                await self.store.write(attempts.stall, seat.attempt)
            raise self._outage(error) from None

    def _outage(self, cause: QagymError) -> Unavailable:
        if time.monotonic() - self._warned > _WARN_EVERY_SECONDS:
            self._warned = time.monotonic()
            self.log.warning("candidates cannot play", reason=str(cause))
        return Unavailable(_OUTAGE)

    def _latest(self, candidate: Candidate) -> Attempt:
        if attempt := attempts.latest(self.store.db, candidate.id):
            return attempt
        raise Conflict("no attempt has begun; `begin` starts one, as does `qagym exam sit`")

    async def _scored(self, candidate: Candidate) -> Status:
        self.ended.set()
        patience = time.monotonic() + _SCORE_SECONDS
        while (last := self._latest(candidate)).ended and last.score is None and time.monotonic() < patience:
            await asyncio.sleep(0.05)
        return self.status(candidate)


class _Table:
    """An open episode's copy at the env service, which is only a cache of the steps on disk."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.episode: RemoteEpisode | None = None


def step_number(given: object, required: bool = False) -> int | None:
    """From JSON."""
    if (given is None and not required) or (type(given) is int and 0 <= given < 2**32):
        return given
    raise InvalidInput(f"step is {shown(given)}; it takes the step_count of the latest observation, from 0")


def _sealed(seat: Seat, episode: RemoteEpisode) -> Shown:
    """A task may show anything in an episode's last observation, so none of that is passed on."""
    whole = episode.message
    seen = Observation(
        step_count=whole.step_count, max_steps=whole.max_steps, last_action_error=whole.last_action_error
    )
    if not episode.done:
        seen.CopyFrom(whole)
        episode.task.presentation().withhold(seen)
    return Shown(seat.handle, episode.task, seen, episode.done)


def _checked(task: Task, action: Action) -> Action:
    """One that a run folder can hold."""
    action.DiscardUnknownFields()
    checked_size(action)
    if is_foreign(task.action_types, action):
        raise InvalidInput(f"the action's custom arm holds none of the actions of {task.name}")
    return action


def _out_of_turn(step: int | None, due: int) -> Conflict:
    return Conflict(f"step is {step}, and the episode's next step is {due}")
