import asyncio
import json
import os
import socket
import ssl
from base64 import b64encode
from types import SimpleNamespace

import pytest
import trustme
from aiohttp import web

from agent_runner.agents.agent import Misconfigured, Outage
from qagym.endpoint.refusals import Cause, from_response
from tests.agent_runner.agents.llm.playing import agent_for, in_turn, play, play_once
from tests.agent_runner.fake_endpoint import FakeEndpoint, completion, error

KEY = "sk-test-0123456789abcdef"


@pytest.mark.parametrize(
    ("response", "settings", "message"),
    [
        (None, {"api_key": "wrong-key"}, "refused the key from --api-key"),
        (None, {}, "wants a key"),
        (None, {"api_key": KEY, "model": "other"}, "does not serve the model 'other'"),
        (lambda: error(429, "You exceeded your quota", code="insufficient_quota"), {}, "quota is used up"),
        (lambda: error(402, "Payment required"), {}, "quota is used up"),
        (lambda: error(200, "No auth", code=401), {}, "wants a key"),
        (lambda: error(429, "Daily limit", {"Retry-After": "86400"}), {}, "asks for a wait of 86400 s"),
        (lambda: error(400, "Unknown field: foo"), {"extra_body": {"foo": 1}}, "Unknown field: foo"),
        (lambda: error(400, "tools are not supported"), {"tools": "on"}, "tools are not supported"),
        (lambda: web.Response(status=307, headers={"Location": "/elsewhere"}), {}, "HTTP 307"),
    ],
)
async def test_what_no_retry_can_cure_stops_the_run_after_one_call(response, settings, message):
    with FakeEndpoint(key=KEY, script=response and (lambda body: response())) as endpoint:
        async with agent_for(endpoint, **settings) as agent:
            for _ in range(2):
                with pytest.raises(Misconfigured, match=message) as raised:
                    await play(agent)
    assert endpoint.calls == 1
    assert "wrong-key" not in str(raised.value)


@pytest.mark.parametrize(
    "response",
    [
        lambda: error(500, "boom"),
        lambda: error(429, "busy"),
        lambda: web.json_response({"choices": None}),
        lambda: web.json_response({"choices": [{"message": {"content": ""}}]}),
        lambda: completion({"content": "Par"}, "error"),
    ],
)
async def test_a_lasting_fault_is_an_outage_after_bounded_retries(response):
    with FakeEndpoint(script=lambda body: response()) as endpoint, pytest.raises(Outage, match="in 4 tries"):
        await play_once(endpoint, llm_retries=3)
    assert endpoint.calls == 4


