"""A slow search or a new world stalls nothing else on the worker, whichever front it came by."""

import asyncio
from itertools import count
from pathlib import Path

import aiohttp
import grpc
import pytest

from env_service.threads import Job, Threads
from qagym.client import EnvClient
from qagym.serving.child import ChildService
from qagym.tasks import Episode, get_task, view
from qagym.tasks.start import make_start
from qagym.v1 import env_pb2, env_pb2_grpc
from qagym.v1 import episode_pb2 as pb
from tests.services import NO_PROXY, env_service, health, raw_stream, reset, step, until

TASK = get_task("search_qa")
HOLD = {"action_type": "search", "query": "hold"}
_indexes = count(0, 1000)  # each in a world of its own


def fields(passages=100, index=0):
    return {"task": TASK.name, "seed": 0, "index": index, "settings": {"passages": passages}}


def start(**given):
    return make_start(**fields(**given))


def service(gate, drain_seconds="0"):
    variables = {"PYTHONPATH": str(Path(__file__).with_name("held")), "GATE": str(gate)}
    return ChildService("env_service", "--http-port", "0", "--drain-seconds", drain_seconds, env=variables, quiet=True)


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    gate = tmp_path_factory.mktemp("gate")
    with service(gate) as env:
        env.gate, env.url = gate, f"http://127.0.0.1:{env.ports['http-port']}"
        yield env


async def play(env, opening):
    async with raw_stream(env.address) as raw:
        return not (await raw.send(reset(0, make_start(**opening)), step(0, search={"query": "hold"})))[1].error.code


async def rebuild(env, opening):
    async with raw_stream(env.address) as raw:
        return not (await raw.one(reset(0, make_start(**opening), actions=[TASK.action(HOLD)]))).error.code


async def replay(env, opening):
    async with grpc.aio.insecure_channel(env.address, NO_PROXY) as channel:
        request = env_pb2.ReplayRequest(start=make_start(**opening), actions=[TASK.action(HOLD)])
        return not (await env_pb2_grpc.EnvServiceStub(channel).Replay(request)).result.error.code


async def http(env, opening):
    async with aiohttp.ClientSession(env.url, raise_for_status=True) as session:
        token = (await (await session.post("/reset", json=opening)).json())["episode_token"]
        return "reward" in await (await session.post("/step", json={"episode_token": token, "action": HOLD})).json()


async def websocket(env, opening):
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{env.url}/ws") as socket:
        for kind, data in (("reset", opening), ("step", HOLD)):
            await socket.send_json({"type": kind, "data": data})
            reply = await socket.receive_json()
        return reply["type"] == "observation"


async def mcp(env, opening):
    async with aiohttp.ClientSession(env.url, raise_for_status=True) as session:

        async def call(name, arguments):
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
            return (await (await session.post("/mcp", json=body)).json())["result"]["structuredContent"]

        token = (await call("reset", opening))["episode_token"]
        return (await call("step", {"episode_token": token, "action": HOLD}))["observation"]["query"] == "hold"


async def others_are_answered(env):
    assert await health(env.address) == "SERVING"
    async with raw_stream(env.address) as raw:
        results = await raw.send(reset(0), reset(1, start()), step(0, submit={}), step(1, search={"query": "was"}))
    assert [result.observation.step_count for result in results] == [0, 0, 1, 1]
    async with aiohttp.ClientSession(env.url, raise_for_status=True) as session:
        await session.get("/health")


@pytest.mark.parametrize("passages", [100, 123], ids=["search", "world"])
@pytest.mark.parametrize("front", [play, rebuild, replay, http, websocket, mcp])
async def test_others_are_answered_while_slow_work_is_held(env, front, passages):
    for file in env.gate.iterdir():
        file.unlink()
    held = asyncio.create_task(front(env, fields(passages, next(_indexes))))
    try:
        await until((env.gate / "held").exists)
        await asyncio.wait_for(others_are_answered(env), 60)
        assert not held.done()
    finally:
        (env.gate / "open").touch()
    assert await held


async def test_a_slow_call_that_holds_no_episode_is_given_the_drain(tmp_path):
    with service(tmp_path, drain_seconds="120") as env:
        held = asyncio.create_task(replay(env, fields()))
        await until((tmp_path / "held").exists)
        env.process.terminate()
        await asyncio.sleep(1)  # longer than last replies are given
        (tmp_path / "open").touch()
        assert await held


async def test_a_client_waits_past_its_timeout_for_a_replica_that_is_making_a_world(env):
    for file in env.gate.iterdir():
        file.unlink()
    async with EnvClient(env.address, timeout=3, patience=0) as client:
        opening = asyncio.create_task(client.reset(**fields(123, next(_indexes))))
        await until((env.gate / "held").exists)
        await asyncio.sleep(4.5)
        (env.gate / "open").touch()
        assert (await opening).observation["question"]


async def test_results_keep_their_order_among_searches_errors_and_other_tasks(env):
    commands, expected, here = [], [], {}
    for turn in range(150):
        episode_id = turn % 7
        if episode_id not in here or turn % 11 == 0:
            here[episode_id] = Episode.start(TASK, start(index=turn))
            commands.append(reset(episode_id, start(index=turn)))
            expected.append(here[episode_id].view())
        episode = here[episode_id]
        if turn % 13 == 0:  # refused, so the step after it is still for the episode that was open
            commands.append(reset(episode_id, start(index=turn + 500), label="x" * 999))
            expected.append(pb.ERROR_CODE_TOO_LARGE)
        if turn % 17 == 0:
            commands += [step(episode_id, search={"query": "fail"}), step(99, search={"query": "was"})]
            expected += [pb.ERROR_CODE_INTERNAL, pb.ERROR_CODE_NOT_OPEN]
        query = episode.view()["question"] * (turn % 5 > 0)
        episode.step(pb.Action(search={"query": query}))
        commands.append(step(episode_id, search={"query": query}))
        expected.append(episode.view())
        if episode.done:
            del here[episode_id]
    async with raw_stream(env.address) as raw:
        results = await raw.send(*commands)
    assert [result.error.code or view(TASK, result.observation) for result in results] == expected


async def test_a_search_that_never_ends_does_not_keep_the_service_from_stopping(tmp_path):
    with service(tmp_path) as env:
        held = asyncio.create_task(play(env, fields()))
        await until((tmp_path / "held").exists)
        env.process.terminate()
        await until(lambda: env.process.poll() is not None)
        assert env.process.returncode == 0
        await asyncio.gather(held, return_exceptions=True)


async def test_results_that_are_held_count_against_the_limit_on_memory(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("question,answer,context\n" + "".join(f"Who?,Ada,{f'Ada {n} ran. ' * 400}\n" for n in range(20)))
    opening = make_start(TASK.name, dataset="long", settings={"top_k": 20})
    with env_service("--max-episode-mb", 1, "--dataset", f"long={path}") as env:
        async with raw_stream(env.address) as raw:
            opened = await raw.send(*(reset(n, opening) for n in range(20)))
            searched = await raw.send(*(step(n, search={"query": "Ada"}) for n in range(20)))
    assert not any(result.error.code for result in (*opened, searched[0]))
    assert searched[-1].error.code == pb.ERROR_CODE_UNAVAILABLE


async def test_many_jobs_take_one_hop_and_each_keeps_its_own_outcome():
    threads, jobs = Threads(), [Job(lambda n=n: 1 / n) for n in range(64)]
    await threads.run(jobs)
    assert threads._started <= 4 and [job.result() for job in jobs[1:]] == [1 / n for n in range(1, 64)]
    with pytest.raises(ZeroDivisionError):
        jobs[0].result()
