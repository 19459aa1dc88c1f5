"""Photos through `qagym run`, to a model and to a user's class, and out again through `qagym export`."""

import asyncio
import json
import threading
from base64 import b64decode
from pathlib import Path

import pytest
from click.testing import CliRunner
from PIL import Image

from agent_runner.agents.agent import Misconfigured, Outage, Turn, steps
from agent_runner.agents.llm.agent import LlmAgent
from agent_runner.agents.llm.options import LlmSettings
from agent_runner.commands.export import command
from agent_runner.notebook import evaluate, model
from qagym.client import EnvClient, RemoteEpisode
from qagym.errors import InvalidInput
from qagym.tasks import Content, Episode, get_task, to_action
from qagym.tasks.start import make_start
from tests.agent_runner.command import launch
from tests.agent_runner.fake_endpoint import MODEL, FakeEndpoint, completion, error
from tests.agent_runner.llm_runs import finish, lines_in, qagym_run

TASK = get_task("photo_review")
EDIT = '{"action_type": "adjust_bbox", "annotation_id": %d, "bbox_2d": [28, 28, 84, 112]}'


def urls_in(body):
    parts = [
        part for message in body["messages"] if isinstance(message["content"], list) for part in message["content"]
    ]
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


def reviewer(body, picture_tokens=500):
    """Edits twice in its first reply, once in each of the next two, and submits."""
    replies = sum(message["role"] == "assistant" for message in body["messages"])
    said = [f"{EDIT % 0}\n{EDIT % 1}", EDIT % 2, EDIT % 3, '{"action_type": "submit"}'][replies]
    return completion({"content": said}, prompt_tokens=1000 + 400 * replies + picture_tokens * len(urls_in(body)))


async def review(endpoint, most_steps=99):
    agent = LlmAgent(LlmSettings(endpoint.url, MODEL, boxes="qwen3", image_size=128, llm_retries=0))
    episode, player, turns = Episode.start(TASK, make_start(TASK.name, seed=0)), agent.player(TASK, "", ()), []
    try:
        while not episode.done and len(turns) < most_steps:
            view = episode.view()
            turns.append(await player.act(view | {"image": episode.content(view["photo"])}, None))
            episode.step(turns[-1].action)
    finally:
        await agent.aclose()
    return turns


@pytest.mark.long
def test_a_killed_run_resumes_with_the_same_requests_stores_no_pixels_and_exports_its_picture(tmp_path):
    flags = (TASK.name, "--agent", "llm", "--episodes", 1, "--boxes", "qwen2.5", "--image-size", 300)
    waiting = threading.Event()

    async def hangs_once(body):
        if endpoint.calls == 4:  # the first turn, the same without its picture, the second turn, and this
            waiting.set()
            await asyncio.sleep(600)
        return reviewer(body)

    with FakeEndpoint(script=hangs_once, problems=0) as endpoint:
        with qagym_run(endpoint.variables, tmp_path / "run", *flags) as killed:
            assert waiting.wait(120)
            killed.kill()
        journal = (tmp_path / "run" / "turns.jsonl").read_text()
        resumed = finish(qagym_run(endpoint.variables, tmp_path / "run", *flags))
    assert resumed.returncode == 0 and "no images" not in resumed.stderr, resumed.stderr
    first, blind, second, lost, again, last = (body for _, body in endpoint.requests)
    (url,) = urls_in(first)
    assert lost == again and not urls_in(blind) and urls_in(second) == urls_in(last) == [url]

    (line,) = lines_in(tmp_path / "run").values()
    name = line["trajectory"]["problem"]["annotation"]["initial"]["scenes"][0]["photo"]
    assert [turn["sent"]["image"] for turn in line["turns"] if "sent" in turn] == [name] * 4
    assert name in journal and "base64" not in journal + json.dumps(line)
    assert len({json.dumps(action["adjust_bbox"]["new_bbox"]) for action in line["trajectory"]["actions"][:4]}) == 1

    export = ("export", tmp_path / "run", "--format", "sft", "--min-score", 0)
    assert "--images DIR" in finish(launch(*export)).stderr
    assert finish(launch(*export, "--out", tmp_path / "sft.jsonl")).returncode == 0
    record = json.loads((tmp_path / "sft.jsonl").read_text())
    assert [Path(file).read_bytes() for file in record["images"]] == [b64decode(url.partition(",")[2])]
    assert record["messages"][1] == {"role": "user", "content": first["messages"][1]["content"][1]["text"]}


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "facebook/opt-125m is not a multimodal model None"),
        (400, "Invalid content type. image_url is only supported by certain models."),
        (400, "unknown variant `image_url`, expected `text`"),
        (400, "this model does not support image input"),
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
    ],
)
async def test_a_model_that_takes_no_images_stops_the_run_and_says_so(status, words):
    stopped = pytest.raises(Misconfigured, match=r"takes no images .* choose a vision model")
    with FakeEndpoint(script=lambda body: error(status, words), problems=0) as endpoint, stopped:
        await review(endpoint)
    assert endpoint.calls == 1


