"""Real models behind `transformers serve`. An idle server keeps a core busy, so other models are tested apart."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import aclosing
from pathlib import Path

import pytest

from agent_runner.agents.agent import steps
from agent_runner.agents.llm.agent import LlmAgent
from agent_runner.agents.llm.options import LlmSettings
from qagym.client import EnvClient
from qagym.endpoint.endpoint import Endpoint
from qagym.serving.child import ChildService
from qagym.tasks import get_task, grade
from tests import needs
from tests.agent_runner.command import launch
from tests.agent_runner.llm_runs import finish, lines_in, qagym_run, summary_of
from tests.ports import held_port

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


@pytest.fixture(scope="module", autouse=True)
def libraries():
    needs.package("torch")
    needs.package("transformers")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    # That context keeps a turn short, and makes an annotation chat overflow.
    yield from serving(CHAT_MODEL, tmp_path_factory.mktemp("serve") / "log", "--max-model-len", "1500")


@pytest.fixture
def seeing(tmp_path):
    """SmolVLM, set to take a picture as one tile. Its usual 13 to 17 are too slow for a CPU."""
    import transformers

    folder = tmp_path / "SmolVLM-256M-Instruct"
    processor = transformers.AutoProcessor.from_pretrained(VISION_MODEL)
    processor.image_processor.do_image_splitting = False
    processor.save_pretrained(folder)
    transformers.AutoModelForImageTextToText.from_pretrained(VISION_MODEL).save_pretrained(folder)
    yield from serving(str(folder), tmp_path / "log")


def serving(model, log, *flags):
    needs.package("uvicorn")
    port = held_port()
    program = Path(sys.executable).with_name("transformers")
    command = [program, "serve", model, "--dtype", "float32", "--host", "127.0.0.1", "--port", str(port), *flags]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, start_new_session=True) as server:
        try:
            while not listening(port):
                assert server.poll() is None, log.read_text()
                time.sleep(0.5)
            yield {"API_BASE_URL": f"http://127.0.0.1:{port}/v1", "MODEL_NAME": model}
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # its model runs in a second process


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def chat_run(served, out, task, episodes):
    flags = ("--temperature", 0, "--max-tokens", 16, "--concurrency", 1, "--llm-timeout", 900)
    return summary_of(served, out, task, "--agent", "llm", "--episodes", episodes, *flags)


async def test_smolvlm_on_a_real_server_reviews_three_photos(seeing, monkeypatch):
    """It has two replies for each, since it never submits and would spend every step."""
    coco, warnings, openings = needs.shared_data("photos/coco"), [], set()
    monkeypatch.setattr(Endpoint, "warn_once", lambda _, lesson, because: warnings.append(lesson))
    llm = LlmSettings(seeing["API_BASE_URL"], seeing["MODEL_NAME"], temperature=0, max_tokens=32, llm_timeout=900)
    with ChildService("env_service", "--dataset", f"coco={coco / 'instances.json'}?images={coco / 'images'}") as env:
        async with EnvClient(env.address) as client, aclosing(LlmAgent(llm)) as agent:
            for index in range(3):
                episode = await client.reset("photo_review", dataset="coco", index=index)
                playing = steps(episode, agent.player(episode.task, "", ()).act, agent.sees)
                turns = [turn for _ in range(2) if (turn := await anext(playing, None))]
                score = grade(await episode.close())
                said = [turn.exchange["messages"][-1]["content"] for turn in turns]
                print(score.score, score.metrics["initial_quality"], score.metrics["final_quality"], said)
                assert turns[0].exchange["sent"]["image"] == episode.observation["photo"]
                openings.add(said[0])
    assert len(openings) > 1 and not any("no images" in warning for warning in warnings)


def test_a_small_model_on_a_real_server_answers_questions(served, tmp_path):
    summary = chat_run(served, tmp_path, "text_qa_easy", 8)
    assert summary["failed"] == 0
    assert summary["partial_accuracy"] >= 0.25
    assert all(line["turns"][0]["completion_tokens"] > 0 for line in lines_in(tmp_path).values())


def test_a_small_model_on_a_real_server_plays_an_annotation_episode_to_its_end(served, tmp_path):
    assert chat_run(served, tmp_path, "fix_bboxes", 1)["failed"] == 0
    (line,) = lines_in(tmp_path).values()
    actions = line["trajectory"]["actions"]
    assert len(line["turns"]) == len(actions)
    assert "submit" in actions[-1] or len(actions) == get_task("fix_bboxes").max_steps


def test_a_real_server_that_drops_pictures_in_silence_is_noticed(served, tmp_path):
    flags = ("--episodes", 1, "--max-tokens", 4, "--tools", "off", "--max-total-tokens", 1, "--llm-timeout", 900)
    assert (
        "seems to take no images"
        in finish(qagym_run(served, tmp_path, "photo_review", "--agent", "llm", *flags)).stderr
    )


def test_a_wrong_model_on_a_real_server_stops_the_run(served, tmp_path):
    result = finish(qagym_run(served, tmp_path, "text_qa_easy", "--agent", "llm", "--model", "no-such-model"))
    assert result.returncode == 2
    assert "does not serve the model 'no-such-model'" in result.stderr


def test_a_small_model_on_a_real_server_judges_100_answers_that_people_have_judged(served):
    judge = ("--judge", CHAT_MODEL, "--judge-max-tokens", 8, "--judge-concurrency", 1, "--judge-timeout", 900)
    answers = needs.shared_data("nq/judged-answers.jsonl")
    result = finish(launch("agreement", answers, "--sample", 100, *judge, "--json", variables=served))
    print(result.stderr)  # the agreement, however poor
    figures = json.loads(result.stdout)["judge"]
    assert (result.returncode, figures["answers"]) == (0, 100)
    assert figures["no_verdict"] < figures["where_asked"]["answers"] / 2


@pytest.mark.parametrize("tools", ["on", "off"])
def test_a_small_model_on_a_real_server_plays_search_episodes_to_their_end(served, tmp_path, tools):
    flags = ("--temperature", 0, "--max-tokens", 32, "--concurrency", 1, "--llm-timeout", 900, "--tools", tools)
    flags += ("--set", "hops=1", "--set", "top_k=2")
    summary = summary_of(served, tmp_path, "search_qa", "--agent", "llm", "--episodes", 3, *flags)
    assert (summary["graded"], summary["agent_errors"]) == (3, 0)
    for line in lines_in(tmp_path).values():
        assert len(line["turns"]) == len(line["trajectory"]["actions"]) and line["turns"][0]["completion_tokens"] > 0