async def test_an_endpoint_that_was_never_there_is_waited_for_only_once():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with agent_for(SimpleNamespace(url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")) as agent:
            for tries in ("8 tries", "1 try"):
                with pytest.raises(Outage, match=f"no answer in {tries}.*connection failed"):
                    await play(agent)


async def test_a_model_that_keeps_saying_nothing_has_made_an_invalid_action():
    with FakeEndpoint(script=lambda body: completion({"content": ""})) as endpoint:
        _, (turn,) = await play_once(endpoint)
    assert turn.action.unparsed.reason == "the reply was empty"


async def test_a_malformed_call_that_is_reported_as_an_error_is_the_models_reply():
    with FakeEndpoint(script=in_turn(error(400, "Failed to call a function", failed_generation="<fn"))) as endpoint:
        _, turns = await play_once(endpoint, "fix_bboxes")
    assert turns[0].action.unparsed.raw_text == "<fn"
    assert "tools" in endpoint.requests[-1][1]


@pytest.mark.parametrize("refusal", [(403, "Forbidden"), (400, "Odd input"), (400, "Blocked by the content filter")])
async def test_once_the_endpoint_has_answered_a_refusal_fails_only_its_episode(refusal):
    with FakeEndpoint(script=in_turn(None, error(*refusal))) as endpoint:
        async with agent_for(endpoint) as agent:
            await play(agent)
            with pytest.raises(Outage, match=refusal[1]):
                await play(agent)
            assert (await play(agent))[0].terminated


async def test_retry_after_holds_every_call_and_the_wait_is_shown(capsys):
    with FakeEndpoint(script=in_turn(error(429, "Slow down", {"Retry-After": "500"}))) as endpoint:
        async with agent_for(endpoint) as agent:
            first = asyncio.create_task(play(agent))
            while not agent.status():
                await asyncio.sleep(0.01)
            second = asyncio.create_task(play(agent, index=1))
            await asyncio.sleep(0.1)
            assert agent.status().startswith("1 retry, slowed to 1 at once, waiting ")
            first.cancel()
            second.cancel()
    assert endpoint.calls == 1
    assert "HTTP 429: Slow down" in capsys.readouterr().err


async def test_a_server_with_room_for_four_gets_every_episode_of_sixty_through():
    with FakeEndpoint(latency=0.02) as endpoint:
        endpoint.script = lambda body: error(429, "busy") if endpoint.in_flight > 4 else None
        async with agent_for(endpoint) as agent:
            await asyncio.gather(*(play(agent, index=index) for index in range(60)))
    assert endpoint.answered.total() == 60
    assert 60 < endpoint.calls < 240


async def test_more_than_a_default_pool_of_calls_are_out_at_once():
    async def until_all_are_in(body):
        while endpoint.peak < 150:
            await asyncio.sleep(0.05)

    with FakeEndpoint(script=until_all_are_in) as endpoint:
        async with agent_for(endpoint) as agent:
            await asyncio.gather(*(play(agent) for _ in range(150)))
    assert endpoint.calls == 150


async def test_a_local_endpoint_needs_no_key_and_is_not_sent_through_a_proxy(monkeypatch):
    with FakeEndpoint() as endpoint, FakeEndpoint() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        await play_once(endpoint)
    assert "Authorization" not in endpoint.requests[0][0].headers
    assert proxy.calls == 0


@pytest.mark.parametrize(("variable", "exempt"), [("http_proxy", ""), ("ALL_PROXY", ""), ("http_proxy", "127.0.0.2")])
async def test_another_host_is_reached_through_the_environments_proxy(variable, exempt, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with FakeEndpoint(host="127.0.0.2") as endpoint, FakeEndpoint() as proxy:
        monkeypatch.setenv(variable, proxy.url.removesuffix("/v1").replace("http://", "me:pass@"))
        monkeypatch.setenv("no_proxy", exempt)
        await play_once(endpoint)
    assert (endpoint.calls, proxy.calls) == ((1, 0) if exempt else (0, 1))
    assert exempt or proxy.requests[0][0].headers["Proxy-Authorization"] == f"Basic {b64encode(b'me:pass').decode()}"


async def test_a_certificate_is_checked_against_the_systems_or_those_that_the_environment_names(monkeypatch, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    with FakeEndpoint(tls=tls) as endpoint:
        with pytest.raises(Outage, match="certificate verify failed"):
            await play_once(endpoint, llm_retries=0)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        await play_once(endpoint)
    assert endpoint.calls == 1


async def test_openai_variables_travel_to_an_address_that_one_of_them_names(monkeypatch):
    given = {"API_KEY": KEY, "ORG_ID": "org", "PROJECT_ID": "proj", "CUSTOM_HEADERS": "X-Team: a:b\nauthorization: no"}
    with FakeEndpoint(key=KEY) as endpoint:
        for name, value in (given | {"BASE_URL": endpoint.url}).items():
            monkeypatch.setenv(f"OPENAI_{name}", value)
        await play_once(endpoint, base_url=None)
    headers = endpoint.requests[0][0].headers
    assert [headers[name] for name in ("OpenAI-Organization", "OpenAI-Project", "X-Team")] == ["org", "proj", "a:b"]


async def test_openai_variables_do_not_travel_with_another_providers_key(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "api-key: private\nauthorization: Bearer private")
    monkeypatch.setenv("HF_TOKEN", KEY)
    with FakeEndpoint(key=KEY) as endpoint:
        await play_once(endpoint)
    assert "private" not in str(endpoint.requests[0][0].raw_headers)


async def test_credentials_in_the_url_are_sent_but_never_shown(capsys):
    login = b64encode(b"me:pass/word").decode()
    with FakeEndpoint(script=lambda body: error(500, f"pass/word {login} query-secret \x1b[2J")) as endpoint:
        url = endpoint.url.replace("//", "//me:pass%2Fword@") + "?key=query-secret"
        async with agent_for(endpoint, base_url=url) as agent:
            with pytest.raises(Outage) as raised:
                await play(agent)
    request = endpoint.requests[0][0]
    assert (request.headers["Authorization"], request.query["key"]) == (f"Basic {login}", "query-secret")
    seen = f"{raised.value} {agent.settings()} {capsys.readouterr().err}"
    assert "[hidden]" in seen
    assert not [secret for secret in ("pass/word", "pass%2F", login, "query-secret", "\x1b") if secret in seen]


async def test_a_key_that_a_server_repeats_in_a_reply_is_not_stored():
    with FakeEndpoint(script=lambda body: completion({"content": f"You sent {KEY}"})) as endpoint:
        _, (turn,) = await play_once(endpoint, api_key=KEY)
    assert turn.action.answer.answer == "You sent [hidden]"
    assert KEY not in json.dumps(turn.exchange)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after-ms": "250", "retry-after": "1"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:30 GMT", "date": "Wed, 21 Oct 2015 07:28:00 GMT"}, 30),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:30 GMT"}, 0),
        ({"retry-after": "-3"}, 0),
        *(({"retry-after": value}, None) for value in ("soon", "nan", "inf", "")),
    ],
)
def test_retry_after_is_seconds_or_a_date(headers, seconds):
    assert from_response(429, headers, "").retry_after == seconds


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (500, {"error": {"message": "tools param requires --jinja flag"}}, Cause.REQUEST),
        (404, {"error": {"message": "No endpoints found that support tool use."}}, Cause.REQUEST),
        (422, {"error": "`inputs` tokens + `max_new_tokens` must be <= 4096"}, Cause.OVERFLOW),
        (400, {"error": {"message": "API key not valid. Please pass a valid API key."}}, Cause.KEY),
        (429, {"error": {"message": "Rate limit: too many tokens per minute"}}, Cause.BUSY),
        (200, {"error": {"message": "Upstream is busy", "code": 429}}, Cause.BUSY),
        (422, {"detail": [{"loc": ["body", "seed"], "msg": "bad", "input": "the context length"}]}, Cause.REQUEST),
    ],
)
def test_servers_own_wordings_are_understood(status, body, cause):
    assert from_response(status, {}, body).cause is cause
