import copy
import gc
import json
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from qagym.errors import InvalidInput, UnknownDataset, UnknownTask
from qagym.gym import TaskEnv, env_id
from qagym.tasks import all_tasks, get_task, grade
from qagym.v1.episode_pb2 import Action
from qagym.v1.text_qa_pb2 import PARTIAL_RULE_STRICT
from tests import needs
from tests.services import env_service, metric, until
from text_qa_env import TextQAEnv


class Hostile(dict):
    def get(self, key):
        raise RuntimeError("no")

    def __repr__(self):
        raise RuntimeError("no")


ODD_ACTIONS = [
    *(None, "", 7, 10**5000, float("nan"), b"\xff", ["Oslo"], "x" * 5_000_000, "\ud83d", object(), np.zeros((2, 2))),
    *(Hostile(), {1: 2}, {"action_type": np.zeros(3)}, {"action_type": "remove_annotation", "annotation_id": -1}),
    *(Action(), Action(answer={"answer": "x" * 100_000})),
]


@pytest.fixture(params=["in process", "remote"])
def address(request):
    return request.getfixturevalue("env_address") if request.param == "remote" else None


@pytest.mark.parametrize("task", all_tasks())
def test_every_task_passes_check_env_without_a_warning(task, address):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        with gymnasium.make(f"qagym/{task}-v{get_task(task).rules_version}", address=address) as env:
            check_env(env.unwrapped)


@pytest.mark.parametrize("task", ["text_qa", "fix_bboxes"])
def test_no_action_makes_step_raise(task, address):
    with TaskEnv(task, address=address) as env:
        for action in ODD_ACTIONS:
            env.reset(seed=0)
            observation, reward, _, _, info = env.step(action)
            assert reward == get_task(task).invalid_reward
            assert observation in env.observation_space
            assert info["error"] == observation["last_action_error"]
            assert observation["step_count"] == 1


def test_a_step_before_reset_says_to_reset():
    with pytest.raises(ResetNeeded, match=r"call reset\(\)"):
        TaskEnv("text_qa").step("Oslo")


def test_a_step_after_the_end_is_no_second_try(address):
    with TaskEnv("text_qa", address=address) as env:
        env.reset(options={"index": 0})
        last = env.step("Bergen")[0]
        observation, reward, terminated, truncated, info = env.step("Oslo")
        assert (observation, reward, terminated, truncated) == (last, 0.0, True, False)
        assert "call reset()" in info["error"]
        assert grade(env.trajectory).rewards == [-0.1]


@pytest.mark.parametrize("seed", [None, 0, 1, 2, 2**64 - 1])
def test_resets_ask_every_question_before_repeating_one(seed):
    env = TaskEnv("text_qa")
    asked = [env.reset(seed=None if turn else seed)[0]["question_id"] for turn in range(66)]
    assert sorted(asked[:33]) == sorted(asked[33:]) == list(range(33))
    assert asked[:33] != asked[33:]


@pytest.mark.parametrize("task", ["text_qa", "fix_bboxes"])
def test_info_names_the_problem_so_that_it_can_be_played_again(task):
    env, again = TaskEnv(task), TaskEnv(task)
    begun = [env.reset() for _ in range(4)]
    assert len({json.dumps(observation) for observation, _ in begun}) == 4
    for observation, info in begun:
        assert again.reset(seed=info["seed"], options={"index": info.get("index")})[0] == observation


def test_the_defaults_are_for_training():
    first = TaskEnv("fix_bboxes").reset(seed=1)[0]
    assert first == TaskEnv("fix_bboxes", split="train").reset(seed=1)[0]
    assert first != TaskEnv("fix_bboxes", split="test").reset(seed=1)[0]
    env = TaskEnv("text_qa")
    env.reset()
    env.step("")
    assert env.trajectory.problem.text_qa.partial == PARTIAL_RULE_STRICT


def test_the_answer_key_and_the_score_wait_for_the_end(address):
    with TaskEnv("fix_bboxes", address=address) as env:
        assert env.reset(seed=0)[1] == {"seed": 0}
        observation, _, _, _, info = env.step({"action_type": "remove_annotation", "annotation_id": 0})
        assert (info, env.trajectory, "score" in observation) == ({"error": None}, None, False)
        assert env.step({"action_type": "submit"})[4] == {"error": None, "score": grade(env.trajectory).score}


def test_the_spaces_hold_any_text_and_refuse_the_wrong_shape():
    env = TaskEnv("text_qa")
    observation = env.observation_space.sample()
    assert observation | {"question": "¿Qué? 北京\n", "context": ""} in env.observation_space
    for wrong in (observation | {"question": 1}, observation | {"extra": b""}, {"question": "?"}, None):
        assert wrong not in env.observation_space
    assert [answer in env.action_space for answer in ("", "北京, 1969!", None)] == [True, True, False]
    boxes = TaskEnv("fix_bboxes").action_space
    boxes.seed(0)
    samples = [boxes.sample() for _ in range(100)]
    assert all(sample in boxes for sample in samples)
    assert len({sample["action_type"] for sample in samples}) == 5
    assert {"action_type": "fly"} not in boxes


