"""docker-compose.exam.yml, by the commands at its top."""

import json

import pytest

from tests.agent_runner.command import qagym
from tests.agent_runner.exam.exams import QUIZ, Http, Mcp, quiz_in
from tests.deploy.stack import Stack, docker, free_ports, inspect, wait_for
from tests.mcp_client import NEWEST, McpClient

pytestmark = [pytest.mark.docker, pytest.mark.timeout(1200)]


def test_an_exam_is_served_on_its_own_ports_alone_and_survives_a_kill(image, tmp_path):
    port, http_port, _ = free_ports().values()
    published = {"QAGYM_EXAM_ADDRESS": "127.0.0.1", "QAGYM_EXAM_PORT": port, "QAGYM_EXAM_HTTP_PORT": http_port}
    with Stack(tmp_path, QAGYM_IMAGE="qagym:test-exam", **published) as stack:
        stack.files = ["docker-compose.exam.yml"]
        quiz_in(tmp_path / "data")

        def host(command, *arguments):
            return stack.compose("run", "--rm", "-T", "exam", command, "runs/exam", *arguments).stdout

        stack.compose("build")
        host("create", "--dataset", "quiz")
        ada = Http(http_port, host("invite", "Ada").strip())
        stack.compose("up", "--wait")

        (exam,), behind = stack.containers("exam"), [*stack.containers("env"), *stack.containers("grader")]
        assert set(inspect(exam)["HostConfig"]["PortBindings"]) == {"50053/tcp", "8080/tcp"}
        for container in map(inspect, behind):
            assert not container["HostConfig"]["PortBindings"]
            (network,) = container["NetworkSettings"]["Networks"]
            assert json.loads(docker("network", "inspect", network))[0]["Internal"]
        address = inspect(behind[0])["NetworkSettings"]["Networks"][f"{stack.project}_backstage"]["IPAddress"]
        knock = ("python", "-c", f"import socket; print(socket.create_connection(('{address}', 50051), 3) and 'in')")
        assert docker("exec", exam, *knock).strip() == "in"
        assert not docker("run", "--rm", "--network", stack.network, image, *knock, check=False)

        ada.call("begin")
        held = ada.next()
        ada.call("step", episode=held.handle, step=0, action=QUIZ[held.observation["question"]])
        docker("restart", "--time", "0", exam)
        wait_for(lambda: inspect(exam)["State"]["Health"]["Status"] == "healthy", "the exam")
        with McpClient() as client:
            by_mcp = Mcp(client, http_port, ada.token)
            assert by_mcp.version == NEWEST and by_mcp.call("status")["played"] == 1
        assert ada.answer(QUIZ.get)["score"] == 1
        assert "Attempt 2 of 3 scored" in qagym("exam", "sit", f"127.0.0.1:{port}", "--token", ada.token).stdout
        assert json.loads(host("close", "--json"))["private"][0]["score"] == 1
        assert (tmp_path / "runs/exam/attempts/ada-1/report.html").exists()
