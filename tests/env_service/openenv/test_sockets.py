import asyncio
import json

import pytest
from aiohttp import WSMsgType
from google.protobuf.json_format import ParseDict

from qagym.tasks import DEFAULT_TASKS, grade
from qagym.v1.episode_pb2 import Trajectory
from tests.env_service.openenv.fronts import MOVE, SUBMIT, Front, recorded
from tests.services import metric, until


@pytest.mark.parametrize("task", DEFAULT_TASKS)
async def test_a_socket_gives_what_the_rules_give(front, task):
    actions, episode = recorded(task, seed=3)
    async with front.socket() as socket:
        first = await socket.ask("reset", {"task": task, "seed": 3})
        results = [await socket.ask("step", action) for action in actions]
    assert (first["reward"], first["done"]) == (None, False)
    assert [result["reward"] for result in results] == list(episode.trajectory.rewards)
    assert results[-1]["done"]
    assert results[-1]["observation"] == episode.view() | {"terminated": True, "truncated": False}


async def test_running_out_of_steps_truncates(front):
    async with front.socket() as socket:
        await socket.ask("reset")
        for _ in range(15):
            result = await socket.ask("step", MOVE)
        assert (result["done"], result["observation"]["truncated"]) == (True, True)
        assert not result["observation"]["terminated"]
        assert "send a reset" in (await socket.ask("step", MOVE))["message"]
        assert (await socket.ask("state"))["step_count"] == 15


async def test_an_unseeded_reset_varies_and_can_be_played_again(front):
    async with front.socket() as socket:
        first, second = await socket.ask("reset"), await socket.ask("reset")
        assert first["observation"] != second["observation"]
        state = await socket.ask("state")
        assert (state["task"], state["seed"]) == ("fix_bboxes", second["metadata"]["seed"])
        assert (await socket.ask("reset", {"seed": state["seed"]}))["observation"] == second["observation"]


async def test_a_reset_takes_every_part_of_a_start(front):
    async with front.socket() as socket:

        async def digest(**data):
            return (await socket.ask("reset", data))["metadata"]["problem_digest"]

        assert await digest(index=4) == await digest(index=4, seed=0) != await digest(index=4, split="train")
        assert await digest(dataset="quiz") == await digest(task="text_qa", dataset="quiz", partial="lenient")
        assert await digest(dataset="quiz") != await digest(dataset="quiz", partial="strict")
        await socket.ask("reset", {"episode_id": "é" * 255})
        assert (await socket.ask("state"))["episode_id"] == "é" * 255


async def test_the_trajectory_comes_only_on_request_at_the_end_and_outside_the_observation(front):
    async with front.socket() as socket:
        await socket.ask("reset", {"seed": 1})
        plain = [await socket.ask("step", MOVE), await socket.ask("step", SUBMIT), await socket.ask("state")]
        early = [await socket.ask("reset", {"seed": 1, "trajectory": True}), await socket.ask("step", MOVE)]
        early.append(await socket.ask("state"))
        last, state = await socket.ask("step", SUBMIT), await socket.ask("state")
    assert "truth" not in json.dumps([plain, early])
    assert last["observation"] == plain[1]["observation"]
    assert state["trajectory"] == last["metadata"]["trajectory"]
    assert grade(ParseDict(state["trajectory"], Trajectory())).rewards == [early[1]["reward"], 0.0]


async def test_metadata_and_null_fields_are_ignored(front):
    async with front.socket() as socket:
        await socket.ask("reset", {"task": "text_qa_easy", "index": 0, "seed": None, "episode_id": None})
        result = await socket.ask("step", {"answer": "no 😀", "metadata": {"a": 1}, "new_bbox": None})
    assert result["reward"] == -0.1


def step(data):
    return f'{{"type": "step", "data": {data}}}'