def test_text_rendering_shows_the_question_and_obeys_no_control_character(tmp_path):
    path = tmp_path / "quiz.jsonl"
    path.write_text(json.dumps({"question": "Who\x1b[2J?", "context": "Ann.", "answer": "Ann"}))
    env = TaskEnv("text_qa", dataset=path)
    env.reset()
    assert r"Who\x1b[2J?" in env.render()


def test_the_picture_follows_the_boxes():
    env = gymnasium.make(env_id("fix_bboxes"), render_mode="rgb_array")
    for annotation in env.reset(seed=1)[0]["annotations"]:
        env.step({"action_type": "remove_annotation", "annotation_id": annotation["id"]})
    empty = env.render()
    env.step({"action_type": "add_annotation", "new_bbox": [0.5, 0.5, 0.25, 0.25], "new_class": "car"})
    drawn = np.argwhere((env.render() != empty).any(axis=2))
    scene = np.argwhere((empty != empty[0, 0]).any(axis=2))
    corner, size = scene.min(axis=0), np.ptp(scene, axis=0)
    assert (drawn.max(axis=0) - corner) / size == pytest.approx([0.75, 0.75], abs=0.01)
    assert (drawn.min(axis=0) - corner)[1] / size[1] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("name", ["lvis-val-100.json", "label-studio.json"])
def test_imported_scenes_are_drawn_at_one_size(name):
    env = TaskEnv("batch_audit", dataset=needs.shared_data(f"boxes/{name}"), render_mode="rgb_array")
    shapes = set()
    for _ in range(10):
        assert env.reset()[0] in env.observation_space
        env.step({"action_type": "adjust_bbox", "annotation_id": 0, "new_bbox": [0.999, 0.999, 0.001, 0.001]})
        shapes.add(env.render().shape)
    assert len(shapes) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"render_mode": "rgb_array"}, "text_qa has ansi"),
        ({"split": "dev"}, "use one of test, train"),
        ({"partial": True}, "use one of lenient, strict"),
        ({"max_problems": 0}, "1 or more"),
        ({"dataset": 3}, "give a path or a hub name"),
        ({"address": 50051}, "give HOST:PORT"),
    ],
)
def test_a_bad_setting_says_what_is_accepted(settings, message):
    with pytest.raises(InvalidInput, match=message):
        TaskEnv("text_qa", **settings)


def test_bad_names_say_what_there_is(env_address):
    with pytest.raises(UnknownTask, match="fix_bboxes"):
        TaskEnv("fix_boxes")
    with pytest.raises(InvalidInput, match="it is for text_qa"):
        TaskEnv("fix_bboxes", dataset=needs.ROOT / "examples" / "quiz.csv")
    with pytest.raises(UnknownDataset, match="qagym-env --dataset"):
        TaskEnv("text_qa", dataset="quiz", address=env_address).reset()
    with pytest.raises(InvalidInput, match="index"):
        TaskEnv("text_qa").reset(options={"question": 1})
    with pytest.raises(InvalidInput, match="seed is -1"):
        TaskEnv("text_qa").reset(seed=-1)


async def test_the_service_holds_nothing_for_an_episode_or_environment_that_was_dropped():
    with env_service() as service:
        env = TaskEnv("fix_bboxes", address=service.address)
        for _ in range(20):
            env.reset()
        await until(lambda: metric(service, "qagym_env_open_episodes") == 1)
        del env
        gc.collect()
        await until(lambda: metric(service, "qagym_env_open_episodes") == 0)
        await until(lambda: metric(service, "qagym_env_sessions") == 0)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
@pytest.mark.parametrize("name", [*all_tasks(), "TextQAEnv", "vector"])
def test_a_copy_plays_on_as_the_original_does_and_apart_from_it(name, clone):
    action = {"action_type": "remove_annotation", "annotation_id": 0}
    if name == "vector":
        env, action = gymnasium.make_vec(env_id("fix_bboxes"), num_envs=2), [action] * 2
    elif name == "TextQAEnv":
        env = TextQAEnv("external", needs.ROOT / "examples" / "quiz.csv")
    else:
        env = gymnasium.make(env_id(name))
    env.reset(seed=3)
    env.reset()
    env.step(action)
    other = clone(env)
    futures = [[one.step(action), *(one.reset() for _ in range(7))] for one in (env, other)]
    np.testing.assert_equal(*futures)


def test_an_environment_at_a_service_is_copied_only_while_it_is_not_connected(env_address):
    with TaskEnv("fix_bboxes", address=env_address) as env:
        first = env.reset(seed=1)
        with pytest.raises(TypeError, match="cannot be copied; close it first"):
            copy.deepcopy(env)
    with pickle.loads(pickle.dumps(env)) as other:
        assert other.reset(seed=1) == first
