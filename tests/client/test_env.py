import asyncio
import gc
import json
import socket
from random import Random

import pytest

from qagym.client import EnvClient, SyncEnvClient, SyncGraderClient
from qagym.errors import Ended, InvalidInput, QagymError, TooLarge, Unavailable, UnknownTask
from qagym.tasks import DEFAULT_TASKS, Episode, get_task, view
from qagym.tasks.start import make_start
from qagym.v1.episode_pb2 import Action
from tests.services import env_service, metric, played, until

SUBMIT = {"action_type": "submit"}


@pytest.fixture
async def client(env_address):
    async with EnvClient(env_address) as client:
        yield client


@pytest.mark.parametrize("task", DEFAULT_TASKS)
async def test_observations_are_whole_though_only_changes_travel(client, task):
    local = Episode.start(get_task(task), make_start(task, seed=4))
    remote = await client.reset(task, seed=4)
    first, first_copy = remote.message, remote.message.SerializeToString()
    actions = list(played(task, seed=4).trajectory.actions)
    if local.max_steps > 1:
        actions.insert(1, Action(remove_annotation={"annotation_id": 999}))
    for action in actions:
        assert await remote.step(action) == local.step(action)
        assert remote.observation == local.view()
    assert (remote.terminated, remote.trajectory) == (True, local.trajectory)
    assert first.SerializeToString() == first_copy


async def test_a_dict_is_right_whenever_it_is_read_and_is_the_agents_to_change(client):
    rng = Random(1)
    for seed in range(20):
        local = Episode.start(get_task("batch_audit"), make_start("batch_audit", seed=seed))
        remote = await client.reset("batch_audit", seed=seed)
        while not local.done:
            known = {"annotation_id": rng.randrange(40)}
            box = {"new_bbox": [rng.random() / 2 for _ in range(4)]}
            edits = [{"remove_annotation": known}, {"adjust_bbox": known | box}]
            action = Action(**rng.choice([*edits, {"add_annotation": box | {"new_class": "cat"}}]))
            assert await remote.step(action) == local.step(action)
            if rng.random() < 0.3:
                assert view(local.task, remote.message) == local.view()
            if rng.random() < 0.5 or local.done:
                seen = remote.observation
                assert json.dumps(seen) == json.dumps(local.view())
                for spoilt in (seen["annotations"][0]["bbox"], *seen["annotations"], *seen["scenes"]):
                    spoilt.clear()
                seen["available_classes"].clear()


async def test_concurrent_calls_share_messages():
    with env_service() as service:
        async with EnvClient(service.address) as client:
            episodes = await asyncio.gather(*(client.reset("fix_bboxes", seed=seed) for seed in range(256)))
            await asyncio.gather(*(episode.step(SUBMIT) for episode in episodes))
        assert metric(service, "qagym_env_steps_total") == 256
        assert metric(service, "qagym_env_request_seconds_count") <= 16


@pytest.mark.parametrize("reply", [None, 5, "fix it", ["submit"], {"action_type": "fly"}, "\ud800" * 99_999], ids=type)
async def test_an_unreadable_reply_is_an_invalid_action(client, reply):
    episode = await client.reset("fix_bboxes")
    assert await episode.step(reply) == 0
    assert "action_type" in episode.observation["last_action_error"]


async def test_a_refused_call_leaves_the_episode_playable(client):
    with pytest.raises(UnknownTask, match="fix_bboxes"):
        await client.reset("fix_boxes")
    with pytest.raises(InvalidInput, match="seed is -1"):
        await client.reset("fix_bboxes", seed=-1)
    episode = await client.reset("fix_bboxes")
    with pytest.raises(TooLarge):
        await episode.step(Action(answer={"answer": "x" * 5_000_000}))
    first, second = await asyncio.gather(episode.step(SUBMIT), episode.step(SUBMIT), return_exceptions=True)
    assert first == 0 and "await each step" in str(second)
    with pytest.raises(Ended):
        await episode.step(SUBMIT)
    assert len((await episode.close()).actions) == 1


async def test_a_cancelled_step_has_not_been_taken(client):
    episode = await client.reset("fix_bboxes")
    removing = asyncio.create_task(episode.step({"action_type": "remove_annotation", "annotation_id": 0}))
    await asyncio.sleep(0)
    removing.cancel()
    await asyncio.wait([removing])
    await episode.step(SUBMIT)
    assert list(episode.trajectory.actions) == [Action(submit={})]


async def test_goes_on_with_an_earlier_episode(client):
    whole = played("fix_classes").trajectory
    episode = await client.reset("fix_classes", seed=0, actions=whole.actions[:-1])
    assert episode.reward == whole.rewards[-2]
    await episode.step(SUBMIT)
    assert episode.trajectory == whole


async def test_episodes_that_are_closed_left_or_forgotten_are_freed():
    with env_service() as service:
        async with EnvClient(service.address) as client:
            kept = await client.reset("fix_bboxes")
            await (await client.reset("fix_bboxes")).close()
            async with await client.reset("fix_bboxes") as left:
                await client.reset("fix_bboxes")
            gc.collect()
            await until(lambda: metric(service, "qagym_env_open_episodes") == 1)
        for episode in (kept, left):
            with pytest.raises(QagymError, match="closed"):
                await episode.step(SUBMIT)


async def test_gives_up_on_a_service_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        async with EnvClient(f"127.0.0.1:{mute.getsockname()[1]}", timeout=2, patience=0.2) as client:
            with pytest.raises(Unavailable, match=r"env service at 127\.0\.0\.1.*no answer"):
                await client.reset("fix_bboxes")


async def test_says_so_when_given_the_graders_address(grader_address):
    async with EnvClient(grader_address) as client:
        with pytest.raises(InvalidInput, match="some other gRPC service"):
            await client.reset("fix_bboxes")


@pytest.mark.parametrize("address", ["localhost", "http://localhost:50051", "localhost:port", ":1", "a:1,"])
def test_refuses_an_address_that_is_not_host_and_port(address):
    with pytest.raises(InvalidInput, match="HOST:PORT"):
        EnvClient(address)


async def test_ignores_an_http_proxy(env_address, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        async with EnvClient(env_address.replace("127.0.0.1", "localhost"), patience=0) as client:
            assert (await client.list_tasks()).tasks


def test_the_sync_face_plays_and_grades(env_address, grader_address):
    with SyncEnvClient(env_address) as env, SyncGraderClient(grader_address) as grader:
        lone = env.reset("fix_bboxes", seed=0)
        for action in played("fix_bboxes").trajectory.actions:
            lone.step(action)
        many = env.reset_many(make_start("fix_bboxes", seed=seed) for seed in range(3))
        assert env.step_many(many, [SUBMIT] * 3) == [0, 0, 0]
        scores = [grader.grade(lone.trajectory), *grader.grade_many(episode.close() for episode in many)]
        (report,) = grader.summarise(scores)
    assert report.episodes == 4 and report.mean_score == pytest.approx(lone.observation["score"] / 4)
