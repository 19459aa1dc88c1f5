"""Plays recordings through each side's own client, and checks every reward and observation that comes back."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from itertools import cycle
from math import inf
from time import perf_counter
from typing import Any, TypeAlias

from benchmarks.race.recordings import Recording
from benchmarks.race.servers import Server
from qagym.client import EnvClient

Seat: TypeAlias = Callable[[Recording, list[float]], Awaitable[object]]
"""Plays one recording, and notes how long each step took. What it returns keeps an unfinished episode open."""


@dataclass(frozen=True)
class Round:
    episodes_a_second: float
    steps_a_second: float
    step_seconds: list[float]


@asynccontextmanager
async def qagym_seats(server: Server, count: int, dicts: bool = False) -> AsyncIterator[list[Seat]]:
    """Reads each whole observation as the client's typed message or, with `dicts`, as the dict that agents get."""

    async def seat(recording: Recording, step_seconds: list[float]) -> object:
        episode = await client.reset(**recording.start)
        if (episode.observation["step_count"] if dicts else episode.message.step_count) != 0:
            raise SystemExit(f"qagym got {recording.start} wrong")
        for number, (action, expected) in enumerate(recording.steps, 1):
            began = perf_counter()
            reward = await episode.step(action)
            step_count = episode.observation["step_count"] if dicts else episode.message.step_count
            step_seconds.append(perf_counter() - began)
            if reward != expected or step_count != number:
                raise SystemExit(f"qagym got {recording.start} wrong")
        return episode

    async with EnvClient(server.address) as client:
        yield [seat] * count


@asynccontextmanager
async def openenv_seats(server: Server, count: int) -> AsyncIterator[list[Seat]]:
    """One socket for each open episode, connected beforehand and kept from one episode to the next."""
    from openenv.core.generic_client import GenericEnvClient

    def seat_at(client: Any) -> Seat:
        async def seat(recording: Recording, step_seconds: list[float]) -> None:
            if (await client.reset(**recording.start)).observation["step_count"] != 0:
                raise SystemExit(f"{server.url} got {recording.start} wrong")
            for number, (action, expected) in enumerate(recording.steps, 1):
                began = perf_counter()
                result = await client.step(action)
                step_seconds.append(perf_counter() - began)
                if result.reward != expected or result.observation["step_count"] != number:
                    raise SystemExit(f"{server.url} got {recording.start} wrong")

        return seat

    async with AsyncExitStack() as stack:
        yield [seat_at(await stack.enter_async_context(GenericEnvClient(server.url))) for _ in range(count)]


async def play_round(seats: Sequence[Seat], recordings: Sequence[Recording], seconds: float = inf) -> Round:
    """Every seat plays whole episodes, taking the next recording, until the time is up; with no limit, once each."""
    queue = iter(recordings) if seconds == inf else cycle(recordings)
    step_seconds: list[float] = []

    async def keep_playing(seat: Seat) -> int:
        episodes = 0
        while perf_counter() - began < seconds and (recording := next(queue, None)):
            await seat(recording, step_seconds)
            episodes += 1
        return episodes

    began = perf_counter()
    episodes = sum(await asyncio.gather(*map(keep_playing, seats)))
    elapsed = perf_counter() - began
    return Round(episodes / elapsed, len(step_seconds) / elapsed, step_seconds)
