"""What a worker's sessions share: the limits on open episodes, and the threads. Both fronts play through this.

Any episode here can be rebuilt from its start and its actions, so dropping one loses nothing.
"""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any, TypeVar

from env_service.catalog import Catalog
from env_service.meters import Meters
from env_service.posed import PosedCache
from env_service.session import Built, Session, check_digest, replay_checked
from env_service.shelving import Ready
from env_service.threads import Job, Threads
from qagym.errors import Unavailable
from qagym.serving.failures import Failures
from qagym.serving.logs import Logger
from qagym.serving.metrics import Metrics
from qagym.serving.pacing import Pacer
from qagym.serving.spare_files import spare_files
from qagym.tasks import Episode, Found
from qagym.tasks.registry import every_version
from qagym.v1.episode_pb2 import Action, Start

T = TypeVar("T")


@dataclass(frozen=True)
class Capacity:
    """For one worker."""

    episodes: int = 2_000_000
    megabytes: int = 2048
    sessions: int = 4096
    idle_seconds: float = 3600.0
    ready_megabytes: int = 256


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
        self.ready = Ready(min(capacity.ready_megabytes << 20, self.free_bytes // 2))
        self.now = monotonic()  # to the nearest sweep, which spares each step a look at the clock
        self._sessions: set[Session] = set()
        self._connected = metrics.gauge("qagym_env_sessions", "Open streams and WebSockets.")
        self.meters = Meters(metrics)
        self._waiting_aside = 0

    def build(self, start: Start, actions: Iterable[Action] = (), digest: str = "") -> Built:
        """For one of `slow_tasks`, any thread may call it."""
        episode, posed = self.posed.begin(start)
        check_digest(posed, digest)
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
    def session(self, log: Logger, descriptor: int | None = None, shelves: bool = False) -> Iterator[Session]:
        """The episodes of one stream or socket, which are freed with it. `descriptor` is its connection's.

        With `shelves`, the caller keeps no `Held` from one command to the next.
        """
        if len(self._sessions) >= self.capacity.sessions:
            raise Unavailable(f"this replica has its limit of {self.capacity.sessions} streams open (--max-streams)")
        spare_files().check(descriptor)
        session = Session(self, log, shelves)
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
