"""OpenEnv's own client and validator, and the MCP SDK's client, against the front."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from qagym.tasks import DEFAULT_TASKS
from tests import needs
from tests.env_service.openenv.fronts import MOVE, SUBMIT, Front, generic_client, recorded

pytestmark = pytest.mark.peer


@pytest.mark.parametrize("task", ["text_qa_easy", "fix_bboxes"])
def test_the_generic_client_plays_both_environments(front, task):
    actions, episode = recorded(task, seed=2)
    with generic_client(front.url) as env:
        assert not env.reset(task=task, seed=2, episode_id="one").done
        with pytest.raises(RuntimeError, match=r"action_type.*VALIDATION_ERROR"):
            env.step({"action_type": "fly"})
        results = [env.step(action) for action in actions]
        state = env.state()
    assert [result.reward for result in results] == list(episode.trajectory.rewards)
    assert (results[-1].done, results[-1].observation["score"]) == (True, episode.score)
    assert (state["episode_id"], state["step_count"]) == ("one", len(actions))


def test_the_generic_client_sends_a_token_and_hears_of_a_full_replica():
    headers = {"Authorization": "Bearer s3cret"}
    with Front("--token", "s3cret", "--max-streams", 1) as front, generic_client(front.url, headers=headers) as first:
        first.reset()
        with (
            generic_client(front.url, headers=headers) as second,
            pytest.raises(RuntimeError, match="CAPACITY_REACHED"),
        ):
            second.reset()
        assert first.step(SUBMIT).done


def test_openenv_validate_passes(front):
    needs.package("openenv")
    command = [Path(sys.executable).with_name("openenv"), "validate", "--url", front.url, "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert report["passed"]
    assert report["summary"]["failed_criteria"] == []


@pytest.mark.parametrize("task", [*DEFAULT_TASKS, "word_guess"])
def test_the_schemas_describe_what_is_sent(front, task):
    validate = needs.package("jsonschema").validate
    schema = front.get(f"/schema?task={task}")[1]
    replies = front.get("/openapi.json")[1]["paths"]["/step"]["post"]["responses"]
    latest = front.reset(task=task, seed=7, trajectory=True)
    for action in [{"action_type": "give_up"}] if task == "word_guess" else recorded(task, 7)[0][-2:]:
        validate(latest["observation"], schema["observation"])
        validate(action, schema["action"])
        _, latest = front.step(latest, action)
    validate(latest["observation"], schema["observation"])
    validate(latest, replies["200"]["content"]["application/json"]["schema"])
    validate(front.post("/state", {"episode_token": latest["episode_token"]})[1], schema["state"])
    assert set(latest["observation"]) == set(schema["observation"]["properties"])


def test_the_openapi_document_is_well_formed(front):
    document = needs.package("openapi_pydantic").parse_obj(front.get("/openapi.json")[1])
    assert {"/reset", "/step", "/state"} <= set(document.paths)


async def test_a_standard_mcp_client_plays_an_episode(front):
    mcp = needs.package("mcp")
    from mcp.client.streamable_http import streamable_http_client

    async with streamable_http_client(front.url + "/mcp") as (read, write, _), mcp.ClientSession(read, write) as client:
        assert (await client.initialize()).serverInfo.name == "qagym"
        assert {tool.name for tool in (await client.list_tools()).tools} > {"list_tasks", "reset", "step"}
        assert "word_guess" in (await client.call_tool("list_tasks")).content[0].text
        assert (await client.call_tool("reset", {"trajectory": True})).isError
        first = (await client.call_tool("reset", {"seed": 1})).structuredContent
        wrong = await client.call_tool("step", {"episode_token": first["episode_token"], "action": {"x": 1}})
        moved = await client.call_tool("step", {"episode_token": first["episode_token"], "action": MOVE})
    assert set(first) == {"observation", "done", "episode_token", "actions"}
    assert wrong.isError
    assert moved.meta == {"reward": front.step(front.reset(seed=1), MOVE)[1]["reward"]}
    assert "reward" not in moved.content[0].text


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"{", -32700),
        ({}, -32600),
        ([], -32600),
        ({"jsonrpc": "2.0", "id": [], "method": "ping"}, -32600),
        ({"jsonrpc": "2.0", "id": 1, "method": "fly"}, -32601),
        ({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "fly"}}, -32602),
    ],
)
def test_a_wrong_call_gets_its_json_rpc_error(front, body, code):
    assert front.post("/mcp", body)[1]["error"]["code"] == code
