import ssl
from base64 import b64encode

import aiohttp
import pytest

from env_service.catalog import Catalog
from env_service.engine import Capacity, Engine
from env_service.openenv.app import make_app
from env_service.openenv.settings import FrontSettings
from qagym.access import Access
from qagym.serving.logs import get_logger
from qagym.serving.metrics import Metrics
from tests.env_service.openenv.fronts import Front
from tests.serving.test_access import pems  # noqa: F401

TOKEN = "s3:cret"


def basic(credentials):
    return "Basic " + b64encode(credentials.encode()).decode()


def every_route():
    metrics = Metrics()
    engine = Engine(Catalog({}), Capacity(), metrics)
    app = make_app(engine, FrontSettings(0, "fix_bboxes"), Access(), metrics, get_logger())
    return [(route.method, route.resource.canonical.format(name="scene.js")) for route in app.router.routes()]


async def test_every_route_but_health_wants_the_token():
    routes = every_route()
    assert {("GET", "/ws"), ("POST", "/mcp"), ("GET", "/metrics"), ("GET", "/web/scene.js")} < set(routes)
    wrong = ["", "Bearer", "Bearer no", f"Bearer {TOKEN}x", TOKEN, basic("me:no"), basic(TOKEN), "Basic é", "Basic ="]
    with Front("--token", TOKEN) as front:
        for method, path in routes:
            for header in wrong:
                status = front.request(method, path, headers={"Authorization": header} if header else {})[0]
                assert status == (200 if path == "/health" else 401), (method, path, header)
            for header in (f"Bearer {TOKEN}", basic(f"anyone:{TOKEN}")):
                assert front.request(method, path, headers={"Authorization": header})[0] in (200, 400, 422), path
        for path in ("/nope", "/health/../metrics", "/health/", "/health%2F..%2Fmetrics"):
            assert front.get(path)[0] == 401
        with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
            async with front.socket():
                pass
        assert front.get("/metadata", Host="any.example.org", Authorization=f"Bearer {TOKEN}")[0] == 200
        assert front.post("/reset", Origin="https://example.org", Authorization=basic(f":{TOKEN}"))[0] == 403


@pytest.mark.parametrize("origin", ["https://example.org", "null", "http://127.0.0.1:1", "http://localhost", ""])
async def test_a_foreign_origin_is_refused(front, origin):
    for method, path in every_route():
        if method == "POST":
            status, reply = front.post(path, Origin=origin)
            assert (status, "Origin" in reply["detail"]) == (403, True)
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        async with front.socket(headers={"Origin": origin}):
            pass


@pytest.mark.parametrize("host", ["example.org:8000", "localhost.example.org", "127.0.0.1.example.org", "a.svc.org"])
def test_a_strangers_name_for_this_address_is_refused(front, host):
    status, reply = front.post("/reset", Host=host, Origin=f"http://{host}")
    assert (status, "--allow-host" in reply["detail"]) == (403, True)
    assert front.get("/web", Host=host)[0] == front.get("/state", Host=host)[0] == 403


@pytest.mark.parametrize(
    "host",
    ["localhost:8000", "env:8000", "10.1.2.3", "[::1]:8000", "env.qagym.svc:8000", "env.qagym.svc.cluster.local.:8000"],
)
def test_private_names_and_addresses_are_served(front, host):
    assert front.post("/reset", Host=host, Origin=f"http://{host}")[0] == 200


def test_a_proxy_may_rewrite_the_host(front):
    headers = {"Host": "env", "Origin": "http://localhost:8000"}
    assert front.post("/reset", **headers, **{"Sec-Fetch-Site": "same-origin"})[0] == 200
    assert front.post("/reset", **headers, **{"Sec-Fetch-Site": "same-site"})[0] == 403


def test_more_names_can_be_allowed_and_only_a_space_may_be_framed(front):
    space = "me-qagym.hf.space"
    with Front("--allow-host", "*.Example.org,env.qagym", env={"SPACE_HOST": space}) as public:
        for host in (space, "qa.example.org", "env.qagym:8000"):
            assert public.post("/reset", Host=host, Origin=f"https://{host}")[0] == 200
        assert public.post("/reset", Host=space, Origin="https://other.hf.space")[0] == 403
        assert public.post("/reset", Host="qa.example.org", Origin="https://other.example.org")[0] == 403
        policies = [service.request("GET", "/web")[1]["Content-Security-Policy"] for service in (front, public)]
    assert [policy.split("frame-ancestors ")[1] for policy in policies] == ["'none'", "https://huggingface.co"]


@pytest.mark.parametrize("mutual", [False, True], ids=["tls", "mutual"])
async def test_tls_admits_only_whom_it_should(pems, mutual):  # noqa: F811
    async def play(scheme="https", ca="ca", who=None):
        identity = {"cert": pems / f"{who}.crt", "key": pems / f"{who}.key"} if who else {}
        context = Access(ca=pems / ca, **identity).ssl_context(server=False)
        try:
            url = f"{scheme}://localhost:{front.port}/ws"
            async with aiohttp.ClientSession() as session, session.ws_connect(url, ssl=context) as ws:
                await ws.send_json({"type": "reset"})
                return (await ws.receive_json(timeout=30))["type"] == "observation"
        except (aiohttp.ClientError, ssl.SSLError):
            return False

    wanted = ("--tls-ca", pems / "ca") if mutual else ()
    with Front("--tls-cert", pems / "server.crt", "--tls-key", pems / "server.key", *wanted) as front:
        assert await play(who="client")
        assert await play() == await play(who="stranger") == (not mutual)
        assert not await play("http")
        assert not await play(ca="other-ca", who="client")
