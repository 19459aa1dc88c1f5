"""Faults under traffic. Each run must give the trajectories that the rules give with no service at all."""

import asyncio
import random
import signal
from contextlib import ExitStack

import pytest

from qagym.client import EnvClient, GraderClient
from qagym.errors import InvalidInput, Mismatch, Unavailable, UnknownVersion
from qagym.tasks import DEFAULT_TASKS, grade
from qagym.v1.episode_pb2 import Trajectory
from tests.client.relay import Relay
from tests.services import env_service, grader_service, metric, played, until

STEPS = "qagym_env_steps_total"
REMOVE = {"action_type": "remove_annotation", "annotation_id": 0}


@pytest.fixture(scope="module")
def expected():
    return [played(DEFAULT_TASKS[seed % 6], seed).trajectory for seed in range(150)]


async def play_all(client, expected, midway):
    """Plays every episode at once, and calls `midway` with each step's number, while others are in flight."""
    steps = iter(range(10**9))

    async def play(seed, trajectory):
        episode = await client.reset(trajectory.problem.task, seed=seed)
        for action, reward in zip(trajectory.actions, trajectory.rewards, strict=True):
            midway(next(steps))
            assert await episode.step(action) == reward
        return episode.trajectory

    return await asyncio.gather(*(play(seed, trajectory) for seed, trajectory in enumerate(expected)))


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM], ids=lambda fault: fault.name)
@pytest.mark.long
async def test_episodes_move_when_a_replica_dies_hangs_or_is_stopped(expected, fault):
    with env_service() as doomed, env_service() as other:
        async with EnvClient(f"{doomed.address},{other.address}", timeout=2) as client:
            moved = await play_all(client, expected, lambda step: step == 300 and doomed.process.send_signal(fault))
        doomed.process.kill()
        assert moved == expected
        assert metric(other, STEPS) > 0


async def test_episodes_survive_a_connection_that_is_cut_again_and_again(env_address, expected):
    cuts = set(random.Random(0).sample(range(600), 6))
    async with Relay(env_address) as relay, EnvClient(relay.address) as client:
        assert await play_all(client, expected, lambda step: step in cuts and relay.cut()) == expected


async def test_an_action_whose_result_was_lost_is_not_applied_twice():
    with env_service() as service:
        async with Relay(service.address) as relay, EnvClient(relay.address) as client:
            episode = await client.reset("fix_bboxes")
            relay.deaf = True
            stepping = asyncio.create_task(episode.step(REMOVE))
            await until(lambda: metric(service, STEPS) == 1)
            relay.cut()
            relay.deaf = False
            await stepping
            assert episode.observation["step_count"] == 1 and episode.observation["last_action_error"] is None


async def test_an_episode_waits_for_its_only_replica_to_come_back():
    with env_service() as first:
        async with EnvClient(first.address) as client:
            episode = await client.reset("fix_bboxes")
            first.process.kill()
            first.process.wait()
            stepping = asyncio.create_task(episode.step(REMOVE))
            with env_service("--port", first.ports["port"]):
                await stepping
    assert episode.observation["step_count"] == 1


async def test_a_replica_with_other_data_is_not_used(tmp_path):
    with ExitStack() as stack:
        services = []
        for answer in ("Oslo", "Bergen"):
            (tmp_path / f"{answer}.csv").write_text(f"question,answer\nWhich city?,{answer}\n")
            services.append(stack.enter_context(env_service("--dataset", f"quiz={tmp_path / answer}.csv")))
        right, other = services
        async with EnvClient(right.address) as client:
            listing = await client.list_tasks()

        async with EnvClient(f"{other.address},{right.address}", patience=5) as client:
            client.pin(listing)
            episodes = await asyncio.gather(*(client.reset("text_qa", dataset="quiz") for _ in range(200)))
            assert await asyncio.gather(*(episode.step("Oslo") for episode in episodes[1:])) == [1] * 199
            assert metric(other, "qagym_env_errors_total", code="mismatch") > 0
            right.process.kill()
            with pytest.raises((Mismatch, Unavailable)):
                await episodes[0].step("Oslo")
        assert metric(other, STEPS) == 0

        async with EnvClient(other.address) as client:
            client.pin(listing)
            with pytest.raises(Mismatch, match="data set quiz has the digest"):
                await client.reset("text_qa", dataset="quiz")


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM], ids=lambda fault: fault.name)
@pytest.mark.long
async def test_grading_goes_on_when_a_replica_dies_hangs_or_is_stopped(expected, fault):
    with grader_service() as doomed, grader_service() as other:
        async with GraderClient(f"{doomed.address},{other.address}", timeout=5) as client:
            grading = asyncio.create_task(client.grade_many(expected * 10))
            await until(lambda: metric(other, "qagym_grader_trajectories_total") > 0)
            doomed.process.send_signal(fault)
            scores = await grading
            assert await client.grade_many(expected * 2) == scores[:300]
        doomed.process.kill()
    assert scores == [grade(trajectory) for trajectory in expected] * 10


async def test_grading_is_batched_and_spread_over_replicas(expected):
    with grader_service() as one, grader_service() as two, grader_service() as three:
        async with GraderClient(",".join(grader.address for grader in (one, two, three))) as client:
            await asyncio.gather(*(client.grade(trajectory) for trajectory in expected * 10))
        for grader in (one, two, three):
            assert metric(grader, "qagym_grader_trajectories_total") >= 300
            assert metric(grader, "qagym_grader_request_seconds_count") <= 6


async def test_a_refused_trajectory_is_an_outcome_and_no_grader_is_an_error(expected):
    future = Trajectory(problem={"task": "fix_bboxes", "rules_version": 99})
    with grader_service() as grader:
        async with GraderClient(grader.address, patience=0.2) as client:
            good, unknown, empty = await client.grade_many([expected[0], future, Trajectory()])
            assert good == grade(expected[0])
            assert isinstance(unknown, UnknownVersion) and isinstance(empty, InvalidInput)
            grader.stop()
            with pytest.raises(Unavailable, match="the grader at"):
                await client.grade_many(expected * 10)


@pytest.mark.slow
@pytest.mark.timeout(900)
async def test_an_episode_outlasts_ten_minutes_of_thought_while_a_silent_client_is_dropped():
    with env_service() as service:
        async with Relay(service.address) as relay, EnvClient(service.address) as client:
            async with EnvClient(relay.address) as vanishing:
                thinking, lost = await client.reset("fix_bboxes"), await vanishing.reset("fix_bboxes")
                relay.silent = True
                await until(lambda: metric(service, "qagym_env_open_episodes") == 1, seconds=90)
                assert not lost.done
            await asyncio.sleep(600)
            await thinking.step(REMOVE)
            relay.silent = False
        assert metric(service, "qagym_env_resets_total") == 2  # so it was kept, not rebuilt