async def test_a_server_that_drops_the_picture_in_silence_is_warned_of(monkeypatch):
    warnings = []
    monkeypatch.setattr("qagym.endpoint.endpoint.Endpoint.warn_once", lambda _, lesson, why: warnings.append(lesson))
    with FakeEndpoint(script=lambda body: reviewer(body, picture_tokens=0), problems=0) as endpoint:
        await review(endpoint)
    assert len(warnings) == 1 and "seems to take no images" in warnings[0]


async def test_a_chat_that_outgrows_its_context_starts_again_with_one_picture_of_the_boxes_as_they_stand():
    def cramped(body):
        if body["messages"][0]["role"] == "system":
            return error(400, "System role not supported")
        return error(400, "prompt is too long") if len(body["messages"]) > 1 else reviewer(body)

    with FakeEndpoint(script=cramped, problems=0) as endpoint:
        turns = await review(endpoint, most_steps=3)
    first, last = (urls_in(endpoint.requests[at][1]) for at in (0, -1))
    assert len(first) == len(last) == 1 and first != last and turns[-1].exchange["sent"]["left_out"]


async def test_settings_name_a_look_only_if_the_user_did():
    plain, chosen = (
        LlmAgent(model("m", base_url="http://127.0.0.1:9/v1", **more)) for more in ({}, {"boxes": "gemini"})
    )
    assert chosen.settings() == plain.settings() | {"boxes": "gemini"}
    assert not plain.settings().keys() & {"boxes", "image_size"}
    await asyncio.gather(plain.aclose(), chosen.aclose())
    with pytest.raises(InvalidInput, match=r"no convention 'yolo'; give one of fractions, qwen2\.5"):
        model("m", boxes="yolo")


def test_a_users_function_gets_the_photo(tmp_path):
    seen = []

    def look(observation):
        seen.append((observation["image"].size, observation["scenes"][0]))
        return {"action_type": "submit"}

    evaluate(look, tasks=TASK.name, episodes=2, out=tmp_path)
    assert len(seen) == 2 and all(size == (scene["width"], scene["height"]) for size, scene in seen)


async def test_a_photo_is_fetched_once_only_for_an_agent_that_looks_and_a_broken_one_is_an_outage(
    env_address, monkeypatch
):
    fetch, fetched, seen = RemoteEpisode.content, [], []

    async def counted(episode, name):
        fetched.append(name)
        return await fetch(episode, name) if len(fetched) < 3 else Content("image/png", b"cut")

    async def act(observation, reward):
        seen.append(type(observation.get("image")).__name__)
        return Turn(to_action(TASK, {"action_type": "submit"} if observation["step_count"] else None))

    async def play(sees):
        return [turn async for turn in steps(await client.reset(TASK.name), act, sees)]

    monkeypatch.setattr(RemoteEpisode, "content", counted)
    async with EnvClient(env_address) as client:
        for sees in ("nothing", "content", "image"):
            await play(sees)
        assert (seen, len(fetched)) == (["NoneType"] * 2 + ["Content"] * 2 + ["Image"] * 2, 2)
        with pytest.raises(Outage, match="cannot be decoded"):
            await play("image")


def test_an_export_draws_a_data_sets_photo_upright_or_says_why_it_cannot(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (120, 80), "navy").save(file := tmp_path / "photos" / "a.jpg", exif=exif)
    labels = {
        "images": [{"id": 1, "file_name": file.name, "width": 80, "height": 120}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [10, 60, 30, 40]}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    source, out = f"{tmp_path / 'labels.json'}?images={file.parent}", tmp_path / "groups.jsonl"
    evaluate(lambda observation: {"action_type": "submit"}, TASK.name, source, out=tmp_path / "run")

    def export(*flags):
        return CliRunner().invoke(command, [str(tmp_path / "run"), "--out", str(out), *flags]).exception

    assert "say where the data set is with --dataset" in str(export()) and not out.exists()
    assert export("--dataset", source) is None
    with Image.open(*json.loads(out.read_text())["images"]) as picture:
        assert picture.size == (160, 240) and picture.getpixel((150, 5)) == pytest.approx((0, 0, 128), abs=4)
    Image.new("RGB", (80, 120), "red").save(file)
    assert "does not have the photo that the run showed" in str(export("--dataset", source))
