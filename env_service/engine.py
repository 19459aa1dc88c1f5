"""The cache of open episodes, and the limits on it. Both fronts play through this.

Any episode here can be rebuilt from its start and its actions, so dropping one loses nothing.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any, NamedTuple, TypeVar

from env_service.catalog import Catalog
from env_service.meters import Meters
from env_service.posed import Posed, PosedCache
from env_service.threads import Job, Threads
from qagym import limits
from qagym.errors import Ended, Mismatch, NotOpen, TooLarge, Unavailable, shown
from qagym.serving.failures import Failures
from qagym.serving.logs import Logger, debugging
from qagym.serving.metrics import Metrics
from qagym.serving.pacing import Pacer
from qagym.serving.spare_files import spare_files
from qagym.tasks import Episode, Found, Resource
from qagym.tasks.actions import checked_size
from qagym.tasks.registry import every_version
from qagym.v1.episode_pb2 import Action, Start

T = TypeVar("T")

_EPISODE_BYTES = 6 * 1024  # charged for each episode beside its problem and actions
_SMALL_ACTION_BYTES = 256  # always taken, so that episodes under way can end on a full service
# Leaves room for small actions, with their rewards, at every step: a trajectory of many steps can still be graded.
_MOST_CHARGE = limits.TRAJECTORY_BYTES - limits.ACTIONS_PER_TRAJECTORY * (_SMALL_ACTION_BYTES + 16)
_ENDED_REMEMBERED = 1024  # for each session, only to give a better message


@dataclass(frozen=True)
class Capacity:
    """For one worker."""

    episodes: int = 200_000
    megabytes: int = 2048
    sessions: int = 4096
    idle_seconds: float = 3600.0


class Built(NamedTuple):
    episode: Episode
    posed: Posed
    size: int  # of the actions that were replayed


class Slow(Exception):
    """A session was given a command whose slow part has not been done. Nothing has changed."""


class Engine:
    def __init__(self, catalog: Catalog, capacity: Capacity, metrics: Metrics) -> None:
        self.catalog = catalog
        self.posed = PosedCache(catalog)
        self.capacity = capacity
        self.slow_tasks = frozenset(task.name for task in every_version() if task.has_resource)
        self._threads = Threads()
        self.pacer = Pacer()
        self.failures = Failures(metrics, "qagym_env_errors")
        self.latency = metrics.histogram("qagym_env_request_seconds", "Time to answer one message of commands.")
        self.draining = False
        self.open_episodes = 0
        self.free_bytes = capacity.megabytes << 20
        self.now = monotonic()  # to the nearest sweep, which spares each step a look at the clock
        self._sessions: set[Session] = set()
        self._connected = metrics.gauge("qagym_env_sessions", "Open streams and WebSockets.")
        self.meters = Meters(metrics)
        self._waiting_aside = 0

    def build(self, start: Start, actions: Iterable[Action] = (), digest: str = "") -> Built:
        """For one of `slow_tasks`, any thread may call it."""
        episode, posed = self.posed.begin(start)
        _check_digest(posed, digest)
        return Built(episode, posed, replay_checked(episode, actions))

    async def rebuild(self, start: Start, actions: Iterable[Action] = ()) -> Built:
        """An episode that is not kept."""
        built = await self.do(start.task in self.slow_tasks, lambda: self.build(start, actions))
        self.meters.resets[built.episode.task.name] += 1
        return built

    async def look_up(self, episode: Episode, action: Action) -> Found | None:
        """The slow part of a step, if it has one."""
        resource = episode.resource
        if resource is None or not resource.is_slow(action):
            return None
        return await self.do(True, lambda: resource.look_up(action))

    async def do(self, slow: bool, work: Callable[[], T]) -> T:
        if not slow:
            return work()
        await self.aside([job := Job(work)])
        return job.result()

    async def aside(self, jobs: Sequence[Job[Any]]) -> None:
        """Runs them off the loop, and then waits for the caller's turn on it."""
        if jobs:
            self.pacer.spent()
            self._waiting_aside += 1
            try:
                await self._threads.run(jobs)
            finally:
                self._waiting_aside -= 1
            if self.pacer.due():
                await self.pacer.rest()

    @contextmanager
    def session(self, log: Logger, descriptor: int | None = None) -> Iterator["Session"]:
        """The episodes of one stream or socket, which are freed with it. `descriptor` is its connection's."""
        if len(self._sessions) >= self.capacity.sessions:
            raise Unavailable(f"this replica has its limit of {self.capacity.sessions} streams open (--max-streams)")
        spare_files().check(descriptor)
        session = Session(self, log)
        self._sessions.add(session)
        try:
            yield session
        finally:
            self._sessions.remove(session)
            session.drop_older_than(float("inf"))
            self.report()

    def report(self) -> None:
        """Brings the metrics up to date. Fronts call it once a message, not once a step."""
        self._connected.set(len(self._sessions))
        self.meters.report()

    async def sweep(self) -> None:
        """Drops idle episodes, for ever."""
        interval = min(10.0, self.capacity.idle_seconds / 4)
        while True:
            self.now = monotonic()  # first of all, since a replacement worker is forked long after __init__
            for session in self._sessions:
                if dropped := session.drop_older_than(self.now - self.capacity.idle_seconds - interval):
                    session.log.info("dropped idle episodes", episodes=dropped)
            self.report()
            await asyncio.sleep(interval)

    async def drain(self, seconds: float) -> None:
        """Refuses new episodes, and waits for the open ones and for slow calls to end."""
        self.draining = True
        deadline = monotonic() + seconds
        while (self.open_episodes or self._waiting_aside) and monotonic() < deadline:
            await asyncio.sleep(0.02)


