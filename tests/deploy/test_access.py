"""The proxy hides nothing from the services' checks, and cuts off no client that is thinking."""

import asyncio
import ssl

import aiohttp
import pytest

from qagym.client import Access, EnvClient, GraderClient
from qagym.errors import AccessDenied
from tests.agent_runner.command import tasks_of
from tests.deploy.stack import docker, status
from tests.services import played, raw_stream, reset, step

pytestmark = pytest.mark.timeout(1800)

TOKEN = "s3cret"


@pytest.mark.docker
async def test_the_token_tls_and_worker_counts_reach_the_services(new_stack):
    with new_stack(QAGYM_TOKEN=TOKEN, QAGYM_ENV_WORKERS=2, QAGYM_GRADER_WORKERS=3) as stack:
        ca = stack.use_tls()
        stack.serve()

        stack.qagym("run", "text_qa_easy", "--out", "runs/secure")
        assert tasks_of(stack.folder / "runs" / "secure")["text_qa_easy"]["episodes"] == 15
        for service, workers in (("env", 2), ("grader", 3)):
            processes = docker("top", *stack.containers(service)).splitlines()
            assert sum(f"bin/qagym-{service}" in process for process in processes) == 1 + workers

        env, grader, http = (
            stack.address(f"QAGYM_{name}_PORT").replace("127.0.0.1", "localhost") for name in ("ENV", "GRADER", "HTTP")
        )
        trajectory = played("text_qa_easy").trajectory
        for kind, address, call in (
            (EnvClient, env, lambda client: client.list_tasks()),
            (GraderClient, grader, lambda client: client.grade(trajectory)),
        ):
            async with kind(address, access=Access(TOKEN, ca)) as client:
                assert (await call(client)).ByteSize()
            async with kind(address, access=Access(ca=ca)) as client:
                with pytest.raises(AccessDenied):
                    await call(client)
        context = ssl.create_default_context(cafile=ca)
        assert status(f"https://{http}/metadata", context) == 401
        assert status(f"https://{http}/metadata", context, Authorization=f"Bearer {TOKEN}") == 200


@pytest.mark.slow
async def test_a_stream_and_a_websocket_outlast_eleven_minutes_of_silence(new_stack):
    with new_stack() as stack:
        stack.serve()
        async with (
            raw_stream(stack.address("QAGYM_ENV_PORT")) as stream,
            aiohttp.ClientSession() as session,
            session.ws_connect(f"http://{stack.address('QAGYM_HTTP_PORT')}/ws") as socket,
        ):
            await stream.one(reset(1))
            await socket.send_json({"type": "reset", "data": {"task": "fix_bboxes"}})
            await socket.receive_json()
            await asyncio.sleep(11 * 60)  # nginx's own limit would be ten
            assert (await stream.one(step(1, submit={}))).terminated
            await socket.send_json({"type": "step", "data": {"action_type": "submit"}})
            assert (await socket.receive_json())["data"]["done"]
