from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from qagym.serving import boundary
from qagym.serving.failures import Failures
from qagym.serving.logs import get_logger
from qagym.serving.metrics import Metrics
from qagym.serving.settings import CONNECTION_AGE_SECONDS


async def test_an_old_connection_is_answered_and_then_replaced(monkeypatch):
    async def client_port(request):
        return web.json_response(request.transport.get_extra_info("peername")[1])

    app = boundary.json_app(lambda request: None, Failures(Metrics(), "errors"), get_logger(), str)
    app.router.add_get("/", client_port)
    ports = []
    async with TestClient(TestServer(app)) as client:
        for now in (0, 1, CONNECTION_AGE_SECONDS + 1, CONNECTION_AGE_SECONDS + 2, CONNECTION_AGE_SECONDS + 3):
            monkeypatch.setattr(boundary, "monotonic", lambda now=now: now)
            ports.append(await (await client.get("/")).json())
    assert ports[0] == ports[1] == ports[2] != ports[3] == ports[4]
