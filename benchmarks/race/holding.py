"""Opens very many episodes on one bare stream. qagym's own client would keep an observation for each."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any, NamedTuple

import grpc

from benchmarks.race.recordings import Recording
from benchmarks.race.servers import Server
from qagym.tasks.start import make_start
from qagym.v1.env_pb2 import Command, PlayRequest, Reset, Result
from qagym.v1.env_pb2_grpc import EnvServiceStub

_AT_ONCE = 1000


class Holding(NamedTuple):
    megabytes: float  # of the whole process
    seconds_to_open: float


async def hold(server: Server, count: int, played: Sequence[Recording]) -> Holding:
    """An episode's id is its seed. Once all are open, those of `played` are played, and every reward is checked."""
    async with grpc.aio.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        call, began = EnvServiceStub(channel).Play(), perf_counter()
        for first in range(0, count, _AT_ONCE):
            resets = ((seed, make_start("fix_bboxes", seed=seed)) for seed in range(count)[first : first + _AT_ONCE])
            await _send(call, [Command(episode_id=seed, reset=Reset(start=start)) for seed, start in resets])
        seconds = perf_counter() - began
        for recording in played:
            seed, trajectory = recording.start["seed"], recording.trajectory
            results = await _send(call, [Command(episode_id=seed, step=action) for action in trajectory.actions])
            if results[-1].trajectory != trajectory:
                raise SystemExit(f"qagym got {recording.start} wrong")
        return Holding(server.resident_bytes() / 1e6, seconds)


async def _send(call: Any, commands: list[Command]) -> list[Result]:
    await call.write(PlayRequest(commands=commands))
    results: list[Result] = []
    while len(results) < len(commands):
        results += (await call.read()).results
    if refused := next((result for result in results if result.HasField("error")), None):
        raise SystemExit(refused.error.message)
    return results
