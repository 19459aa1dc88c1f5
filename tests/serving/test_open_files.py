import asyncio
import resource
import socket
import time
from contextlib import AsyncExitStack, ExitStack, suppress

import aiohttp
import grpc
import psutil
import pytest

from qagym.client import GraderClient
from qagym.errors import Unavailable
from qagym.serving import http_server
from qagym.serving.child import ChildService
from qagym.serving.metrics import Metrics
from qagym.serving.settings import Settings
from qagym.v1 import env_pb2
from tests.ports import held_port
from tests.services import health, http_get, played, raw_stream, reset, until

HARD = 128
REASON = f"limit of {HARD} open files; raise the hard limit"


def limited(folder, soft, hard, *program):
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_NOFILE, ({soft}, {hard}))"
    (folder / "sitecustomize.py").write_text(limit)
    return ChildService(*program, env={"PYTHONPATH": str(folder)}, quiet=True)


async def play_over_sockets(stack, service, count):
    """The first reply on each, with all of them left open."""
    session = await stack.enter_async_context(aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)))

    url = f"http://127.0.0.1:{service.ports['http-port']}/ws"

    async def first_reply(tries=3):
        began = time.monotonic()
        try:
            ws = await session.ws_connect(url)
            stack.push_async_callback(ws.close)
            await ws.send_json({"type": "reset", "data": {"task": "text_qa_easy"}})
            return await ws.receive_json()
        except (aiohttp.ClientError, aiohttp.WSMessageTypeError):
            if tries == 1 or time.monotonic() - began < 0.5:  # only one who is slower than that may be cut off
                raise
            return await first_reply(tries - 1)

    return await asyncio.gather(*(first_reply() for _ in range(count)))


async def test_a_low_soft_limit_is_raised(tmp_path):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with limited(tmp_path, 64, hard, "env_service", "--http-port", "0") as service:
        async with AsyncExitStack() as stack:
            assert {reply["type"] for reply in await play_over_sockets(stack, service, 100)} == {"observation"}


async def test_at_the_hard_limit_every_newcomer_is_told_why_and_health_is_answered(tmp_path):
    with limited(tmp_path, HARD, HARD, "env_service", "--http-port", "0") as service:
        async with AsyncExitStack() as stack:
            replies = await play_over_sockets(stack, service, 2 * HARD)
            refused = [reply["data"] for reply in replies if reply["type"] == "error"]
            assert HARD / 2 < len(replies) - len(refused) < HARD
            assert all(error["code"] == "CAPACITY_REACHED" and REASON in error["message"] for error in refused)
            assert "healthy" in await asyncio.to_thread(
                http_get, f"http://127.0.0.1:{service.ports['http-port']}/health"
            )
            assert await health(service.address) == "SERVING"
            with pytest.raises(grpc.aio.AioRpcError, match=REASON):
                for _ in range(20):  # the last sockets may have left a little room
                    call = (await stack.enter_async_context(raw_stream(service.address))).call
                    with suppress(asyncio.InvalidStateError, grpc.RpcError):  # reading says why
                        await call.write(env_pb2.PlayRequest(commands=[reset(1)]))
                    try:
                        await call.read()
                    except grpc.aio.AioRpcError as error:
                        if error.code() != grpc.StatusCode.INTERNAL:  # a write that meets the refusal hides its status
                            raise
        await until(lambda: psutil.Process(service.process.pid).num_fds() < HARD / 2)
        async with raw_stream(service.address) as stream:
            assert not (await stream.one(reset(1))).HasField("error")


@pytest.mark.parametrize("port", ["port", "metrics-port"])
async def test_connections_that_never_speak_cannot_keep_health_out(port, tmp_path):
    with limited(tmp_path, HARD, HARD, "grader_service", "--metrics-port", "0") as service, ExitStack() as silent:
        for _ in range(HARD + 10):
            silent.enter_context(socket.create_connection(("127.0.0.1", service.ports[port])))
        await until(lambda: any(REASON in line for line in list(service.log)))
        assert await health(service.address) == "SERVING"
        async with GraderClient(service.address, patience=0) as client:
            with pytest.raises(Unavailable, match=REASON):
                await client.grade(played("text_qa_easy").trajectory)


@pytest.mark.parametrize("said", [b"", b"GET /metr"])
async def test_the_metrics_port_closes_a_connection_that_asks_nothing(said, monkeypatch):
    monkeypatch.setattr(http_server, "_SILENT_SECONDS", 0.1)
    port = held_port()
    async with http_server.serve_http(http_server.metrics_app(Settings(), Metrics()), Settings(), port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(said)
        assert await asyncio.wait_for(reader.read(), 30) == b""
        writer.close()
