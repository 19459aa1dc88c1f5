"""`docker compose up` in a fresh clone, and what can then be done with the services that it leaves running."""

import json
import os
import shutil
import sys
from contextlib import contextmanager, suppress
from functools import partial

import pytest

from qagym.tasks import DEFAULT_TASKS
from tests import needs
from tests.agent_runner.command import lines_of, results_of, tasks_of
from tests.agent_runner.fake_endpoint import MODEL
from tests.deploy.stack import DEFAULT_PORTS, Stack, docker, free_ports, inspect, run, status, wait_for
from tests.examples.foreign_clients import CLIENTS, check_played, run_client
from tests.ports import held_port

pytestmark = [pytest.mark.docker, pytest.mark.timeout(1800)]


@contextmanager
def attached(stack, output):
    """`docker compose up`, left going. Gives what it had printed when the runner exited."""
    process = stack.follow(output, "up")
    try:
        wait_for(lambda: "runner-1 exited" in output.read_text() or process.poll() is not None, "the runner", 1200)
        assert process.poll() is None, output.read_text()
        yield output.read_text()
    finally:
        process.terminate()
        process.wait()


def taken(port):
    """Linux deals the default ports to clients too, and one that has closed keeps its port for a minute."""
    with suppress(OSError):
        return held_port(port)


@pytest.fixture(scope="module")
def stack(image, tmp_path_factory):
    """In CI it has no variable set, so it builds its own image and takes the default ports."""
    variables = {} if os.environ.get("QAGYM_TEST_EVERYTHING") else {**free_ports(), "QAGYM_IMAGE": image}
    for port in () if variables else DEFAULT_PORTS.values():
        wait_for(partial(taken, port), f"port {port}", 90)
    clone = Stack(tmp_path_factory.mktemp("clone"), **variables)
    shutil.copy(needs.ROOT / "examples" / "quiz.csv", clone.folder / "data")
    (clone.folder / "data" / "broken.json").write_text("{")
    try:
        with clone, attached(clone, tmp_path_factory.mktemp("output") / "up") as clone.printed:
            (clone.first_run,) = (clone.folder / "runs").iterdir()
            yield clone
    finally:
        docker("rmi", f"{clone.project}:local", check=False)


def test_up_grades_the_default_tasks_and_prints_the_table(stack):
    assert "runner-1 exited with code 0" in stack.printed
    tasks = tasks_of(stack.first_run)
    assert list(tasks) == list(DEFAULT_TASKS)
    for name, task in tasks.items():
        assert task["episodes"] > 0 and task["failed"] == 0
        assert any(name in row and f"{task['mean_score']:.3f}" in row for row in stack.printed.splitlines())
    assert f"runs/{stack.first_run.name}/report.html" in stack.printed


def test_the_services_stay_up_and_healthy(stack):
    for service in ("env", "grader", "proxy"):
        (container,) = stack.containers(service)
        wait_for(lambda container=container: inspect(container)["State"]["Health"]["Status"] == "healthy", service)
        assert inspect(container)["HostConfig"]["RestartPolicy"]["Name"] == "unless-stopped"


def test_the_image_adds_under_200_megabytes_to_its_base(image):
    layers = docker(
        "history", "--human=false", "--no-trunc", "--format", "{{.Size}} {{.CreatedBy}}", image
    ).splitlines()
    first_own = next(at for at, layer in enumerate(layers) if "QAGYM_HOST" in layer)  # the newest comes first
    assert 100e6 < sum(int(layer.split()[0]) for layer in layers[:first_own]) < 200e6


@pytest.mark.parametrize("service", ["env", "grader", "runner", "proxy"])
def test_a_container_is_hardened(stack, service):
    found = inspect(*stack.containers(service))
    host = found["HostConfig"]
    assert int(found["Config"]["User"].split(":")[0]) != 0
    assert host["ReadonlyRootfs"] and host["Init"] and not host["Privileged"]
    assert (host["CapDrop"], host["CapAdd"]) == (["ALL"], None)
    assert host["SecurityOpt"] == ["no-new-privileges:true"]
    writable = [mount["Destination"] for mount in found["Mounts"] if mount["RW"]]
    assert writable == {"runner": ["/app/runs"], "env": ["/cache"]}.get(service, [])
    published = {f"{bound['HostIp']}:{bound['HostPort']}" for port in host["PortBindings"].values() for bound in port}
    assert published == (set(map(stack.address, DEFAULT_PORTS)) if service == "proxy" else set())


@pytest.mark.parametrize(
    "command", [("restart",), ("up", "--detach", "--scale", "grader=2"), ("up", "--detach")], ids=" ".join
)
def test_starting_the_runner_again_makes_no_new_run(stack, command):
    before, results = set((stack.folder / "runs").iterdir()), results_of(stack.first_run)
    (runner,) = stack.containers("runner")
    resumed = stack.compose("logs", "runner").stdout.count("Resuming")
    stack.compose(*command)
    assert docker("wait", runner).strip() == "0"
    assert stack.compose("logs", "runner").stdout.count("Resuming") == resumed + 1
    assert set((stack.folder / "runs").iterdir()) == before and results_of(stack.first_run) == results


def test_a_new_runner_makes_a_new_run(stack):
    before = set((stack.folder / "runs").iterdir())
    stack.qagym("run")
    (second,) = set((stack.folder / "runs").iterdir()) - before
    assert tasks_of(second) == tasks_of(stack.first_run)


