"""Several replicas of each service, added and lost while a run goes on."""

import asyncio
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from qagym.client import EnvClient, GraderClient
from tests.agent_runner.command import results_of, tasks_of
from tests.deploy.stack import docker, inspect, wait_for
from tests.services import http_get, played

pytestmark = [pytest.mark.docker, pytest.mark.timeout(1800)]

EPISODES = 600
RUN = ("run", "batch_audit", "--episodes", EPISODES, "--agent", "data/paced_agent.py:Paced", "--concurrency", 6)
WORK_DONE = {"env": "qagym_env_resets_total", "grader": "qagym_grader_trajectories_total"}


@pytest.fixture(scope="module")
def stack(new_stack):
    with new_stack() as started:
        shutil.copy(Path(__file__).with_name("paced_agent.py"), started.folder / "data")
        started.serve()
        started.qagym(*RUN, "--out", "runs/calm")
        yield started


@contextmanager
def slow_run(stack, name):
    """A run that is under way for as long as this is entered, and must then end as the calm one did."""
    slow, out, output = stack.folder / "data" / "slow", stack.folder / "runs" / name, stack.folder / f"{name}.log"
    slow.touch()
    runner = stack.follow(output, "run", "--rm", "-T", "--no-deps", "runner", *RUN, "--out", f"runs/{name}")

    def graded():
        assert runner.poll() is None, output.read_text()
        path = out / "episodes.jsonl"
        return path.read_bytes().count(b'"status":"graded"') if path.exists() else 0

    try:
        wait_for(graded, "the run to begin")
        yield
        assert graded() < 0.9 * EPISODES
    finally:
        slow.unlink()
        runner.wait(600)
    assert runner.returncode == 0, output.read_text()
    assert tasks_of(out)["batch_audit"]["failed"] == 0
    assert results_of(out) == results_of(stack.folder / "runs" / "calm")


def meters(stack, service):
    return [stack.meter(container, WORK_DONE[service]) for container in stack.containers(service)]


def test_a_running_runner_starts_to_use_replicas_that_are_added(stack):
    stack.serve()
    with slow_run(stack, "grown"):
        stack.serve(env=3, grader=3)
        replicas = meters(stack, "env") + meters(stack, "grader")
        assert len(replicas) == 6
        wait_for(lambda: all(work() for work in replicas), "every replica to get work")


def test_three_graders_each_take_a_fifth_of_a_run(stack):
    stack.serve(env=3, grader=3)
    graders = meters(stack, "grader")
    before = [graded() for graded in graders]
    stack.qagym("run", "fix_bboxes", "--episodes", 3000, QAGYM_ENV_REPLICAS=3, QAGYM_GRADER_REPLICAS=3)
    shares = [(graded() - earlier) / 3000 for graded, earlier in zip(graders, before, strict=True)]
    print("shares:", shares)
    assert len(shares) == 3 and sum(shares) == pytest.approx(1) and min(shares) >= 0.2


async def use_the_published_ports(stack):
    """With connections of its own, and no second try."""
    async with EnvClient(stack.address("QAGYM_ENV_PORT"), timeout=30, patience=0) as env:
        await (await env.reset("fix_bboxes")).close()
    async with GraderClient(stack.address("QAGYM_GRADER_PORT"), patience=0) as grader:
        await grader.grade(played("text_qa_easy").trajectory)
    assert "healthy" in http_get(f"http://{stack.address('QAGYM_HTTP_PORT')}/health")


def test_the_proxy_reaches_replicas_that_came_after_it(stack):
    stack.serve(env=3, grader=3)
    replicas = meters(stack, "env") + meters(stack, "grader")
    before = [work() for work in replicas]

    def all_reached():
        asyncio.run(use_the_published_ports(stack))
        return all(work() > earlier for work, earlier in zip(replicas, before, strict=True))

    wait_for(all_reached, "the proxy to reach all six")


def test_killed_and_cut_off_containers_change_no_score(stack):
    stack.serve(env=3, grader=3)
    envs, graders = stack.containers("env"), stack.containers("grader")
    with slow_run(stack, "rough"):
        for container, fault in [
            (envs[0], ["kill"]),
            (graders[0], ["kill"]),
            (graders[1], ["network", "disconnect", stack.network]),
            (envs[1], ["network", "disconnect", stack.network]),
        ]:
            if container in envs:
                wait_for(stack.meter(container, "qagym_env_open_episodes"), "episodes to be open on the victim")
            else:
                graded = stack.meter(container, WORK_DONE["grader"])
                wait_for(lambda graded=graded, before=graded(): graded() > before, "the victim to be grading")  # noqa: B008
            docker(*fault, container)
    assert [inspect(container)["State"]["ExitCode"] for container in (envs[0], graders[0])] == [137, 137]
    for _ in range(5):
        asyncio.run(use_the_published_ports(stack))
