"""A light load generator for the grader: it sends ready-made bytes, so that both cores are left to the workers."""

import asyncio
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import grpc

from benchmarks.race.recordings import Recording
from benchmarks.race.servers import Server
from qagym.v1.grader_pb2 import GradeRequest, GradeResponse

_CONNECTIONS = 16  # the kernel deals them out to workers at random, and with this many each gets some
_BATCH = 64


async def trajectories_a_second(server: Server, recordings: Sequence[Recording], seconds: float) -> float:
    async def keep_sending(batch: Sequence[Recording]) -> int:
        request = GradeRequest(trajectories=[recording.trajectory for recording in batch]).SerializeToString()
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        graded = 0
        async with grpc.aio.insecure_channel(server.address, options) as channel:
            grade: Any = channel.unary_unary("/qagym.v1.GraderService/Grade", None, GradeResponse.FromString)
            while perf_counter() - began < seconds:
                reply: GradeResponse = await grade(request, timeout=60)
                if reply.results[-1].score.rewards != batch[-1].trajectory.rewards:
                    raise SystemExit(f"the grader got {batch[-1].start} wrong")
                graded += len(reply.results)
        return graded

    began = perf_counter()
    batches = [recordings[number * _BATCH : (number + 1) * _BATCH] for number in range(_CONNECTIONS)]
    return sum(await asyncio.gather(*map(keep_sending, batches))) / (perf_counter() - began)
