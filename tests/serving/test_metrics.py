import os
import signal

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from qagym import __version__
from qagym.client import GraderClient
from qagym.errors import UnknownTask
from qagym.serving.metrics import Metrics
from qagym.tasks import all_tasks, grade
from tests.env_service.openenv.fronts import MOVE, Front
from tests.services import grader_service, metric, played, raw_stream, reset, samples, step, until


@pytest.fixture(scope="module")
def env():
    with Front("--workers", 2, "--fleet", "localhost") as started:
        yield started


def by(label, service, name):
    return {sample.labels[label]: sample.value for sample in samples(service) if sample.name == name}


def series(service):
    return {(sample.name, *sample.labels.items()) for sample in samples(service)}


async def test_work_is_counted_by_task_on_every_front_and_the_released_names_are_its_sum(env):
    def counts(name):
        page = samples(env)
        found = {one.labels["task"]: one.value for one in page if one.name == f"qagym_env_task_{name}"}
        (total,) = (one.value for one in page if one.name == f"qagym_env_{name}")
        assert found.keys() == all_tasks().keys() and total == sum(found.values())
        return {task: count for task, count in found.items() if count}

    async with raw_stream(env.address) as one, raw_stream(env.address) as two:
        await one.send(reset(0), reset(1), reset(1, "search_qa"), step(1, search={"query": "who"}))
        await two.send(reset(0), reset(1, "text_qa"), step(1, answer={"answer": "Oslo"}))
        env.post(
            "/step", {"episode_token": env.post("/reset", {"task": "fix_classes"})[1]["episode_token"], "action": MOVE}
        )
        assert counts("open_episodes") == {"fix_bboxes": 2, "search_qa": 1}
    assert counts("resets_total") == {"fix_bboxes": 3, "search_qa": 1, "text_qa": 1, "fix_classes": 2}
    assert counts("steps_total") == {"search_qa": 1, "text_qa": 1, "fix_classes": 1}
    await until(lambda: not counts("open_episodes"))


async def test_a_made_up_task_makes_no_series_at_the_env_service(env):
    before = series(env)
    async with raw_stream(env.address) as stream:
        assert (await stream.one(reset(0, "made_up"))).error.code
    assert env.post("/reset", {"task": "made_up"})[0] == 422
    assert series(env) == before


async def test_a_grader_counts_and_sums_scores_by_task_but_not_for_a_made_up_one():
    trajectories = [played("fix_bboxes", seed).trajectory for seed in range(3)]
    with grader_service() as grader:
        before = series(grader)
        async with GraderClient(grader.address) as client:
            for trajectory in trajectories:
                await client.grade(trajectory)
            total = sum(grade(trajectory).score for trajectory in trajectories)
            trajectories[0].problem.task = "made_up"
            with pytest.raises(UnknownTask):
                await client.grade(trajectories[0])
        assert series(grader) == before
        assert by("task", grader, "qagym_grader_task_trajectories_total") == dict.fromkeys(all_tasks(), 0) | {
            "fix_bboxes": 3
        }
        assert metric(grader, "qagym_grader_task_score_total", task="fix_bboxes") == pytest.approx(total) != 0


def test_versions_are_not_summed_over_workers(env):
    assert by("version", env, "qagym_build_info") == {__version__: 1}
    assert by("task", env, "qagym_env_rules_version") == {name: t.rules_version for name, t in all_tasks().items()}


@pytest.mark.skipif(not psutil.LINUX, reason="needs /proc")
async def test_any_worker_gives_the_process_figures_of_each_and_follows_one_that_is_replaced(env):
    def births():
        return by("worker", env, "process_start_time_seconds")

    assert env.port
    workers = psutil.Process(env.process.pid).children()
    before = births()
    assert list(before.values()) == pytest.approx(sorted(worker.create_time() for worker in workers), abs=1)
    assert by("worker", env, "process_resident_memory_bytes").keys() == {"0", "1"}
    assert metric(env, "qagym_worker_restarts_total") == 0
    os.kill(workers[0].pid, signal.SIGKILL)
    await until(lambda: not workers[0].is_running())
    await until(lambda: metric(env, "qagym_worker_restarts_total") == 1)
    assert sorted(born > before[worker] for worker, born in births().items()) == [False, True]


def test_a_replica_that_is_alone_in_its_fleet_serves_metrics_on_its_http_port(env):
    status, page = env.get("/metrics")
    assert status == 200 and b"qagym_env_steps_total" in page


def test_there_is_room_for_any_number_of_tasks():
    metrics = Metrics(2)
    metrics.counter("early", "").add(7)
    for one in metrics.counters("late", "", "task", [f"task{n}" for n in range(1000)], total="all").values():
        one.add()
    families = {family.name: family.samples for family in text_string_to_metric_families(metrics.page().decode())}
    assert (families["early"][0].value, len(families["late"]), families["all"][0].value) == (7, 1000, 1000)
