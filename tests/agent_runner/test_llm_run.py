"""`qagym run --agent llm` as a user runs it."""

import asyncio
import json
import re
import threading

import pytest
from aiohttp import web
from google.protobuf.json_format import ParseDict

from qagym.tasks import get_task
from qagym.v1.episode_pb2 import Trajectory
from tests.agent_runner.agents.llm.playing import meant
from tests.agent_runner.command import qagym
from tests.agent_runner.fake_endpoint import HICCUPS, PROVIDERS, FakeEndpoint, error
from tests.agent_runner.llm_runs import finish, lines_in, qagym_run

KEY = "hf_0123456789abcdefghij"
EPISODES = 4


@pytest.fixture(scope="module")
def start(env_address, grader_address):
    def start(endpoint, out, *flags, **variables):
        run = ("text_qa_easy", "fix_classes", "--agent", "llm", "--episodes", EPISODES // 2, "--temperature", 0)
        services = ("--env", env_address, "--grader", grader_address)
        return qagym_run(endpoint.variables | variables, out, *run, *services, *flags)

    return start


@pytest.fixture(scope="module")
def clean(start, tmp_path_factory):
    out = tmp_path_factory.mktemp("clean")
    with FakeEndpoint() as endpoint:
        assert finish(start(endpoint, out)).returncode == 0
    assert lines_in(out)["fix_classes", 0]["score"] > 0.9
    return outcomes(out), endpoint.answered


def outcomes(out):
    def did(task, trajectory):
        return meant(get_task(task), ParseDict(trajectory, Trajectory()))

    return {
        key: (line["score"], did(key[0], line["trajectory"]), len(line["turns"])) for key, line in lines_in(out).items()
    }


@pytest.mark.long
def test_a_misbehaving_endpoint_ends_with_the_same_scores_and_no_key_is_kept(start, clean, tmp_path):
    habits = ("no_max_tokens", "no_temperature", "no_tools", "think", "reasoning_content", "surrogates", "prose")
    with FakeEndpoint(*HICCUPS, *habits, key=KEY) as endpoint:
        result = finish(start(endpoint, tmp_path, "--llm-timeout", 3))
    assert result.returncode == 0, result.stderr
    assert len(endpoint.answered) > len(HICCUPS)  # so each was met
    assert outcomes(tmp_path) == clean[0]
    assert "retrying the LLM" in result.stderr
    assert KEY not in result.stderr + "".join(path.read_text() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    "provider",
    [
        pytest.param(name, marks=() if name == "openrouter" else pytest.mark.slow)
        for name in sorted(PROVIDERS.keys() - {"responses_only"})
    ],
)
def test_a_provider_ends_with_the_clean_scores_across_a_resume_and_exports_plain_chats(
    start, clean, provider, tmp_path
):
    out, thinks = tmp_path / "run", 1500 if provider == "dashscope" else 5000
    with FakeEndpoint(provider=provider, thinks=thinks, key=KEY) as endpoint:
        if provider != "gemini_daily":
            endpoint.script = lambda body: error(500, "down") if len(body["messages"]) > 4 else None
        stopped = finish(start(endpoint, out, "--llm-retries", 1))
        assert ("daily quota is used up" if provider == "gemini_daily" else "down") in stopped.stderr
        assert stopped.returncode == (2 if provider == "gemini_daily" else 3)
        endpoint.script, endpoint.provider.calls = None, -1000
        result = finish(start(endpoint, out))
    assert result.returncode == 0, result.stderr
    for key, line in lines_in(out).items():
        score, _, steps = clean[0][key]
        botched = endpoint.provider.botches_submit and key[0] == "fix_classes"
        assert (line["score"], line.get("invalid_actions", 0), len(line["turns"])) == (score, botched, steps + botched)
    exported = qagym("export", out).stdout
    assert "tool_calls" in exported and not re.search("reasoning|signature", exported)


@pytest.mark.slow
def test_a_model_that_only_the_responses_api_serves_is_named(start, tmp_path):
    with FakeEndpoint(provider="responses_only") as endpoint:
        result = finish(start(endpoint, tmp_path))
    assert result.returncode == 2 and "'fake-model' only through /v1/responses" in result.stderr


def test_after_kill_9_only_the_calls_in_flight_are_sent_again(start, clean, tmp_path):
    held, both_held = [], threading.Event()

    async def hold_each_fourth_step(body):
        if "Steps used: 3 " in body["messages"][-1]["content"]:
            held.append(body)
            if len(held) == 2:
                both_held.set()
            await asyncio.sleep(3600)

    with FakeEndpoint(script=hold_each_fourth_step) as endpoint:
        runner = start(endpoint, tmp_path, "--concurrency", 2)
        reached = both_held.wait(120)
        runner.kill()
        assert reached, finish(runner).stderr
        finish(runner)
        endpoint.script = None
        assert finish(start(endpoint, tmp_path)).returncode == 0
    assert endpoint.answered == clean[1]
    assert endpoint.calls == clean[1].total() + len(held)
    assert all([body for _, body in endpoint.requests].count(body) == 2 for body in held)
    assert outcomes(tmp_path) == clean[0]


def test_an_outage_fails_episodes_without_a_score_and_they_go_on_from_their_last_turn(start, clean, tmp_path):
    with FakeEndpoint(script=lambda body: error(500, "down") if len(body["messages"]) > 4 else None) as endpoint:
        result = finish(start(endpoint, tmp_path, "--llm-retries", 0))
        summary = json.loads(result.stdout)["tasks"]["fix_classes"]
        assert (result.returncode, summary["failed"], summary["mean_score"]) == (3, 2, None)
        endpoint.script = None
        assert finish(start(endpoint, tmp_path)).returncode == 0
    assert (outcomes(tmp_path), endpoint.answered) == clean


def test_a_wrong_key_stops_the_run_with_a_plain_message(start, tmp_path):
    with FakeEndpoint(key="another") as endpoint:
        result = finish(start(endpoint, tmp_path, "--concurrency", 1, HF_TOKEN=KEY))
    assert (result.returncode, endpoint.calls) == (2, 1)
    assert "refused the key from HF_TOKEN" in result.stderr
    assert KEY not in result.stderr


def test_invalid_actions_from_before_a_crash_are_still_counted(start, tmp_path):
    reached = threading.Event()

    async def babble(body):
        if len(body["messages"]) == 8 and not reached.is_set():
            reached.set()
            await asyncio.sleep(3600)
        text = "Hmm." if len(body["messages"]) < 8 else '{"action_type": "submit"}'
        return web.json_response({"choices": [{"message": {"role": "assistant", "content": text}}]})

    with FakeEndpoint(script=babble) as endpoint:
        runner = start(endpoint, tmp_path / "crashed", "--episodes", 1)
        held = reached.wait(120)
        runner.kill()
        assert held, finish(runner).stderr
        finish(runner)
        resumed, whole = (finish(start(endpoint, tmp_path / out, "--episodes", 1)) for out in ("crashed", "whole"))
    assert resumed.stdout == whole.stdout
    assert json.loads(resumed.stdout)["tasks"]["fix_classes"]["invalid_actions"] == 3
