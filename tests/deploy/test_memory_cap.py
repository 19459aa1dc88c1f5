"""In containers with little memory, too much work is refused with a reason, and nothing is killed."""

import asyncio
from collections import Counter
from contextlib import suppress

import aiohttp
import grpc
import pytest

from qagym import limits
from qagym.v1 import episode_pb2 as pb
from tests.deploy.stack import inspect
from tests.services import NO_PROXY, health, raw_stream, reset, step

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]

CAP = 384 << 20
OVERSIZED = b" " * (8 * limits.MESSAGE_BYTES)
AT_ONCE = 24  # together twice the cap
SECONDS = 120  # a refusal must come, and not wait for room; how soon depends on the machine


@pytest.fixture(scope="module")
def capped(new_stack):
    with new_stack(QAGYM_MAX_EPISODE_MB=64, QAGYM_MAX_EPISODES=4000) as stack:
        cap = {"mem_limit": CAP, "memswap_limit": CAP}
        stack.override(env=cap, grader=cap)
        stack.serve()
        yield stack


@pytest.fixture
async def stack(capped):
    yield capped
    for service in ("env", "grader"):
        found = inspect(*capped.containers(service))
        assert found["HostConfig"]["Memory"] == CAP
        assert not found["State"]["OOMKilled"] and found["RestartCount"] == 0
        assert await health(capped.address(f"QAGYM_{service.upper()}_PORT")) == "SERVING"


@pytest.mark.parametrize(("port", "method"), [("ENV", "EnvService/Replay"), ("GRADER", "GraderService/Grade")])
async def test_oversized_grpc_messages_are_refused(stack, port, method):
    async def send():
        async with grpc.aio.insecure_channel(stack.address(f"QAGYM_{port}_PORT"), NO_PROXY) as channel:
            with pytest.raises(grpc.aio.AioRpcError) as refusal:
                await channel.unary_unary(f"/qagym.v1.{method}")(OVERSIZED, timeout=SECONDS)
        assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED, refusal.value
        assert str(limits.MESSAGE_BYTES) in refusal.value.details()

    await asyncio.gather(*(send() for _ in range(AT_ONCE)))


async def test_oversized_http_bodies_and_frames_are_refused(stack):
    site = f"http://{stack.address('QAGYM_HTTP_PORT')}"

    async def body():
        for at in range(0, len(OVERSIZED), 1 << 16):
            yield OVERSIZED[at : at + (1 << 16)]

    async def post(headers):
        async with session.post(f"{site}/step", data=body(), headers=headers) as reply:
            return reply.status, await reply.text()

    async def send_frame(size):
        async with session.ws_connect(f"{site}/ws") as socket:
            with suppress(ConnectionError):
                await socket.send_frame(OVERSIZED[:size], aiohttp.WSMsgType.TEXT)
            return await socket.receive(SECONDS)

    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(SECONDS)) as session:
        for headers in ({"Content-Length": str(len(OVERSIZED))}, {}):
            for code, text in await asyncio.gather(*(post(headers) for _ in range(AT_ONCE))):
                assert (code, "limit" in text or "too many large requests" in text) in ((413, True), (503, True)), text
        for reply in await asyncio.gather(*(send_frame(limits.MESSAGE_BYTES // 2) for _ in range(AT_ONCE))):
            assert "limit" in reply.json()["data"]["message"]
        # The service closes without reading these, so a client that is still sending may not see the code 1009.
        for reply in await asyncio.gather(*(send_frame(len(OVERSIZED)) for _ in range(AT_ONCE))):
            assert reply.type in (aiohttp.WSMsgType.CLOSE, aiohttp.WSMsgType.CLOSED)


async def test_episodes_past_the_limit_are_refused_on_both_fronts(stack):
    async with raw_stream(stack.address("QAGYM_ENV_PORT")) as stream, aiohttp.ClientSession() as session:
        results = []
        for first in range(0, 8000, 1000):
            results += await stream.send(*(reset(first + number, "text_qa") for number in range(1000)))
        assert Counter(result.error.code for result in results) == {0: 4000, pb.ERROR_CODE_UNAVAILABLE: 4000}
        assert "--max-episodes" in results[-1].error.message
        async with session.ws_connect(f"http://{stack.address('QAGYM_HTTP_PORT')}/ws") as socket:
            await socket.send_json({"type": "reset", "data": {"task": "text_qa"}})
            refusal = (await socket.receive_json(timeout=SECONDS))["data"]
        assert refusal["code"] == "CAPACITY_REACHED" and "--max-episodes" in refusal["message"]


async def test_large_actions_that_would_fill_the_container_are_refused(stack):
    text, refused = "x" * 60_000, []
    async with raw_stream(stack.address("QAGYM_ENV_PORT")) as stream:
        for episode in range(2 * CAP // (25 * len(text))):
            results = await stream.send(
                reset(episode, "batch_audit"), *[step(episode, unparsed={"raw_text": text})] * 25
            )
            refused += [result.error.message for result in results if result.error.code == pb.ERROR_CODE_UNAVAILABLE]
    assert refused and all("--max-episode-mb" in message for message in refused)
