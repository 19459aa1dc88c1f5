"""Another package's task, installed for real into a folder of its own, in every part of qagym."""

import json
import re
import shutil
import urllib.request

import pytest

from qagym.serving.child import ChildService
from tests import needs
from tests.agent_runner.command import lines_of
from tests.agent_runner.fake_endpoint import FakeEndpoint, completion
from tests.examples.scripts import python

SOURCE = needs.ROOT / "examples" / "word_task"
VALIDATE = needs.ROOT / "validate_environment.py"
QAGYM = ("-m", "agent_runner")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    needs.package("pip")
    target = tmp_path_factory.mktemp("site")
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    python("-m", "pip", "install", "--quiet", *offline, "--target", target, SOURCE, cwd=target)
    return target


@pytest.fixture
def run(installed, tmp_path):
    def run(*arguments, site=installed, variables=None, code=0):
        return python(*arguments, cwd=tmp_path, variables={"PYTHONPATH": str(site), **(variables or {})}, code=code)

    return run


@pytest.fixture
def edited(installed, tmp_path):
    """A copy of the installed package, with one change to one file."""

    def edited(name, old, new):
        site = shutil.copytree(installed, tmp_path / "site", ignore=shutil.ignore_patterns("__pycache__"))
        path = site / "word_task" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return site

    return edited


def test_the_generated_code_matches_its_proto(tmp_path):
    needs.package("grpc_tools")
    outputs = (f"--python_out={tmp_path}", f"--pyi_out={tmp_path}")
    python("-m", "grpc_tools.protoc", "-I", "protos", *outputs, "word_task/v1/word.proto", cwd=SOURCE)
    fresh, stored = ((root / "word_task/v1/word_pb2.py").read_text() for root in (tmp_path, SOURCE))
    descriptor = re.compile(r"AddSerializedFile\(.*")
    assert descriptor.search(fresh)[0] == descriptor.search(stored)[0]


def test_it_is_played_and_graded_and_its_runs_outlive_a_change_of_rules(run, edited, tmp_path):
    played = json.loads(run(*QAGYM, "run", "word_guess", "--episodes", 40, "--out", "run", "--json").stdout)
    summary = played["tasks"]["word_guess"]
    assert (summary["episodes"], summary["failed"]) == (40, 0)
    assert summary["mean_score"] > 0.9
    assert "word_task.v1.Guess" in json.dumps(lines_of(tmp_path / "run")[0]["trajectory"])

    newer = "[WordGuess(), type('Harder', (WordGuess,), {'rules_version': 2, 'max_steps': 2})()]"
    site = edited("__init__.py", "[WordGuess()]", newer)
    again = json.loads(run(*QAGYM, "grade", "run", "--out", "again", "--json", site=site).stdout)
    assert again["tasks"]["word_guess"]["mean_score"] == summary["mean_score"]
    assert "qagym/word_guess-v2" in run("-c", "import qagym.gym as g; print(g.env_id('word_guess'))", site=site).stdout


def test_its_setting_is_listed_stored_with_the_run_and_checked_on_resume(run, tmp_path):
    assert re.search(r"candidates +40 +a whole number from 2 to 80", run(*QAGYM, "tasks").stdout)
    command = (*QAGYM, "run", "word_guess", "text_qa_hard", "--episodes", 3, "--out", "run")
    assert "Guesses" in run(*command, "--set", "candidates=7").stdout

    stored = json.loads((tmp_path / "run" / "run.json").read_text())["settings"]
    assert stored["task_settings"] == {"word_guess": {"candidates": 7}}
    assert len(lines_of(tmp_path / "run")[0]["trajectory"]["problem"]["custom"]["candidates"]) == 7
    assert "task_settings.word_guess.candidates is 7, not unset" in run(*command, code=2).stderr
    assert "it takes a whole number from 2 to 80" in run(*command, "--set", "candidates=81", code=2).stderr


def test_a_language_model_is_offered_its_actions_as_tools(run, tmp_path):
    def guess_the_first(body):
        word = re.search(r"candidates: \['(\w+)'", body["messages"][1]["content"])[1]
        call = {"name": "guess", "arguments": json.dumps({"word": word})}
        if len(body["messages"]) > 2:
            call = {"name": "give_up", "arguments": "{}"}
        return completion({"content": None, "tool_calls": [{"id": "1", "type": "function", "function": call}]})

    with FakeEndpoint(script=guess_the_first, problems=0) as endpoint:
        arguments = ("run", "word_guess", "--agent", "llm", "--episodes", 1, "--out", "run")
        run(*QAGYM, *arguments, variables=endpoint.variables)
    first, second = (body for _, body in endpoint.requests)
    assert [tool["function"]["name"] for tool in first["tools"]] == ["guess", "give_up"]
    assert "'marks'" in second["messages"][-1]["content"]
    (line,) = lines_of(tmp_path / "run")
    assert line["status"] == "graded"
    assert re.findall(r"word_task\.v1\.(\w+)", json.dumps(line["trajectory"]["actions"])) == ["Guess", "GiveUp"]


def test_the_http_front_gymnasium_and_trl_play_the_same_episode(run, installed):
    script = """if True:
        import json, sys, gymnasium, qagym.gym, qagym.trl, word_task
        env = gymnasium.make("qagym/word_guess-v1", address=sys.argv[1], split="test")
        rollout = qagym.trl.environment_class("word_guess", split="test")()
        rollout.reset(seed=3)
        (observation, info), steps = env.reset(seed=3), []
        while "score" not in info:
            action = word_task.TASKS[0].policies().baseline().select_action(observation)
            observation, reward, _, _, info = env.step(action)
            rollout.guess(word=action["word"])
            steps.append([action, observation["hints"], reward])
        print(json.dumps([steps, rollout.get_reward()]))
    """
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with ChildService("env_service", "--http-port", "0", env={"PYTHONPATH": str(installed)}) as service:

        def post(path, body):
            url = f"http://127.0.0.1:{service.ports['http-port']}/{path}"
            request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
            with opener.open(request, timeout=30) as response:
                return json.load(response)

        steps, total = json.loads(run("-c", script, service.address).stdout)
        reply = post("reset", {"task": "word_guess", "seed": 3})
        for action, hints, reward in steps:
            reply = post("step", {"action": action, "episode_token": reply["episode_token"]})
            assert (reply["observation"]["hints"], reply["reward"]) == (hints, reward)
    assert (reply["done"], reply["observation"]["score"], total) == (True, 1, 1)


@pytest.mark.timeout(400)
@pytest.mark.long
def test_validation_covers_it_and_every_built_in_task(run):
    output = run(VALIDATE, "--episodes", 15).stdout
    for expected in ("qagym/word_guess-v1: ok", "qagym/batch_audit-v1: ok", "ignore the hints", "All checks passed."):
        assert expected in output


@pytest.mark.parametrize(
    ("old", "new", "failure"),
    [
        ("candidates[int(draw() * len(candidates))]", "candidates[0]", "Failed: the audit."),
        ("list(seen.candidates)", "tuple(seen.candidates)", "Failed: check_env on word_guess"),
    ],
)
def test_validation_fails_for_a_task_that_gives_its_word_away_or_breaks_the_space(run, edited, old, new, failure):
    assert failure in run(VALIDATE, "word_guess", "--episodes", 40, site=edited("rules.py", old, new), code=1).stdout
