"""The clients for code that is not async. They run the async ones on one shared background thread.

Calls from several threads are batched together, and so are those of `reset_many` and `step_many`.
"""

import asyncio
import atexit
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Self, TypeVar

from qagym.client import forks
from qagym.client.env import EnvClient
from qagym.client.episode import RemoteEpisode
from qagym.client.grader import GraderClient, Outcome
from qagym.serving.loop import new_loop
from qagym.tasks import Content, Task, View
from qagym.v1.env_pb2 import ListTasksResponse
from qagym.v1.episode_pb2 import Observation, Start, Trajectory
from qagym.v1.grader_pb2 import JudgeIdentity, Report, Score

T = TypeVar("T")

_STOP_SECONDS = 5.0
_starting = threading.Lock()


class SyncEpisode:
    """A `RemoteEpisode` whose calls block."""

    def __init__(self, episode: RemoteEpisode) -> None:
        self._episode = episode
        self.problem_digest = episode.problem_digest
        self.source_id = episode.source_id

    @property
    def task(self) -> Task:
        return self._episode.task

    @property
    def observation(self) -> View:
        return self._episode.observation

    @property
    def message(self) -> Observation:
        return self._episode.message

    @property
    def reward(self) -> float | None:
        return self._episode.reward

    @property
    def terminated(self) -> bool:
        return self._episode.terminated

    @property
    def truncated(self) -> bool:
        return self._episode.truncated

    @property
    def done(self) -> bool:
        return self._episode.done

    @property
    def trajectory(self) -> Trajectory | None:
        return self._episode.trajectory

    def step(self, reply: object) -> float:
        return wait(self._episode.step(reply))

    def content(self, name: str) -> Content:
        return wait(self._episode.content(name))

    def close(self) -> Trajectory:
        return wait(self._episode.close())


class SyncEnvClient:
    """An `EnvClient` whose calls block. It takes the same arguments."""

    def __init__(self, address: str = "127.0.0.1:50051", **settings: Any) -> None:
        self._client = EnvClient(address, **settings)

    def list_tasks(self) -> ListTasksResponse:
        return wait(self._client.list_tasks())

    def pin(self, listing: ListTasksResponse) -> None:
        self._client.pin(listing)

    def reset(self, task: str | Start, **fields: Any) -> SyncEpisode:
        return SyncEpisode(wait(self._client.reset(task, **fields)))

    def reset_many(self, starts: Iterable[Start]) -> list[SyncEpisode]:
        wanted = list(starts)
        return [SyncEpisode(episode) for episode in wait(_all(self._client.reset(start) for start in wanted))]

    def step_many(self, episodes: Sequence[SyncEpisode], replies: Sequence[object]) -> list[float]:
        """One step of each episode. If one raises, the others have still been taken."""
        pairs = list(zip(episodes, replies, strict=True))
        return wait(_all(episode._episode.step(reply) for episode, reply in pairs))

    def close(self) -> None:
        _close(self._client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


class SyncGraderClient:
    """A `GraderClient` whose calls block. It takes the same arguments."""

    def __init__(self, address: str = "127.0.0.1:50052", **settings: Any) -> None:
        self._client = GraderClient(address, **settings)

    def judges(self) -> list[JudgeIdentity]:
        return wait(self._client.judges())

    def use_judge(self, judge: JudgeIdentity, known: Mapping[str, bool] | None = None) -> None:
        self._client.use_judge(judge, known)

    def grade(self, trajectory: Trajectory) -> Score:
        return wait(self._client.grade(trajectory))

    def grade_many(self, trajectories: Iterable[Trajectory]) -> list[Outcome]:
        return wait(self._client.grade_many(list(trajectories)))

    def summarise(self, scores: Sequence[Score] | Callable[[], Iterable[Score]]) -> list[Report]:
        return wait(self._client.summarise(scores))

    def close(self) -> None:
        _close(self._client)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def wait(call: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine on the background thread, and waits for it."""
    if forks.is_spoilt():
        call.close()
        forks.refuse_if_spoilt()
    with _starting:
        loop, thread = _background_loop(os.getpid())
        if not thread.is_alive():  # the program is exiting
            return loop.run_until_complete(call)
    future = asyncio.run_coroutine_threadsafe(call, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # on Ctrl-C


def _close(client: EnvClient | GraderClient) -> None:
    if not forks.is_spoilt():  # else any connection is the parent's
        wait(client.close())


async def _all(calls: Iterable[Awaitable[T]]) -> list[T]:
    results: list[T] = []
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


@cache
def _background_loop(pid: int) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    """One for each process, since a thread does not survive a fork."""
    loop = new_loop()
    thread = threading.Thread(target=loop.run_forever, name="qagym-client", daemon=True)

    def stop() -> None:
        """Left running, uvloop calls into an interpreter that has gone, and the program ends in a crash."""
        if os.getpid() == pid:
            loop.call_soon_threadsafe(loop.stop)
            thread.join(_STOP_SECONDS)

    thread.start()
    atexit.register(stop)
    return loop, thread
