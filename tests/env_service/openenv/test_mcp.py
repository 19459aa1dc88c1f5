"""The official client against the env service, with the SDK behind the route and without."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from qagym.tasks import Content
from qagym.tasks.images import decode
from tests import needs
from tests.env_service.openenv.fronts import MOVE, Front, recorded, with_word_task
from tests.mcp_client import NEWEST, PREVIOUS, McpClient

RULES = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client():
    with McpClient() as client:
        yield client


@pytest.fixture(scope="module")
def sdk_front(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.executable", str(needs.venv("mcp")))
        service = Front(env=with_word_task(tmp_path_factory.mktemp("mcp")))
    with service:
        yield service


def called(front, name, headers=None, **arguments):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    return front.post("/mcp", body, **headers or {})[1]["result"]


@pytest.mark.parametrize("task", ["text_qa_easy", "fix_bboxes", "search_qa"])
@pytest.mark.parametrize(
    ("server", "mode", "version"),
    [("sdk_front", "auto", NEWEST), ("sdk_front", "legacy", PREVIOUS), ("front", "auto", PREVIOUS)],
)
def test_it_plays_an_episode_by_typed_tools_and_a_short_handle(client, server, mode, version, task, request):
    assert client.connect(request.getfixturevalue(server).url + "/mcp", mode) == version
    tools, (actions, episode) = client.tools(), recorded(task, seed=2)
    first = client.call("begin", task=task, seed=2)
    handle, rewards = first["structuredContent"]["episode"], []
    assert len(handle) <= 12 and set(first["structuredContent"]["tools"]) <= set(tools)
    for action in actions:
        name = action.pop("action_type")
        assert (
            set(tools[name]["inputSchema"]["required"])
            <= {"episode", *action}
            <= set(tools[name]["inputSchema"]["properties"])
        )
        last = client.call(name, episode=handle, **action)
        rewards.append(last["_meta"]["reward"])
        assert "reward" not in last["content"][0]["text"].lower() and last["_meta"]["episode_token"] not in str(
            last["content"]
        )
    assert rewards == list(episode.trajectory.rewards) and last["structuredContent"]["done"]
    assert "no more actions" in client.call(name, episode=handle, **action)["content"][0]["text"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_photo_is_image_content_and_the_released_tools_still_work(client, sdk_front, mode):
    client.connect(sdk_front.url + "/mcp", mode)
    text, image = client.call("begin", task="photo_review", seed=1)["content"]
    assert (
        "outlined" in text["text"] and decode(Content(image["mimeType"], base64.b64decode(image["data"]))).width > 100
    )
    first = client.call("reset", seed=1)["structuredContent"]
    moved = client.call("step", episode_token=first["episode_token"], action=MOVE)
    assert set(first) == {"observation", "done", "episode_token", "actions"}
    assert moved["_meta"]["reward"] == sdk_front.step(sdk_front.reset(seed=1), MOVE)[1]["reward"]
    assert client.call("fly")["error"] == -32602 and client.call("begin", trajectory=True)["isError"]
    assert client.tools()["guess"]["inputSchema"]["required"] == ["episode", "word"]


@pytest.mark.parametrize("server", ["front", "sdk_front"])
def test_an_unknown_version_gets_400_and_a_bare_post_an_answer(server, request):
    front, ping = request.getfixturevalue(server), {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    for headers in ({}, RULES):
        assert front.post("/mcp", ping, **headers, **{"MCP-Protocol-Version": "1999-01-01"})[0] == 400
        assert front.post("/mcp", ping, **headers) == (200, {"jsonrpc": "2.0", "id": 1, "result": {}})
        assert front.post("/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"}, **headers)[0] == 202
    assert front.get("/mcp")[0] == 405


def test_a_handle_outlives_its_replica_and_parallel_calls_each_take_a_step(front):
    handle = called(front, "begin", seed=1)["structuredContent"]["episode"]
    move = {name: value for name, value in MOVE.items() if name != "action_type"}
    with Front("--workers", 2) as other, ThreadPoolExecutor(6) as pool:
        assert other.port
        results = pool.map(lambda n: called((front, other)[n % 2], "adjust_bbox", episode=handle, **move), range(6))
        assert sorted(one["structuredContent"]["observation"]["step_count"] for one in results) == [1, 2, 3, 4, 5, 6]
    assert "unknown here" in json.dumps(called(front, "submit", episode="0" * 12))
    assert "action_type is 'search'" in called(front, "search", episode=handle, query="a")["content"][0]["text"]
