"""`qagym exam sit`, against `qagym run` on the same problems."""

import asyncio
import json

import pytest

from tests import needs
from tests.agent_runner.command import launch, lines_of, qagym, wait_for
from tests.agent_runner.exam.exams import QUIZ, Http, Mcp, play
from tests.agent_runner.fake_endpoint import FakeEndpoint
from tests.mcp_client import NEWEST, PREVIOUS, McpClient

AGENTS = "tests.agent_runner.exam.agents"
MIXED = ("text_qa_easy", "fix_classes", "--episodes", 3, "--seed", 0)


@pytest.fixture(scope="module")
def quiz(new_exam, backstage):
    with new_exam(attempts=2, max_open=2).served(*backstage) as exam:
        yield exam


@pytest.fixture(scope="module")
def mixed(new_exam, backstage):
    with new_exam(*MIXED).served(*backstage) as exam:
        yield exam


def sitter(exam, name, tmp_path, **variables):
    variables |= {"QAGYM_TOKEN": exam.invite(name), "QAGYM_CACHE_DIR": str(tmp_path / "cache")}

    def sit(*flags, start=qagym, **settings):
        return start("exam", "sit", exam.address, *flags, variables=variables, cwd=needs.ROOT, **settings)

    sit.http = Http(exam.ports["http-port"], variables["QAGYM_TOKEN"])
    sit.status = lambda: sit.http.call("status")
    return sit


def outcomes(lines):
    return [(line["problem_digest"], line["score"], line["trajectory"]["actions"]) for line in lines]


def test_photos_and_search_score_as_under_run(new_exam, backstage, tmp_path):
    flags = ("search_qa", "photo_review", "--episodes", 3, "--set", "passages=200")
    agent = ("--agent", "tests/stored/agent.py:Wandering")
    with new_exam(*flags).served(*backstage) as exam:
        result = json.loads(sitter(exam, "Ada", tmp_path)(*agent, "--json").stdout)
    seed = exam.paper.manifest["settings"]["seed"]
    qagym("run", *flags, *agent, *backstage, "--seed", seed, "--out", tmp_path / "run", cwd=needs.ROOT)
    ran, sat = lines_of(tmp_path / "run"), exam.lines("ada-1")
    assert outcomes(sat) == outcomes(ran) and [line.get("seen") for line in sat] == [line.get("seen") for line in ran]
    public = [line["score"] for line in sat if line["tags"]["exam_part"] == "public"]
    assert result["score"] == round(sum(public) / 3, 2)
    assert len(list((exam.path / "attempts" / "ada-1" / "photos").iterdir())) == 3


def test_an_agent_that_remembers_goes_on_in_mid_episode_as_if_nothing_had_happened(mixed, backstage, tmp_path):
    (tmp_path / "fuse").touch()
    sit, agent = sitter(mixed, "Dying", tmp_path, FUSE=str(tmp_path / "fuse")), ("--agent", f"{AGENTS}:Dying")
    sit(*agent, "--concurrency", 1, code=9)
    assert len(sit.status()["open"]) == 1
    assert "Attempt 1 of 3 scored" in sit(*agent).stdout
    flags = ("fix_classes", "--episodes", 3, "--agent", "tests/stored/agent.py:Erratic")
    qagym("run", *flags, *backstage, "--out", tmp_path / "run", cwd=needs.ROOT)
    assert outcomes(mixed.lines("dying-1")[3:]) == outcomes(lines_of(tmp_path / "run"))


