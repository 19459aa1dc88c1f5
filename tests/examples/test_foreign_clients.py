from statistics import fmean

import pytest

from qagym.serving.child import ChildService
from tests.agent_runner.exam.exams import Exam
from tests.examples.foreign_clients import BUILD_SECONDS, CLIENTS, check_played, run_client, sit_exam

pytestmark = [pytest.mark.peer, pytest.mark.timeout(BUILD_SECONDS + 180)]


@pytest.fixture(scope="module")
def guarded():
    settings = {"env": {"QAGYM_TOKEN": "se$ame"}, "quiet": True}
    with ChildService("env_service", **settings) as env, ChildService("grader_service", **settings) as grader:
        yield env.address, grader.address


def test_the_stream_in_rust_and_the_unary_call_in_shell_earn_the_same(env_address, grader_address):
    rust, shell = (check_played(run_client(name, env_address, grader_address)) for name in CLIENTS)
    assert rust == shell


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_needs_the_token_and_plays_with_it(name, guarded):
    check_played(run_client(name, *guarded, token="se$ame"))
    refused = run_client(name, *guarded)
    assert refused.returncode != 0
    assert "Unauthenticated" in refused.stderr


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_fails_when_the_grader_is_not_one(name, env_address):
    process = run_client(name, env_address, env_address)
    assert process.returncode != 0
    assert "Unimplemented" in process.stderr
    assert "score" not in process.stdout


def test_both_sit_an_exam_to_the_same_scores(env_address, grader_address, tmp_path):
    flags = ("fix_bboxes", "text_qa_easy", "search_qa", "--episodes", 2, "--attempts", 1, "--seed", 8)
    exam = Exam(tmp_path / "exam", *flags, "--env", env_address)
    tokens = {name: exam.invite(name) for name in CLIENTS}
    with exam.served("--env", env_address, "--grader", grader_address):
        rust, shell = (sit_exam(name, exam.address, token) for name, token in tokens.items())
        again = [sit_exam(name, exam.address, token) for name, token in tokens.items()]
    assert rust.stdout == shell.stdout, rust.stderr + shell.stderr
    public = fmean(line["score"] for line in exam.lines("rust-1") if line["tags"]["exam_part"] == "public")
    assert rust.stdout == f"attempt 1 of 1\nscore {round(public, 2)}\n"
    scores = [[line["score"] for line in exam.lines(f"{name}-1")] for name in CLIENTS]
    assert scores[0] == pytest.approx(scores[1]) and all(scores[0][:2])
    assert all(process.returncode and "no attempt is left" in process.stderr for process in again)
