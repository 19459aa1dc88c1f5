import asyncio
import json
import signal
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import psutil
import pytest
from aiohttp import WSMsgType

from qagym import limits
from tests.env_service.openenv.fronts import MOVE, SUBMIT, Front, generic_client
from tests.services import metric, raw_stream, reset, until

HANDSHAKE = (
    b"GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
)


@asynccontextmanager
async def connection(front, first):
    reader, writer = await asyncio.open_connection("127.0.0.1", front.port)
    writer.write(first)
    try:
        yield reader, writer
    finally:
        writer.transport.abort()


def post(*headers):
    return "\r\n".join(["POST /reset HTTP/1.1", "Host: localhost", *headers, "", ""]).encode()


def frame(value):
    text = json.dumps(value).encode()
    return bytes([0x81, 0x80 | len(text)]) + bytes(4) + text


@pytest.fixture(scope="module")
def impatient():
    with Front("--idle-seconds", 1) as front:
        yield front


async def test_a_socket_over_the_limit_hears_so_in_reply_to_its_first_request():
    with Front("--max-streams", 1) as front:
        async with front.socket() as first, front.socket() as second:
            with pytest.raises(TimeoutError):
                await second.ws.receive(0.2)
            refusal = await second.ask("reset")
            assert (refusal["code"], "--max-streams" in refusal["message"]) == ("CAPACITY_REACHED", True)
            assert (await second.ws.receive(30)).data == 1013
            assert not (await first.ask("reset"))["done"]


async def test_both_fronts_share_one_limit_on_episodes():
    with Front("--max-episodes", 1) as front:
        async with front.socket() as socket:
            async with raw_stream(front.address) as stream:
                await stream.one(reset(1))
                assert (await socket.ask("reset"))["code"] == "CAPACITY_REACHED"
            await until(lambda: metric(front, "qagym_env_open_episodes") == 0)
            assert not (await socket.ask("reset"))["done"]


async def test_a_frame_or_body_over_the_limit_is_refused_before_it_is_read(front):
    async with connection(front, HANDSHAKE) as (reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"\x81\xff" + (limits.MESSAGE_BYTES + 1).to_bytes(8) + bytes(4))
        assert int.from_bytes((await reader.readexactly(4))[2:]) == 1009
    async with connection(front, post("Content-Length: 1000000000")) as (reader, _):
        assert b" 413 " in await reader.readline()
    async with connection(front, post("Transfer-Encoding: chunked") + b"ffffff\r\n" + b" " * 2**21) as (reader, _):
        assert b" 413 " in await reader.readline()


async def test_many_unfinished_bodies_are_refused_while_small_ones_pass(front):
    unfinished = post("Content-Length: 1048576") + b" " * 1_000_000
    async with AsyncExitStack() as stack:
        ends = [await stack.enter_async_context(connection(front, unfinished)) for _ in range(75)]
        reads = [asyncio.create_task(reader.readline()) for reader, _ in ends]
        done, waiting = await asyncio.wait(reads, return_when=asyncio.FIRST_COMPLETED)
        assert b" 503 " in done.pop().result()
        assert front.post("/reset", {"seed": 1})[0] == 200
        for read in waiting:
            read.cancel()
    await until(lambda: front.post("/reset", b" " * 1_000_000)[0] == 200)


async def test_a_slow_body_or_slow_headers_are_given_up_on(impatient):
    async with (
        connection(impatient, post("Content-Length: 10") + b"{") as (body, _),
        connection(impatient, b"POST /reset HTTP/1.1\r\nHo") as (headers, _),
    ):
        assert b" 408 " in await body.readline()
        assert await headers.read() == b""


@pytest.mark.long
async def test_a_silent_socket_is_closed_and_a_busy_one_is_not():
    with Front("--idle-seconds", 4) as front:
        async with front.socket() as silent, front.socket() as busy:
            await busy.ask("reset")
            await silent.ask("reset")
            closing = asyncio.create_task(silent.ws.receive())
            while not closing.done():
                with suppress(ConnectionError):
                    await silent.ws.ping()  # which is no request
                await busy.ask("state")
                await asyncio.sleep(0.3)
            assert tuple(closing.result()) == (WSMsgType.CLOSE, 1001, "no request for 4 s")
            assert (await busy.ask("step", SUBMIT))["done"]


async def test_a_client_that_does_not_read_is_not_read_from_and_is_dropped_in_the_end(impatient):
    memory = psutil.Process(impatient.process.pid).memory_info
    before, resets = memory().rss, metric(impatient, "qagym_env_resets_total")
    async with connection(impatient, HANDSHAKE) as (reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(frame({"type": "reset", "data": {"task": "text_qa"}}) * 200_000)  # 140 MB of replies
        await until(lambda: metric(impatient, "qagym_env_resets_total") > resets)
        assert impatient.get("/health")[0] == 200
        await until(lambda: metric(impatient, "qagym_env_sessions") == 0)
        assert metric(impatient, "qagym_env_resets_total") - resets < 50_000
        assert memory().rss - before < 30 * 2**20


@pytest.mark.parametrize("workers", [1, 2])
async def test_sigterm_lets_an_open_episode_end(workers):
    with Front("--drain-seconds", 60, "--workers", workers) as front:
        latest = front.reset()
        async with front.socket() as socket:
            await socket.ask("reset")
            front.process.send_signal(signal.SIGTERM)

            def draining():
                with suppress(OSError):  # the other worker, which has nothing to wait for, is closing
                    return front.get("/health") == (503, {"status": "draining"})

            await until(draining)
            assert (await socket.ask("reset"))["code"] == "CAPACITY_REACHED"
            if workers == 1:
                assert (front.post("/reset")[0], front.step(latest, SUBMIT)[0]) == (503, 200)
            assert (await socket.ask("step", SUBMIT))["done"]
            assert (await socket.ws.receive(30))[:2] == (WSMsgType.CLOSE, 1001)
        assert front.process.wait(30) == 0
    assert not front.log


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_an_episode_survives_ten_minutes_of_a_client_that_misses_pings():
    with Front() as front, generic_client(front.url) as real:
        async with front.socket() as blocked:
            await blocked.ask("reset")
            await asyncio.to_thread(real.reset)
            time.sleep(610)  # holds the event loop, as generating in it would
            assert (await blocked.ask("step", MOVE))["observation"]["step_count"] == 1
            assert (await asyncio.to_thread(real.step, SUBMIT)).done
