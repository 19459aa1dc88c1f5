import asyncio
import json
import random
import resource
import signal
import time
from contextlib import ExitStack

import psutil
import pytest

from tests.agent_runner.command import (
    launch,
    line_count,
    lines_of,
    qagym,
    results_of,
    squad_file,
    tasks_of,
    wait_for,
    write_lines,
)
from tests.agent_runner.fake_endpoint import FakeEndpoint, error
from tests.agent_runner.llm_runs import finish
from tests.needs import ROOT
from tests.services import env_service, gone, grader_service

slow = pytest.mark.slow


@pytest.fixture
def gated(tmp_path):
    """Starts a run of 33 episodes, and returns once the 22 that do not block are on disk."""
    with ExitStack() as stack:

        def start(*flags, lines=44):
            agent = f"{ROOT}/tests/agent_runner/users_agents.py:Gated"
            arguments = ("run", "text_qa", "--agent", agent, "--out", tmp_path / "run", *flags)
            process = stack.enter_context(launch(*arguments, variables={"GATE": str(tmp_path / "gate")}))
            stack.callback(process.kill)
            wait_for(lambda: line_count(tmp_path / "run/episodes.jsonl") >= lines, process)
            return process

        yield start


def stopped(service):
    """The port of a service that has gone."""
    with service:
        return service.ports["port"]


@pytest.mark.parametrize(
    ("number", "code"), [(signal.SIGINT, 130), pytest.param(signal.SIGTERM, 143, marks=slow), (signal.SIGKILL, -9)]
)
def test_a_signal_stops_a_run_whose_agent_blocks_and_leaves_no_process(gated, number, code):
    process = gated()
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) >= 2
    process.send_signal(number)
    done = finish(process)
    assert done.returncode == code
    assert ("run the same command with --out" in done.stderr) == (code > 0)
    wait_for(lambda: gone(children))


@slow
def test_children_that_die_are_started_again(gated, tmp_path):
    process = gated()
    for child in psutil.Process(process.pid).children():
        child.kill()
    (tmp_path / "gate").touch()
    done = finish(process)
    assert done.returncode == 0 and done.stderr.count("starting it again") == 2
    assert tasks_of(tmp_path / "run")["text_qa"]["graded"] == 33


@slow
def test_a_child_that_stays_stopped_is_replaced(gated, env_address, tmp_path):
    process = gated("--env", env_address, "--patience", 6)
    (grader,) = psutil.Process(process.pid).children()
    grader.suspend()
    (tmp_path / "gate").touch()
    done = finish(process)
    assert done.returncode == 0 and done.stderr.count("starting it again") == 1


def test_a_second_runner_is_refused(gated, services, tmp_path):
    first = gated(*services)
    done = qagym("run", "--out", tmp_path / "run", *services, code=2)
    assert f"in use by another runner (process {first.pid} " in done.stderr


def test_trajectories_wait_on_disk_until_a_grader_returns(gated, env_address, tmp_path):
    port = stopped(grader_service())
    process = gated("--env", env_address, "--grader", f"127.0.0.1:{port}", "--patience", 0.2, lines=22)
    wait_for(lambda: "wait on disk" in process.stderr.readline(), process)
    assert {line["status"] for line in lines_of(tmp_path / "run")} == {"ungraded"}
    with grader_service("--port", port) as grader:
        assert grader.ports["port"] == port
        wait_for(lambda: line_count(tmp_path / "run/episodes.jsonl") == 44, process)
        (tmp_path / "gate").touch()
        assert finish(process).returncode == 0


def test_with_no_grader_the_run_is_unfinished_and_the_same_command_grades_it(small_run, small_run_flags, tmp_path):
    flags = ("--grader", f"127.0.0.1:{stopped(grader_service())}", "--patience", 0, "--fail-under", 0)
    assert "24 episodes on disk" in qagym("run", *small_run_flags, *flags, "--out", tmp_path, code=3).stderr
    task = tasks_of(tmp_path)["fix_bboxes"]
    assert (task["ungraded"], task["failed"], task["mean_score"], task["ci95"]) == (8, 0, None, None)
    qagym("run", *small_run_flags, "--out", tmp_path)
    assert results_of(tmp_path) == results_of(small_run)


@slow
def test_losing_the_env_service_fails_the_open_episodes_and_starts_no_more(gated, grader_address, tmp_path):
    with env_service() as env:
        process = gated(
            "--env", env.address, "--grader", grader_address, "--patience", 0.2, "--concurrency", 2, lines=8
        )
        env.process.kill()
    (tmp_path / "gate").touch()
    assert finish(process).returncode == 3
    task = tasks_of(tmp_path / "run")["text_qa"]
    assert (task["graded"], task["failed"], task["unplayed"]) == (4, 2, 27)


def test_resuming_mends_a_torn_line_a_damaged_line_and_a_failed_episode(small_run, small_run_flags, run_copy):
    lines = lines_of(run_copy)
    failed = lines[2] | {"status": "failed", "score": None, "trajectory": None}
    write_lines(run_copy, [*lines[:2], failed, "\0\0\0", *reversed(lines[4:20])])
    with (run_copy / "episodes.jsonl").open("a") as file:
        file.write(json.dumps(lines[20])[:300])
    (run_copy / "episodes.jsonl.partial").write_text("left by a kill while compacting")
    done = qagym("run", *small_run_flags, "--out", run_copy)
    assert "line 4: it is not JSON" in done.stderr and "18 of 24 graded already" in done.stderr
    assert lines_of(run_copy) == lines and tasks_of(run_copy) == tasks_of(small_run)
    assert not list(run_copy.glob("*.partial")) and (run_copy / "episodes.damaged").read_text() == "\0\0\0\n"