class Held:
    """An open episode, with what the cache knows about it."""

    __slots__ = ("changes_only", "charge", "digest", "episode", "first_result", "label", "tags", "touched")

    def __init__(self, episode: Episode, posed: Posed, changes_only: bool, touched: float) -> None:
        self.episode = episode
        self.changes_only = changes_only
        self.touched = touched
        self.label = ""
        self.digest = posed.digest
        self.tags = posed.tags
        self.first_result = posed.first_result
        self.charge = _EPISODE_BYTES + posed.size


class Session:
    def __init__(self, engine: Engine, log: Logger) -> None:
        self.log = log
        self._engine = engine
        self._held: dict[int, Held] = {}
        self._ended: OrderedDict[int, str] = OrderedDict()
        self._debugging = debugging()

    def reset(
        self,
        episode_id: int,
        start: Start,
        actions: Sequence[Action] = (),
        digest: str = "",
        changes_only: bool = False,
        label: str = "",
        built: Built | None = None,
    ) -> Held:
        """Raises `Slow` for a task that must first be `built` off the loop."""
        engine = self._engine
        replacing = episode_id in self._held
        if engine.draining:
            raise Unavailable("this replica is shutting down; use another")
        if engine.open_episodes - replacing >= engine.capacity.episodes:
            raise Unavailable(
                f"this replica has its limit of {engine.capacity.episodes} episodes open (--max-episodes)"
            )
        if len(label) > limits.LABEL_CHARS:
            raise TooLarge(f"the label has {len(label)} characters; the limit is {limits.LABEL_CHARS}")
        if built:
            episode, posed, size = built
        elif start.task in engine.slow_tasks:
            raise Slow
        else:  # what `build` does, without the cost of its calls
            episode, posed = engine.posed.begin(start)
            if digest:
                _check_digest(posed, digest)
            size = replay_checked(episode, actions) if actions else 0
        task = episode.task.name
        engine.meters.resets[task] += 1
        held = Held(episode, posed, changes_only, engine.now)
        if label:
            episode.trajectory.label = held.label = label
        held.charge += size + episode.found_bytes
        if held.charge > engine.free_bytes:
            raise self._full()

        if replacing:
            self._free(episode_id)
        self._ended.pop(episode_id, None)
        self._held[episode_id] = held
        engine.open_episodes += 1
        engine.meters.opened[task] += 1
        engine.free_bytes -= held.charge
        if self._debugging:
            self.log.debug("episode reset", episode=label or episode_id, task=start.task, replayed=episode.step_count)
        if episode.done:
            self._end(episode_id)
        return held

    def step(self, episode_id: int, action: Action, found: Found | None = None) -> Held:
        """Raises `Slow` for an action that must first be looked up off the loop."""
        engine = self._engine
        held = self._held.get(episode_id) or self.find(episode_id)
        held.touched = engine.now
        size = checked_size(action)
        if size > _SMALL_ACTION_BYTES:
            if held.charge + size > _MOST_CHARGE:
                raise TooLarge(
                    f"this action of {size} bytes would take the episode's trajectory too near its limit of "
                    f"{limits.TRAJECTORY_BYTES}; only actions of up to {_SMALL_ACTION_BYTES} bytes can follow"
                )
            if size > engine.free_bytes:
                raise self._full()
        episode = held.episode
        if found:
            size = found.action.ByteSize() + max(0, found.size - episode.found_bytes)
            if size > engine.free_bytes:
                raise self._full()
        elif episode.resource is not None and episode.resource.is_slow(action):
            raise Slow
        try:
            episode.step(action, found)
        except Exception:
            self._end(episode_id)  # the rules failed part-way, so its state cannot be trusted
            raise
        held.charge += size
        engine.free_bytes -= size
        engine.meters.steps[episode.task.name] += 1
        if episode.done:
            self._end(episode_id)
        return held

    def resource(self, episode_id: int) -> Resource | None:
        if held := self._held.get(episode_id):
            held.touched = self._engine.now
        return held.episode.resource if held else None

    def find(self, episode_id: int) -> Held:
        held = self._held.get(episode_id)
        if held is None:
            if episode_id in self._ended:
                raise Ended(f"episode {episode_id} has ended and takes no more commands; reset to play again")
            raise NotOpen(
                f"episode {episode_id} is not open: it was never reset, was closed, ended long ago, or sat idle "
                f"for over {self._engine.capacity.idle_seconds:g} s; reset it first"
            )
        held.touched = self._engine.now
        return held

    def close(self, episode_id: int) -> Held:
        self.find(episode_id)
        return self._free(episode_id)

    def label(self, episode_id: int) -> str | int:
        """What to call an episode in the log."""
        held = self._held.get(episode_id)
        return (held.label if held else self._ended.get(episode_id)) or episode_id

    def drop_older_than(self, time: float) -> int:
        idle = [episode_id for episode_id, held in self._held.items() if held.touched < time]
        for episode_id in idle:
            self._free(episode_id)
        return len(idle)

    def _end(self, episode_id: int) -> None:
        held = self._free(episode_id)
        self._ended[episode_id] = held.label
        if self._debugging:
            self.log.debug("episode ended", episode=self.label(episode_id), steps=held.episode.step_count)
        if len(self._ended) > _ENDED_REMEMBERED:
            self._ended.popitem(last=False)

    def _free(self, episode_id: int) -> Held:
        held = self._held.pop(episode_id)
        self._engine.open_episodes -= 1
        self._engine.meters.opened[held.episode.task.name] -= 1
        self._engine.free_bytes += held.charge
        return held

    def _full(self) -> Unavailable:
        megabytes = self._engine.capacity.megabytes
        return Unavailable(f"this replica's open episodes fill its limit of {megabytes} MB (--max-episode-mb)")


def _check_digest(posed: Posed, wanted: str) -> None:
    if wanted and wanted != posed.digest:
        raise Mismatch(f"this replica makes the problem {posed.digest}, not {shown(wanted)}: its rules or data differ")


def replay_checked(episode: Episode, actions: Iterable[Action]) -> int:
    """Replays actions from outside, each held to the size limit, and returns the bytes that they take."""
    size = 0
    for action in actions:
        size += checked_size(action)
        episode.step(action)
    return size