WRONG = [
    ("{", "INVALID_JSON", "line 1 column 2"),
    (b"{}", "INVALID_JSON", "binary"),
    ("[" * 100_000, "INVALID_JSON", "nested"),
    ("9" * 5000, "INVALID_JSON", "digits"),
    (step('{"action_type": "adjust_bbox", "new_bbox": [NaN, 0, 1, 1]}'), "INVALID_JSON", "new_bbox"),
    (step('{"action_type": "adjust_bbox", "new_bbox": [1e999, 0, 1, 1]}'), "INVALID_JSON", "new_bbox"),
    (step('{"action_type": "change_class", "new_class": "\\ud800"}'), "INVALID_JSON", "new_class"),
    (step('{"action_type": "submit", "\\udfff": 1}'), "VALIDATION_ERROR", "udfff"),
    (step('{"action_type": "adjust_bbox", "new_bbox": ' + "[" * 300 + "]" * 300 + "}"), "VALIDATION_ERROR", "new_bbox"),
    (step('{"action_type": "remove_annotation", "annotation_id": "0"}'), "VALIDATION_ERROR", "annotation_id"),
    (step('{"action_type": "remove_annotation", "annotation_id": -1}'), "VALIDATION_ERROR", "annotation_id"),
    (step('{"action_type": "submit", "colour": 1}'), "VALIDATION_ERROR", "colour"),
    (step('{"action_type": "submit", "metadata": 1}'), "VALIDATION_ERROR", "metadata"),
    (step('{"action_type": "fly"}'), "VALIDATION_ERROR", "action_type"),
    (step("[]"), "VALIDATION_ERROR", "data"),
    (step('"' + "x" * 2**20 + '"'), "VALIDATION_ERROR", "limit of 1048576"),
    ("[]", "VALIDATION_ERROR", "frame"),
    ('{"type": "state", "extra": 1}', "VALIDATION_ERROR", "extra"),
    ('{"type": ["step"]}', "UNKNOWN_TYPE", "type"),
    ('{"type": "reset", "data": {"seed": 1.5}}', "VALIDATION_ERROR", "seed"),
    ('{"type": "reset", "data": {"sede": 1}}', "VALIDATION_ERROR", "sede"),
    ('{"type": "reset", "data": {"task": "nope"}}', "VALIDATION_ERROR", "fix_bboxes"),
    ('{"type": "reset", "data": {"dataset": ["quiz"]}}', "VALIDATION_ERROR", "dataset"),
    ('{"type": "reset", "data": {"episode_id": 5}}', "VALIDATION_ERROR", "episode_id"),
    ('{"type": "reset", "data": {"trajectory": "no"}}', "VALIDATION_ERROR", "trajectory"),
]


@pytest.mark.parametrize(("frame", "code", "named"), WRONG, ids=[f"{at}-{case[2]}" for at, case in enumerate(WRONG)])
async def test_a_frame_of_the_wrong_shape_is_named_and_costs_nothing(front, frame, code, named):
    async with front.socket() as socket:
        await socket.ask("reset", {"seed": 1})
        await socket.ask("step", MOVE)
        reply = await socket.send(frame)
        assert (reply["type"], reply["data"]["code"]) == ("error", code)
        assert named in reply["data"]["message"]
        assert (await socket.ask("step", SUBMIT))["observation"]["step_count"] == 2


async def test_an_action_that_the_rules_refuse_costs_a_step(front):
    async with front.socket() as socket:
        await socket.ask("reset")
        observation = (await socket.ask("step", MOVE | {"annotation_id": 999}))["observation"]
    assert observation["step_count"] == 1
    assert "999" in observation["last_action_error"]


async def test_before_a_reset_there_is_no_episode(front):
    async with front.socket() as socket:
        assert await socket.ask("state") == {"episode_id": None, "step_count": 0}
        assert (await socket.ask("step", SUBMIT))["code"] == "EXECUTION_ERROR"


async def test_close_gets_no_reply_and_frees_the_episode(front):
    async with front.socket(compress=15) as socket:
        assert not socket.ws.compress
        await socket.ask("reset")
        await socket.ws.send_json({"type": "close"})
        assert (await socket.ws.receive(30))[:2] == (WSMsgType.CLOSE, 1000)
    await until(lambda: metric(front, "qagym_env_open_episodes") == 0)


async def test_sockets_keep_their_own_episodes_on_several_workers():
    async def play(seed):
        actions, episode = recorded("fix_classes", seed)
        async with front.socket() as socket:
            await socket.ask("reset", {"seed": seed})
            assert [(await socket.ask("step", action))["reward"] for action in actions] == episode.trajectory.rewards
        return len(actions)

    with Front("--workers", 2, "--default-task", "fix_classes") as front:
        steps = await asyncio.gather(*map(play, range(16)))
        await until(lambda: metric(front, "qagym_env_steps_total") == sum(steps))