def test_the_grader_comes_up_alone_where_no_image_has_been_built(image, tmp_path):
    with Stack(tmp_path) as clone:
        try:
            clone.compose("up", "--wait", "grader")
            assert clone.compose("ps", "--all", "--format", "{{.Service}}").stdout.split() == ["grader"]
        finally:
            clone.compose("down", check=False)
            docker("rmi", f"{clone.project}:local", check=False)


def test_a_file_in_data_is_a_data_set_and_a_broken_one_is_left_out(stack):
    stack.qagym("run", "text_qa", "--dataset", "quiz", "--out", "runs/quiz")
    assert [line["source_id"] for line in lines_of(stack.folder / "runs" / "quiz")][:2] == ["ferry", "mill"]
    assert "broken.json" in stack.compose("logs", "env").stdout


def test_a_model_name_makes_the_runner_use_the_llm_agent(stack, image):
    package = needs.ROOT / "tests" / "agent_runner" / "fake_endpoint"
    endpoint = docker(
        *("run", "--detach", "--network", stack.network, "--network-alias", "model", "--workdir", "/mounted"),
        *("-v", f"{package}:/mounted/fake:ro", image, "python", "-m", "fake"),
        *("--host", "0.0.0.0", "--port", 8080, "--key", "k3y", "--problems", 1),
    ).strip()
    try:
        wait_for(lambda: "/v1" in docker("logs", endpoint), "the endpoint")
        model = {"API_BASE_URL": "http://model:8080/v1", "MODEL_NAME": MODEL, "HF_TOKEN": "k3y"}
        stack.qagym("run", "--out", "runs/llm", QAGYM_EPISODES=1, **model)
    finally:
        docker("rm", "--force", endpoint)
    lines = lines_of(stack.folder / "runs" / "llm")
    assert len(lines) == len(DEFAULT_TASKS) and all(line["turns"] and line["status"] == "graded" for line in lines)


def test_variables_give_the_graders_a_judge_whose_key_the_runner_lacks(new_stack, image):
    package = needs.ROOT / "tests" / "agent_runner" / "fake_endpoint"
    says_yes = (
        "import fake, time\n"
        "yes = lambda body: fake.completion({'content': 'yes'})\n"
        "with fake.FakeEndpoint(problems=0, host='0.0.0.0', port=8080, script=yes) as judge:\n"
        "    print(judge.url, flush=True); time.sleep(900)"
    )
    variables = {"QAGYM_JUDGE": MODEL, "QAGYM_JUDGE_URL": "http://judge:8080/v1", "QAGYM_JUDGE_API_KEY": "judges-k3y"}
    with new_stack(QAGYM_GRADER_REPLICAS=2, **variables) as stack:
        stack.serve()
        judge = docker(
            *("run", "--detach", "--network", stack.network, "--network-alias", "judge", "--workdir", "/mounted"),
            *("-v", f"{package}:/mounted/fake:ro", image, "python", "-c", says_yes),
        ).strip()
        try:
            wait_for(lambda: "/v1" in docker("logs", judge), "the judge")
            stack.qagym("run", "text_qa_hard", "--out", "runs/judged")
        finally:
            docker("rm", "--force", judge)
        lines = lines_of(stack.folder / "runs" / "judged")
        assert {line["judge"]["verdict"] for line in lines if "judge" in line} == {"yes"}
        services = json.loads(stack.compose("config", "--format", "json").stdout)["services"]
        assert [name for name, service in services.items() if "judges-k3y" in str(service)] == ["grader"]


def test_host_and_origin_reach_the_service_as_they_were_sent(stack):
    site = f"http://{stack.address('QAGYM_HTTP_PORT')}"
    assert status(f"{site}/metadata", Origin=site) == 200
    assert status(f"{site}/metadata", Origin="http://stranger.example") == 403
    assert status(f"{site}/metadata", Host="stranger.example") == 403


def test_the_text_qa_snippet_plays_through_the_published_port(stack):
    snippet = f"""
from text_qa_env import TextQAEnv, QAGrader, run_automated_grading
env = TextQAEnv(difficulty='easy', address='{stack.address("QAGYM_ENV_PORT")}')
observation, info = env.reset()
observation, reward, terminated, truncated, info = env.step("Paris")
print(reward, info['correct'])
"""
    steps = stack.meter(*stack.containers("env"), "qagym_env_steps_total")
    before = steps()
    assert run(sys.executable, "-c", snippet).stdout.strip() in ("1.0 True", "-0.1 False")
    assert steps() == before + 1


def test_the_annotation_snippet_plays_through_the_published_port(stack):
    host = stack.address("QAGYM_HTTP_PORT").replace("127.0.0.1", "localhost")
    snippet = f"""
from annotation_qa_env import AnnotationQAEnv, AnnotationQAAction
with AnnotationQAEnv(base_url="http://{host}").sync() as env:
    result = env.reset(task="fix_bboxes")
    print(result.observation.annotations)
    result = env.step(AnnotationQAAction(action_type="adjust_bbox", annotation_id=0, new_bbox=[0.1, 0.2, 0.15, 0.1]))
    print(result.reward)
"""
    annotations, reward = run(sys.executable, "-c", snippet).stdout.splitlines()
    assert "bbox" in annotations and -10 <= float(reward) <= 1


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_in_another_language_plays_through_the_published_ports(stack, name):
    check_played(run_client(name, stack.address("QAGYM_ENV_PORT"), stack.address("QAGYM_GRADER_PORT")))