def test_other_settings_are_refused_by_name(small_run, small_run_flags, run_copy):
    done = qagym("run", *small_run_flags, "--seed", 6, "--partial", "strict", "--out", run_copy, code=2)
    assert "seed is 5, not 6" in done.stderr and "partial is 'lenient', not 'strict'" in done.stderr
    assert results_of(run_copy) == results_of(small_run)


@slow
def test_changed_data_is_refused_by_name(grader_address, tmp_path):
    flags = ("--dataset", tmp_path / "quiz.json", "--grader", grader_address, "--out", tmp_path / "run")
    squad_file(tmp_path / "quiz.json", {"a": ("Where?", "Bern")})
    qagym("run", *flags)
    squad_file(tmp_path / "quiz.json", {"a": ("Where?", "Basel")})
    assert "dataset_digest is" in qagym("run", *flags, code=2).stderr


def test_a_full_disk_is_a_clear_error_and_the_run_resumes(small_run, small_run_flags, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    flags = ("run", *small_run_flags, "--out", tmp_path)
    done = qagym(*flags, code=3, preexec_fn=limit, variables={"PYTHONDONTWRITEBYTECODE": "1"})
    assert "episodes.jsonl: the disk is full" in done.stderr
    qagym(*flags)
    assert results_of(tmp_path) == results_of(small_run)


@pytest.mark.parametrize("kills", [2, pytest.param(15, marks=[slow, pytest.mark.timeout(900)])])
@pytest.mark.long
def test_kills_at_any_moment_lose_and_double_nothing(kills, services, tmp_path):
    flags = ("run", "text_qa", "fix_bboxes", "--episodes", 30 * kills, "--concurrency", 4, *services, "--out")
    qagym(*flags, tmp_path / "calm")
    out, chance = tmp_path / "killed", random.Random(kills)
    for kill in range(kills):
        # The first kill falls on the folder's making, and the last ones on compacting and reporting.
        mark = min(150 * kill - 75, 120 * kills - 1)
        with launch(*flags, out) as process:
            wait_for(
                lambda: process.poll() is not None or (out.exists() and line_count(out / "episodes.jsonl") >= mark)  # noqa: B023
            )
            time.sleep(chance.random() * 0.05)
            process.kill()
    qagym(*flags, out)
    assert results_of(out) == results_of(tmp_path / "calm")


@pytest.mark.long
def test_a_paid_turn_is_bought_once_through_a_kill_and_an_outage(services, tmp_path):
    process, down = None, False

    def script(body):
        if len(body["messages"]) == 4 and process.poll() is None and not down and not resumed:
            process.kill()
            return error(503, "gone")
        return error(503, "down") if down and len(body["messages"]) == 6 else None

    flags = ("run", "batch_audit", "--episodes", 1, "--agent", "llm", "--llm-retries", 0, "--out", tmp_path, *services)
    with FakeEndpoint(script=script, problems=1) as endpoint:
        resumed = False
        process = launch(*flags, variables=endpoint.variables)
        assert finish(process).returncode == -9
        assert line_count(tmp_path / "turns.jsonl") == 1
        resumed = down = True
        qagym(*flags, variables=endpoint.variables, code=3)
        (line,) = lines_of(tmp_path)
        assert (line["status"], line["score"], len(line["turns"])) == ("failed", None, 2)
        down = False
        qagym(*flags, variables=endpoint.variables)
    (line,) = lines_of(tmp_path)
    assert line["score"] > 0.9 and len(line["turns"]) == len(line["trajectory"]["actions"]) == endpoint.answered.total()
    assert tasks_of(tmp_path)["batch_audit"]["prompt_tokens"] == sum(turn["prompt_tokens"] for turn in line["turns"])
    assert not (tmp_path / "turns.jsonl").exists()


@slow
def test_a_wrong_model_stops_the_run_and_leaves_the_folder_free(services, tmp_path):
    flags = ("run", "text_qa", "--agent", "llm", "--out", tmp_path, *services)
    with FakeEndpoint(problems=0) as endpoint:
        assert "wrong-model" in qagym(*flags, "--model", "wrong-model", variables=endpoint.variables, code=2).stderr
        qagym(*flags, variables=endpoint.variables)


@slow
def test_a_lasting_outage_stops_the_run_instead_of_failing_every_episode(services, tmp_path):
    flags = ("run", "text_qa", "--episodes", 5000, "--agent", "llm", "--llm-retries", 0, "--out", tmp_path, *services)
    with FakeEndpoint(script=lambda body: error(503, "down") if endpoint.calls > 20 else None, problems=0) as endpoint:
        assert "in a row have failed" in qagym(*flags, variables=endpoint.variables, code=3).stderr
    assert tasks_of(tmp_path)["text_qa"]["unplayed"] > 4500


@slow
def test_a_thousand_llm_episodes_are_open_at_once(tmp_path):
    flags = ("run", "text_qa", "--episodes", 1000, "--agent", "llm", "--concurrency", 1000, "--out", tmp_path)

    async def hold_until_all_are_here(body):
        if endpoint.in_flight == 1000:
            all_here.set()
        await all_here.wait()

    all_here = asyncio.Event()
    with FakeEndpoint(script=hold_until_all_are_here, problems=0, keep=False) as endpoint:
        qagym(*flags, variables=endpoint.variables)
    assert endpoint.peak == endpoint.answered.total() == tasks_of(tmp_path)["text_qa"]["graded"] == 1000
