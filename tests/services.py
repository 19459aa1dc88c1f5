"""Ways to start, watch and talk to real services in a test."""

import asyncio
import json
import time
import urllib.request
from contextlib import asynccontextmanager

import grpc
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from qagym.serving.child import ChildService
from qagym.tasks import Episode, get_task, to_action
from qagym.tasks.start import make_start
from qagym.v1 import env_pb2, env_pb2_grpc
from tests.ports import held_port

NO_PROXY = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


def env_service(*arguments):
    return _service("env_service", *arguments)


def grader_service(*arguments):
    return _service("grader_service", *arguments)


def _service(module, *arguments):
    return ChildService(module, *map(str, ("--port", held_port(), "--metrics-port", 0, *arguments)), quiet=True)


def http_get(url, headers=None, context=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    with opener.open(urllib.request.Request(url, headers=headers or {}), timeout=30) as reply:
        return reply.read().decode()


def samples(service):
    page = http_get(f"http://127.0.0.1:{service.ports['metrics-port']}/metrics")
    return [sample for family in text_string_to_metric_families(page) for sample in family.samples]


def metric(service, name, **labels):
    return next(sample.value for sample in samples(service) if sample.name == name and sample.labels == labels)


def log_lines(service):
    return [json.loads(line) for line in list(service.log) if line.startswith("{")]


def gone(processes):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


async def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.02)


async def health(address, service=""):
    async with grpc.aio.insecure_channel(address, NO_PROXY) as channel:
        reply = await health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service=service), timeout=30
        )
    return health_pb2.HealthCheckResponse.ServingStatus.Name(reply.status)


class RawStream:
    """A Play stream with nothing between the test and the contract."""

    def __init__(self, call):
        self.call = call

    async def send(self, *commands):
        await self.call.write(env_pb2.PlayRequest(commands=commands))
        results = []
        while len(results) < len(commands):
            results += (await self.call.read()).results
        return results

    async def one(self, command):
        (result,) = await self.send(command)
        return result


@asynccontextmanager
async def raw_stream(address, **options):
    async with grpc.aio.insecure_channel(address, NO_PROXY) as channel:
        yield RawStream(env_pb2_grpc.EnvServiceStub(channel).Play(**options))


def reset(episode_id, task="fix_bboxes", seed=0, **fields):
    start = make_start(task, seed=seed) if isinstance(task, str) else task
    return env_pb2.Command(episode_id=episode_id, reset=env_pb2.Reset(start=start, **fields))


def step(episode_id, **arm):
    return env_pb2.Command(episode_id=episode_id, step=arm)


def played(task, seed=0):
    """An episode that the baseline has played in this process, with no service."""
    rules = get_task(task)
    episode = Episode.start(rules, make_start(task, seed=seed))
    policy = rules.policies().baseline()
    while not episode.done:
        episode.step(to_action(rules, policy.select_action(episode.view())))
    return episode