def test_a_model_resumes_and_no_turn_is_paid_for_twice(mixed, backstage, tmp_path):
    held = []

    async def hang_once(body):
        if len(body["messages"]) > 4 and not held:
            held.append(True)
            await asyncio.sleep(600)

    flags = ("--agent", "llm", "--concurrency", 1)
    with FakeEndpoint() as calm:
        qagym("run", *MIXED, *flags, *backstage, "--out", tmp_path / "run", variables=calm.variables)
    with FakeEndpoint(script=hang_once) as endpoint:
        sit = sitter(mixed, "Model", tmp_path, **endpoint.variables)
        with sit(*flags, start=launch) as process:
            wait_for(lambda: held, process)
            process.kill()
        assert json.loads(sit(*flags, "--json").stdout)["attempt"] == 1
    assert outcomes(mixed.lines("model-1")) == outcomes(lines_of(tmp_path / "run"))
    assert endpoint.answered == calm.answered
    assert not list((tmp_path / "cache" / "exams").iterdir())


def test_an_agent_that_always_raises_costs_no_attempt_and_one_that_sometimes_does_costs_those_episodes(quiz, tmp_path):
    sit = sitter(quiz, "Buggy", tmp_path)
    assert "no such field" in sit("--agent", f"{AGENTS}:Broken", code=3).stderr
    assert "Attempt 1 of 2 is open: 0 of 8 played" in sit("--status").stdout
    assert "1 episode ended in an agent's error" in sit("--agent", f"{AGENTS}:Fussy").stderr
    assert sum(line["score"] for line in quiz.lines("buggy-1")) == len(QUIZ) - 1


def test_replies_that_are_no_actions_cost_steps_only_once_the_agent_has_given_an_action(quiz, tmp_path):
    sit = sitter(quiz, "Typo", tmp_path)
    assert "no field 'anwser'" in sit("--agent", f"{AGENTS}:Misspelling", code=3).stderr
    assert "Attempt 1 of 2 is open: 0 of 8 played" in sit("--status").stdout
    said = sit("--agent", f"{AGENTS}:Muddled").stderr
    assert "An action was invalid: answer has no field" in said and "1 invalid action cost a step" in said
    assert sum(line["score"] for line in quiz.lines("typo-1")) == len(QUIZ) - 1


def test_the_leaderboards_port_is_told_from_the_exams(quiz):
    address = f"127.0.0.1:{quiz.ports['http-port']}"
    assert "gRPC port" in qagym("exam", "sit", address, "--token", "x", "--patience", 0, code=3).stderr


def test_a_sitting_that_was_stopped_before_its_score_uses_no_new_attempt(quiz, tmp_path):
    sit = sitter(quiz, "Unlucky", tmp_path)
    sit("--agent", f"{AGENTS}:Broken", code=3)
    sit.http.answer(QUIZ.get)
    assert "Attempt 1 of 2 scored 1.00" in sit().stdout
    sit.http.call("begin")
    assert json.loads(sit("--finish", "--json").stdout) == sit.status()
    assert "no attempt is left" in sit(code=2).stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--agent", "answers:a.json"], "keeps secret"),
        (["--agent", "absent.py:A"], "no file"),
        (["--token", "x"], "token is wrong"),
    ],
)
def test_a_mistake_is_named_and_costs_no_attempt(quiz, flags, said, tmp_path):
    sit = sitter(quiz, said, tmp_path)
    assert said in sit(*flags, code=2).stderr
    assert sit.status()["attempt"] == 0


@pytest.mark.parametrize(("mode", "version"), [("auto", NEWEST), ("legacy", PREVIOUS)])
@pytest.mark.peer
def test_the_official_mcp_client_sits_an_exam(mode, version, new_exam, backstage):
    exam = new_exam("search_qa", "photo_review", "fix_bboxes", "--episodes", 1, "--set", "passages=200")
    with exam.served(*backstage, python=needs.venv("mcp")), McpClient() as client:
        ada = Mcp(client, exam.ports["http-port"], exam.invite("Ada"), mode)
        assert ada.version == version and {"begin", "next", "search", "answer", "submit"} < set(client.tools())
        ada.call("begin")
        while held := ada.next():
            play(ada, held)
        assert ada.call("status")["score"] is not None and len(ada.pictures) == 1
    assert [line["score"] for line in exam.lines("ada-1") if line["task"] != "photo_review"] == [1, 1]
