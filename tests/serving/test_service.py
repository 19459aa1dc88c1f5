import asyncio
import signal
import subprocess
import sys

import psutil
import pytest

from qagym.client import EnvClient, GraderClient
from qagym.errors import QagymError
from qagym.serving.child import ChildService
from qagym.serving.probe import serving
from qagym.serving.settings import Settings
from tests.services import env_service, gone, grader_service, log_lines, metric, played, until

BOTH = pytest.mark.parametrize("start", [env_service, grader_service])


@pytest.mark.parametrize(("first", "second"), [(1, 1), (2, 2), (2, 1)])
def test_a_taken_port_is_an_error_not_a_silent_share(first, second):
    with (
        grader_service("--workers", first) as running,
        grader_service("--workers", second, "--port", running.ports["port"]) as late,
        pytest.raises(QagymError, match=f"cannot listen on {running.address}.*--port"),
    ):
        _ = late.address


@BOTH
@pytest.mark.parametrize("workers", [1, 2])
async def test_sigterm_stops_every_process_cleanly(start, workers):
    with start("--workers", workers, "--log-level", "info") as service:
        assert serving(service.ports["port"])
        children = psutil.Process(service.process.pid).children()
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(60) == 0
    assert gone(children) and not serving(service.ports["port"])
    assert [line["event"] for line in log_lines(service)].count("stopped") == workers


async def test_workers_do_not_outlive_a_supervisor_that_is_killed():
    with env_service("--workers", 2) as service:
        assert service.address
        workers = psutil.Process(service.process.pid).children()
        service.process.kill()
        assert len(workers) == 2
        await until(lambda: gone(workers))


async def test_a_child_service_does_not_outlive_a_parent_that_is_killed():
    script = "import qagym.serving.child as c; s = c.ChildService('env_service'); print(s.address, flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline()
        children = psutil.Process(parent.pid).children()
        parent.kill()
    assert children
    await until(lambda: gone(children))


async def test_workers_that_die_are_replaced_and_their_episodes_go_on():
    with env_service("--workers", 2) as service:
        async with EnvClient(service.address) as client:
            episodes = await asyncio.gather(*(client.reset("fix_bboxes", seed=seed) for seed in range(500)))
            assert metric(service, "qagym_env_open_episodes") == 500
            supervisor = psutil.Process(service.process.pid)
            first = supervisor.children()
            for worker in first:
                worker.kill()
            await asyncio.gather(*(episode.step({"action_type": "submit"}) for episode in episodes))
        await until(lambda: len(set(supervisor.children()) - set(first)) == 2)
        await until(lambda: metric(service, "qagym_worker_restarts_total") == 2)
        assert metric(service, "qagym_env_steps_total") == 500
        assert metric(service, "qagym_env_open_episodes") == 0


async def test_logs_are_json_and_name_the_run_and_the_episode():
    with env_service("--log-level", "debug") as env, grader_service("--log-level", "debug") as grader:
        async with EnvClient(env.address, run_id="r1") as client, GraderClient(grader.address, run_id="r1") as grading:
            episode = await client.reset("text_qa_easy", label="text_qa_easy/0/0\n")
            await episode.step("Paris")
            await grading.grade(episode.trajectory)
    for service in (env, grader):
        assert all(line.startswith("{") for line in service.log)
        named = {(line.get("run_id"), line.get("episode")) for line in log_lines(service)}
        assert ("r1", "text_qa_easy/0/0\n") in named


async def test_the_grader_counts_what_it_scores_and_refuses():
    trajectory = played("fix_bboxes").trajectory
    with grader_service() as grader:
        async with GraderClient(grader.address) as client:
            await client.grade_many([trajectory, trajectory, type(trajectory)()])
        assert metric(grader, "qagym_grader_trajectories_total") == 2
        assert metric(grader, "qagym_grader_errors_total", code="invalid") == 1
        assert metric(grader, "qagym_grader_request_seconds_bucket", le="+Inf") == 1
        assert metric(grader, "qagym_grader_request_seconds_sum") > 0


@pytest.mark.parametrize(("token", "warned"), [("", True), ("s3cret", False)])
def test_warns_about_listening_beyond_loopback_without_a_token(token, warned):
    with ChildService("grader_service", env={"QAGYM_HOST": "0.0.0.0", "QAGYM_TOKEN": token}, quiet=True) as service:
        assert service.address
    assert any("no token" in line["event"] for line in log_lines(service)) == warned


@BOTH
def test_listens_on_loopback_only_by_default(start):
    with start() as service:
        assert service.address
        listening = [c.laddr.ip for c in psutil.Process(service.process.pid).net_connections() if c.status == "LISTEN"]
    assert {ip.removeprefix("::ffff:") for ip in listening} == {Settings().host} == {"127.0.0.1"}
